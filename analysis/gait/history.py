"""A walk as its moments, frame by frame. Nothing here or downstream sees a silhouette."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import percentile_filter

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.gait.moment_names import MOMENTS, are_higher, require_moment
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.masks.walks import split_into_walks
from gaitbench.analysis.moments.higher import HIGHER_COLUMNS
from gaitbench.analysis.moments.table import MomentsTable

Array = NDArray[np.float64]
Origin = Literal["digital", "optical", "simulated optical"]

USUAL_FPS = 25.0  # Sizes windows where the frame rate is unknown. No reported time rests on it.
STEP_WINDOW_S = 0.52  # A step at 115 a minute.
LONGEST_BRIDGE_S = 0.2  # Under half of the quickest step.

# Chosen by eye on CASIA A's 180 walks, to tell its side, oblique and frontal views apart, and its
# cut bodies from whole ones.
DEPTH_GROWTH = 0.12
FRONTAL_HEIGHTS_PER_GROWTH = 1.2
WHOLE_HEIGHT = 0.85


class TooShort(InputError):
    """A walk has too few usable frames for what was asked."""


@dataclass(frozen=True, repr=False)
class History:
    """A walk's moments, in frames evenly spaced in time. `history["hu5"]` gives one moment's.

    A frame that is left out has NaN for its values and bands, and so has a moment not measured.
    """

    name: str
    fps: float | None
    region: BodyPart
    values: Array  # [frames, MOMENTS]
    boxes: Array  # [frames, (left, top, width, height)]: where the region lay in its picture.
    bands: Array  # [frames, BAND_MOMENTS], or fewer from an old run.
    origin: Origin = "digital"
    frame_numbers: tuple[int, ...] | None = None  # For a crossing: each frame's number in its file.
    moving_camera: bool = False
    caveat: str = ""  # A sentence on a run that is unfinished or doubtful.
    skipped: NDArray[np.bool_] | None = None  # The frames that a live capture had no time for.
    person: int | None = None  # Which walker it is, in a video that shows several at once.

    def __repr__(self) -> str:
        return f"<History {self.name}: {self.usable.sum()} of {len(self)} frames, {self.origin}>"

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, moment: str) -> Array:
        require_moment(moment)
        return self.values[:, MOMENTS.index(moment)]

    @property
    def usable(self) -> NDArray[np.bool_]:
        return np.isfinite(self["m00"])

    @property
    def whole(self) -> NDArray[np.bool_]:
        """The usable frames, less those in which segmentation lost much of the body's height."""
        heights, whole = self.heights_px, self.usable
        whole[self.usable] = heights > WHOLE_HEIGHT * percentile_filter(
            heights, 75, 15, mode="reflect"
        )
        return whole

    @property
    def step_window(self) -> int:
        """About as many frames as a step takes."""
        return max(3, round(STEP_WINDOW_S * (self.fps or USUAL_FPS)))

    @property
    def heights_px(self) -> Array:
        """The whole body's height, in the usable frames."""
        return self.boxes[self.usable, 3] * (2.0 if self.region == "lower" else 1.0)

    def bridged(self) -> "History":
        """With straight lines across short stretches of skipped frames. Bands stay as they are."""
        if self.skipped is None or not self.skipped.any():
            return self
        taken, values, boxes = np.flatnonzero(~self.skipped), self.values.copy(), self.boxes.copy()
        for before, after in pairwise(taken):
            if after - before <= LONGEST_BRIDGE_S * (self.fps or USUAL_FPS):
                for rows in (values, boxes):
                    line = np.linspace(rows[before], rows[after], after - before + 1)
                    rows[before + 1 : after] = line[1:-1]
        return replace(self, values=values, boxes=boxes)

    def part(self, first: int, stop: int) -> "History":
        """Return the frames from `first` to before `stop`, which keep their numbers."""
        return replace(
            self,
            values=self.values[first:stop],
            boxes=self.boxes[first:stop],
            bands=self.bands[first:stop],
            frame_numbers=tuple(map(self.frame_number, range(first, stop))),
            skipped=None if self.skipped is None else self.skipped[first:stop],
        )

    def frame_number(self, index: int) -> int:
        """The number that the frame has in the file it came from."""
        return index if self.frame_numbers is None else self.frame_numbers[index]

    def measured(self, moment: str) -> Array:
        """One moment's history. Raises InputError if the walk has frames, but not this moment."""
        if self.usable.any() and np.isnan(self[moment]).all():
            raise InputError(
                f"{self.name} has no {moment}: its method does not resolve it, or it is a run from "
                "before gaitbench stored the higher moments.",
                Remedy("measure it", "method", "reference", command="capture"),
                *[Remedy("get them from an old run", command="reanalyse")] * are_higher([moment]),
            )
        return self[moment]


@dataclass(frozen=True)
class Walk:
    """A history, and what a manifest says of it."""

    history: History
    subject: str
    view: str = ""
    condition: str = ""
    take: str = ""  # The manifest's `walk`.
    role: str = ""


@dataclass(frozen=True)
class Travel:
    """How the body moves between the first and the last quarter of a walk."""

    across_heights: float  # To the right.
    growth: float  # The logarithm of the ratio of heights; positive when approaching.

    @classmethod
    def of(cls, history: History) -> "Travel":
        left, _, width, _ = history.boxes[history.usable].T
        heights = history.heights_px
        quarter = max(1, len(heights) // 4)

        def change(values: Array) -> float:
            return float(np.median(values[-quarter:]) - np.median(values[:quarter]))

        across_px = 0 if history.moving_camera else change(left + width / 2)
        return cls(across_px / float(np.median(heights)), change(np.log(heights)))

    @property
    def in_depth(self) -> bool:
        """Whether the distance from the camera changes much."""
        return abs(self.growth) > DEPTH_GROWTH

    @property
    def frontal(self) -> bool:
        """Whether the walker heads for the camera, or away from it."""
        return self.in_depth and abs(self.across_heights) < FRONTAL_HEIGHTS_PER_GROWTH * abs(
            self.growth
        )


def history_of(table: MomentsTable, name: str, region: BodyPart) -> History:
    """Make one history of a whole table, from the frames whose status is `ok`."""
    ok = table.status == "ok"

    def kept(rows: NDArray[np.float64]) -> NDArray[np.float64]:
        history = np.full((table.frames.max(initial=-1) + 1, rows.shape[1]), np.nan)
        history[table.frames[ok]] = rows[ok]
        return history

    unmeasured = np.full(len(table), np.nan)
    higher = (table.higher.get(name, unmeasured) for name in HIGHER_COLUMNS)
    arrays = kept(np.column_stack([table.values, *higher])), kept(table.boxes), kept(table.bands)
    optical: Origin = "simulated optical" if table.simulated else "optical"
    origin: Origin = "digital" if table.sd is None else optical
    history = History(name, table.fps, region, *arrays, origin, moving_camera=table.moving_camera)
    skipped = np.isin(np.arange(len(history)), table.frames[table.status == "skipped"])
    return replace(history, skipped=skipped)


def crossings_of(history: History, empty_frames: NDArray[np.int64]) -> list[History]:
    """Split a history into its walks. `empty_frames` are those in which nobody was to be seen.

    A history with no walk in it is returned whole, for the next step to say what it lacks.
    """
    frames, fps = np.flatnonzero(history.usable), history.fps or USUAL_FPS
    boxes = np.column_stack([history.boxes[frames, :3], history.heights_px])
    empty_s = np.diff(np.searchsorted(empty_frames, frames)) / fps
    walks = split_into_walks(frames / fps, boxes, empty_s, moving_camera=history.moving_camera)
    if walks in ([], [slice(0, len(frames))]):
        return [history]
    return [history.part(frames[walk.start], frames[walk.stop - 1] + 1) for walk in walks]


def crossings_in(table: MomentsTable, name: str, region: BodyPart) -> list[History]:
    """Make a history of each walk in a table, as `crossings_of` splits it."""
    return crossings_of(history_of(table, name, region), table.frames[table.status == "empty"])


def are_several_people(crossings: Iterable[History]) -> bool:
    """Whether the crossings of one video are known to be of more than one walker."""
    return len({history.person for history in crossings} - {None}) > 1


def caveats_of(histories: Iterable[History]) -> tuple[str, ...]:
    """Return what must be said of the unfinished or doubtful runs among some histories."""
    return tuple(dict.fromkeys(history.caveat for history in histories if history.caveat))
