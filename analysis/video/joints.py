"""A walker's joints from a video, as a skeleton recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.signal import find_peaks

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import require_distinct, require_free, require_suffix
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.masks.walks import SHORT_GAP_S
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.skeleton.joints import JOINTS
from gaitbench.analysis.video import sightings as marks
from gaitbench.analysis.video.crossings import Crossing, posed_crossings
from gaitbench.analysis.video.footage import Footage
from gaitbench.analysis.video.pose_model import FETCH, find_weights
from gaitbench.analysis.video.tracks import is_side_on

FOCAL_LENGTH = 0.8
"""In the picture's longer sides: a phone's usual lens. It sets only the travel in depth."""
MOST_TIME_TOGETHER = 0.35
"""Feet that pass each other are close for a sixth of the time."""

_FEWEST_FRAMES = 4  # That have a spectrum to find a step in.
_PAIRS = {
    "Shoulder": marks.SHOULDERS,
    "Elbow": marks.ELBOWS,
    "Wrist": marks.WRISTS,
    "Hand": marks.FINGERS,
    "Hip": marks.HIPS,
    "Knee": marks.KNEES,
    "Ankle": marks.ANKLES,
    "Foot": marks.TOES,
}
_MEAN_OF = {
    "SpineBase": marks.HIPS,
    "SpineMid": marks.HIPS + marks.SHOULDERS,
    "Neck": marks.SHOULDERS,
    "Head": marks.EARS,
    **{f"{name}Left": pair[:1] for name, pair in _PAIRS.items()},
    **{f"{name}Right": pair[1:] for name, pair in _PAIRS.items()},
}


@dataclass(frozen=True)
class ExtractedWalk:
    """Which of a video's walks was written."""

    crossing: int
    crossings: int
    first_frame: int
    last_frame: int
    frames: int
    fps: float
    moving_camera: bool


def extract_skeleton(
    video: Path | str,
    out: Path | str,
    *,
    crossing: int | None = None,
    fps: float | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> ExtractedWalk:
    """Write the joints of a video's longest walk, or of the one numbered `crossing` from 1.

    The table is in metres, with x to the right, y up and z towards the camera. `fps` is the rate
    at which the video was filmed, if it plays at another.
    """
    video, out = Path(video), Path(out)
    require_suffix(out, ".csv")
    require_distinct(out, video)
    require_free(out, force=force)
    footage, weights = Footage(video, fps), find_weights()
    if weights is None:
        raise InputError(f"Joints cannot be found in {video} without the pose model.", FETCH)
    walks = posed_crossings(footage, weights, progress, for_joints=True)
    if crossing is None:
        crossing = 1 + int(np.argmax([len(walk.frames) for walk in walks]))
    if not 1 <= crossing <= len(walks):
        raise InputError(f"{video} has no crossing {crossing}: it has {len(walks)}.")
    walk = walks[crossing - 1]
    frames, positions = joints_of(walk)
    table = np.column_stack([footage.times_s[frames], positions.reshape(len(frames), -1)])
    header = ["time_s", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")]
    write_table(out, header, table.round(5).tolist(), force=force, private=True)
    span = frames[0], frames[-1], len(frames)
    return ExtractedWalk(crossing, len(walks), *span, walk.fps, walk.moving_camera)


def joints_of(walk: Crossing) -> tuple[list[int], NDArray[np.float64]]:
    """Return the frames in which the walker is seen, and `[frame, joint, 3]` in `JOINTS`' order."""
    seen = list({one.frame: one for one in walk.sightings if one}.values())
    points, metres = np.array([one.points for one in seen]), np.array([one.metres for one in seen])
    metres_per_px = _scale(points, metres, walk.fps)[:, None]
    rows, cols = seen[0].shape
    # The picture places a joint better than the model's own metres do, which give only its depth.
    flat = (points - complex(cols, rows) / 2) * metres_per_px
    if is_side_on(seen):
        gaps = np.diff([one.frame for one in seen]) > SHORT_GAP_S * walk.fps
        flat = np.vstack([untangled_legs(part) for part in np.split(flat, 1 + gaps.nonzero()[0])])
    depth = metres[..., 2] + FOCAL_LENGTH * max(rows, cols) * metres_per_px
    positions = np.stack([flat.real, -flat.imag, -depth], axis=-1)
    if walk.moving_camera:  # Its travel is unknown, so the walker is left as on a treadmill.
        positions[..., ::2] -= positions[:, marks.HIPS, ::2].mean(axis=1, keepdims=True)
    joints = np.stack([positions[:, _MEAN_OF[joint]].mean(axis=1) for joint in JOINTS], axis=1)
    return [one.frame for one in seen], joints


def _scale(points: NDArray, metres: NDArray, fps: float) -> NDArray[np.float64]:
    """Metres to a pixel at the walker, smoothed over a stride, in which the model's size wavers."""
    flat = metres[..., 0] + 1j * metres[..., 1]
    scales, frames = flat.std(axis=1) / points.std(axis=1), np.arange(len(points))
    trend = np.polyval(np.polyfit(frames, scales, 1), frames)
    return trend + gaussian_filter1d(scales - trend, fps)


def untangled_legs(flat: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """Undo the model's confusion of the legs in a side view, given `[frame, landmark]`.

    It often takes the far leg for the near one, and for a frame or two puts both in between.
    """
    if len(flat) < _FEWEST_FRAMES:
        return flat
    lead = flat[:, marks.ANKLES[0]].real - flat[:, marks.ANKLES[1]].real
    widest, step = np.quantile(np.abs(lead), 0.9), _step_frames(np.abs(lead))
    sorted_out = flat.copy()
    # Feet that rest side by side may well be drawn up to each other, with one always leading.
    if np.mean(np.abs(lead) < 0.25 * widest) < MOST_TIME_TOGETHER:
        apart = median_filter(np.abs(lead), round(step / 5) | 1, mode="nearest")
        apart = np.pad(apart, 1, constant_values=widest)
        passes = find_peaks(-apart, -0.6 * widest, distance=0.6 * step, prominence=0.2 * widest)[0]
        is_swapped = np.sign(lead) == -_leaders(lead, (passes - 1).tolist())
        is_swapped &= np.abs(lead) > 0.15 * widest
        sorted_out[np.ix_(is_swapped, marks.LEGS.ravel())] = flat[
            np.ix_(is_swapped, marks.LEGS[:, ::-1].ravel())
        ]
    legs = sorted_out[:, marks.LEGS.ravel()]
    x, y = (
        median_filter(part, (round(step / 4) | 1, 1), mode="nearest")
        for part in (legs.real, legs.imag)
    )
    sorted_out[:, marks.LEGS.ravel()] = np.where(
        np.abs(legs - (x + 1j * y)) > 0.1 * widest, x + 1j * y, legs
    )
    return sorted_out


def _step_frames(apart: NDArray) -> float:
    """The period of the distance between the feet, of which a walk holds two at least."""
    size = 8 * len(apart)
    spectrum, slowest = np.abs(np.fft.rfft(apart - apart.mean(), size)), 12
    return size / (slowest + int(spectrum[slowest:].argmax()))


def _leaders(lead: NDArray, passes: Sequence[int]) -> NDArray:
    """The sign that `lead` should have. Each step and the two on either side vote on it."""
    bounds = [0, *passes, len(lead)]
    turns = (-1) ** np.arange(len(bounds) - 1)
    votes = turns * [lead[first:last].sum() for first, last in pairwise(bounds)]
    pooled = np.convolve(votes, np.ones(5))[2:-2]
    return np.repeat(turns * np.sign(pooled), np.diff(bounds))
