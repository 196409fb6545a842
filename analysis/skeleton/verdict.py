"""Verdicts on a whole recording, and on frames as they arrive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.cleaning import LONG_GAP_S, RATE_HZ, Cleaner, Faults, Sample
from gaitbench.analysis.skeleton.features import DIRECTIONS, Features
from gaitbench.analysis.skeleton.joints import JOINTS, Side, leg_lengths, pair_name, side_of
from gaitbench.analysis.skeleton.model import NORMAL, SkeletonModel
from gaitbench.analysis.skeleton.recording import METRES_PER_UNIT, Recording, joint_columns, unit_of
from gaitbench.analysis.skeleton.windows import Windows

NOTICE = "This is a research aid, not a diagnosis."
DRIVERS = 5
EXPLAINED_WINDOWS = 64
ONE_SIDED_RATIO = 1.25


@dataclass(frozen=True)
class WindowVerdict:
    """The verdict on the window that ends at `frame`, `time_s` after the first sound frame."""

    frame: int
    time_s: float
    label: str
    abnormal_score: float


@dataclass(frozen=True)
class Evidence:
    """A distance's `share` of the evidence for a verdict, and the `direction` that gave most."""

    distance: str
    direction: str
    side: Side
    share: float


@dataclass(frozen=True)
class SkeletonVerdict:
    """`abnormal_score` is above 0.5 unless the label is `normal`, which has no `side`."""

    label: str
    abnormal_score: float
    side: Side | None
    drivers: list[Evidence]
    faults: Faults
    windows: list[WindowVerdict]


def classify(model: SkeletonModel, recording: Recording) -> SkeletonVerdict:
    """Judge a recording. Raises `InputError` if it lacks a joint or holds no whole window."""
    windows = Windows.of(recording, model.describer)
    judged = judge(model, windows)
    if judged is None:
        raise InputError(f"{recording.name} gets no verdict: {_why_no_verdict(windows)}")
    label, score, per_window = judged
    # Thinning could skip the few windows in which a long recording's walker walks.
    hop = max(1, len(per_window) // EXPLAINED_WINDOWS)
    rows = np.array([w.features for i, w in enumerate(windows.every(1)) if i % hop == 0])
    side = None if label == NORMAL else _side(model, rows)
    drivers = _drivers(model, rows, label)
    return SkeletonVerdict(label, score, side, drivers, windows.cleaned.faults, per_window)


def judge(
    model: SkeletonModel, windows: Windows, hop: int = 1
) -> tuple[str, float, list[WindowVerdict]] | None:
    """A recording's label and score, and the verdict on every `hop`-th window, if it has any."""
    verdicts, evidence, weights = [], [], []
    for batch, rows in windows.batches(hop):
        for window, row in zip(batch, model.evidence(rows), strict=True):
            verdicts.append(WindowVerdict(window.frame, window.time_s, *model.decide(row)))
            evidence.append(row)
            weights.append(window.weight)
    if not verdicts:
        return None
    return *model.decide(np.average(evidence, axis=0, weights=weights)), verdicts


class Stream:
    """Push one frame, and get the verdict on the latest window. Its memory does not grow.

    Each frame has the positions of `joints`, by default Kinect's 20 (or 25, whose last five are
    ignored). The verdicts are those that `classify` gives for each window.
    """

    def __init__(
        self, model: SkeletonModel, joints: Sequence[str] = JOINTS, *, unit: str | None = None
    ) -> None:
        self._model, self._unit = model, unit
        self._columns = joint_columns("The stream", joints, model.joints)
        self._shapes = {(len(joints), 3), (25 if tuple(joints) == JOINTS else len(joints), 3)}
        self._cleaner = Cleaner(model.joints)
        self._scale = None if model.describer.needs_metres else 1.0
        self._recent: NDArray[np.floating] = np.empty(0)
        self._current: WindowVerdict | None = None
        self._pushed = 0
        self._last_sound_s = 0.0

    def push(self, positions: ArrayLike, time_s: float | None = None) -> WindowVerdict | None:
        """Take `positions[joint, 3]`; frames without a time are a thirtieth of a second apart.

        Gives None until a whole window has arrived, also after a long gap or a jump, and while
        the walker stands or turns.
        """
        pose = np.asarray(positions, dtype=np.float64)
        if pose.shape not in self._shapes:
            raise InputError(f"A frame must have the shape {min(self._shapes)}, not {pose.shape}.")
        time_s = self._pushed / RATE_HZ if time_s is None else time_s
        self._pushed += 1
        statuses, samples = self._cleaner.feed(np.array([time_s]), pose[None, self._columns])
        for sample in samples:
            self._remember(sample)
        if samples:
            self._current = self._judge(samples[-1])
        if statuses == ["ok"]:
            self._last_sound_s = time_s
        elif not abs(time_s - self._last_sound_s) <= LONG_GAP_S:
            return None  # The skeleton is lost, and the last verdict is no longer current.
        return self._current

    @property
    def faults(self) -> Faults:
        """The faults of the frames so far."""
        return self._cleaner.faults

    def _remember(self, sample: Sample) -> None:
        describer, poses = self._model.describer, sample.pose[None]
        if self._scale is None:
            leg = float(leg_lengths(poses, describer.joints)[0])
            self._scale = METRES_PER_UNIT[unit_of("The stream", leg, self._unit)]
        row = describer.per_frame(poses * self._scale)
        recent = row if sample.starts_stretch else np.concatenate([self._recent, row])
        self._recent = recent[-describer.span :]

    def _judge(self, latest: Sample) -> WindowVerdict | None:
        if len(self._recent) < self._model.window:
            return None
        features = self._model.describer.describe(self._recent)
        if features is None:
            return None
        evidence = self._model.evidence(features[None])[0]
        return WindowVerdict(latest.frame, latest.time_s, *self._model.decide(evidence))


def _why_no_verdict(windows: Windows) -> str:
    window, cleaned = windows.describer.window, windows.cleaned
    if len(windows):
        return f"the walker stands or turns in every window. {cleaned.faults}"
    longest = max((len(stretch.poses) for stretch in cleaned.stretches), default=0)
    return (
        f"it is shorter than the model's window. Its longest unbroken stretch has {longest} "
        f"frames at 30 a second, and {window} ({window / RATE_HZ:.1f} s) are needed. "
        f"{cleaned.faults}"
    )


def _drivers(model: SkeletonModel, rows: Features, label: str) -> list[Evidence]:
    describer = model.describer
    evidence = np.zeros((len(describer.pairs), len(DIRECTIONS)))
    at = (describer.pair_of_feature, describer.direction_of_feature)
    np.add.at(evidence, at, model.contributions(rows, label))
    in_favour = np.maximum(evidence.sum(axis=1), 0)
    drivers = []
    for pair in np.argsort(-in_favour)[: min(DRIVERS, np.count_nonzero(in_favour))]:
        name, direction = pair_name(describer.pairs[pair]), DIRECTIONS[evidence[pair].argmax()]
        share = float(in_favour[pair] / in_favour.sum())
        drivers.append(Evidence(name, direction, side_of(name), share))
    return drivers


def _side(model: SkeletonModel, rows: Features) -> Side:
    """The side whose distances lie clearly further from the normal range."""
    describer = model.describer
    sides = np.array([side_of(pair_name(pair)) for pair in describer.pairs])
    squares = (model.normal.standardise(rows) ** 2).mean(axis=0)
    left, right = (squares[sides[describer.pair_of_feature] == s].mean() for s in ("left", "right"))
    if max(left, right) < ONE_SIDED_RATIO * min(left, right):
        return "both"
    return "left" if left > right else "right"
