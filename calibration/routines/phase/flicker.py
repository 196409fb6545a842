"""Measure the flicker of a phase panel: how far its phase swings, and how fast.

A digital drive makes each pixel's phase swing at some hundreds of hertz. A computer cannot time
exposures that finely, so the rate is found from their length instead. A sine of rate f and rms A,
averaged for a time T, scatters by A·|sinc(f·T)| between exposures. That is zero whenever T is a
whole number of periods.

Only the difference between grey levels can be seen. A swing that all of them share changes no
picture.
"""

import math
from collections.abc import Sequence

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.phase.curve import PhaseCurve
from gaitbench.calibration.routines.phase.interferometer import Interferometer
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

SHORT, LONG = (32, 16, 12, 10, 9, 8, 7, 6, 5), (4, 3, 2, 1.5, 1)
"""Exposures are one refresh over these, since most drives repeat a whole number of times in one.
The short ones get larger squares of stripes, for more light."""
REPEATS = 12
"""Of each exposure time. With 8, a rate was now and then taken for the next multiple."""
PLACES = (0.06, 0.5, 0.94)
"""The parts of the phase range that are tried. The one that flickers most is followed."""
STEP_WAVES = 0.04
"""Between the test square's two greys. It is about that of the phase curve's steps."""
RATES_HZ = np.arange(40.0, 1500.0)
FLICKER_ODDS = 15.0
"""The log likelihood by which flicker must beat noise and moving air alone."""
LOCKED_ODDS = 4.0
"""The log likelihood by which another rate must beat the multiples of the refresh rate."""
MOST_NOISE_WAVES = 0.02
"""An exposure time that is noisier than this has too little light to show a phase."""
HARMONICS = 0.06
"""The scatter that is left at a whole period, over the flicker's rms."""
AIR_WAVES = np.array([0, 0.001, 0.003, 0.01])
"""The scatters that are tried for moving air, which is the same at any exposure time."""
GOLDEN = (math.sqrt(5) - 1) / 2


class Flicker(Result):
    """The swing of one grey level's phase against others'."""

    routine = "flicker"

    period_s: float | None
    """None if no flicker shows."""
    rate_sd_hz: float = 0.0
    rms_waves: float = math.nan
    exposure_s: float
    """The exposure nearest to one refresh that holds whole periods."""
    scatter: Array
    """Rows of exposure time, the phase's rms between exposures, and its noise, in waves."""

    def summary(self) -> str:
        if self.period_s is None:
            if np.sum(self.scatter[:, 2] < MOST_NOISE_WAVES) < len(self.scatter) / 2:
                return "not measurable: the light is too bright or too dim for short exposures"
            return "none shows above the camera's noise"
        return (
            f"{self.rms_waves:.3f} wave rms at about {1 / self.period_s:.0f} Hz; it averages "
            f"out in {1e3 * self.exposure_s:.3g} ms"
        )

    def readings(self) -> list[Reading]:
        if self.period_s is None:
            return []
        rate_hz = 1 / self.period_s
        return [
            Reading(name="Phase flicker", value=self.rms_waves, unit="waves"),
            Reading(name="Flicker's rate", value=rate_hz, sd=self.rate_sd_hz, unit="Hz"),
        ]

    def plots(self) -> list[Plot]:
        times_s, scatter, noise = self.scatter.T
        series = [
            Series(label="measured", x=1e3 * times_s, y=scatter),
            Series(label="camera noise", x=1e3 * times_s, y=noise, style="line"),
        ]
        if self.period_s:
            fine_s = np.linspace(0, times_s.max(), 300)
            fit = self.rms_waves * abs(np.sinc(fine_s / self.period_s))
            series.append(Series(label="fit", x=1e3 * fine_s, y=fit, style="line"))
        return [
            Sweep(
                title="Phase flicker",
                x_label="exposure (ms)",
                y_label="scatter between exposures (waves)",
                series=tuple(series),
                marks={"whole periods": 1e3 * self.exposure_s},
                caption="Short exposures catch a flickering panel at different phases. The "
                "scatter should fall to the camera's noise at each whole period of the flicker. "
                "Scatter that stays at all exposures is moving air or vibration.",
            )
        ]

    def settings(self) -> RigSettings:
        return RigSettings(exposure_s=self.exposure_s)


name = Flicker.routine
needs = ("phase",)


def run(rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration) -> Flicker:
    """Find the grey level that flickers most, and follow its scatter against the exposure time."""
    curve, refresh_s = earlier.result(PhaseCurve), 1 / rig.refresh_hz
    bright, dim = (Interferometer(rig, earlier, 1 / min(divisors)) for divisors in (SHORT, LONG))

    def scatter(
        interferometer: Interferometer, place: float, divisors: Sequence[float]
    ) -> list[tuple[float, float, float]]:
        middle = curve.waves.min() + place * curve.range_waves
        low, high = curve.greys_of(middle + np.array([-0.5, 0.5]) * STEP_WAVES)
        interferometer.show(math.floor(low), math.ceil(high))
        return [_scatter(rig, interferometer, refresh_s / divisor) for divisor in divisors]

    def excess(place: float) -> float:
        [(_, rms, noise)] = scatter(bright, place, SHORT[1:2])
        return float(np.nan_to_num(rms**2 - noise**2))

    place = max(PLACES, key=excess)
    rows = np.array(scatter(bright, place, SHORT) + scatter(dim, place, LONG))
    rate_hz, sd_hz, rms_waves = _fit(rows, rig.refresh_hz)
    if rate_hz is None:
        return Flicker(period_s=None, exposure_s=refresh_s, scatter=rows)
    exposure_s = max(round(rate_hz * refresh_s), 1) / rate_hz
    return Flicker(
        period_s=1 / rate_hz,
        rate_sd_hz=sd_hz,
        rms_waves=rms_waves,
        exposure_s=exposure_s,
        scatter=rows,
    )


def _scatter(
    rig: Rig, interferometer: Interferometer, exposure_s: float
) -> tuple[float, float, float]:
    """Return the exposure time, the phase's rms between exposures, and its noise, in waves."""
    rig.set_exposure(exposure_s)
    readings = []
    for number in range(REPEATS):
        # Uneven pauses keep a steady computer from meeting the flicker at one phase.
        rig.clock.sleep(number**2 * GOLDEN % 1 / rig.refresh_hz)
        readings.append(interferometer.read())
    fields, noise = np.transpose(readings)
    if np.isnan(fields).any():  # There is too much light for an exposure this long.
        return rig.exposure_s, math.nan, math.nan
    mean = fields.mean()
    noise_rad = np.sqrt(np.mean(noise.real**2) / 2) / abs(mean)
    return rig.exposure_s, np.angle(fields / mean).std(ddof=1) / math.tau, noise_rad / math.tau


def _fit(rows: Floats, refresh_hz: float) -> tuple[float | None, float, float]:
    """Return the likeliest rate, its error and the rms. There is no rate if only noise shows."""
    times_s, scatter, noise = rows[rows[:, 2] < MOST_NOISE_WAVES].T
    locked_hz = refresh_hz * np.arange(1, RATES_HZ[-1] // refresh_hz + 1)
    rates_hz = np.concatenate([locked_hz, RATES_HZ])
    sizes = np.geomspace(1e-4, 0.3, 40)
    shapes = np.sinc(np.outer(rates_hz, times_s)) ** 2 + HARMONICS**2
    steady = np.add.outer(AIR_WAVES**2, noise**2)
    variances = (sizes[:, None, None] ** 2 * shapes)[:, :, None] + steady
    misfits = np.sum(np.log(variances) + scatter**2 / variances, axis=-1).min(axis=-1)
    likelihood = -(REPEATS - 1) / 2 * misfits
    likelihood[:, : len(locked_hz)] += LOCKED_ODDS
    size, rate = np.unravel_index(likelihood.argmax(), likelihood.shape)
    shows = likelihood.max() - likelihood[0].max() > FLICKER_ODDS
    chances = np.exp(likelihood - likelihood.max()).sum(axis=0)
    sd_hz = math.sqrt(np.average((rates_hz - rates_hz[rate]) ** 2, weights=chances))
    return (float(rates_hz[rate]) if shows else None), sd_hz, float(sizes[size])
