"""A person's pose in the pictures between two that the network has read, by optical flow.

Each pixel of such a picture is looked up in both of the read ones, and takes the masks' values at
the places where it is found. So the outline is where this picture shows it, not where a steady
motion would have put it. A pixel that a limb hid in one of the two matches poorly there, and the
other then counts for more. The work is done in a window that travels with the trunk, which leaves
the flow only the swing of the limbs to find.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.video.footage import ColourPicture
from gaitbench.analysis.video.networks import Pose
from gaitbench.analysis.video.sightings import HIPS, LEGS, SHOULDERS

LEAST_AGREEMENT = 0.75
"""The overlap of the two carried masks, which is usually 0.9. Below this, a limb has been lost."""

_ROWS = 192  # Of the window, in which the body is as tall as the network sees it.
_MARGIN = 0.06  # In heights. A foot may reach further between two pictures than in either.
_NOISE = 4  # In grey levels. A smaller mismatch is as good as none.
_FAINTEST_EDGE = 7  # In grey levels, of an edge that an outline is drawn to.


def carried(
    first: tuple[ColourPicture, Pose],
    between: Sequence[tuple[ColourPicture, float]],
    last: tuple[ColourPicture, Pose],
) -> list[Pose] | None:
    """Return a pose for each picture, which comes with its share of the time from first to last.

    Returns None if the flow cannot be trusted.
    """
    before, after = first[1], _with_legs_like(first[1], last[1])
    travel = complex(np.mean((after.points - before.points)[HIPS + SHOULDERS]))
    window = _Window(np.append(_corners(before), _corners(after) - travel))
    ends = [
        (_coarse(window.grey(picture, shift)), window.cover(pose, shift))
        for (picture, pose), shift in ((first, 0), (last, travel))
    ]
    poses = []
    for picture, share in between:
        cover = _cover_of(window.grey(picture, share * travel), ends, share)
        if cover is None:
            return None
        mask, left, top = window.placed(cover, share * travel, picture.shape)
        if not mask.any():
            return None
        points = before.points + share * (after.points - before.points)
        metres = before.metres + share * (after.metres - before.metres)
        poses.append(replace(before, points=points, metres=metres, mask=mask, left=left, top=top))
    return poses


class _Window:
    """An upright box about some points, which is moved by a `shift` to follow the trunk."""

    def __init__(self, points: NDArray[np.complex128]) -> None:
        margin = _MARGIN * np.ptp(points.imag)
        self._corner = complex(points.real.min() - margin, points.imag.min() - margin)
        self._pixel = float(np.ptp(points.imag) + 2 * margin) / _ROWS
        cols = max((np.ptp(points.real) + 2 * margin) / self._pixel, _ROWS / 3)
        self._size = 2 * round(cols / 2), _ROWS

    def grey(self, picture: ColourPicture, shift: complex) -> NDArray:
        return cv2.cvtColor(self._cut(picture, shift, cv2.BORDER_REPLICATE), cv2.COLOR_BGR2GRAY)

    def cover(self, pose: Pose, shift: complex) -> NDArray:
        """How much of each pixel is body, from 0 to 255."""
        shift -= complex(pose.left, pose.top)
        return self._cut(pose.mask * np.uint8(255), shift, cv2.BORDER_CONSTANT)

    def placed(
        self, cover: NDArray, shift: complex, shape: Sequence[int]
    ) -> tuple[NDArray[np.bool_], int, int]:
        """The mask in the picture's pixels, with its left and top."""
        near = self._corner + shift
        far = near + self._pixel * complex(*self._size)
        left, top = max(0, int(near.real)), max(0, int(near.imag))
        size = min(int(far.real), shape[1]) - left, min(int(far.imag), shape[0]) - top
        return (
            cv2.warpAffine(cover, self._warp(shift - complex(left, top)), size) > 127.5,
            left,
            top,
        )

    def _cut(self, image: NDArray, shift: complex, border: int) -> NDArray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, self._warp(shift), self._size, None, flags, border)

    def _warp(self, shift: complex) -> NDArray[np.float64]:
        corner = self._corner + shift
        return np.array([[self._pixel, 0, corner.real], [0, self._pixel, corner.imag]])


def _with_legs_like(before: Pose, after: Pose) -> Pose:
    """The network may take one leg for the other, and halfway there both would be in the middle."""
    order = np.arange(len(after.points))
    order[LEGS] = LEGS[:, ::-1]
    crossed = replace(after, points=after.points[order], metres=after.metres[order])
    moves = [np.std((pose.points - before.points)[LEGS]) for pose in (after, crossed)]
    return crossed if moves[1] < moves[0] / 2 else after


def _cover_of(
    grey: NDArray, ends: Sequence[tuple[NDArray, NDArray]], share: float
) -> NDArray | None:
    """Blend the two ends' covers, each moved by its flow. The flow is found at half the size."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    coarse, size = _coarse(grey), grey.shape[::-1]
    covers, trusts = [], []
    for (known, cover), nearness in zip(ends, (1 - share, share), strict=True):
        flow = search.calc(coarse, known, np.zeros((*coarse.shape, 2), np.float32))
        mismatch = cv2.blur(cv2.absdiff(coarse, _moved(known, flow)), (3, 3))
        trusts.append(np.float32(nearness) / (mismatch + np.float32(_NOISE)) ** 2)
        covers.append(_moved(cover, cv2.resize(2 * flow, size)))
    both, either = (np.count_nonzero(pick(*covers) > 127) for pick in (np.minimum, np.maximum))
    if both <= LEAST_AGREEMENT * either:
        return None
    weight = cv2.resize(trusts[0] / (trusts[0] + trusts[1]), size)
    return _drawn_to_edges(weight * covers[0] + (1 - weight) * covers[1], grey.astype(np.float32))


def _drawn_to_edges(cover: NDArray, grey: NDArray) -> NDArray:
    """The guided filter of He, Sun and Tang (2010), which gives back the detail that flow blurs.

    Around each pixel, it fits the cover by a straight line in the grey level.
    """

    def local(values: NDArray) -> NDArray:
        return cv2.blur(values, (5, 5))

    mean_grey, mean_cover = local(grey), local(cover)
    variance = local(grey * grey) - mean_grey**2
    slope = (local(grey * cover) - mean_grey * mean_cover) / (variance + _FAINTEST_EDGE**2)
    return local(slope) * grey + local(mean_cover - slope * mean_grey)


def _corners(pose: Pose) -> NDArray[np.complex128]:
    left, top, width, height = cv2.boundingRect(pose.mask.view(np.uint8))
    return complex(pose.left + left, pose.top + top) + np.array([0, complex(width, height)])


def _coarse(grey: NDArray) -> NDArray:
    return cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _moved(image: NDArray, flow: NDArray) -> NDArray:
    cols, rows = cv2.split(flow)
    cols += np.arange(image.shape[1], dtype=np.float32)
    rows += np.arange(image.shape[0], dtype=np.float32)[:, None]
    return cv2.remap(image, cols, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
