"""A run's moment histories as arrays that fill frame by frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.bench.api import COLUMNS
from gaitbench.bench.api.gait import History
from gaitbench.bench.api.runs import FrameResult, Header, Run


@dataclass
class Traces:
    """One row for each frame of the source, NaN until it is measured.

    Unlike a table, it keeps the optical values that are not `verified` yet, to be drawn as such.
    """

    header: Header
    optical: NDArray[np.float64]
    sd: NDArray[np.float64]
    digital: NDArray[np.float64]
    boxes: NDArray[np.float64]
    ok: NDArray[np.bool_]
    verified: NDArray[np.bool_]
    skipped: NDArray[np.bool_]
    reached: int = 0
    """How many frames are stored."""

    @classmethod
    def of(cls, run: Run) -> Self:
        frames = run.header.frames or 0
        optical, sd, digital = np.full((3, frames, len(COLUMNS)), np.nan)
        flags = np.zeros((3, frames), bool)
        traces = cls(run.header, optical, sd, digital, np.full((frames, 4), np.nan), *flags)
        for result in run.results():
            traces.add(result)
        return traces

    def add(self, result: FrameResult) -> None:
        row, frame = result.optical, result.optical.frame
        if frame >= len(self.ok):
            self._grow(2 * (frame + 1))
        for array, values in (
            (self.optical, row.values),
            (self.sd, row.sd),
            (self.digital, result.digital.values),
            (self.boxes, row.box),
        ):
            array[frame] = np.nan if values is None else values
        self.ok[frame], self.verified[frame] = row.status == "ok", result.verified
        self.skipped[frame] = row.status == "skipped"
        self.reached = max(self.reached, frame + 1)

    def _grow(self, frames: int) -> None:
        """A live run's length is not known."""
        for name, array in vars(self).items():
            if isinstance(array, np.ndarray):
                more = [(0, frames - len(array)), *[(0, 0)] * (array.ndim - 1)]
                blank = False if array.dtype == bool else np.nan
                setattr(self, name, np.pad(array, more, constant_values=blank))

    def history(self, first: int = 0) -> History:
        """Return the verified optical moments from a frame on, without bands."""
        span = slice(first, self.reached)
        usable = (self.ok & self.verified)[span, None]
        values, boxes = (np.where(usable, a[span], np.nan) for a in (self.optical, self.boxes))
        header = self.header
        arrays = values, boxes, values[:, :0]
        return History("this walk", header.fps, header.region, *arrays, skipped=self.skipped[span])
