"""CSV files from Vicon Nexus: sections of a title, a rate, names, axes, units and frames."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import Table, TableRow
from gaitbench.analysis.skeleton.readers.formats.cells import (
    is_note,
    number,
    read_coordinates,
    read_numbers,
)
from gaitbench.analysis.skeleton.readers.formats.points import Points

_SECTIONS = ("Trajectories", "Model Outputs")


def is_header(cells: list[str]) -> bool:
    """Whether a row is the one that names a section's axes."""
    return [cell.lower() for cell in cells[:2]] == ["frame", "sub frame"]


def read(source: str, table: Table) -> Points:
    """The markers and the modelled points, matched by frame number."""
    rows = table.above + table.rows
    sections = [
        _section(source, rows[i - 2 :])
        for i, row in enumerate(rows)
        if i >= 3 and is_header(row.cells) and rows[i - 3].cells[0].title() in _SECTIONS
    ]
    if not sections and len(table.above) in (1, 2):  # The title, or the rate too, was cut off.
        no_rate = [TableRow(0, [""])] * (2 - len(table.above))
        sections = [_section(source, no_rate + rows)]
    if not sections:
        raise InputError(f"{source} has no {' or '.join(_SECTIONS)}. Export them from Nexus too.")
    numbers = np.unique(np.concatenate([numbers for _, numbers, _ in sections]))
    names, columns = [], [np.empty((len(numbers), 0, 3))]
    for _, own_numbers, points in sections:
        for name, xyz in points:
            names.append(name)
            columns.append(np.full((len(numbers), 1, 3), np.nan))
            columns[-1][np.searchsorted(numbers, own_numbers), 0] = xyz
    rate_hz = sections[0][0]
    return Points(source, names, np.concatenate(columns, axis=1), "mm", rate_hz, numbers=numbers)


def _section(
    source: str, rows: list[TableRow]
) -> tuple[float | None, NDArray, list[tuple[str, NDArray]]]:
    """The rate, frame numbers and points of the section that `rows` begin with, at its rate."""
    rate, names, axes, *rest = rows
    # The next section's title has one cell, and the row of units has no frame number.
    body = takewhile(lambda row: len(row.cells) > 1, rest)
    frames = [row for row in body if row.cells[0] and not is_note(row.cells)]
    rate_hz = number(rate.cells[0])
    return (
        rate_hz if rate_hz and rate_hz > 0 else None,
        read_numbers(source, frames, [0])[:, 0],
        list(_points(source, names.cells, axes.cells, frames)),
    )


def _points(
    source: str, names: list[str], axes: list[str], frames: list[TableRow]
) -> Iterator[tuple[str, NDArray]]:
    from scipy.spatial.transform import Rotation

    starts = [column for column, name in enumerate(names) if name]
    for start, stop in pairwise([*starts, len(axes)]):
        name, own = names[start], [axis.upper() for axis in axes[start:stop]]
        if own[:3] == ["X", "Y", "Z"]:
            if not name.endswith(("Angle", "Angles", "Force", "Moment", "Power", "GRF")):
                yield name, read_coordinates(source, frames, range(start, start + 3))
        elif own[:9] == ["RX", "RY", "RZ", "TX", "TY", "TZ", "SX", "SY", "SZ"]:
            # A bone of Plug-in Gait: a rotation vector, its lower end and its length along z.
            # In a C3D file its ends are the points with O and P after its name.
            turn_deg, origin, size = np.split(
                read_numbers(source, frames, range(start, start + 9)), 3, axis=1
            )
            yield f"{name}O", origin
            if name.endswith("FE") and frames:
                turn = Rotation.from_rotvec(np.nan_to_num(turn_deg, posinf=0, neginf=0), True)
                yield f"{name}P", origin + turn.as_matrix()[:, :, 2] * size[:, 2:]
