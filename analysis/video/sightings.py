"""One person in one picture of a video, kept small enough to hold a whole video's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.masks.pieces import Mask, crop
from gaitbench.analysis.video.footage import ColourPicture
from gaitbench.analysis.video.networks import Pose

# Pairs of the pose model's landmarks: left, then right.
EARS, SHOULDERS, ELBOWS, WRISTS, FINGERS = [7, 8], [11, 12], [13, 14], [15, 16], [19, 20]
HIPS, KNEES, ANKLES, HEELS, TOES = [23, 24], [25, 26], [27, 28], [29, 30], [31, 32]
LEGS = np.array([KNEES, ANKLES, HEELS, TOES])

MOST_OVERLAP = 0.1
"""The share of a person's mask that may also be someone else's."""
SNAPSHOT_PX = (140, 190)
_SOLE_BEYOND_EDGE = 0.015  # In heights: as far as the model errs in placing a foot.


@dataclass(frozen=True)
class Sighting:
    """Places are in the pixels of the picture that was worked on, whose size is `shape`."""

    frame: int
    track: int
    """The same for as long as one person is followed."""
    shape: tuple[int, ...]
    left: int
    top: int
    width: int
    height: int
    area: int
    bits: NDArray[np.uint8]
    is_whole: bool
    """Whether neither the picture's edge nor another person cuts the body."""
    points: NDArray[np.complex128] | None = None
    metres: NDArray[np.float64] | None = None
    """The landmarks, as in `Pose`, where the pose model made the mask."""
    snapshot: bytes = b""
    """A JPEG of the person, which spares the contact sheet from decoding the video again."""

    @classmethod
    def of(cls, mask: Mask, left: int, top: int, frame: int, shape: tuple[int, ...]) -> Self:
        """`mask` is not empty, and lies at `left` and `top` in the picture."""
        mask, left, top = crop(mask, left, top)
        height, width = mask.shape
        is_whole = min(left, top, shape[1] - left - width, shape[0] - top - height) > 0
        box = left, top, width, height, int(np.count_nonzero(mask))
        return cls(frame, 0, shape, *box, np.packbits(mask, axis=1), is_whole)

    @property
    def mask(self) -> Mask:
        """Cropped to its box."""
        return np.unpackbits(self.bits, axis=1, count=self.width).view(bool)

    @property
    def middle(self) -> float:
        return self.left + self.width / 2

    def drawn(self, shape: Sequence[int]) -> Mask:
        """The mask in a whole picture of any size."""
        mask = np.zeros(shape[:2], bool)
        zooms = np.divide(shape[:2], self.shape)[::-1]
        near = np.array([self.left, self.top])
        left, top = corner = (zooms * near).astype(int)
        right, bottom = np.ceil(zooms * (near + np.array([self.width, self.height]))).astype(int)
        box = mask[top:bottom, left:right]
        warp = np.column_stack([np.diag(zooms), zooms * (near + 0.5) - 0.5 - corner])
        box[:] = cv2.warpAffine(self.mask * np.uint8(255), warp, box.shape[::-1]) > 127
        return mask

    def photographed(self, picture: ColourPicture, left: int = 0, top: int = 0) -> Self:
        """With its snapshot, from a picture or from the part that begins at `left` and `top`."""
        _, jpeg = cv2.imencode(
            ".jpg", self.framed(picture, left, top), [cv2.IMWRITE_JPEG_QUALITY, 80]
        )
        return replace(self, snapshot=jpeg.tobytes())

    def framed(self, part: NDArray, left: int, top: int) -> NDArray:
        """What the snapshot shows of an image that lies at `left` and `top` in the picture."""
        zoom = SNAPSHOT_PX[1] / (1.25 * self.height)
        centre = np.array([self.middle - left, self.top + self.height / 2 - top])
        warp = np.column_stack([zoom * np.eye(2), np.divide(SNAPSHOT_PX, 2) - zoom * centre])
        return cv2.warpAffine(part, warp, SNAPSHOT_PX)


def sighting_of_pose(
    pose: Pose, everyone: Sequence[Pose], frame: int, track: int, shape: tuple[int, ...]
) -> Sighting:
    """Keep a pose, and judge whether the picture's edge or one of `everyone` hides part of it."""
    rows, cols = shape[:2]
    mask, tolerance_px = pose.mask, _SOLE_BEYOND_EDGE * len(pose.mask)
    is_inside = (
        min(pose.points.real.min(), pose.points.imag.min()) > 0
        and pose.points.real.max() < cols
        and pose.points.imag.max() < rows + tolerance_px
    )
    if is_inside and mask[: rows - 1 - pose.top].any():
        mask = mask[: rows - 1 - pose.top]  # Soles that stand on the edge are not cut by it.
    sighting = Sighting.of(mask, pose.left, pose.top, frame, (rows, cols))
    shared = sum(_overlap_px(pose, other) for other in everyone if other is not pose)
    is_whole = bool(sighting.is_whole and is_inside and shared <= MOST_OVERLAP * sighting.area)
    return replace(sighting, track=track, is_whole=is_whole, points=pose.points, metres=pose.metres)


def _overlap_px(one: Pose, other: Pose) -> int:
    left, top = max(one.left, other.left), max(one.top, other.top)
    parts = [pose.mask[top - pose.top :, left - pose.left :] for pose in (one, other)]
    rows, cols = np.minimum(parts[0].shape, parts[1].shape)
    return int(np.count_nonzero(parts[0][:rows, :cols] & parts[1][:rows, :cols]))
