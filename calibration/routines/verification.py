"""Measure known shapes that no fit has used, and give the error reached in each order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.digital import COLUMNS, ORDER_NAMES, ORDERS
from gaitbench.analysis.moments.estimate import Box, Floats, frame_values, window_moments
from gaitbench.analysis.moments.hologram import MOMENTS
from gaitbench.analysis.moments.layout import SIDES
from gaitbench.analysis.moments.reference import ReferenceEstimator, WindowReading
from gaitbench.calibration.baselines import readers_for, take_baselines
from gaitbench.calibration.errors import BenchChanged, CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, Series, Sweep
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig

SHAPES = 48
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
    calibration: Calibration,
    baselines: NDArray[np.uint16],
    excess: Floats,
    drift: Sequence[float] | None = None,
) -> ReferenceEstimator:
    """Return the estimator for some baselines. `excess` is as a `Verification` holds it."""
    model, readers = readers_for(calibration, baselines, drift)
    for reader, beams in zip(readers, calibration.result(Beam).profiles(), strict=False):
        reader.correct_for(beams)
    return ReferenceEstimator(model, readers, excess[len(readers) - 1])


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> Verification:
    try:
        return _measure(rig, earlier)
    except BenchChanged as change:
        raise CalibrationRefused(f"{change} Let the bench settle, and calibrate again.") from change


def verify(rig: Rig, calibration: Calibration) -> Verification:
    """Check a bench against a finished calibration. Raises `BenchChanged` if it no longer holds."""
    try:
        now = _measure(rig, calibration)
        for order, before in calibration.result(Verification).errors.items():
            if now.errors[order] > max(MOST_WORSENING * before, NEGLIGIBLE * MOST_ERROR[order]):
                raise BenchChanged(
                    f"{ORDER_NAMES[order]} of known shapes is {now.errors[order]:.1%} off. It was "
                    f"{before:.1%} at the calibration."
                )
    except BenchChanged as change:
        raise BenchChanged(f"{change} Undo that, or else run `gaitbench calibrate`.") from change
    return now


def _measure(rig: Rig, calibration: Calibration) -> Verification:
    layout = calibration.result(Exposure).layout
    no_excess = np.zeros((len(SIDES), MOMENTS, MOMENTS))
    estimator = reference_estimator(calibration, take_baselines(rig, layout), no_excess)
    one_sided = replace(estimator, readers=estimator.readers[:1])
    rng = np.random.default_rng(1)
    truths, boxes, by_one, by_both = [], [], [], []
    for _ in range(SHAPES):
        body = shapes.figure(rng)
        shown = layout.fit(body)
        exposures = np.concatenate([rig.grab(layout.pattern(shown, side)) for side in SIDES])
        by_one.append(_trusted(one_sided.read(exposures[:1])))
        by_both.append(_trusted(estimator.read(exposures)))
        truths.append(window_moments(body))
        boxes.append(Box(0, 0, *body.shape[::-1]))

    def table(moments: list[Floats]) -> Floats:
        pairs = zip(moments, boxes, strict=True)
        return np.array([frame_values(row, no_excess[0], box)[0] for row, box in pairs])

    known, measured = table(truths), table([reading.moments for reading in by_both])
    errors = {}
    for order, columns in ORDERS.items():
        at = [COLUMNS.index(column) for column in columns]
        off = np.linalg.norm((measured - known)[:, at])
        errors[order] = float(off / np.linalg.norm(known[:, at]))
        if not errors[order] < MOST_ERROR[order]:
            raise BenchChanged(
                f"{ORDER_NAMES[order]} of known shapes is {errors[order]:.0%} off, and "
                f"{MOST_ERROR[order]:.0%} is the limit. Low contrast, stray reflections and moving "
                "air are the usual causes."
            )
    excess = [_excess(readings, np.array(truths)) for readings in (by_one, by_both)]
    return Verification(errors=errors, excess=np.array(excess), known=known, measured=measured)


def _trusted(reading: WindowReading | None) -> WindowReading:
    if reading is None:
        raise BenchChanged("Known shapes saturate the camera.")
    if reading.doubt:
        raise BenchChanged(reading.doubt)
    return reading


def _excess(readings: list[WindowReading], truths: Floats) -> Floats:
    """Return the errors' mean square less the noise, in the directions where some is left."""
    noise_root = np.linalg.cholesky(np.mean([reading.noise for reading in readings], axis=0))
    errors = np.linalg.solve(noise_root, ([reading.moments for reading in readings] - truths).T)
    ratios, directions = np.linalg.eigh(errors @ errors.T / len(truths))
    root = noise_root @ directions * np.sqrt((ratios - 1).clip(0))
    return root @ root.T
