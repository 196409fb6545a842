"""Verdicts on frames as they arrive."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.body import leg_columns
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel
from gaitbench.analysis.skeleton.classifier.proportions import Traits, traits_of
from gaitbench.analysis.skeleton.classifier.screening import (
    Findings,
    Reason,
    Rejection,
    conclude,
    screen,
    usable_models,
)
from gaitbench.analysis.skeleton.classifier.verdict import WindowVerdict
from gaitbench.analysis.skeleton.cleaning import LONG_GAP_S, RATE_HZ, Cleaner, Faults, Sample
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, leg_lengths
from gaitbench.analysis.skeleton.kinematics.walking import SPAN, WALKING, doing_of
from gaitbench.analysis.skeleton.recording import METRES_PER_UNIT, joint_columns, unit_of

# Samples between looks at the activity and the proportions. These cost as much as a verdict, and
# change slowly; looking less often is quicker, and notices a stop later.
_LOOK_EVERY = 5


class Stream:
    """Judges skeleton frames as they arrive: each `push` gives the latest window's verdict.

    Its memory does not grow.

    Each frame has the positions of `joints`, by default Kinect's 20 (or 25, whose last five are
    ignored). The verdicts are those that `classify` gives for each window, but the screening sees
    only the last three seconds. `reason` says why the last frame got none.
    """

    def __init__(
        self, model: SkeletonModel, joints: Sequence[str] = JOINTS, *, unit: str | None = None
    ) -> None:
        joint_columns("The stream", joints, LEGS if model.legs else model.joints)
        self.reason: Reason | None = "too-short"
        self._tracks = [_Track(model, each, joints, unit) for each in usable_models(model, joints)]
        self._shapes = {(len(joints), 3), (25 if tuple(joints) == JOINTS else len(joints), 3)}
        self._pushed = 0

    def push(self, positions: ArrayLike, time_s: float | None = None) -> WindowVerdict | None:
        """Take `positions[joint, 3]`; frames without a time are a thirtieth of a second apart.

        Gives None until a whole window has arrived, also after a long gap or a jump, and whenever
        `classify` would give no verdict.
        """
        pose = np.array(positions, dtype=np.float64)  # A copy: the caller may fill it again.
        if pose.shape not in self._shapes:
            raise InputError(f"A frame must have the shape {min(self._shapes)}, not {pose.shape}.")
        frame, self._pushed = self._pushed, self._pushed + 1
        for track in self._tracks:
            answer = track.push(frame, pose, frame / RATE_HZ if time_s is None else time_s)
            if answer != "too-short":
                break
        self.reason = answer if isinstance(answer, str) else None
        return None if isinstance(answer, str) else answer

    @property
    def faults(self) -> Faults:
        """The faults of the frames so far."""
        return self._tracks[0].cleaner.faults


class _Track:
    """The latest unbroken stretch of the joints that one of a model's `usable_models` needs."""

    def __init__(
        self, model: SkeletonModel, chosen: SkeletonModel, joints: Sequence[str], unit: str | None
    ) -> None:
        self.cleaner = Cleaner(chosen.joints)
        self._model, self._chosen, self._joints, self._unit = model, chosen, tuple(joints), unit
        self._columns = joint_columns("The stream", joints, chosen.joints)
        self._leg_columns = leg_columns(chosen.joints)
        self._scale = None if chosen.extractor.needs_metres else 1.0
        self._bodies: deque[NDArray[np.floating]] = deque(maxlen=SPAN)
        self._legs: deque[NDArray[np.floating]] = deque(maxlen=SPAN)
        self._frames: NDArray[np.floating] = np.empty(0)
        self._activity: str | None = None
        self._traits: Traits = np.empty(0)
        self._until_look = 0
        self._last_sound_s = 0.0
        self._answer: WindowVerdict | Reason = "too-short"

    def push(self, frame: int, pose: NDArray[np.float64], time_s: float) -> WindowVerdict | Reason:
        (status,), samples = self.cleaner.feed(np.array([time_s]), pose[None, self._columns])
        for sample in samples:
            self._remember(sample, pose)
        if status == "ok":
            self._last_sound_s = time_s
        is_lost = not abs(time_s - self._last_sound_s) <= LONG_GAP_S
        if samples or is_lost or self.cleaner.frozen:
            longest = 0 if is_lost else len(self._frames)
            self._answer = self._judge(frame, samples[-1].time_s if samples else 0.0, longest)
        return self._answer

    def _remember(self, sample: Sample, body: NDArray[np.floating]) -> None:
        extractor, poses = self._chosen.extractor, sample.pose[None]
        if self._scale is None:
            leg = float(leg_lengths(poses, extractor.joints)[0])
            self._scale = METRES_PER_UNIT[unit_of("The stream", leg, self._unit)]
        if sample.starts_stretch:
            self._legs.clear()
            self._bodies.clear()
            self._until_look = 0
        self._legs.append(sample.pose[self._leg_columns])
        self._bodies.append(body)
        self._until_look -= 1
        row = extractor.per_frame(poses * self._scale)
        frames = row if sample.starts_stretch else np.concatenate([self._frames, row])
        self._frames = frames[-extractor.span :]

    def _judge(self, frame: int, time_s: float, longest: int) -> WindowVerdict | Reason:
        if self._until_look <= 0 and longest >= self._model.window:
            self._until_look = _LOOK_EVERY
            doing = doing_of(np.array(self._legs))
            self._activity = None if doing == WALKING else doing
            self._traits = traits_of(np.array(self._bodies), self._joints)
        found = Findings(self.cleaner.frozen, longest, self._activity, self._traits, self._joints)
        if rejection := screen(self._model, self._chosen, found):
            return rejection.reason
        row = self._chosen.extractor.extract(self._frames)
        evidence = None if row is None else self._chosen.evidence(row[None])[0]
        outcome = conclude(self._chosen, evidence)
        if isinstance(outcome, Rejection):
            return outcome.reason
        return WindowVerdict(frame, time_s, outcome.label, outcome.abnormal_score)
