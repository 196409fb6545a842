"""Measure the phase that each grey level gives the light.

The interferometer measures t(h) - t(g) for neighbouring grey levels. Summed, those steps trace the
field t around a circle, and the angle about its centre is the phase. Small steps are used because
the fields between neighbouring pixels dim all of them alike, but would distort a large one.
"""

from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.phase.interferometer import Interferometer
from gaitbench.calibration.routines.phase.orders import amplitude_panel
from gaitbench.calibration.routines.phase.zero_order import MOST_UNMODULATED, unmodulated_share
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

GREYS = np.rint(np.linspace(0, 255, 25)).astype(int)
"""The levels that are measured. Their steps stay under a third of a wave on a panel of three."""
LEAST_RANGE_WAVES = 0.6
"""Sinusoidal stripes reach their brightest first order with 0.59 wave."""
MOST_AMPLITUDE_CHANGE = 0.25
"""Rms about the circle, over its radius. Internal reflections and flicker give under 0.05."""


class PhaseCurve(Result):
    """The panel returns the field exp(2πi·waves[grey]), besides some unmodulated light."""

    routine = "phase"

    waves: Array
    """The phase of each of the 256 grey levels. It is 0 at grey 0, and rises."""
    greys: Array
    fields: Array
    """The complex field that was measured at each of `greys`, over its mean size."""
    sd_waves: float
    """From the camera's noise alone."""
    sign: int
    """Makes `Orders.matrix` agree with a phase that rises."""
    unmodulated: float
    """The share of the light that stripes of half a wave leave on the axis."""

    @property
    def range_waves(self) -> float:
        """From the least phase to the greatest."""
        return float(np.ptp(self.waves))

    @property
    def middle_waves(self) -> float:
        """The phase that leaves equal room on both sides."""
        return float(self.waves.max() + self.waves.min()) / 2

    def greys_of(self, waves: Floats | float) -> Floats:
        """Return the grey levels, not rounded, that give these phases or come nearest."""
        return _greys_of(self.waves, waves)

    def summary(self) -> str:
        return (
            f"the grey levels span {self.range_waves:.2f} waves; stripes of half a wave leave "
            f"{self.unmodulated:.0%} of the light on the axis"
        )

    def readings(self) -> list[Reading]:
        return [
            Reading(name="Phase range", value=self.range_waves, sd=self.sd_waves, unit="waves"),
            Reading(name="Unmodulated light", value=100 * self.unmodulated, unit="%"),
        ]

    def plots(self) -> list[Plot]:
        return [
            Sweep(
                title="The phase of each grey level",
                x_label="grey level",
                y_label="phase (waves); amplitude",
                series=(
                    Series(label="phase", x=self.greys, y=self.waves[self.greys]),
                    Series(label="interpolated", x=np.arange(256), y=self.waves, style="line"),
                    Series(label="amplitude", x=self.greys, y=abs(self.fields)),
                ),
                caption="A good panel's phase rises smoothly, through a wave or more, and need "
                "not be straight. Its amplitude stays within a few percent of 1.",
            )
        ]

    def settings(self) -> RigSettings:
        """A mask is shown in two grey levels that are half a wave apart."""
        dark_level, lit_level = _half_wave_pair(self.waves)
        return RigSettings(dark_level=dark_level, lit_level=lit_level)


name = PhaseCurve.routine
needs = ("camera",)


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> PhaseCurve:
    """Trace the field from grey 0 to 255. Refuse a panel that cannot draw bright stripes."""
    steps, noise = _steps(rig, Interferometer(rig, earlier))
    path = np.cumsum([0, *steps])
    fields = path - _centre(path)
    radius = abs(fields).mean()
    waves = np.unwrap(np.angle(fields / fields[0])) / (2 * np.pi)
    sign = 1 if waves[-1] >= 0 else -1
    if (change := abs(fields).std() / radius) > MOST_AMPLITUDE_CHANGE:
        raise amplitude_panel(f"The grey levels change the field's amplitude by {change:.0%} rms.")
    if (range_waves := np.ptp(waves)) < LEAST_RANGE_WAVES:
        raise CalibrationRefused(
            f"The panel's phase range is {range_waves:.2f} wave at {1e9 * optics.wavelength_m:.0f} "
            f"nm, and {LEAST_RANGE_WAVES} is needed. Load the maker's voltage table for this "
            "wavelength or a longer one, or use a laser of shorter wavelength. A twisted-nematic "
            "LCD has little phase range too: for one, set `slm.kind: amplitude`.",
            ["phase-range", "amplitude-panel"],
        )
    table = scipy.interpolate.CubicSpline(GREYS, sign * waves)(np.arange(256))
    unmodulated = unmodulated_share(rig, earlier.result(Axis), *_half_wave_pair(table))
    if unmodulated > MOST_UNMODULATED:
        angle_deg = np.degrees(np.arcsin(np.sqrt(min(unmodulated, 1))))
        raise CalibrationRefused(
            f"The panel leaves {min(unmodulated, 1):.0%} of the light unmodulated, so the light's "
            f"polarization lies about {angle_deg:.0f}° across the panel's director. Turn the "
            "laser, or a half-wave plate before the panel, until the stripes are brightest.",
            ["polarization"],
        )
    return PhaseCurve(
        waves=table,
        greys=GREYS,
        fields=abs(fields) / radius * np.exp(2j * np.pi * sign * waves),
        sd_waves=float(np.linalg.norm(noise) / np.sqrt(2) / radius / (2 * np.pi)),
        sign=sign,
        unmodulated=unmodulated,
    )


def _steps(rig: Rig, interferometer: Interferometer) -> tuple[list[complex], list[float]]:
    """Return the field's step from each grey to the next, and a sample of each one's noise."""
    steps, noise = [], []
    for number, pair in enumerate(pairwise(GREYS)):
        # Every other pair is swapped, so that scattered light cancels in the sum of the steps.
        sign = -1 if number % 2 else 1
        interferometer.show(*pair[::sign])
        step, error = interferometer.read()
        while np.isnan(step):
            if rig.exposure_s <= rig.camera.sensor.min_exposure_s:
                raise CalibrationRefused(
                    "There is too much light: small squares of stripes saturate the shortest "
                    "exposure. Add a filter of about OD 2 after the laser.",
                    ["too-much-light"],
                )
            rig.set_exposure(rig.exposure_s / 2)
            step, error = interferometer.read()
        steps.append(sign * step)
        noise.append(error)
    return steps, noise


def _centre(path: NDArray[np.complex128]) -> complex:
    """Fit a circle, as |z|² = 2·Re(z·centre*) + constant, with equal weight for equal arcs."""
    weights = np.sqrt(abs(np.gradient(path)))
    design = np.column_stack([2 * path.real, 2 * path.imag, np.ones(len(path))])
    x, y, _ = np.linalg.lstsq(design * weights[:, None], abs(path) ** 2 * weights)[0]
    return complex(x, y)


def _greys_of(table: Floats, waves: Floats | float) -> Floats:
    first = table[: table.argmax() + 1].argmin()
    rising = np.maximum.accumulate(table[first:])
    return np.asarray(np.interp(waves, rising, np.arange(first, 256)))


def _half_wave_pair(table: Floats) -> tuple[int, int]:
    middle = (table.max() + table.min()) / 2
    low, high = np.rint(_greys_of(table, middle + np.array([-0.25, 0.25])))
    return int(low), int(high)
