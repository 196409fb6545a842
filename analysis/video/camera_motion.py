"""How a camera moved: a little, as on a hand or a light tripod, or too much to be called fixed."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.video.footage import ColourPicture, halved, log_grey, shrunk

# Distances are shares of the picture's longer side.
MAX_WANDER = 0.15
"""How far from its usual place a picture can be registered."""
MOST_SHIFT = 0.1
"""A scene that shifts by more during one walk would falsify its speed by a tenth or so."""
MOST_SPEED_PER_S = 0.035
"""A scene that usually moves faster is shaken or panned, and cannot be subtracted."""
FLOW_INTERVAL_S = 0.12
"""Long enough for a slow pan to show in a thumbnail, and short enough to follow a quick one."""

_THUMBNAIL_PX = 160


class SceneFlow:
    """The optical flow of the scene through a video. Give it pictures in order."""

    def __init__(self) -> None:
        self._grey: NDArray[np.uint8] | None = None
        self._seen_s = -np.inf
        self._flows: list[tuple[float, float, float, float]] = []

    def push(self, time_s: float, picture: ColourPicture) -> None:
        if time_s - self._seen_s < 0.99 * FLOW_INTERVAL_S:
            return
        tones = log_grey(shrunk(halved(picture, 4 * _THUMBNAIL_PX), _THUMBNAIL_PX))
        grey = (128 + 100 * (tones - np.median(tones))).clip(0, 255).astype(np.uint8)
        if self._grey is not None:
            right, down, distance = _flow(self._grey, grey)
            self._flows.append((time_s, right, down, distance / (time_s - self._seen_s)))
        self._grey, self._seen_s = grey, time_s

    def retime(self, given_s: Sequence[float], true_s: NDArray[np.float64]) -> None:
        """Correct the times that the pictures were given with."""
        self._flows = [(float(np.interp(one[0], given_s, true_s)), *one[1:]) for one in self._flows]

    def shift_and_speed(self, first_s: float, last_s: float) -> tuple[float, float]:
        """How far the scene got between two times, and its median speed."""
        flows = np.reshape([flow for flow in self._flows if first_s < flow[0] <= last_s], (-1, 4))
        if not len(flows):
            return 0, 0
        path = np.cumsum(flows[:, 1:3], axis=0)
        return float(np.ptp(path, axis=0).max()), float(np.median(flows[:, 3]))

    def shifts(self, first_s: float, last_s: float) -> bool:
        """Whether the camera pans between two times."""
        return self.shift_and_speed(first_s, last_s)[0] > MOST_SHIFT


class Registration:
    """Follows the shift and turn of pictures against a scene, ignoring the walker.

    OpenCV's findTransformECC does not serve: before a plain wall it follows the walker.
    """

    def __init__(self, scene: ColourPicture) -> None:
        self._scene, self._shape = _smooth_thumbnail(scene), scene.shape[:2]
        self._motion = np.zeros(3)  # Right, down, and the turn over the longer side, in pixels.
        rows, cols = self._scene.shape
        y, x = np.mgrid[-rows / 2 : rows / 2, -cols / 2 : cols / 2] / max(rows, cols)
        down, right = np.gradient(self._scene)
        slopes = np.stack([right, down, x * down - y * right, np.ones_like(x)], axis=-1)
        self._slopes = slopes[::2, ::2].reshape(-1, 4)

    def follow(self, picture: ColourPicture, steps: int) -> NDArray[np.float64] | None:
        """The affine map of the picture onto the scene, or None if it has not moved.

        Takes robust Gauss-Newton steps from the last picture's motion.
        """
        thumbnail = _smooth_thumbnail(picture)
        reach_px = MAX_WANDER * max(thumbnail.shape)
        # Along a plain wall nothing fixes the shift, so a weak spring pulls it to zero.
        spring = np.array([0.003, 0.003, 0.001, 1e-9])
        for _ in range(steps):
            warp = _undoing(self._motion, thumbnail.shape)
            moved = cv2.warpAffine(thumbnail, warp, thumbnail.shape[::-1], borderValue=(np.nan,))
            error = (moved - self._scene)[::2, ::2].ravel()
            inside = np.isfinite(error)
            error, slopes = error[inside] - np.median(error[inside]), self._slopes[inside]
            weighted = slopes.T / (1 + (error / 0.04) ** 2) ** 2
            pull = weighted @ error + spring * np.append(self._motion, 0)
            step = np.linalg.solve(weighted @ slopes + np.diag(spring), pull)[:3]
            self._motion = (self._motion - step).clip(-reach_px, reach_px)
        motion_px = self._motion * max(self._shape) / max(thumbnail.shape)
        return _undoing(motion_px, self._shape) if np.abs(motion_px).max() > 0.3 else None


def _smooth_thumbnail(picture: ColourPicture) -> NDArray:
    return cv2.GaussianBlur(log_grey(shrunk(picture, _THUMBNAIL_PX)), (0, 0), 1.2)


def _undoing(motion_px: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    angle_deg = np.degrees(motion_px[2] / max(shape))
    warp = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), angle_deg, 1).astype(float)
    warp[:, 2] -= motion_px[:2]
    return warp


def _flow(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The scene's shift in x and y, and the usual distance moved.

    Medians over a grid ignore the walker. A point with no texture counts as still.
    """
    rows, cols = before.shape
    grid = np.mgrid[8 : cols - 7 : 12, 8 : rows - 7 : 12].reshape(2, -1).T.astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, grid, grid.copy(), winSize=(15, 15), maxLevel=2, minEigThreshold=4e-4
    )
    shifts = np.where(found, moved - grid, 0) / max(rows, cols)
    return np.append(np.median(shifts, axis=0), np.median(np.linalg.norm(shifts, axis=1)))
