"""A contact sheet: each crossing's masks outlined on the video, to check by eye."""

from collections.abc import Mapping

import cv2
import numpy as np
from matplotlib.figure import Figure

from gaitbench.analysis.video.crossings import Crossing
from gaitbench.analysis.video.footage import ColourPicture, Footage
from gaitbench.analysis.video.sightings import Sighting
from gaitbench.bench.report.page import plot_style

COLUMNS = 10
_CELL_PX = (140, 190)


@plot_style()
def contact_sheet(footage: Footage, crossings: Mapping[str, Crossing]) -> Figure:
    """One row for each crossing, from its first frame to its last."""
    rows = {}
    for name, crossing in crossings.items():
        seen = [one for one in crossing.sightings if one]
        rows[name] = [seen[pick] for pick in np.linspace(0, len(seen) - 1, COLUMNS).astype(int)]
    shown = [one for row in rows.values() for one in row]
    frames = sorted({one.frame for one in shown})
    cells = {
        (frame, one.track): _outlined(picture, one)
        for frame, picture in zip(frames, footage.pictures(frames), strict=True)
        for one in shown
        if one.frame == frame
    }

    figure = Figure(figsize=(14.5, 0.3 + 2.2 * len(rows)))
    figure.suptitle(f"{footage.path.name}, by frame")
    grid = figure.subplots(len(rows), squeeze=False)[:, 0]
    for axes, (name, row) in zip(grid, rows.items(), strict=True):
        axes.imshow(np.hstack([cells[one.frame, one.track] for one in row]))
        axes.set_xticks((np.arange(COLUMNS) + 0.5) * _CELL_PX[0], [str(one.frame) for one in row])
        axes.set(yticks=[], ylabel=name)
    return figure


def _outlined(picture: ColourPicture, walker: Sighting) -> ColourPicture:
    """The walker and their surroundings, in (red, green, blue)."""
    lit = walker.drawn(picture.shape) * np.uint8(255)
    left, top, width, height = cv2.boundingRect(lit) if lit.any() else (0, 0, *lit.shape[::-1])
    zoom = _CELL_PX[1] / (1.25 * height)
    corner = np.divide(_CELL_PX, 2) - zoom * np.array([left + width / 2, top + height / 2])
    warp = np.column_stack([zoom * np.eye(2), corner])
    cell = cv2.cvtColor(cv2.warpAffine(picture, warp, _CELL_PX), cv2.COLOR_BGR2RGB)
    shape = (cv2.warpAffine(lit, warp, _CELL_PX) > 127).view(np.uint8)
    outlines, _ = cv2.findContours(shape, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    cv2.drawContours(cell, outlines, -1, (255, 200, 0))
    cell[:, -2:] = 255
    return np.asarray(cell, np.uint8)
