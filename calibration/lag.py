"""Measure the LCD's lag at one rate: when to expose, what to hold back, and the error left."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from statistics import mode
from typing import NamedTuple

import cv2
import numpy as np

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.corrections.excess import beyond_noise
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.holography.code import CELLS, CodeReader, coded, in_phase
from gaitbench.analysis.moments.holography.lag import (
    AGES,
    LEAST_OWN_SHARE,
    MOST_FOREIGN,
    USUAL_IMBALANCE,
    Lag,
    LagEstimator,
    Unmixed,
    mean_age,
    unmixing,
)
from gaitbench.analysis.moments.holography.reference import ReferenceEstimator
from gaitbench.analysis.moments.layout import Layout, Pattern
from gaitbench.analysis.moments.modes import TO_MOMENTS
from gaitbench.calibration.stream import Beat, PatternStream, Taken, Timing, Unproven, failure
from gaitbench.drivers.rig import Rig

OFFSET_STEP_S, MOST_OFFSETS = 0.003, 8
SLOTS_AN_OFFSET = 24
LONGEST_LAG_SLOTS = 10
MOST_USUAL_GAIN = 2.8
"""Of noise, in a slot that is on time. It leaves room for those that are not."""
SPANS = sorted(product(range(1, 6), range(1, 4)), key=sum)
POSES, FIGURES_FOR_HOLD, FIGURES_FOR_ERRORS = 7, 9, 24
SWAY = 0.025
"""The rms move from one pose to the next, in widths of the window: that of a walker's outline."""
LEAST_PROVEN = 0.7
"""Of the slots, for a rate to count as given."""


class TimingTrial(NamedTuple):
    cost: float
    """About the factor by which errors grow."""
    timing: Timing
    lag: Lag


def busy_s(rig: Rig) -> float:
    """Return how long most exposures keep the camera at most, with trigger and readout."""
    times_s = [rig.clock.now_s()]
    for _ in range(20):
        rig.expose(settling_s=0)
        times_s.append(rig.clock.now_s())
    return float(np.quantile(np.diff(times_s), 0.8))


def find_timing(
    rig: Rig, settled: ReferenceEstimator, code: CodeReader, period_s: float, idle_s: float
) -> TimingTrial | None:
    """Light cells at random, and try the exposure across the slot. None if no moment will do."""
    if idle_s > rig.settling_s:
        return TimingTrial(1, Timing(period_s, rig.settling_s, idle_s=idle_s), Lag(0, 0, 0))
    offsets_s = np.linspace(0, idle_s, min(2 + int(idle_s / OFFSET_STEP_S), MOST_OFFSETS))
    slots = np.repeat(offsets_s, SLOTS_AN_OFFSET)
    slots = np.append(np.zeros(LONGEST_LAG_SLOTS), slots)
    lit = np.random.default_rng(3).integers(1, CELLS, len(slots)).cumsum() % CELLS
    beat, seer, cells = Beat(rig), LagEstimator(settled, code, Lag(0, 0, 0)), []
    for cell, offset_s in zip(lit, slots, strict=True):
        beat.show(coded(settled.model.layout, False, cell), period_s)
        cells.append(seer.cells(beat.expose(offset_s)))
    history = np.stack([np.roll(np.eye(CELLS)[lit], age, 0) for age in range(LONGEST_LAG_SLOTS)], 2)
    by_offset = (
        np.split(a[LONGEST_LAG_SLOTS:], len(offsets_s)) for a in (history, np.array(cells))
    )

    trials = []
    for offset_s, sent, fields in zip(offsets_s, *by_offset, strict=True):
        seen = in_phase(fields, turn := float(np.angle(fields.sum())))
        response = _response(sent, seen)
        delay = int(response.argmax())
        hold = 1 - float(np.median(seen.sum(axis=1)))
        mixture = np.pad(response, len(AGES))[len(AGES) + delay + AGES]
        # Holding back the faster pixels leaves the lag of the slower.
        mixture[np.equal(AGES, hold > 0)] += hold
        if response[delay] > LEAST_OWN_SHARE and (found := _span_for(mixture / mixture.sum())):
            lag, gain = found
            # Holding back brings the cells' sum to 1, but for its imaginary part.
            quadrature = (1 - hold) * np.tan(turn)
            lag = replace(lag, turn=float(np.arctan(quadrature)))
            # The next pattern's first moments are the least linear, and the most upset by jitter.
            timing = Timing(period_s, float(offset_s), delay, hold, idle_s, mean_age(mixture))
            unsettled = 2 * abs(mixture[0]) + abs(mixture[2:]).sum() + abs(quadrature)
            trials.append(TimingTrial(gain + unsettled, timing, lag))
    return min(trials, key=lambda trial: trial.cost, default=None)


def _response(sent: Floats, seen: Floats) -> Floats:
    """Return what a cell shows for having been lit so many slots ago, late patterns aside."""
    kept = np.ones(len(seen), bool)
    for _ in range(2):
        response = np.linalg.lstsq(np.vstack(list(sent[kept])), seen[kept].ravel())[0]
        misfits = np.linalg.norm(sent @ response - seen, axis=1)
        kept = misfits <= 2.5 * np.median(misfits)
    return response


def _span_for(mixture: Floats) -> tuple[Lag, float] | None:
    """Return the fewest neighbours that undo a mixture well, and the gain in noise."""
    decay = float(np.clip(mixture[3] / max(mixture[2], USUAL_IMBALANCE), 0, 0.5))
    for before, after in SPANS:
        slots = range(-before, after + 1)
        doubts = np.full(len(slots), USUAL_IMBALANCE / 2)
        weights, foreign = unmixing(np.tile(mixture, (len(slots), 1)), slots, doubts)
        if foreign < MOST_FOREIGN / 4 and (gain := np.linalg.norm(weights)) < MOST_USUAL_GAIN:
            return Lag(max(before, 2), after, decay), float(gain)
    return None


def prove(
    rig: Rig, estimator: LagEstimator, timing: Timing, crosstalk: Floats
) -> tuple[Timing, Lag] | None:
    """Stream known shapes, to refine a trial and find its errors. None if too few are proven."""
    try:
        if estimator.lag.before:
            by_cells, timing = timing, _refine_hold(rig, estimator, timing, crosstalk)
            lag = replace(estimator.lag, imbalance=timing.hold - by_cells.hold)
            estimator = LagEstimator(estimator.settled, estimator.code, lag)
        return timing, _measure_errors(rig, estimator, timing, crosstalk)
    except Unproven:
        return None


def _refine_hold(rig: Rig, estimator: LagEstimator, timing: Timing, crosstalk: Floats) -> Timing:
    """Return the timing whose hold leaves known shapes' areas alone, however much they change."""
    windows, read = _stream_figures(rig, estimator, timing, crosstalk, FIGURES_FOR_HOLD)
    areas = windows.mean(axis=(1, 2))
    switched = np.mean(windows != np.roll(windows, 1, axis=0), axis=(1, 2)) / 2
    inputs = [np.roll(switched, age) for age in (-1, 0, 1)] + [np.ones(len(areas))]
    errors = [unmixed.reading.moments[0] - areas[slot] for slot, unmixed in read.items()]
    surplus = np.linalg.lstsq(np.transpose(inputs)[list(read)], errors)[0][:-1].sum()
    hold, age = float(np.clip(timing.hold - surplus, -0.9, 0.9)), timing.age or 0.0
    older = (hold - timing.hold) * ((hold > 0) - age)  # What is held back ages each exposure.
    return replace(timing, hold=hold, age=age + older)


def _measure_errors(rig: Rig, estimator: LagEstimator, timing: Timing, crosstalk: Floats) -> Lag:
    """Return the lag with the error that known shapes show beyond a settled exposure's."""
    windows, read = _stream_figures(rig, estimator, timing, crosstalk, FIGURES_FOR_ERRORS)
    errors = np.array([one.reading.moments - window_moments(windows[k]) for k, one in read.items()])
    offset = np.median(errors, axis=0)
    errors -= offset
    settled = np.array([estimator.settled.covariance(one.reading) for one in read.values()])
    change = np.array([one.change for one in read.values()])
    large = change > np.quantile(change, 0.6)
    steady = changing = np.zeros_like(settled[0])
    for _ in range(3):
        if large.any():  # Nothing changes in the exposures of an LCD that has settled.
            known = (settled[large] + steady) / change[large, None, None]
            scaled = errors[large] / np.sqrt(change[large, None])
            changing = beyond_noise(scaled, known.mean(axis=0))
        known = settled[~large].mean(axis=0) + change[~large].mean() * changing
        steady = beyond_noise(errors[~large], known)
    return replace(
        estimator.lag, offset=np.linalg.solve(TO_MOMENTS, offset), steady=steady, changing=changing
    )


def _stream_figures(
    rig: Rig, estimator: LagEstimator, timing: Timing, crosstalk: Floats, figures: int
) -> tuple[Pattern, dict[int, Unmixed]]:
    """Return the windows that were shown, and the readings of those that were proven."""
    windows = np.array(list(_swaying(estimator.settled.model.layout, figures)))
    # A longer slot only adds time in which the LCD stands still.
    spare_s = max(0.0, timing.idle_s - rig.settling_s)
    stream = PatternStream(
        rig, estimator, replace(timing, period_s=timing.period_s - spare_s), crosstalk
    )
    taken: list[Taken] = []
    for window in windows:
        stream.send(window, taken.append)
    while len(taken) < len(windows):
        stream.repeat()
    read = {slot: one.unmixed for slot, one in enumerate(taken) if one.unmixed}
    if len(read) < LEAST_PROVEN * len(windows):
        raise failure(mode(one.doubt for one in taken if not one.unmixed))
    return windows, read


def _swaying(layout: Layout, figures: int) -> Iterator[Pattern]:
    """Yield figures in several poses each, which differ as a walk's frames do."""
    rng = np.random.default_rng(figures)
    width, height = layout.window
    rows, cols = np.indices((height, width), np.float32)
    for _ in range(figures):
        figure = layout.fit(shapes.figure(rng)).view(np.uint8)
        for _ in range(POSES):
            sway = cv2.resize(rng.normal(0, SWAY * width, (4, 2)), (width, height))
            yield cv2.remap(figure, cols + sway.astype(np.float32), rows, cv2.INTER_NEAREST) > 0
