"""CSV files from OptiTrack's Motive: rows of types, names and quantities above the axes."""

from collections.abc import Sequence
from itertools import pairwise

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import TableRow
from gaitbench.analysis.skeleton.readers.formats.layout import NamedColumns

# Of these types, the first that the file has is read: a bone and a marker may share a name.
_TYPES = (("Bone",), ("Marker", "Rigid Body"), ("Bone Marker", "Rigid Body Marker"))


def is_export(above: Sequence[TableRow]) -> bool:
    """Whether these lines begin a file from Motive."""
    return any(row.cells[0] == "Format Version" for row in above)


def point_columns(source: str, above: Sequence[TableRow], axes: list[str]) -> NamedColumns:
    """The positions of the skeleton's bones, or if there are none, of the markers."""
    rows = [row.cells + [""] * len(axes) for row in above]
    quantities = next((cells for cells in rows if "Position" in cells), None)
    if quantities is None:
        raise InputError(f"{source} holds no positions. Export them from Motive too.")
    letters = [axis.upper() for axis in axes]
    starts = [x for x in range(len(axes)) if letters[x : x + 3] == ["X", "Y", "Z"]]
    for wanted in _TYPES:
        for types, names in pairwise(rows):
            points = [
                (names[x], [x, x + 1, x + 2])
                for x in starts
                if quantities[x] == "Position" and types[x].title() in wanted
            ]
            if points and "Bone" in wanted:
                _require_global(source, rows)
            if points:
                return points
    raise InputError(f"{source} holds neither bones nor markers.")


def _require_global(source: str, rows: list[list[str]]) -> None:
    if any(("Coordinate Space", "Local") in pairwise(cells) for cells in rows):
        raise InputError(
            f"{source} places each bone relative to its parent. Export it from Motive in global "
            "coordinates."
        )
