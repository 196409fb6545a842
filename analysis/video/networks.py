"""The pose model's two networks: one finds people, and one reads a pose from a crop around each.

The input ranges, the anchors and the crop are those that MediaPipe's own pipeline gives them.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.pieces import Mask
from gaitbench.analysis.video.footage import ColourPicture
from gaitbench.analysis.video.pose_model import FETCH, PoseWeights

LANDMARKS = 33
LEAST_SCORE = 0.5  # MediaPipe's own default, for both networks.

_DETECTOR_PX, _CROP_PX, _HEATMAP_PX = 224, 256, 64
_OUTPUTS = 39  # The landmarks, the two points that place the next crop, and four unused.
_ANCHORS = np.concatenate(
    [
        (np.mgrid[:cells, :cells][::-1].reshape(2, -1).T.repeat(each, axis=0) + 0.5) / cells
        for cells, each in ((28, 2), (14, 2), (7, 6))
    ]
)


@dataclass(frozen=True)
class Crop:
    """A square in a picture. Points are complex, x + iy, so that turning is multiplying."""

    centre: complex
    up: complex
    """From the centre to the middle of the square's top side."""

    @classmethod
    def around(cls, hips: complex, crown: complex) -> Self:
        return cls(hips, 1.25 * (crown - hips))

    def step(self, side_px: int) -> complex:
        """One pixel to the right in the square, in the picture."""
        return 2j * self.up / side_px

    def placed(self, points: NDArray, side_px: int) -> NDArray[np.complex128]:
        """Take `[..., (x, y)]` from the square to the picture."""
        about_centre = points[..., 0] + 1j * points[..., 1] - (1 + 1j) * side_px / 2
        return self.centre + self.step(side_px) * about_centre.astype(complex)

    def warp(self, side_px: int) -> NDArray[np.float64]:
        step, corner = self.step(side_px), self.placed(np.zeros(2), side_px)
        return np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])

    def cut_from(self, picture: ColourPicture, side_px: int, border: int) -> NDArray[np.float32]:
        """Red, green and blue, from 0 to 1."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        square = cv2.warpAffine(picture, self.warp(side_px), (side_px,) * 2, None, flags, border)
        return cv2.cvtColor(square, cv2.COLOR_BGR2RGB).astype(np.float32) / np.float32(255)


@dataclass(frozen=True)
class Pose:
    """One person in one picture. The landmarks are in MediaPipe's order."""

    points: NDArray[np.complex128]
    """Where the landmarks are in the picture."""
    metres: NDArray[np.float64]
    """`[landmark, (right, down, away)]` about the hips, for a person of usual size."""
    next_crop: Crop
    mask: Mask
    left: int
    top: int
    """Where the mask lies in the picture, within which it always is."""


class PoseNetworks:
    """The two networks. `pose` may be called from several threads at once."""

    def __init__(self, weights: PoseWeights) -> None:
        self._detector = _Network(weights, weights.detector, len(_ANCHORS))
        self._new_landmarker = partial(_Network, weights, weights.landmarker, _CROP_PX**2)
        self._idle = [self._new_landmarker()]

    def people(self, picture: ColourPicture, window: Crop) -> list[Crop]:
        """Return a rough crop for each person in an upright square, the surest first."""
        found = self._detector(2 * window.cut_from(picture, _DETECTOR_PX, cv2.BORDER_CONSTANT) - 1)
        scores = expit(found[len(_ANCHORS)])
        likely = np.flatnonzero(scores > LEAST_SCORE)
        boxes = found[12 * len(_ANCHORS)].reshape(-1, 6, 2)[likely]
        points = window.placed(boxes[:, 2:4] + _DETECTOR_PX * _ANCHORS[likely, None], _DETECTOR_PX)
        crops: list[Crop] = []
        for hips, crown in points[np.argsort(-scores[likely])].tolist():
            if all(abs(hips - crop.centre) > 0.3 * abs(crop.up) for crop in crops):
                crops.append(Crop.around(hips, crown))
        return crops

    def pose(self, picture: ColourPicture, crop: Crop) -> Pose | None:
        """Return None if nobody is in the crop."""
        try:
            landmarker = self._idle.pop()
        except IndexError:
            landmarker = self._new_landmarker()
        found = landmarker(crop.cut_from(picture, _CROP_PX, cv2.BORDER_REPLICATE))
        self._idle.append(landmarker)
        if found[1][0] < LEAST_SCORE:
            return None
        rough = found[5 * _OUTPUTS].reshape(_OUTPUTS, 5)[:, :2]
        heatmaps = found[_HEATMAP_PX**2 * _OUTPUTS].reshape(_HEATMAP_PX, _HEATMAP_PX, _OUTPUTS)
        points = crop.placed(_refined(rough, heatmaps), _CROP_PX)
        metres = found[3 * _OUTPUTS].reshape(_OUTPUTS, 3)[:LANDMARKS].astype(float)
        upright = (metres[:, 0] + 1j * metres[:, 1]) * 1j * crop.up / abs(crop.up)
        metres[:, 0], metres[:, 1] = upright.real, upright.imag
        drawn = _drawn(found[_CROP_PX**2].reshape(_CROP_PX, _CROP_PX), crop, picture.shape)
        next_crop = Crop.around(*points[LANDMARKS : LANDMARKS + 2].tolist())
        return Pose(points[:LANDMARKS], metres, next_crop, *drawn) if drawn else None


class _Network:
    def __init__(self, weights: PoseWeights, model: bytes, expected_size: int) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError as error:
            raise InputError(
                f"The pose model in {weights.path} needs the extra `pose`: "
                "pip install 'gaitbench[pose]'."
            ) from error
        try:
            self._run = Interpreter(model_content=model, num_threads=1)
            self._run.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{weights.path} is damaged: {error}", FETCH) from error
        self._input = self._run.get_input_details()[0]["index"]
        # The outputs' names and order differ between releases, but no two have the same size.
        self._outputs = {
            int(np.prod(output["shape"])): output["index"]
            for output in self._run.get_output_details()
        }
        if expected_size not in self._outputs:
            raise InputError(f"{weights.path} holds another network than the pose model.", FETCH)

    def __call__(self, pixels: NDArray[np.float32]) -> dict[int, NDArray[np.float32]]:
        self._run.set_tensor(self._input, pixels[None])
        self._run.invoke()
        return {size: self._run.get_tensor(at).ravel() for size, at in self._outputs.items()}


def _refined(points: NDArray, heatmaps: NDArray) -> NDArray:
    """Move each point to the centre of its heatmap's peak, where there is one nearby."""
    cell_px = _CROP_PX / _HEATMAP_PX
    steps = np.mgrid[-3:4, -3:4].reshape(2, -1).T
    cells = ((points / cell_px).astype(int)[:, None] + steps).clip(0, _HEATMAP_PX - 1)
    heat = expit(heatmaps[cells[..., 1], cells[..., 0], np.arange(len(points))[:, None]])
    centres = cell_px * (heat[..., None] * cells).sum(axis=1) / (heat.sum(axis=1)[:, None] + 1e-9)
    return np.where(heat.max(axis=1)[:, None] > 0.5, centres, points)


def _drawn(odds: NDArray, crop: Crop, shape: tuple[int, ...]) -> tuple[Mask, int, int] | None:
    """The mask in the picture's pixels, from its log odds in the crop's."""
    x, y, width, height = cv2.boundingRect((odds > 0).view(np.uint8))
    box = np.array(
        [[x - 1, y - 1], [x + width, y - 1], [x - 1, y + height], [x + width, y + height]]
    )
    corners = crop.placed(box, _CROP_PX)
    left, top = max(0, int(corners.real.min())), max(0, int(corners.imag.min()))
    right, bottom = min(shape[1], corners.real.max() + 2), min(shape[0], corners.imag.max() + 2)
    size = int(right) - left, int(bottom) - top
    if not width or min(size) < 1:
        return None
    warp = crop.warp(_CROP_PX) - [[0, 0, left], [0, 0, top]]
    mask = cv2.warpAffine(odds, warp, size, borderValue=(-10,)) > 0
    return (mask, left, top) if mask.any() else None
