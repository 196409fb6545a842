"""A still picture's moments, optical beside digital."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.masks.stills import Weights
from gaitbench.analysis.moments.digital import COLUMNS, ORDERS, table_values
from gaitbench.analysis.moments.estimate import X_POWERS, Y_POWERS, Floats
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.analysis.moments.plane import FourierPlane

StillStatus = Literal["ok", "empty", "faint", "saturated", "swamped"]
STATUS_MEANINGS = {
    "empty": "Nothing in the picture is lit.",
    "faint": "The picture passes too little light to stand out from the noise.",
    "saturated": "The picture saturates the camera.",
    "swamped": "The LCD's leak swamps the published recipe.",
}
HEADLINE_COLUMNS = (
    *("m00", "cx", "cy", *ORDERS["order2"], *ORDERS["order3"]),
    *(f"hu{n}" for n in range(1, 8)),
)
"""Central moments only repeat what the normalised ones say."""


@dataclass(frozen=True, repr=False)
class StillMoments:
    """The mappings go by the moments table's names, in the picture's pixels. NaN is missing."""

    name: str
    status: StillStatus
    optical: dict[str, float]
    sd: dict[str, float]
    digital: dict[str, float]
    picture: Weights = field(compare=False)
    pattern: Pattern = field(compare=False)
    """The LCD's window, as it shows the picture."""
    transform: NDArray[np.uint16] = field(compare=False)
    """The camera's counts: the plain Fourier transform, with no apertures or stripes."""
    plane: FourierPlane

    def __repr__(self) -> str:
        area = f"{self.optical['m00']:.5g} ± {self.sd['m00']:.2g}"
        return f"<{self.name}: {self.status}; area {area}, digitally {self.digital['m00']:.5g}>"

    def write_csv(self, out: Path | str, *, force: bool = False) -> None:
        """Write a row for each moment, with its optical value, its sd and its digital value."""
        rows = ((name, self.optical[name], self.sd[name], self.digital[name]) for name in self.sd)
        write_table(out, ("moment", "optical", "sd", "digital"), rows, force=force)

    def rows(self) -> list[tuple[str, str, str, str]]:
        """Return each moment's name, optical value, sd and digital value, as text for a table."""
        names = [*HEADLINE_COLUMNS, *(name for name in self.optical if name not in COLUMNS)]
        return [(n, *_worded(self.optical[n], self.sd[n], self.digital[n])) for n in names]


def worded_moments(optical: Floats, sd: Floats, digital: Floats) -> list[tuple[str, str, str, str]]:
    """Return each moment's name, optical value, sd and digital value, as text for a table.

    The arrays are in the order of `COLUMNS`.
    """
    places = map(COLUMNS.index, HEADLINE_COLUMNS)
    return [(COLUMNS[at], *_worded(optical[at], sd[at], digital[at])) for at in places]


def weighted_values(picture: Weights) -> Floats:
    """Return a picture's row of the moments table, with each pixel counted by its weight."""
    middle = (np.array(picture.shape) - 1) / 2
    down, across = (
        np.vander(np.arange(size) - centre, 4, increasing=True)
        for size, centre in zip(picture.shape, middle, strict=True)
    )
    return table_values((down.T @ picture @ across)[Y_POWERS, X_POWERS], (middle[1], middle[0]))


def _worded(optical: float, sd: float, digital: float) -> tuple[str, str, str]:
    """Round all three at the second digit of the standard deviation."""
    if not sd > 0:
        return "-", "", f"{digital:.4g}" if np.isfinite(digital) else "-"
    places = 1 - int(np.floor(np.log10(sd)))
    if places <= 6:
        first, second, third = (f"{value:z.{max(places, 0)}f}" for value in (optical, sd, digital))
    else:
        power = int(np.floor(np.log10(max(abs(optical), sd, abs(digital)))))
        first, second, third = (
            f"{value / 10**power:z.{places + power}f}e{power}" for value in (optical, sd, digital)
        )
    return first, f"± {second}", third
