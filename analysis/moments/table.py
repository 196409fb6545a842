"""The moments table: one row per frame, measured optically or computed digitally."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.files.output import require_suffix
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.masks.cleaning import Body, BodyPart, clean
from gaitbench.analysis.masks.sources import Frame, Source
from gaitbench.analysis.moments.bands import band_moments
from gaitbench.analysis.moments.digital import COLUMNS, digital_values
from gaitbench.analysis.progress import Progress

Status = Literal["ok", "at-edge", "empty", "unreadable", "saturated", "unverified"]


@dataclass(frozen=True)
class MomentsRow:
    """One frame of a moments table. Where nothing was measured, the arrays are None."""

    frame: int
    source: str
    status: Status
    box: tuple[int, int, int, int] | None = None
    """The body's left, top, width and height in the frame."""
    values: NDArray[np.float64] | None = None
    sd: NDArray[np.float64] | None = None
    bands: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class MomentsTable:
    """A walk's moments, in the source's pixels. What was not measured is NaN."""

    frames: NDArray[np.int64]
    sources: list[str]
    status: NDArray[np.str_]
    fps: float | None
    boxes: NDArray[np.float64]
    """`[frame, 4]`: left, top, width, height."""
    values: NDArray[np.float64]
    """`[frame, 24]`, named by `COLUMNS`."""
    sd: NDArray[np.float64] | None
    """The standard deviations of `values`; None in a digital table."""
    bands: NDArray[np.float64]
    """`[frame, K]`, as `band_moments` defines them."""

    @classmethod
    def of(cls, rows: Sequence[MomentsRow], fps: float | None, *, optical: bool) -> Self:
        band_count = next((len(row.bands) for row in rows if row.bands is not None), 0)
        return cls(
            frames=np.array([row.frame for row in rows], np.int64),
            sources=[row.source for row in rows],
            status=np.array([row.status for row in rows], str),
            fps=fps,
            boxes=_stacked([row.box for row in rows], 4),
            values=_stacked([row.values for row in rows], len(COLUMNS)),
            sd=_stacked([row.sd for row in rows], len(COLUMNS)) if optical else None,
            bands=_stacked([row.bands for row in rows], band_count),
        )

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        """Return one history by its column's name, such as `hu5` or `hu5_sd`."""
        array = self.sd if name.endswith("_sd") else self.values
        moment = name.removesuffix("_sd")
        if array is None or moment not in COLUMNS:
            raise KeyError(name)
        return array[:, COLUMNS.index(moment)]

    def columns(self) -> dict[str, NDArray]:
        """The table as files hold it."""
        suffixes = ("",) if self.sd is None else ("", "_sd")
        return {
            "frame": self.frames,
            "source": np.array(self.sources, object),
            "time_s": self.time_s,
            "status": self.status.astype(object),
            **{name + suffix: self[name + suffix] for suffix in suffixes for name in COLUMNS},
        }

    @property
    def time_s(self) -> NDArray[np.float64]:
        return self.frames / (self.fps or np.nan)

    @property
    def status_counts(self) -> dict[str, int]:
        names, counts = np.unique(self.status, return_counts=True)
        return dict(zip(names.tolist(), counts.tolist(), strict=True))


def describe_statuses(counts: dict[str, int]) -> str:
    """Such as "70 ok, 5 at-edge"."""
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    return ", ".join(f"{counts[status]} {status}" for status in commonest) or "none"


def digital_row(frame: Frame, region: BodyPart) -> tuple[MomentsRow, Body | None]:
    """Clean a frame, and return its digital moments with the body that they are of."""
    if frame.mask is None:
        return MomentsRow(frame.index, frame.name, "unreadable"), None
    body = clean(frame.mask, region)
    if body is None:
        return MomentsRow(frame.index, frame.name, "empty"), None
    row = MomentsRow(
        frame.index,
        frame.name,
        "at-edge" if body.at_edge else "ok",
        box=(body.left, body.top, body.width, body.height),
        values=digital_values(body),
        bands=band_moments(body.mask),
    )
    return row, body


def digital_table(
    source: Source, region: BodyPart = "body", progress: Progress | None = None
) -> MomentsTable:
    """Compute a walk's moments from its pixels, with no bench."""
    rows = []
    for frame in source:
        rows.append(digital_row(frame, region)[0])
        if progress:
            progress("Computing moments", len(rows), len(source))
    return MomentsTable.of(rows, source.fps, optical=False)


def _stacked(rows: Sequence[NDArray | tuple[int, ...] | None], width: int) -> NDArray[np.float64]:
    stacked = np.full((len(rows), width), np.nan)
    for index, row in enumerate(rows):
        if row is not None:
            stacked[index] = row
    return stacked


def write_csv(
    table: MomentsTable, out: Path | str, *, simulated: bool | None = None, force: bool = False
) -> None:
    """Write a moments table. An optical one ends with whether its bench was `simulated`."""
    out = Path(out)
    require_suffix(out, ".csv")
    columns = table.columns()
    if simulated is not None:
        columns["simulated"] = np.full(len(table), int(simulated))
    rows = ([column.item(row) for column in columns.values()] for row in range(len(table)))
    write_table(out, list(columns), rows, force=force, private=True)
