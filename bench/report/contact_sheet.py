"""A contact sheet: each crossing's masks outlined on the video, to check by eye."""

from collections.abc import Mapping
from io import BytesIO

import cv2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from gaitbench.analysis.video.crossings import Crossing
from gaitbench.analysis.video.footage import ColourPicture
from gaitbench.analysis.video.sightings import SNAPSHOT_PX, Sighting
from gaitbench.bench.report.page import plot_style

COLUMNS = 10


@plot_style()
def contact_sheet(title: str, crossings: Mapping[str, Crossing]) -> Figure:
    """One row for each crossing, from its first frame to its last."""
    rows = {}
    for name, crossing in crossings.items():
        seen = [one for one in crossing.sightings if one]
        rows[name] = [seen[pick] for pick in np.linspace(0, len(seen) - 1, COLUMNS).astype(int)]

    figure = Figure(figsize=(14.5, 0.3 + 2.2 * len(rows)))
    figure.suptitle(f"{title}, by frame")
    grid = figure.subplots(len(rows), squeeze=False)[:, 0]
    for axes, (name, row) in zip(grid, rows.items(), strict=True):
        axes.imshow(np.hstack([_outlined(one) for one in row]))
        axes.set_xticks(
            (np.arange(COLUMNS) + 0.5) * SNAPSHOT_PX[0], [str(one.frame) for one in row]
        )
        axes.set(yticks=[], ylabel=name)
    return figure


def _outlined(walker: Sighting) -> ColourPicture:
    """The walker and their surroundings, in (red, green, blue)."""
    cell = np.array(Image.open(BytesIO(walker.snapshot)))
    lit = walker.framed(walker.mask * np.uint8(255), walker.left, walker.top)
    shape = (lit > 127).view(np.uint8)
    outlines, _ = cv2.findContours(shape, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    cv2.drawContours(cell, outlines, -1, (255, 200, 0))
    cell[:, -2:] = 255
    return cell
