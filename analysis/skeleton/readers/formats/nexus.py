"""CSV files from Vicon Nexus: sections of a title, a rate, names, axes, units and frames."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import TableRow
from gaitbench.analysis.skeleton.readers.formats.cells import (
    in_batches,
    number,
    read_coordinates,
    read_numbers,
)
from gaitbench.analysis.skeleton.readers.formats.points import Points

_SECTIONS = ("Trajectories", "Model Outputs")
_OTHER_SECTIONS = ("Devices", "Joints", "Segments")


def is_header(cells: list[str]) -> bool:
    """Whether a row is the one that names a section's axes."""
    return [cell.lower() for cell in cells[:2]] == ["frame", "sub frame"]


def read(source: str, head: list[TableRow], rows: Iterable[TableRow]) -> Points:
    """The markers and the modelled points, matched by frame number, and the events.

    `head` runs from the top of the file to the first header, and `rows` follow it.
    """
    sections: dict[int, list[Points]] = {}
    for are_frames, run in groupby(rows, _is_frame):
        if not are_frames:
            head += run
            continue
        # A header that has no rate above its names is only repeated, and starts no section.
        headers = [i for i, row in enumerate(head) if is_header(row.cells)]
        at = max(i for i in headers if i == headers[0] or _rate_hz(head[i - 2]))
        title = head[at - 3].cells[0].title() if at > 2 else ""
        is_untitled = at == headers[0] > 0 and title not in _OTHER_SECTIONS
        if is_untitled or title in _SECTIONS:
            parts = (_frames(source, head[: at + 1], batch) for batch in in_batches(run))
            sections.setdefault(at, []).extend(parts)
    if not sections:
        raise InputError(f"{source} has no {' or '.join(_SECTIONS)}. Export them from Nexus too.")
    return _side_by_side([Points.joined(parts) for parts in sections.values()], head)


def _is_frame(row: TableRow) -> bool:
    return len(row.cells) > 1 and row.cells[0][:1].isdigit()


def _rate_hz(row: TableRow) -> float | None:
    rate_hz = number(row.cells[0]) if len(row.cells) == 1 else None
    return rate_hz if rate_hz and rate_hz > 0 else None


def _frames(source: str, head: list[TableRow], rows: list[TableRow]) -> Points:
    """Some frames of the section whose header ends `head`."""
    points = list(_points(source, head[-2].cells, head[-1].cells, rows))
    xyz = np.reshape([xyz for _, xyz in points], (len(points), len(rows), 3)).swapaxes(0, 1)
    rate_hz = _rate_hz(head[-3]) if len(head) > 2 else None
    numbers = read_numbers(source, rows, [0])[:, 0]
    return Points(
        source,
        [name for name, _ in points],
        xyz,
        "mm",
        rate_hz,
        numbers=numbers,
        is_one_person=True,
    )


def _side_by_side(sections: list[Points], head: list[TableRow]) -> Points:
    counted = [np.asarray(section.numbers) for section in sections]
    numbers, names = np.unique(np.concatenate(counted)), [n for s in sections for n in s.names]
    xyz, column = np.full((len(numbers), len(names), 3), np.nan), 0
    for section, own in zip(sections, counted, strict=True):
        xyz[np.searchsorted(numbers, own), column : column + len(section.names)] = section.xyz
        column += len(section.names)
    # An event's row is its subject, context, name and time.
    timed = ((row.cells, number(row.cells[3])) for row in head if len(row.cells) > 3)
    events = [(" ".join(cells[1:3]), time_s) for cells, time_s in timed if time_s and time_s > 0]
    start_s = max(0, numbers[0] - 1) / (sections[0].rate_hz or np.inf)
    return replace(
        sections[0], names=names, xyz=xyz, numbers=numbers, start_s=start_s, events=events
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
