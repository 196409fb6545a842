"""Verdicts on frames as they arrive."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.body import leg_columns
from gaitbench.analysis.skeleton.classifier.model import NORMAL, SkeletonModel
from gaitbench.analysis.skeleton.classifier.proportions import traits_of
from gaitbench.analysis.skeleton.classifier.verdict import (
    Obstacle,
    Reason,
    WindowVerdict,
    decide,
    unlike_training,
    weigh,
)
from gaitbench.analysis.skeleton.cleaning import LONG_GAP_S, RATE_HZ, Cleaner, Faults, Sample
from gaitbench.analysis.skeleton.joints import JOINTS, leg_lengths
from gaitbench.analysis.skeleton.kinematics.walking import SPAN, WALKING, doing_of
from gaitbench.analysis.skeleton.recording import METRES_PER_UNIT, joint_columns, unit_of

GUARD_EVERY = 5  # Samples. The guards cost as much as the verdict, and change slowly.


class Stream:
    """Push one frame, and get the verdict on the latest window. Its memory does not grow.

    Each frame has the positions of `joints`, by default Kinect's 20 (or 25, whose last five are
    ignored). The verdicts are those that `classify` gives for each window, but the guards see
    only the last three seconds. `reason` says why the last frame got none.
    """

    def __init__(
        self, model: SkeletonModel, joints: Sequence[str] = JOINTS, *, unit: str | None = None
    ) -> None:
        self.reason: Reason | None = "too-short"
        self._model, self._joints, self._unit = model, tuple(joints), unit
        self._missing = [joint for joint in model.joints if joint not in joints]
        self._legs = model.legs or model
        self._chosen = self._legs if self._missing else model
        self._columns = joint_columns("The stream", joints, self._chosen.joints)
        self._leg_columns = leg_columns(self._chosen.joints)
        self._shapes = {(len(joints), 3), (25 if tuple(joints) == JOINTS else len(joints), 3)}
        self._cleaner = Cleaner(self._chosen.joints)
        self._scale = None if model.describer.needs_metres else 1.0
        self._bodies: deque[NDArray[np.floating]] = deque(maxlen=SPAN)
        self._poses: deque[NDArray[np.floating]] = deque(maxlen=max(SPAN, model.describer.span))
        self._recent: NDArray[np.floating] = np.empty(0)
        self._walks = False
        self._obstacle: Obstacle | None = None
        self._until_guards = 0
        self._current: WindowVerdict | Reason = "too-short"
        self._pushed = 0
        self._last_sound_s = 0.0

    def push(self, positions: ArrayLike, time_s: float | None = None) -> WindowVerdict | None:
        """Take `positions[joint, 3]`; frames without a time are a thirtieth of a second apart.

        Gives None until a whole window has arrived, also after a long gap or a jump, and whenever
        `classify` would give no verdict.
        """
        pose = np.asarray(positions, dtype=np.float64)
        if pose.shape not in self._shapes:
            raise InputError(f"A frame must have the shape {min(self._shapes)}, not {pose.shape}.")
        time_s = self._pushed / RATE_HZ if time_s is None else time_s
        self._pushed += 1
        (status,), samples = self._cleaner.feed(np.array([time_s]), pose[None, self._columns])
        for sample in samples:
            self._remember(sample, pose)
        if samples:
            self._current = self._judge(samples[-1])
        if status == "ok":
            self._last_sound_s = time_s
        current = self._current
        if self._cleaner.frozen:
            current = "frozen-clock"
        elif not abs(time_s - self._last_sound_s) <= LONG_GAP_S:
            current = "too-short"  # The skeleton is lost, and the last verdict is out of date.
        self.reason = current if isinstance(current, str) else None
        return None if isinstance(current, str) else current

    @property
    def faults(self) -> Faults:
        """The faults of the frames so far."""
        return self._cleaner.faults

    def _remember(self, sample: Sample, body: NDArray[np.floating]) -> None:
        describer, poses = self._chosen.describer, sample.pose[None]
        if self._scale is None:
            leg = float(leg_lengths(poses, describer.joints)[0])
            self._scale = METRES_PER_UNIT[unit_of("The stream", leg, self._unit)]
        if sample.starts_stretch:
            self._poses.clear()
            self._bodies.clear()
            self._until_guards = 0
        self._poses.append(sample.pose[self._leg_columns])
        self._bodies.append(body.copy())  # The caller may fill the same array again.
        self._until_guards -= 1
        row = describer.per_frame(poses * self._scale)
        recent = row if sample.starts_stretch else np.concatenate([self._recent, row])
        self._recent = recent[-describer.span :]

    def _judge(self, latest: Sample) -> WindowVerdict | Reason:
        if len(self._recent) < self._model.window:
            return "too-short"
        if self._until_guards <= 0:
            self._until_guards = GUARD_EVERY
            self._walks = doing_of(np.array(self._poses)[-SPAN:]) == WALKING
            traits = traits_of(np.array(self._bodies), self._joints)
            self._obstacle = unlike_training(self._model, traits, self._missing)
        if not self._walks:
            return "not-walking"
        model, frames, obstacle = self._chosen, self._recent, self._obstacle
        if obstacle:
            if not self._legs.portable:
                return obstacle.reason
            model, frames = self._legs, self._legs.describer.per_frame(np.array(self._poses))
        features = model.describer.describe(frames)
        if features is None:
            return "not-walking"
        evidence = weigh(model, features[None], carried=bool(obstacle))[0]
        label, score, _ = decide(model, evidence, carried=bool(obstacle))
        if obstacle and label != NORMAL:
            return obstacle.reason
        return WindowVerdict(latest.frame, latest.time_s, label, score)
