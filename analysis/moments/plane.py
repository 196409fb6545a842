"""The camera in the Fourier plane: the frequency that each pixel sees, and how it counts light."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Image = NDArray[np.floating]


@dataclass(frozen=True)
class FourierPlane:
    """Maps an exposure's pixels to spatial frequencies, in cycles per LCD pixel."""

    axis: tuple[float, float]
    """The optical axis in an exposure, as (col, row)."""
    step: float
    """The frequency that one camera pixel spans."""
    rotation_deg: float
    """How far the camera is turned from x (right) towards y (down), once mirroring is undone."""
    mirrored: bool
    stretch: tuple[float, float] = (0.0, 0.0)
    """(p, q) of the last step, [[1 + p, q], [q, 1 - p]]. A panel seen at a slant has some."""

    @classmethod
    def of_matrix(cls, axis: tuple[float, float], matrix: NDArray[np.float64]) -> Self:
        """Return the plane that has this `matrix`, which may be any invertible one."""
        mirrored = bool(np.linalg.det(matrix) < 0)
        (a, b), (c, d) = matrix * [-1 if mirrored else 1, 1]
        turn, skew = complex(a + d, c - b) / 2, complex(a - d, c + b) / 2
        stretch = skew / turn.conjugate()
        rotation_deg = math.degrees(math.atan2(turn.imag, turn.real))
        return cls(axis, abs(turn), rotation_deg, mirrored, (stretch.real, stretch.imag))

    @property
    def matrix(self) -> NDArray[np.float64]:
        """Takes an offset (col, row) from the axis to a frequency (fx, fy)."""
        cos, sin = np.cos(np.radians(self.rotation_deg)), np.sin(np.radians(self.rotation_deg))
        flip = -1 if self.mirrored else 1
        p, q = self.stretch
        turn = np.array([[flip * cos, -sin], [flip * sin, cos]])
        return self.step * np.array([[1 + p, q], [q, 1 - p]]) @ turn

    def frequencies(self, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """Return fx and fy at each pixel of an exposure, as `[2, rows, cols]`."""
        row, col = np.indices(shape)
        return np.tensordot(self.matrix, [col - self.axis[0], row - self.axis[1]], axes=1)

    def pixels(self, frequencies: ArrayLike) -> NDArray[np.float64]:
        """Return the (col, row) that sees each (fx, fy)."""
        return np.asarray(frequencies) @ np.linalg.inv(self.matrix).T + self.axis

    def moved(self, cols: float, rows: float) -> Self:
        """Return the plane after its picture has shifted by so many pixels."""
        return replace(self, axis=(self.axis[0] + cols, self.axis[1] + rows))


@dataclass(frozen=True)
class Detector:
    """The camera's response over the region that is read, in counts."""

    dark: Image
    hot: NDArray[np.bool_]
    saturation: float
    read_variance: float
    counts_per_electron: float

    def signal(self, exposures: NDArray[np.uint16]) -> Image:
        """Return the mean of some exposures, above the dark frame."""
        return exposures.mean(axis=0, dtype=np.float32) - self.dark

    def variance(self, signal: Image, pixels: float = 1) -> Image:
        """Return the read and shot noise of a signal that is summed over some pixels."""
        return pixels * self.read_variance + self.counts_per_electron * np.maximum(signal, 0)

    def clipped(self, exposure: NDArray[np.number], level: float = 1.0) -> NDArray[np.bool_]:
        """Mark the pixels at `level` of saturation, and those into which their charge may spill."""
        full = (exposure >= math.ceil(level * self.saturation)) & ~self.hot
        if not full.any():
            return full
        return cv2.dilate(full.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


class Bins:
    """Square groups of pixels, of which only those that lie wholly within `usable` are kept."""

    def __init__(self, usable: NDArray[np.bool_], side: int) -> None:
        self.pixels = side**2
        self._grid = usable.shape[1] // side, usable.shape[0] // side
        self._whole = np.s_[: self._grid[1] * side, : self._grid[0] * side]
        self._kept = np.flatnonzero(self._all_means(~usable) == 0)

    def __len__(self) -> int:
        return len(self._kept)

    def mean(self, image: NDArray[np.generic]) -> Image:
        """Return the mean of each bin that is kept, as a vector."""
        return self._all_means(image).ravel()[self._kept]

    def sum(self, image: NDArray[np.generic]) -> Image:
        """Return the sum of each bin that is kept, as a vector."""
        return self.mean(image) * self.pixels

    def _all_means(self, image: NDArray[np.generic]) -> Image:
        whole = image[self._whole].astype(np.float32, copy=False)
        return np.asarray(cv2.resize(whole, self._grid, interpolation=cv2.INTER_AREA), np.float32)
