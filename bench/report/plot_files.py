"""Saving a report's plots as files for a paper, each with the numbers that it shows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import REPLACE, writing
from gaitbench.analysis.files.tables import write_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = "svg", "pdf"


@dataclass
class _Folder:
    path: Path
    format: str
    force: bool
    written: list[Path] = field(default_factory=list)
    plots: int = 0


_FOLDER = ContextVar[_Folder | None]("plots", default=None)


@contextmanager
def saving_plots(
    folder: Path | str, format: str = "svg", *, force: bool = False
) -> Iterator[list[Path]]:
    """Within this `with` block, also save every plot of every report in a folder, as SVG or PDF.

    Beside each plot go its curves and points as a CSV table, and each of its images as a CSV
    matrix. The list that is yielded names the files. Without `force`, the folder must be empty.
    """
    folder = Path(folder)
    if format not in FORMATS:
        raise InputError(f"Plots are saved as svg or pdf, not {format!r}.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the plots.")
    if folder.is_dir() and any(folder.iterdir()) and not force:
        raise InputError(f"{folder} is not empty. Choose another folder for the plots.", REPLACE)
    target = _Folder(folder, format, force)
    token = _FOLDER.set(target)
    try:
        yield target.written
    finally:
        _FOLDER.reset(token)


def save_if_asked(figure: "Figure") -> None:
    """Write a figure and its data, if `saving_plots` is in force."""
    if (folder := _FOLDER.get()) is None:
        return
    folder.path.mkdir(parents=True, exist_ok=True)
    folder.plots += 1
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    title = figure.get_suptitle() or _title(panels[0])
    stem = "-".join([f"{folder.plots:02}", *re.findall(r"[a-z0-9]+", title.lower())[:6]])

    def named(ending: str) -> Path:
        folder.written.append(folder.path / f"{stem}{ending}")
        return folder.written[-1]

    with writing(named(f".{folder.format}"), force=folder.force, private=True) as scratch:
        figure.savefig(scratch, format=folder.format, dpi=300)
    rows = [
        (number, _title(axes), axes.get_xlabel(), axes.get_ylabel(), series, x, y)
        for number, axes in enumerate(panels, 1)
        for series, points in _series(axes)
        for x, y in points.tolist()
    ]
    if rows:
        header = "panel", "title", "x_label", "y_label", "series", "x", "y"
        write_table(named(".csv"), header, rows, force=folder.force, private=True)
    for number, axes in enumerate(panels, 1):
        if (image := _image(axes)) is not None:
            with writing(named(f"-panel-{number}.csv"), force=folder.force, private=True) as file:
                np.savetxt(file, image, "%.6g", ",")


def _title(axes: "Axes") -> str:
    return axes.get_title() or axes.get_title("left") or axes.get_ylabel() or "plot"


def _series(axes: "Axes") -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and the `[point, (x, y)]` of each curve, cloud, band and set of bars."""
    from matplotlib.collections import LineCollection, PathCollection, PolyCollection
    from matplotlib.container import BarContainer

    def name(artist: object, kind: str, number: int) -> str:
        label = str(artist.get_label())  # type: ignore[attr-defined]
        return f"{kind} {number}" if label.startswith("_") or not label else label

    for number, line in enumerate(axes.lines, 1):
        points = np.array(line.get_xydata(), float)
        # A limit that is drawn across the whole plot has a value along one axis only.
        points[:, ~np.array(line.get_transform().contains_branch_seperately(axes.transData))] = (
            np.nan
        )
        yield name(line, "line", number), points
    for number, drawn in enumerate(axes.collections, 1):
        if isinstance(drawn, PathCollection):
            yield name(drawn, "points", number), np.asarray(drawn.get_offsets(), float)
        elif isinstance(drawn, PolyCollection | LineCollection):
            for path in drawn.get_paths():
                yield f"{name(drawn, 'shape', number)} (outline)", np.asarray(path.vertices, float)
    for number, bars in enumerate(axes.containers, 1):
        if isinstance(bars, BarContainer):
            tips = [
                (box.x1, (box.y0 + box.y1) / 2)
                if bars.orientation == "horizontal"
                else ((box.x0 + box.x1) / 2, box.y1)
                for box in (bar.get_bbox() for bar in bars)
            ]
            yield name(bars, "bars", number), np.array(tips, float)


def _image(axes: "Axes") -> np.ndarray | None:
    from matplotlib.collections import QuadMesh

    drawn = [*axes.images, *(one for one in axes.collections if isinstance(one, QuadMesh))]
    if not drawn:
        return None
    values: np.ndarray = np.ma.filled(np.ma.asarray(drawn[0].get_array(), float), np.nan)
    return values.mean(axis=2) if values.ndim == 3 else values
