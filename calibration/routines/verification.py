"""Measure known shapes that no fit has used, and give the error reached in each order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.crosstalk import compensated
from gaitbench.analysis.moments.digital import COLUMNS, ORDER_NAMES, ORDERS
from gaitbench.analysis.moments.estimate import Box, Floats, frame_values, window_moments
from gaitbench.analysis.moments.excess import Excess, fit_excess
from gaitbench.analysis.moments.flat_field import flattening
from gaitbench.analysis.moments.layout import SIDES, Pattern
from gaitbench.analysis.moments.modes import MOMENTS
from gaitbench.analysis.moments.reference import ReferenceEstimator, WindowReading
from gaitbench.calibration.baselines import by_side, readers_for, take_baselines
from gaitbench.calibration.errors import BenchChanged, Unexplained
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.beam import TAKES, Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

FIGURES, OTHER_SHAPES = 48, 24
MOST_ERROR = {"area": 0.05, "order2": 0.05, "order3": 0.3}
MOST_WORSENING = 2.5
"""How many times its calibrated error a bench may show, before a check fails."""
NEGLIGIBLE = 0.1
"""As a part of `MOST_ERROR`."""


class Verification(Result):
    routine = "verification"

    errors: dict[str, float]
    """By order: the root sum of squares of the errors, over that of the true values."""
    excess: Array
    """The covariance of window moments beyond read and shot noise: with one side, and with two."""
    known: Array
    measured: Array
    """A row of the moments table for each shape."""

    def summary(self) -> str:
        figures = ", ".join(
            f"{ORDER_NAMES[order].lower()} {e:.2%}" for order, e in self.errors.items()
        )
        return f"errors on {len(self.known)} known shapes: {figures}"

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
                title=f"Known shapes: {ORDER_NAMES[order].lower()}",
                x_label="true value",
                y_label="measured less true",
                series=tuple(map(series, ORDERS[order])),
            )
            for order in ("order2", "order3")
        ]


name = Verification.routine
needs = ("beam",)


def reference_estimator(
    calibration: Calibration, baselines: NDArray[np.uint16], drift: Sequence[float] | None = None
) -> ReferenceEstimator:
    """Return the estimator for some baselines, with no excess error yet."""
    beam = calibration.result(Beam)
    model, readers = readers_for(calibration, baselines, drift)
    for reader, beams in zip(readers, beam.profiles(), strict=False):
        reader.correct_for(beams)
    estimator = ReferenceEstimator(model, readers, beam.biases(), Excess(np.zeros((10, 10))))
    fulls = np.concatenate(by_side(baselines)[0])
    if beam.lit_window is None or beam.lit_variance is None:
        return estimator
    now = estimator.read(fulls)
    if now is None or now.doubt:
        return estimator
    change = now.modes - beam.lit_window[: len(readers)].mean(axis=0)
    variance = beam.lit_variance * 1.8 / len(fulls)
    return replace(estimator, flattening=flattening(change, variance))


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> Verification:
    try:
        return _measure(rig, earlier)
    except BenchChanged as change:
        raise Unexplained(str(change)) from change


def verify(rig: Rig, calibration: Calibration) -> Verification:
    """Check a bench against a finished calibration. Raises `BenchChanged` if it no longer holds."""
    now = _measure(rig, calibration)
    for order, before in calibration.result(Verification).errors.items():
        if now.errors[order] > max(MOST_WORSENING * before, NEGLIGIBLE * MOST_ERROR[order]):
            raise BenchChanged(
                f"{ORDER_NAMES[order]} of known shapes is {now.errors[order]:.1%} off. It was "
                f"{before:.1%} at the calibration."
            )
    return now


def _measure(rig: Rig, calibration: Calibration) -> Verification:
    layout, crosstalk = calibration.result(Exposure).layout, calibration.result(Beam).crosstalk
    estimator = reference_estimator(calibration, take_baselines(rig, layout))
    rng = np.random.default_rng(1)
    bodies = [shapes.figure(rng) for _ in range(FIGURES)]
    readings = []
    for body in bodies:
        shown = compensated(layout.fit(body), crosstalk)
        readings.append(_read(rig, estimator, [layout.pattern(shown, side) for side in SIDES]))
    by_one, by_both = zip(*readings, strict=True)
    truths = np.array([window_moments(body) for body in bodies])

    def table(moments: Iterable[Floats]) -> Floats:
        boxes = (Box(0, 0, *body.shape[::-1]) for body in bodies[:FIGURES])
        exact = np.zeros((MOMENTS, MOMENTS))
        return np.array(
            [frame_values(row, exact, box)[0] for box, row in zip(boxes, moments, strict=False)]
        )

    known, measured = table(truths), table(reading.moments for reading in by_both)
    errors = {}
    for order, columns in ORDERS.items():
        at = [COLUMNS.index(column) for column in columns]
        off = np.linalg.norm((measured - known)[:, at])
        errors[order] = float(off / np.linalg.norm(known[:, at]))
        if not errors[order] < MOST_ERROR[order]:
            raise BenchChanged(
                f"{ORDER_NAMES[order]} of known shapes is {errors[order]:.0%} off, and "
                f"{MOST_ERROR[order]:.0%} is the limit."
            )
    excess = [
        fit_excess([r.moments for r in side] - truths, np.array([r.noise for r in side])).usual
        for side in (by_one, by_both)
    ]
    return Verification(errors=errors, excess=np.array(excess), known=known, measured=measured)


def _read(
    rig: Rig, estimator: ReferenceEstimator, patterns: list[Pattern]
) -> tuple[WindowReading, WindowReading]:
    """Return a shape's reading by the first side alone, and by both."""
    one_sided = replace(estimator, readers=estimator.readers[:1])
    for _ in range(TAKES):
        exposures = np.concatenate([rig.grab(pattern) for pattern in patterns])
        by_one, by_both = one_sided.read(exposures[:1]), estimator.read(exposures)
        if by_one is None or by_both is None:
            raise BenchChanged("Known shapes saturate the camera.")
        if not by_both.doubt:
            return by_one, by_both
    raise BenchChanged(by_both.doubt)
