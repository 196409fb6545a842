"""Hidden values from a seed. Each has its own stream, so setting one leaves the others alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Draws:
    """Each method returns `given` if the profile set it, and otherwise the draw of that name."""

    seed: int

    def stream(self, name: str) -> np.random.Generator:
        return np.random.default_rng([*name.encode(), self.seed])

    def uniform(self, name: str, low: float, high: float, given: float | None = None) -> float:
        return self.stream(name).uniform(low, high) if given is None else given

    def coin(self, name: str, given: bool | None = None) -> bool:
        return self.uniform(name, 0, 1) < 0.5 if given is None else given

    def direction(self, name: str) -> NDArray[np.float64]:
        """Return a unit vector (x, y)."""
        angle_rad = self.uniform(name, 0, 2 * np.pi)
        return np.array([np.cos(angle_rad), np.sin(angle_rad)])

    def in_disc(
        self, name: str, radius: float, given_x: float | None, given_y: float | None
    ) -> tuple[float, float]:
        area, turns = self.stream(name).random(2)
        point = complex(radius * np.sqrt(area) * np.exp(2j * np.pi * turns))
        return (
            point.real if given_x is None else given_x,
            point.imag if given_y is None else given_y,
        )
