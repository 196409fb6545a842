"""How a camera moved: a little, as on a hand or a light tripod, or too much to be called fixed."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.video.footage import Picture, log_grey, shrunk

# Distances are shares of the picture's longer side.
MAX_WANDER = 0.15  # From the usual position.
MAX_SPEED_PER_S = 0.035  # The median over the video.
FLOW_INTERVAL_S = 0.12

_THUMBNAIL_PX = 160


def wander_and_speed(pictures: Iterable[Picture]) -> tuple[float, float]:
    """From the optical flow between pictures FLOW_INTERVAL_S apart."""
    tones = (log_grey(shrunk(picture, _THUMBNAIL_PX)) for picture in pictures)
    greys = ((128 + 100 * (one - np.median(one))).clip(0, 255).astype(np.uint8) for one in tones)
    flows = np.array([_flow(*pair) for pair in pairwise(greys)] or [np.zeros(3)])
    path = np.cumsum(flows[:, :2], axis=0)
    wander = np.linalg.norm(path - np.median(path, axis=0), axis=1).max()
    return float(wander), float(np.median(flows[:, 2]) / FLOW_INTERVAL_S)


class Registration:
    """Follows the shift and turn of pictures against a scene, ignoring the walker.

    OpenCV's findTransformECC does not serve: before a plain wall it follows the walker.
    """

    def __init__(self, scene: Picture) -> None:
        self._scene, self._shape = _smooth_thumbnail(scene), scene.shape[:2]
        self._motion = np.zeros(3)  # Right, down, and the turn over the longer side, in pixels.
        rows, cols = self._scene.shape
        y, x = np.mgrid[-rows / 2 : rows / 2, -cols / 2 : cols / 2] / max(rows, cols)
        down, right = np.gradient(self._scene)
        slopes = np.stack([right, down, x * down - y * right, np.ones_like(x)], axis=-1)
        self._slopes = slopes[::2, ::2].reshape(-1, 4)

    def follow(self, picture: Picture, steps: int) -> NDArray[np.float64] | None:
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


def _smooth_thumbnail(picture: Picture) -> NDArray:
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
