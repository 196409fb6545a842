"""A contact sheet: each crossing's masks outlined on the video, to check by eye."""

from collections.abc import Mapping

import cv2
import numpy as np
from matplotlib.figure import Figure

from gaitbench.analysis.video.crossings import Crossing
from gaitbench.analysis.video.footage import Footage, Picture
from gaitbench.analysis.video.foreground import Mask
from gaitbench.bench.report.page import plot_style

COLUMNS = 10
_CELL_PX = (140, 190)


@plot_style()
def contact_sheet(footage: Footage, crossings: Mapping[str, Crossing]) -> Figure:
    """One row for each crossing, from its first frame to its last."""
    masks: dict[int, Mask] = {}
    rows = {}
    for name, crossing in crossings.items():
        picks = np.linspace(0, len(crossing.frames) - 1, COLUMNS).astype(int).tolist()
        rows[name] = [crossing.frames[pick] for pick in picks]
        masks |= {crossing.frames[pick]: crossing.masks[pick] for pick in picks}
    pictures = zip(sorted(masks), footage.pictures(sorted(masks)), strict=True)
    cells = {frame: _outlined(picture, masks[frame]) for frame, picture in pictures}

    figure = Figure(figsize=(14.5, 0.3 + 2.2 * len(rows)))
    figure.suptitle(f"{footage.path.name}, by frame")
    grid = figure.subplots(len(rows), squeeze=False)[:, 0]
    for axes, (name, frames) in zip(grid, rows.items(), strict=True):
        axes.imshow(np.hstack([cells[frame] for frame in frames]))
        axes.set_xticks((np.arange(COLUMNS) + 0.5) * _CELL_PX[0], map(str, frames))
        axes.set(yticks=[], ylabel=name)
    return figure


def _outlined(picture: Picture, mask: Mask) -> Picture:
    """The walker and their surroundings, in (red, green, blue)."""
    lit = cv2.resize(mask * np.uint8(255), picture.shape[1::-1], interpolation=cv2.INTER_AREA)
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
