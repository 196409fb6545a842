"""The moments table: one row per frame, measured optically or computed digitally."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from itertools import islice
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.files.output import require_suffix
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.masks.cleaning import (
    Body,
    BodyPart,
    CleanedFrame,
    MaskStatus,
    clean_source,
    clean_stream,
)
from gaitbench.analysis.masks.sources import Frame, Source
from gaitbench.analysis.moments.bands import band_moments
from gaitbench.analysis.moments.digital import COLUMNS, bodies_values
from gaitbench.analysis.moments.higher import HIGHER_COLUMNS, higher_columns, higher_of_pictures
from gaitbench.analysis.progress import Progress

Status = Literal[MaskStatus, "skipped", "saturated", "swamped", "faint", "unverified"]
STATUS_MEANINGS: dict[Status, str] = {
    "ok": "measured",
    "at-edge": "the picture's edge cuts the body",
    "broken": "part of the body is lost, or something has joined it",
    "crowded": "there is a second figure",
    "other-size": "the picture has another size than the walk's",
    "empty": "there is no body",
    "missing": "the source skips this frame",
    "unreadable": "the picture is damaged, or is not a mask",
    "skipped": "a live capture could not keep up with it",
    "saturated": "the camera saturated",
    "swamped": "the light says no more than the bounding box",
    "faint": "it passes too little light to stand out from the noise",
    "unverified": "no check of the bench has confirmed it yet",
}
UNTRUSTED = ("broken", "crowded", "other-size")
"""Frames that are measured, though what was measured may not be one whole walker."""

_FRAMES_AT_ONCE = 40  # Each holds its whole picture.
_NOTEBOOK_COLUMNS = ("frame", "time_s", "status", "left_out", "m00", "cx", "cy", "nu20", "nu02")
_NOTEBOOK_ROWS = 8


@dataclass(frozen=True)
class MomentsRow:
    """One frame of a moments table. Where nothing was measured, the arrays are None."""

    frame: int
    source: str
    status: Status
    box: tuple[int, int, int, int] | None = None
    """The body's left, top, width and height in the frame."""
    values: NDArray[np.float64] | None = field(default=None, repr=False)
    sd: NDArray[np.float64] | None = field(default=None, repr=False)
    bands: NDArray[np.float64] | None = field(default=None, repr=False)
    left_out: float | None = None
    """The share of the picture's lit pixels that cleaning dropped."""
    number: int | None = None
    """What the frame is numbered in its video, its stack or its file's name."""


@dataclass(frozen=True, repr=False)
class MomentsTable:
    """A walk's moments, in the source's pixels. What was not measured is NaN.

    `dict(table)` has the columns of its CSV file, ready for `pandas.DataFrame`.
    """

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
    left_out: NDArray[np.float64]
    numbers: NDArray[np.float64]
    """Each row's `number`."""
    moving_camera: bool = False
    simulated: bool | None = None
    verdict: str | None = None
    """That of the run which an optical table is from."""
    higher: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """The columns of any higher moments that were asked for, and of their standard deviations."""

    @classmethod
    def of(
        cls,
        rows: Sequence[MomentsRow],
        fps: float | None,
        *,
        optical: bool,
        moving_camera: bool = False,
        simulated: bool | None = None,
        verdict: str | None = None,
    ) -> Self:
        """Stack rows into a table. Only an `optical` one has standard deviations."""
        band_count = max((len(row.bands) for row in rows if row.bands is not None), default=0)
        return cls(
            frames=np.array([row.frame for row in rows], np.int64),
            sources=[row.source for row in rows],
            status=np.array([row.status for row in rows], str),
            fps=fps,
            boxes=_stacked([row.box for row in rows], 4),
            values=_stacked([row.values for row in rows], len(COLUMNS)),
            sd=_stacked([row.sd for row in rows], len(COLUMNS)) if optical else None,
            bands=_stacked([row.bands for row in rows], band_count),
            left_out=np.array([row.left_out for row in rows], float),
            numbers=np.array([row.number for row in rows], float),
            moving_camera=moving_camera,
            simulated=simulated,
            verdict=verdict,
        )

    def with_higher(
        self,
        names: Sequence[str],
        values: NDArray[np.float64],
        sd: NDArray[np.float64] | None = None,
    ) -> Self:
        """Add the named columns out of `values` and `sd`, which are `[frame, HIGHER_COLUMNS]`."""
        kinds = {"": values} if sd is None else {"": values, "_sd": sd}
        higher = {
            name + suffix: array[:, HIGHER_COLUMNS.index(name)]
            for suffix, array in kinds.items()
            for name in names
        }
        return replace(self, higher=higher)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, name: str) -> NDArray:
        """Return one column by its name, such as `status`, `hu5` or `hu5_sd`."""
        if name in COLUMNS:
            return self.values[:, COLUMNS.index(name)]
        return self.higher[name] if name in self.higher else self.columns()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns())

    def keys(self) -> list[str]:
        """Return the names of its columns."""
        return list(self.columns())

    def columns(self) -> dict[str, NDArray]:
        """The table as files hold it."""
        columns = {
            "frame": self.frames,
            "source": np.array(self.sources, object),
            "time_s": self.time_s,
            "status": self.status.astype(object),
            **dict(zip(COLUMNS, self.values.T, strict=True)),
        }
        if self.sd is not None:
            columns |= {f"{name}_sd": sd for name, sd in zip(COLUMNS, self.sd.T, strict=True)}
        if self.simulated is not None:
            columns["simulated"] = np.full(len(self), int(self.simulated))
        if self.verdict is not None:
            columns["verdict"] = np.full(len(self), self.verdict, object)
        return columns | {"left_out": self.left_out, "source_frame": self.numbers, **self.higher}

    def __repr__(self) -> str:
        kind = "digital" if self.sd is None else "simulated " * bool(self.simulated) + "optical"
        verdict = f"; verdict {self.verdict}" if self.verdict else ""
        statuses = describe_statuses(self.status_counts)
        return f"<MomentsTable, {kind}, of {len(self)} frames: {statuses}{verdict}>"

    def _repr_html_(self) -> str:
        def cell(value: object) -> str:
            return (
                "" if value != value else f"{value:.5g}" if isinstance(value, float) else str(value)
            )

        shown = (self[name][:_NOTEBOOK_ROWS].tolist() for name in _NOTEBOOK_COLUMNS)
        rows = [
            "".join(f"<td>{escape(cell(value))}</td>" for value in row)
            for row in zip(*shown, strict=True)
        ]
        header = "".join(f"<th>{name}</th>" for name in _NOTEBOOK_COLUMNS)
        lines = "".join(f"<tr>{row}</tr>" for row in (header, *rows))
        return f"<table><caption>{escape(repr(self)[1:-1])}</caption>{lines}</table>"

    @property
    def time_s(self) -> NDArray[np.float64]:
        """Each frame's time from the first; NaN if the frame rate is unknown."""
        return self.frames / (self.fps or np.nan)

    @property
    def status_counts(self) -> dict[str, int]:
        """How many frames have each status."""
        names, counts = np.unique(self.status, return_counts=True)
        return dict(zip(names.tolist(), counts.tolist(), strict=True))


def describe_statuses(counts: dict[str, int]) -> str:
    """Such as "70 ok, 5 at-edge"."""
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    return ", ".join(f"{counts[status]} {status}" for status in commonest) or "none"


def digital_rows(
    source: Source,
    region: BodyPart = "body",
    frames: Sequence[int] | None = None,
    *,
    clean: bool = True,
) -> Iterator[tuple[MomentsRow, Body | None]]:
    """Yield each frame's digital moments with the body that they are of, or only some frames'."""
    cleaned = clean_source(source, region, frames, as_is=not clean)
    while several := list(islice(cleaned, _FRAMES_AT_ONCE)):
        yield from _described(several)


def stream_rows(
    frames: Iterable[Frame], region: BodyPart = "body", *, clean: bool = True
) -> Iterator[tuple[MomentsRow, Body | None]]:
    """`digital_rows` for frames as they arrive. It never waits for a later one."""
    return (_described([one])[0] for one in clean_stream(frames, region, as_is=not clean))


def digital_table(
    source: Source,
    region: BodyPart = "body",
    progress: Progress | None = None,
    *,
    order: int = 3,
    zernike: int | None = None,
    clean: bool = True,
) -> MomentsTable:
    """Compute a walk's moments from its pixels, with no bench.

    `order` adds the normalised central moments up to that order (at most 8), and `zernike` the
    Zernike magnitudes up to that order (at most 10). Without `clean`, every lit pixel counts.
    """
    names = higher_columns(order, zernike)
    rows: list[MomentsRow] = []
    higher = []
    described = digital_rows(source, region, clean=clean)
    while several := list(islice(described, _FRAMES_AT_ONCE)):
        rows += [row for row, _ in several]
        if names:
            masks = [body.mask if body else np.zeros((1, 1)) for _, body in several]
            higher.append(higher_of_pictures(masks))
        if progress:
            progress("Computing moments", len(rows), len(source))
    table = MomentsTable.of(rows, source.fps, optical=False, moving_camera=source.moving_camera)
    return table.with_higher(names, np.vstack(higher)) if names else table


def _described(frames: Sequence[CleanedFrame]) -> list[tuple[MomentsRow, Body | None]]:
    values = iter(bodies_values([one.body for one in frames if one.body]))

    def row(one: CleanedFrame) -> MomentsRow:
        if not (body := one.body):
            return MomentsRow(one.frame, one.name, one.status, number=one.number)
        box = body.left, body.top, body.width, body.height
        measured = next(values), None, band_moments(body.mask), body.left_out
        return MomentsRow(one.frame, one.name, one.status, box, *measured, one.number)

    return [(row(one), one.body) for one in frames]


def _stacked(rows: Sequence[NDArray | tuple[int, ...] | None], width: int) -> NDArray[np.float64]:
    stacked = np.full((len(rows), width), np.nan)
    for index, row in enumerate(rows):
        if row is not None:
            stacked[index, : len(row)] = row
    return stacked


def write_csv(table: MomentsTable, out: Path | str, *, force: bool = False) -> None:
    """Write a moments table as a CSV file, which only its owner may read."""
    out = Path(out)
    require_suffix(out, ".csv")
    columns = table.columns()
    write_table(out, list(columns), rows_of(columns), force=force, private=True)


def rows_of(columns: Mapping[str, NDArray]) -> Iterator[tuple[object, ...]]:
    """Turn a table's `columns` into the rows of its CSV file."""
    cells = {name: column.tolist() for name, column in columns.items()}
    cells["source_frame"] = [None if np.isnan(n) else int(n) for n in cells["source_frame"]]
    return zip(*cells.values(), strict=True)
