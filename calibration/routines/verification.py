"""Measure check shapes, which no fit has used, and give the error reached in each order.

The error of an order is ‖measured - true‖ / ‖true‖, over all its moments and all the figures. What
the errors hold beyond read and shot noise is fitted too, and becomes part of every later error bar.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.corrections.crosstalk import compensated
from gaitbench.analysis.moments.corrections.excess import Excess, fit_excess
from gaitbench.analysis.moments.digital import COLUMNS, ORDER_NAMES, ORDERS
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.holography.reference import ReferenceEstimator, WindowReading
from gaitbench.analysis.moments.layout import SIDES, Pattern
from gaitbench.analysis.moments.reading import Cause
from gaitbench.calibration.accuracy import errors_by_order, table_of
from gaitbench.calibration.baselines import by_side, readers_for, take_baselines
from gaitbench.calibration.errors import BenchChanged, Unexplained
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.beam import TAKES, Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

FIGURES, OTHER_SHAPES = 48, 16
"""Figures like a walker's give the errors, to 10% of themselves. The other shapes show how the
noise grows with a picture's fine detail."""
MOST_ERROR = {"area": 0.05, "order2": 0.05, "order3": 0.3}
"""The errors at which a bench is refused: over ten times a good bench's."""
MOST_WORSENING = 2.5
"""How many times its calibrated error a bench may show, before a check fails."""
NEGLIGIBLE = 0.1
"""No check fails with errors under this part of `MOST_ERROR`, however good the calibration was."""


class CheckErrors(Result):
    """The errors on the check shapes."""

    routine = "verification"

    errors: dict[str, float]
    """By order: the root sum of squares of the errors, over that of the true values."""
    known: Array
    measured: Array
    """A row of the moments table for each figure."""

    def summary(self) -> str:
        figures = ", ".join(
            f"{ORDER_NAMES[order].lower()} {e:.2%}" for order, e in self.errors.items()
        )
        return f"errors on {len(self.known)} check shapes: {figures}"

    def readings(self) -> list[Reading]:
        relative_sd = 1 / np.sqrt(2 * len(self.known))
        return [
            Reading(
                name=f"{ORDER_NAMES[order]} error",
                value=100 * e,
                sd=100 * e * relative_sd,
                unit="%",
            )
            for order, e in self.errors.items()
        ]

    def plots(self) -> list[Plot]:
        def series(column: str) -> Series:
            known, measured = (t[:, COLUMNS.index(column)] for t in (self.known, self.measured))
            return Series(label=column, x=known, y=measured - known)

        return [
            Sweep(
                title=f"Check shapes: {ORDER_NAMES[order].lower()}",
                x_label="true value",
                y_label="measured less true",
                series=tuple(map(series, ORDERS[order])),
                caption="Each moment's error against its true value. On a good bench the points "
                "form a level band about zero. A slope is an error of scale, and a stray "
                "point is an exposure that was disturbed.",
            )
            for order in ("order2", "order3")
        ]


class Verification(CheckErrors):
    """Those errors, and the noise that the camera does not explain."""

    excess: Array
    """The covariance of window moments beyond read and shot noise: with one side, and with two."""
    texture: Array = np.zeros(len(SIDES))
    """Likewise, the `Excess.texture`. Version 1 has none."""
    one_side_cost: float | None = None
    """Only version 2 has it, and nothing reads it."""

    def excess_with(self, sides: int) -> Excess:
        """Return the excess noise of a frame that is exposed on one side, or on two."""
        return Excess(self.excess[sides - 1], float(self.texture[sides - 1]))


name = Verification.routine
needs = ("beam",)


def reference_estimator(
    calibration: Calibration,
    baselines: NDArray[np.uint16],
    drift: Sequence[float] | None = None,
    coded: bool = False,
) -> tuple[ReferenceEstimator, list[ReferenceEstimator]]:
    """Return the estimator for some baselines, and one for each side alone. None has an excess."""
    beam = calibration.result(Beam)
    model, readers = readers_for(calibration, baselines, drift, coded, beam.usable)
    for reader, beams in zip(readers, beam.profiles(), strict=False):
        reader.correct_for(beams)
    whole = ReferenceEstimator(model, readers, beam.biases())
    alone = [whole.one_side(side) for side in range(len(readers))]
    if beam.lit_window is None or beam.lit_variance is None:
        return whole, alone
    fulls, before = by_side(baselines)[0], beam.lit_window[: len(readers)]
    return whole.flat_fielded(fulls, before, beam.lit_variance), [
        one.flat_fielded(fulls[[side]], before[[side]], beam.lit_variance)
        for side, one in enumerate(alone)
    ]


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> Verification:
    """Measure the check shapes, and refuse a bench whose errors are too large."""
    try:
        require_accuracy(measured := measure_check_shapes(rig, earlier))
    except BenchChanged as change:
        raise Unexplained(str(change)) from change
    return measured


def error_limit(order: str, calibrated: float) -> float:
    """Return the error at which a check fails, given that order's error at the calibration."""
    return min(max(MOST_WORSENING * calibrated, NEGLIGIBLE * MOST_ERROR[order]), MOST_ERROR[order])


def calibrated_errors(calibration: Calibration) -> dict[str, float]:
    """Return the errors by order with which a check is compared: on a phase panel, one tile's."""
    entry = calibration.entry("tiles" if calibration.kind == "phase" else Verification.routine)
    return entry.values.get("errors", {}) if entry else {}


def require_accuracy(measured: CheckErrors, calibration: Calibration | None = None) -> None:
    """Raise `BenchChanged` if an error is too large, or much larger than at a `calibration`."""
    calibrated = calibrated_errors(calibration) if calibration else {}
    for order, error in measured.errors.items():
        found = f"{ORDER_NAMES[order]} of the check shapes is {error:.2%} off"
        if not error < MOST_ERROR[order]:
            raise BenchChanged(f"{found}, and {MOST_ERROR[order]:.0%} is the limit.")
        if order in calibrated and error > error_limit(order, calibrated[order]):
            raise BenchChanged(f"{found}. It was {calibrated[order]:.2%} at the calibration.")


def measure_check_shapes(rig: Rig, calibration: Calibration) -> Verification:
    """Measure the check shapes with a calibration. Raises `BenchChanged` if they cannot be read."""
    layout, crosstalk = calibration.result(Exposure).layout, calibration.result(Beam).crosstalk
    whole, alone = reference_estimator(calibration, take_baselines(rig, layout))
    bodies = shapes.figures_then_others(np.random.default_rng(1), FIGURES, OTHER_SHAPES)
    readings = []
    for body in bodies:
        shown = compensated(layout.fit(body), crosstalk)
        readings.append(_read(rig, whole, alone, [layout.pattern(shown, side) for side in SIDES]))
    by_both = [both for both, _ in readings]
    by_one = [one for _, sides in readings for one in sides]
    truths = np.array([window_moments(body) for body in bodies])

    figures = bodies[:FIGURES]
    known = table_of(truths[:FIGURES], figures)
    measured = table_of(np.array([reading.moments for reading in by_both[:FIGURES]]), figures)
    excesses = [_excess(by_one, truths), _excess(by_both, truths)]
    return Verification(
        errors=errors_by_order(measured, known),
        excess=np.array([excess.usual for excess in excesses]),
        texture=np.array([excess.texture for excess in excesses]),
        known=known,
        measured=measured,
    )


def _errors(readings: list[WindowReading], truths: Floats) -> Floats:
    """Each shape may have several readings in a row."""
    moments = np.array([reading.moments for reading in readings])
    return moments - truths.repeat(len(readings) // len(truths), axis=0)


def _excess(readings: list[WindowReading], truths: Floats) -> Excess:
    modes, noises = np.array([r.modes for r in readings]), np.array([r.noise for r in readings])
    figures = FIGURES * len(readings) // len(truths)
    return fit_excess(_errors(readings, truths), noises, modes, figures)


def _read(
    rig: Rig, whole: ReferenceEstimator, alone: list[ReferenceEstimator], patterns: list[Pattern]
) -> tuple[WindowReading, list[WindowReading]]:
    """Return a shape's reading by both sides, and by each alone."""
    for _ in range(TAKES):
        sides = zip(whole.readers, patterns, strict=True)
        read = [reader.read(rig.grab(pattern)[0]) for reader, pattern in sides]
        both = whole.pool(read)
        if isinstance(both, WindowReading):
            each = (one.pool([holograms]) for one, holograms in zip(alone, read, strict=True))
            return both, [reading for reading in each if isinstance(reading, WindowReading)]
        if both.cause is Cause.SATURATED:
            raise BenchChanged("Check shapes saturate the camera.")
        rejection = both
    raise BenchChanged(rejection.message)
