"""The camera's sensor: from light on its pixels to counts."""

import numpy as np
from numpy.typing import NDArray

from gaitbench.drivers.protocols import Region
from gaitbench.sim.beam import shadows
from gaitbench.sim.draws import Draws
from gaitbench.sim.noise import noisy_electrons, standard_normal
from gaitbench.sim.truth import Truth

HOT_CURRENTS_E_PER_S = (5e3, 3e5)
SPECK_RADII_PX = (3.0, 10.0)
SPECK_DEPTH = 0.1
BLOCK_PIXELS = 60_000  # So many are digitised at once, which keeps them in the cache.


class SensorModel:
    def __init__(self, truth: Truth) -> None:
        self._truth = truth
        camera, draws = truth.settings.camera, Draws(truth.settings.seed)
        shape = truth.sensor.height, truth.sensor.width

        rows, columns = np.ogrid[: shape[0], : shape[1]]
        direction_rad = np.radians(truth.fringe_direction_deg)
        along_px = columns * np.cos(direction_rad) + rows * np.sin(direction_rad)
        turns = along_px / truth.fringe_period_px + draws.uniform("fringe phase", 0, 1)
        fringes = 1 + camera.fringe_amplitude * np.cos(2 * np.pi * turns)
        spread = 1 + camera.gain_spread * draws.stream("pixel gains").normal(size=shape)
        dust = shadows(
            draws.stream("sensor dust"), shape, camera.dust_specks, SPECK_RADII_PX, SPECK_DEPTH
        )
        self._response = (fringes * spread * dust).astype(np.float32)

        background = camera.dark_current_e_per_s + camera.stray_light_e_per_s * spread * dust
        hot_columns, hot_rows = np.array(truth.hot_pixels, int).reshape(-1, 2).T
        lowest, highest = np.log(HOT_CURRENTS_E_PER_S)
        logs = draws.stream("hot currents").uniform(lowest, highest, len(hot_rows))
        background[hot_rows, hot_columns] += np.exp(logs)
        self._background_e_per_s = background.astype(np.float32)
        offsets = draws.stream("column offsets").normal(0, camera.column_offset_e, shape[1])
        self._column_offsets_e = offsets.astype(np.float32)

    def read(
        self,
        light_e: NDArray[np.float32],
        region: Region,
        elapsed_s: float,
        exposure_s: float,
        rng: np.random.Generator,
    ) -> NDArray[np.uint16]:
        """Return the counts for laser light that would free `light_e` in perfect pixels."""
        camera = self._truth.settings.camera
        mean_e = light_e * self._response[region.slices]
        if camera.smear:
            mean_e += camera.smear * mean_e.sum(axis=0)
        mean_e += exposure_s * self._background_e_per_s[region.slices]
        if camera.blooming:
            _bloom(mean_e, camera.full_well_e, camera.blooming)
        drift_e = camera.black_drift_e * self._truth.warmth_at(elapsed_s)
        offsets_e = self._column_offsets_e[region.slices[1]] + drift_e
        counts, rows = np.empty(mean_e.shape, np.uint16), max(BLOCK_PIXELS // region.width, 1)
        for top in range(0, region.height, rows):
            counts[top : top + rows] = self._counts(mean_e[top : top + rows], offsets_e, rng)
        return counts

    def _counts(
        self, mean_e: NDArray[np.float32], offsets_e: NDArray[np.float32], rng: np.random.Generator
    ) -> NDArray[np.float32]:
        """Return the counts of some rows, plus the half that rounds them."""
        truth, camera = self._truth, self._truth.settings.camera
        np.clip(mean_e, 0, 4 * camera.full_well_e, out=mean_e)
        if camera.shot_noise:
            electrons = noisy_electrons(rng, mean_e, camera.read_noise_e)
        else:
            electrons = mean_e + camera.read_noise_e * standard_normal(rng, mean_e.shape)
        if camera.nonlinearity:
            electrons = electrons.clip(max=camera.full_well_e)
            electrons *= 1 - camera.nonlinearity / camera.full_well_e * electrons
        if camera.row_noise_e:
            electrons += camera.row_noise_e * standard_normal(rng, (len(mean_e), 1))
        if camera.column_offset_e or camera.black_drift_e:
            electrons += offsets_e
        electrons *= 1 / truth.gain_e_per_count
        electrons += truth.black_level_counts + 0.5
        return electrons.clip(0, truth.saturation_counts, out=electrons)


def _bloom(charge_e: NDArray[np.float32], full_well_e: float, spilt: float) -> None:
    """Let that fraction of the overflow run along its column, half each way, filling wells."""
    columns = np.flatnonzero(charge_e.max(axis=0) > full_well_e)
    surplus = charge_e[:, columns].astype(float) - full_well_e
    flow = spilt / 2 * surplus.clip(min=0)
    room = (-surplus).clip(min=0)
    for way in np.s_[:], np.s_[::-1]:
        # What passes each pixel is a queue's length, by Lindley's recursion.
        balance = np.cumsum((flow - room)[way], axis=0)
        passing = balance - np.minimum.accumulate(balance.clip(max=0), axis=0)
        caught = flow - np.diff(passing, axis=0, prepend=0)[way]
        room -= caught
    # A full well stays overfull, so that noise cannot take it below saturation.
    charge_e[:, columns] = np.where(room > 1e-6 * full_well_e, full_well_e - room, 4 * full_well_e)
