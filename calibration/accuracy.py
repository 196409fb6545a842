"""The errors of known shapes, as they would stand in a walk's table of moments."""

from collections.abc import Sequence

import numpy as np

from gaitbench.analysis.moments.digital import COLUMNS, ORDERS
from gaitbench.analysis.moments.estimate import Box, Floats, frame_values
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.modes import MOMENTS


def table_of(moments: Floats, figures: Sequence[Picture]) -> Floats:
    """Return a row of the moments table for each figure, from its window moments `[figure, 10]`."""
    exact = np.zeros((MOMENTS, MOMENTS))
    boxes = (Box(0, 0, figure.shape[1], figure.shape[0]) for figure in figures)
    return np.array([frame_values(row, exact, b)[0] for row, b in zip(moments, boxes, strict=True)])


def errors_by_order(measured: Floats, known: Floats) -> dict[str, float]:
    """Return ‖measured - known‖ / ‖known‖ of two tables, over all their rows and an order."""
    errors = {}
    for order, columns in ORDERS.items():
        at = [COLUMNS.index(column) for column in columns]
        off = np.linalg.norm((measured - known)[:, at])
        errors[order] = float(off / np.linalg.norm(known[:, at]))
    return errors
