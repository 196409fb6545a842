"""A history beside its silhouettes, for pictures and for the test of invariance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.history import History
from gaitbench.analysis.masks.cleaning import Body, BodyPart, clean


@dataclass(frozen=True)
class Illustrated:
    """A history, and the silhouette at an index of it if there is one. No estimate uses it."""

    history: History
    silhouette: Callable[[int], NDArray[np.bool_] | None]
    notes: tuple[str, ...] = ()  # How its masks were read.

    def lower_bodies(self) -> list[Body | None]:
        """The lower half of each usable frame's silhouette. Raises InputError if there is none."""
        is_lower_already = self.history.origin != "digital" and self.history.region == "lower"
        masks = (self.silhouette(at) if ok else None for at, ok in enumerate(self.history.usable))
        region: BodyPart = "body" if is_lower_already else "lower"
        bodies = [None if mask is None else clean(mask, region) for mask in masks]
        if not any(bodies):
            raise InputError(f"{self.history.name} holds no silhouette of a whole body.")
        return bodies
