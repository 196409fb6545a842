"""A walk's measured modes, and all that follows from them without another exposure.

The modes are the coefficients of the picture in Legendre polynomials over its bounding box. Any
smooth weighting of the picture is linear in them, so its value and its uncertainty follow from the
modes and their covariance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.moments.estimate import Floats, window_points
from gaitbench.analysis.moments.higher import HIGHER_COLUMNS, HIGHER_MODES, higher_of_modes
from gaitbench.analysis.moments.modes import MODES, MOMENTS, TO_MOMENTS, modes_at
from gaitbench.analysis.moments.reading import Reading

MOST_UNRESOLVED = 0.2
"""The part of a weight function's rms that may be finer than the modes. A sharp edge through the
middle of the window has about that much. Beyond this, the moment is missing."""
_FRAMES_AT_ONCE = 128
_FROM_MOMENTS = np.linalg.inv(TO_MOMENTS)


def covariance_of_modes(reading: Reading, typical: Floats | None, count: int = MODES) -> Floats:
    """Return the covariance of a reading's first `count` modes, or of as many as are known.

    A reading carries the covariance of its first ten modes. `typical` is that of all the modes, for
    a typical reading of the same set-up. It is first scaled to the reading's own, by the median
    ratio of their variances. What the area's variance then lacks is an error of gain, which scales
    every mode alike. Last, the first ten modes are given exactly their own covariance O, and the
    others keep their regression K on those ten: C becomes C + K·(O - C₁₀)·Kᵀ.
    """
    own = _FROM_MOMENTS @ reading.covariance @ _FROM_MOMENTS.T
    if typical is None or len(reading.modes) < MODES:
        return own
    scaled = typical[:count, :count] * np.median(np.diag(own) / np.diag(typical)[:MOMENTS])
    shape = reading.modes[:count] / max(reading.modes[0], np.sqrt(own[0, 0]))
    scaled += max(own[0, 0] - scaled[0, 0], 0) * np.outer(shape, shape)
    first = scaled[:MOMENTS, :MOMENTS]
    regression = np.linalg.lstsq(first, scaled[:MOMENTS])[0].T
    return scaled + regression @ (own - first) @ regression.T


def reconstruction(modes: Floats, shape: tuple[int, int]) -> Floats:
    """Return the picture `[row, col]` that some modes add up to: 1 where lit, and 0 where dark."""
    return (modes @ modes_at(*window_points(shape))[: len(modes)]).reshape(shape)


@dataclass(frozen=True, repr=False)
class OpticalModes:
    """Each frame's modes, as light measured them. A frame that has none gives NaN."""

    readings: Sequence[Reading | None]
    boxes: Floats
    """`[frame, 4]`: the left, top, width and height of what was stretched onto the window."""
    typical: Sequence[Floats | None]
    """For each frame, as for `covariance_of_modes`."""

    def __len__(self) -> int:
        return len(self.readings)

    def __repr__(self) -> str:
        return f"<OpticalModes of {sum(map(bool, self.readings))} frames in {len(self)}>"

    @property
    def values(self) -> Floats:
        """`[frame, 181]`. `direct` measures only the first ten."""
        values = np.full((len(self), MODES), np.nan)
        for row, reading in zip(values, self.readings, strict=True):
            if reading:
                row[: len(reading.modes)] = reading.modes
        return values

    def covariance(self, frame: int) -> Floats:
        """Return the covariance of the modes that were measured of one frame."""
        return covariance_of_modes(self._reading(frame), self.typical[frame])

    def picture(self, frame: int) -> Floats:
        """Return the picture that light reconstructs, in the pixels of the frame's bounding box."""
        modes, (width, height) = self._reading(frame).modes, self.boxes[frame, 2:].astype(int)
        return reconstruction(modes, (height, width))

    def moment(
        self,
        weight: Callable[[Floats, Floats], ArrayLike],
        coordinates: Literal["pixels", "box"] = "pixels",
    ) -> tuple[Floats, Floats]:
        """Return each frame's sum of `weight(x, y)` over its lit pixels, and that sum's sd.

        `weight` takes arrays, and must be real and smooth. x runs right and y down: in the frame's
        pixels, or with "box" from -1 to 1 across the bounding box. A weight that is finer than the
        optics resolve gives NaN.
        """
        if coordinates not in ("pixels", "box"):
            raise InputError(f"The coordinates are pixels or box, not {coordinates!r}.")
        (values, sd), (u, v, _) = np.full((2, len(self)), np.nan), _quadrature()
        for frame, reading in enumerate(self.readings):
            if reading is None:
                continue
            left, top, width, height = self.boxes[frame]
            x, y = left - 0.5 + width * (u + 1) / 2, top - 0.5 + height * (v + 1) / 2
            weights = np.asarray(weight(x, y) if coordinates == "pixels" else weight(u, v))
            if weights.dtype.kind not in "biuf" or weights.shape not in ((), u.shape):
                raise InputError("A weight function must return one real number for each point.")
            mean, variance = _weighted_mean(
                np.broadcast_to(weights, u.shape).astype(float),
                reading.modes,
                self.covariance(frame),
            )
            values[frame], sd[frame] = width * height * mean, width * height * np.sqrt(variance)
        return values, sd

    def higher(self) -> tuple[Floats, Floats]:
        """Return `HIGHER_COLUMNS` and their standard deviations, each `[frame, column]`."""
        values, sd = np.full((2, len(self), len(HIGHER_COLUMNS)), np.nan)
        modes, measured = self.values, np.flatnonzero([bool(one) for one in self.readings])
        for first in range(0, len(measured), _FRAMES_AT_ONCE):
            frames = measured[first : first + _FRAMES_AT_ONCE]
            covariances = np.full((len(frames), HIGHER_MODES, HIGHER_MODES), np.nan)
            for covariance, frame in zip(covariances, frames, strict=True):
                known = covariance_of_modes(self._reading(frame), self.typical[frame], HIGHER_MODES)
                covariance[: len(known), : len(known)] = known
            sizes = self.boxes[frames, 2:]
            values[frames], sd[frames] = higher_of_modes(modes[frames], covariances, sizes)
        return values, sd

    def _reading(self, frame: int) -> Reading:
        if (reading := self.readings[frame]) is None:
            raise InputError(
                f"Frame {frame} has no modes: it has no values, or an earlier version stored it.",
                Remedy("get an older run's from its exposures", command="reanalyse"),
            )
        return reading


@cache
def _quadrature() -> tuple[Floats, Floats, Floats]:
    """Return points u and v, and the matrix that takes a function's values there to its modes.

    They are far closer than the modes need, or a fine weight would pass for a smooth one.
    """
    (across, u_weights), (down, v_weights) = legendre.leggauss(96), legendre.leggauss(128)
    u, v = (grid.ravel() for grid in np.meshgrid(across, down))
    return u, v, (modes_at(u, v) * np.outer(v_weights, u_weights).ravel() / 4).T


def _weighted_mean(weights: Floats, modes: Floats, covariance: Floats) -> tuple[float, float]:
    """Return the window's mean of picture times weight, and its variance.

    The modes are orthonormal, so that mean is the dot product of both functions' modes, plus that
    of what both have beyond them. A mask's mean square is its area, which tells how much it has
    beyond. That part is taken to be spread over as many further modes again.
    """
    count, projection = len(covariance), _quadrature()[2]
    along, mean_square = weights @ projection[:, :count], float(weights**2 @ projection[:, 0])
    beyond = max(mean_square - float(along @ along), 0)
    if not beyond <= MOST_UNRESOLVED**2 * mean_square:
        return np.nan, np.nan
    unread = max(float(modes[0] - modes[:count] @ modes[:count]), 0)
    return float(along @ modes[:count]), float(along @ covariance @ along) + beyond * unread / count
