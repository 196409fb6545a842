"""Light that arrives after two stray reflections, and interferes with the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.sim.draws import Draws
from gaitbench.sim.truth import Truth


@dataclass(frozen=True)
class Ghost:
    """A copy of the whole field from inside a wedged plate, whose thickness drifts."""

    amplitude: float
    offset_px: NDArray[np.float64]
    turns: float
    turns_per_s: float

    @classmethod
    def of(cls, truth: Truth) -> "Ghost":
        beam, draws = truth.settings.beam, Draws(truth.settings.seed)
        distance_px = draws.uniform("ghost distance", 20, 60, beam.ghost_distance_px)
        offset_px = distance_px * draws.direction("ghost direction")
        turns = draws.uniform("ghost phase", 0, 1)
        return cls(beam.ghost, offset_px, turns, beam.ghost_waves_per_hour / 3600)

    def factor(self, elapsed_s: float) -> np.complex64:
        turns = self.turns + self.turns_per_s * elapsed_s
        return np.complex64(self.amplitude * np.exp(2j * np.pi * turns))


@dataclass(frozen=True)
class Echo:
    """A copy from between the sensor and its cover glass.

    It has crossed the gap twice more, so it is out of focus. The glass is not parallel to the
    sensor, so it is tilted too, and makes fringes.
    """

    amplitude: float
    gap_m: float
    cycles_per_px: NDArray[np.float64]
    turns: float
    shift_px: tuple[int, int]
    """The tilt makes it seem to come from this far aside on the panel, as (x, y)."""

    @classmethod
    def of(cls, truth: Truth) -> "Echo":
        camera, draws = truth.settings.camera, Draws(truth.settings.seed)
        gap_m = draws.uniform("echo gap", 0.3e-3, 1e-3, camera.echo_gap_m)
        period_px = draws.uniform("echo period", 75, 105, camera.echo_period_px)
        backwards = -truth.frequency_matrix.T
        x, y = np.rint(np.linalg.solve(backwards, draws.direction("echo direction") / period_px))
        turns = draws.uniform("echo phase", 0, 1)
        return cls(camera.echo, gap_m, backwards @ [x, y], turns, (int(x), int(y)))

    def factor(self, columns: NDArray, rows: NDArray) -> NDArray[np.complex64]:
        """Return its share of the field at those places on the sensor."""
        across, down = self.cycles_per_px
        first_column = self.amplitude * np.exp(2j * np.pi * (down * rows + self.turns))
        return np.outer(first_column, np.exp(2j * np.pi * across * columns)).astype(np.complex64)
