"""A reflective phase-only panel: parallel-aligned liquid crystal on silicon (LCoS)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gaitbench.config.sim import LcosSettings, Simulation
from gaitbench.sim.draws import Draws
from gaitbench.sim.lcd import GreyScale

FRINGING_REACH_PX = 2
FRINGING_WIDENING = 1.15, 1.45  # Along the director, to the left and to the right.


@dataclass(frozen=True)
class ParallelAligned(GreyScale):
    """The panel's response. Its director lies along x, and delays only light polarized that way.

    A polarizer after it, if the bench has one, passes x at 0°.
    """

    range_waves: float
    unmodulated: complex
    """The field that the cover glass returns."""
    internal_reflection: complex
    """The field that crosses the crystal twice more. It couples the amplitude to the phase."""
    polarization_deg: float
    """Of the light that arrives, from the director."""
    flicker_waves: float
    """From peak to peak, at the grey level that flickers most."""
    flicker_hz: float
    fringing_px: float
    back_plane_waves: float
    incidence_deg: float
    incidence_direction_deg: float

    straight_share = 0.35  # A maker's table leaves some slope at both ends.
    working_deg = 0.0
    """The polarizer's angle at which the panel is used."""
    leak = 0j

    @classmethod
    def draw(cls, settings: Simulation, given: LcosSettings) -> "ParallelAligned":
        """Draw each hidden value that is not given. The ranges are estimates for panels on sale."""
        draws, lcd, scale = Draws(settings.seed), settings.lcd, settings.flaw_scale
        unmodulated = draws.uniform("unmodulated", 0.005, 0.05, given.unmodulated) * scale
        first, second = np.exp(2j * np.pi * draws.stream("reflection phases").random(2))
        refreshes = int(draws.uniform("flicker rate", 2, 11))
        return cls(
            range_waves=draws.uniform("phase range", 0.8, 1.5, given.range_waves),
            inverted=draws.coin("inverted", lcd.inverted),
            curve_midpoint=draws.uniform("curve midpoint", 0.35, 0.65, lcd.curve_midpoint),
            curve_steepness=draws.uniform("curve steepness", 1.3, 2.2, lcd.curve_steepness),
            unmodulated=first * unmodulated**0.5,
            internal_reflection=second * given.internal_reflection * scale,
            polarization_deg=draws.uniform("polarization", -3, 3, given.polarization_deg),
            flicker_waves=draws.uniform("flicker", 0.025, 0.15, given.flicker_waves) * scale,
            flicker_hz=given.flicker_hz or refreshes * lcd.refresh_hz,
            fringing_px=draws.uniform("fringing", 0.3, 0.7, given.fringing_px) * scale,
            back_plane_waves=draws.uniform("back-plane", 2, 5, given.back_plane_waves) * scale,
            incidence_deg=draws.uniform("incidence", 3, 8, given.incidence_deg),
            incidence_direction_deg=draws.uniform("incidence direction", 0, 180),
        )

    @property
    def phase_waves(self) -> NDArray[np.float64]:
        """The phase of each grey level's modulated light, which is exp(2πi·phase)."""
        return self.range_waves * (1 - self.drive)

    @property
    def swing_rad(self) -> float:
        """How far the field turns between no drive and full drive."""
        return 2 * np.pi * self.range_waves

    @property
    def foreshortening(self) -> NDArray[np.float64]:
        """The matrix by which a slanting view shrinks the panel along the plane of incidence."""
        direction_rad = np.radians(self.incidence_direction_deg)
        along = np.array([np.cos(direction_rad), np.sin(direction_rad)])
        return np.eye(2) - (1 - np.cos(np.radians(self.incidence_deg))) * np.outer(along, along)

    @property
    def fringing(self) -> NDArray[np.float64]:
        """The kernel by which fields between the electrodes blur the retardance, centred.

        It is a Gaussian, wider and lopsided along the director, averaged over each pixel.
        """
        if not self.fringing_px:
            return np.ones((1, 1))
        offsets = np.arange(-FRINGING_REACH_PX, FRINGING_REACH_PX + 1)

        def taps(sigma_px: NDArray | float) -> NDArray[np.float64]:
            # A box, blurred and averaged over a box, is a second difference of the blurred ramp.
            z = (offsets + np.array([[-1], [0], [1]])) / sigma_px
            ramp = sigma_px * (z * special.ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
            shares = np.diff(ramp, 2, axis=0)[0]
            return shares / shares.sum()

        across = taps(self.fringing_px * np.interp(offsets, [-1, 1], FRINGING_WIDENING))
        return np.outer(taps(self.fringing_px), across)

    def transmission(self, polarizer_deg: float = 0.0) -> NDArray[np.complex128]:
        """Return the field returned at each grey level, between the peaks of its flicker."""
        return self.transmission_at(self.drive, polarizer_deg)

    def transmission_at(
        self, drive: NDArray, polarizer_deg: float = 0.0, ripple: float = 0.0
    ) -> NDArray[np.complex128]:
        """Return the field at each drive, where `ripple` is the flicker's state from -1 to 1.

        A digital drive pulses between two voltages, so the levels between them flicker most.
        """
        depth = 0.2 + 3.2 * drive * (1 - drive)
        waves = self.range_waves * (1 - drive) + ripple * self.flicker_waves / 2 * depth
        delayed = np.exp(2j * np.pi * waves)
        along = delayed * (1 + self.internal_reflection * delayed) + self.unmodulated
        arriving, passed = np.radians([self.polarization_deg, polarizer_deg])
        return np.cos(arriving) * np.cos(passed) * along + np.sin(arriving) * np.sin(passed)
