"""Measure the beam's amplitude and phase across the window, as each hologram sees it.

Known shapes are read as if the beam were flat, and the profile is what explains their moments.
Each exposure carries its own brightness and phase, so a wandering laser does not bend the fit.
"""

import numpy as np

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.beam import BeamProfile, fit_beam, weighted_moments
from gaitbench.analysis.moments.estimate import window_points
from gaitbench.analysis.moments.hologram import MOMENTS
from gaitbench.analysis.moments.layout import SIDES
from gaitbench.calibration.baselines import readers_for, take_baselines
from gaitbench.calibration.errors import BenchChanged, CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Map, Plot, Reading, Result
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

SHAPES = 48
MOST_RESIDUAL = 0.05
MAP_SHAPE = 32, 20


class Beam(Result):
    routine = "beam"

    coefficients: Array
    """`[side, patch, term]` of each hologram's `BeamProfile`."""
    offsets: Array
    residual: float
    """The rms misfit of one hologram's window moments, as a fraction of a shape's area."""

    def profiles(self) -> list[list[BeamProfile]]:
        """Return them by side, then by patch."""
        sides = zip(self.coefficients, self.offsets, strict=True)
        return [[BeamProfile(*patch) for patch in zip(*side, strict=True)] for side in sides]

    def summary(self) -> str:
        amplitude, phase = self.readings()
        return (
            f"across the window, the amplitude varies by {amplitude.value:.1f}% and the phase by "
            f"{phase.value:.3f} wave; residual {self.residual:.2%}"
        )

    def readings(self) -> list[Reading]:
        fields = self._fields()
        figures = [
            ("Amplitude range", 100 * np.abs(fields), "%"),
            ("Phase range", np.angle(fields) / (2 * np.pi), "waves"),
        ]
        return [
            Reading(name=name, value=np.ptp(maps.mean(axis=0)), sd=_sd_of_mean(maps), unit=unit)
            for name, maps, unit in figures
        ]

    def plots(self) -> list[Plot]:
        field = self._fields().mean(axis=0).reshape(MAP_SHAPE)
        maps = [
            ("amplitude", "% from the mean", 100 * (np.abs(field) - 1)),
            ("phase", "waves", np.angle(field) / (2 * np.pi)),
        ]
        return [
            Map(
                title=f"The beam's {what} in the window",
                label=label,
                values=values,
                extent=(-0.625, 0.625, 1, -1),
                axes_unit="half heights of the window",
                signed=True,
            )
            for what, label, values in maps
        ]

    def _fields(self) -> np.ndarray:
        points = window_points(MAP_SHAPE)
        fields = np.array([beam.gain(*points) for side in self.profiles() for beam in side])
        return fields / fields.mean(axis=1, keepdims=True)


def _sd_of_mean(maps: np.ndarray) -> float:
    return float(np.sqrt(maps.var(axis=0, ddof=1).mean() / len(maps)))


name = Beam.routine
needs = ("geometry",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Beam:
    layout = earlier.result(Exposure).layout
    try:
        _, readers = readers_for(earlier, take_baselines(rig, layout))
    except BenchChanged as change:
        raise CalibrationRefused(f"{change} Run the whole calibration again.") from change
    rng = np.random.default_rng(0)
    makers = [shapes.scribble, shapes.figure] * (SHAPES // 2)
    shown = [layout.fit(make(rng)) for make in makers]
    known = weighted_moments(shown)

    fits = []
    for side, reader in zip(SIDES, readers, strict=True):
        reader.correct_for([BeamProfile.flat()] * 2)
        read = [reader.read(rig.grab(layout.pattern(shape, side))[0]) for shape in shown]
        pairs = [pair for pair in read if pair is not None]
        if len(pairs) < len(read):
            raise CalibrationRefused(
                "Known shapes saturate the camera. Run the whole calibration again."
            )
        moments = np.array([pair.moments[:, :MOMENTS] for pair in pairs])
        covariance = np.mean([pair.covariance for pair in pairs], axis=0)
        fits += [fit_beam(known, moments[:, patch], covariance) for patch in range(2)]
    residual = max(residual for _, residual in fits)
    if not residual < MOST_RESIDUAL:
        raise CalibrationRefused(
            f"No smooth beam explains the known shapes: {residual:.0%} is left over. Clean the "
            "middle of the LCD, check the spatial filter, and enclose the beam."
        )
    return Beam(
        coefficients=np.reshape([beam.coefficients for beam, _ in fits], (len(SIDES), 2, -1)),
        offsets=np.reshape([beam.offset for beam, _ in fits], (len(SIDES), 2, 2)),
        residual=residual,
    )
