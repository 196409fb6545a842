"""From a file's points to a recording: its joints, its clock and its size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton import anatomy, marker_sets
from gaitbench.analysis.skeleton.readers import orders
from gaitbench.analysis.skeleton.readers.clock import (
    FPS_RANGE,
    choose_clock,
    require_human_stride,
    stride_s,
)
from gaitbench.analysis.skeleton.readers.formats.points import Points
from gaitbench.analysis.skeleton.readers.names import JointMap, plain
from gaitbench.analysis.skeleton.readers.pictures import sign_of_picture
from gaitbench.analysis.skeleton.readers.placement import has_kinect_names, place_joints
from gaitbench.analysis.skeleton.readers.stored_events import stored_events
from gaitbench.analysis.skeleton.recording import (
    IMAGE_UNIT,
    METRES_PER_UNIT,
    POSSIBLE_LEG_M,
    USUAL_LEG_M,
    Recording,
)
from gaitbench.analysis.skeleton.walkers import require_not_interleaved

_JUDGED_FRAMES = 20_000  # Of a longer file, a sample is enough to tell its size and its axes.


@dataclass(frozen=True)
class ReadingOptions:
    """What the user says of a file. `read_recording` explains each."""

    joint_map: JointMap
    fps: float | None
    unit: str | None
    scale_m: float | None
    leg_length_m: float | None

    def __post_init__(self) -> None:
        for what, value, (low, high) in [
            ("frame rate", self.fps, FPS_RANGE),
            ("leg length in metres", self.leg_length_m, POSSIBLE_LEG_M),
            ("scale in metres", self.scale_m, (1e-6, 1000)),
        ]:
            if value is not None and not low <= value <= high:
                raise InputError(f"The {what} must be {low:g} to {high:g}, not {value}.")
        if self.unit is not None and self.unit not in METRES_PER_UNIT:
            units = ", ".join(METRES_PER_UNIT)
            raise InputError(f"The unit must be one of {units}, not {self.unit!r}.")
        if [self.unit, self.scale_m, self.leg_length_m].count(None) < 2:
            raise InputError("Give only one of the unit, the scale and the leg length.")


class Interpretation:
    """What is decided once, from a whole file or from the opening of a stream."""

    def __init__(self, points: Points, options: ReadingOptions, *, is_whole: bool) -> None:
        if is_whole and not options.joint_map and has_kinect_names(points.names):
            points = orders.with_headings_recovered(points)
        points, system = _named(points, options.joint_map)
        seen = _seen(points) if is_whole else np.ones((1, len(points.names)), dtype=bool)
        self._placement = place_joints(points.source, points.names, seen, options.joint_map)
        self._joints = self._placement.joints

        def stride_rows() -> float | None:
            rows = np.arange(len(points.xyz), dtype=float)
            return stride_s(self._joints, self._placement.positions(points.xyz), rows)

        self._clock = choose_clock(points, options.fps, system, stride_rows)
        notes = [*points.notes, *self._placement.notes]
        if self._clock.assumed:
            notes.append(f"The recording {self._clock.assumed}.")
        positions = self._placement.positions(points.xyz[:: 1 + len(points.xyz) // _JUDGED_FRAMES])
        self._unit, self._scale = options.unit or points.unit, options.scale_m
        is_sized = self._unit or self._scale or options.leg_length_m or points.is_spatial
        if not is_sized and (sign := sign_of_picture(self._joints, positions, system)):
            self._unit = IMAGE_UNIT
            notes.append(f"The coordinates have no unit, and may be places in a picture: {sign}.")
        leg = anatomy.leg_length(self._joints, positions)
        if options.leg_length_m:
            self._scale = options.leg_length_m / leg
        leg_m = leg * (self._scale or METRES_PER_UNIT.get(self._unit or "", np.nan))
        if leg_m < USUAL_LEG_M[0]:
            notes.append(f"Thigh plus shank measure {leg_m:.2f} m: a small child, or a wrong unit.")
        self._notes = tuple(notes)

    def recording(self, points: Points, first_row: int = 0) -> Recording:
        """Some frames of the file, the first of which is its `first_row`."""
        positions, unit = self._placement.positions(points.xyz), self._unit
        landmarks = self._placement.landmark_positions(points.xyz)
        with np.errstate(all="ignore"):
            if self._scale:
                positions, unit = positions * self._scale, "m"
                landmarks = {name: xyz * self._scale for name, xyz in landmarks.items()}
            times_s = self._clock.times_s(points, first_row)
        return Recording(
            points.source,
            self._joints,
            positions,
            times_s,
            unit,
            self._notes,
            landmarks,
            stored_events(points),
            self._clock.start_s(points),
            points.is_one_person,
        )

    def require_plausible(self, recording: Recording) -> None:
        """Refuse a recording that is flat, or has a body or a pace that nobody has."""
        name, joints, positions = recording.name, recording.joints, recording.positions
        if self._scale and np.isnan(self._scale):
            raise InputError(f"{name} shows no whole leg to take the scale from.")
        whole = positions[np.isfinite(positions).all(axis=(1, 2))]
        if whole.any() and (whole == whole[:, :1]).all(axis=(0, 1)).any():
            raise InputError(f"{name} holds its joints in two dimensions; three are needed.")
        anatomy.require_possible(name, joints, positions)
        require_not_interleaved(recording)
        if self._clock.assumed:
            require_human_stride(name, self._clock, joints, positions, recording.times_s)


def _named(points: Points, joint_map: JointMap) -> tuple[Points, orders.Order | None]:
    """The points with names, and the system that they come from if it is known."""
    by_number = any(orders.is_numbered(name) for names in joint_map.values() for name in names)
    if points.names and all(map(orders.is_numbered, points.names)) and not by_number:
        return orders.named_by_order(points)
    if has_kinect_names(points.names):
        return points, orders.KINECT
    return points, orders.MEDIAPIPE if "leftfootindex" in map(plain, points.names) else None


def _seen(points: Points) -> NDArray[np.bool]:
    """A point at the origin is lost, unless it is the pelvis of a recording centred on it."""
    pelvis = marker_sets.CENTRAL["SpineBase"].split()
    is_pelvis = np.array([plain(name) in pelvis for name in points.names], dtype=bool)
    return np.isfinite(points.xyz).all(axis=2) & ((points.xyz != 0).any(axis=2) | is_pelvis)
