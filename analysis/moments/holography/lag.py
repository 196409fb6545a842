"""Undoing the LCD's lag, in the runs that gaitbench 0.2 took without waiting for it.

Holograms are linear in the LCD's field, so an exposure reads a mixture of successive patterns. The
code gives each exposure's mixture, and a frame is the sum of neighbouring exposures in which all
other patterns cancel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.holography.code import CELLS, CodeReader, in_phase
from gaitbench.analysis.moments.holography.reference import ReferenceEstimator, WindowReading
from gaitbench.analysis.moments.modes import MOMENTS, moments_of
from gaitbench.analysis.moments.reading import Cause, Reading, Rejection

AGES = np.arange(-1, CELLS)
"""Of the patterns in an exposure: the next, its own, and three before. Five share four cells."""
LEAST_OWN_SHARE = 0.3
"""With less of its own pattern, an exposure's cells could stand for patterns a turn away."""
MOST_IMBALANCE = 0.3
"""How far an exposure's cells may add up to more or less than one settled cell."""
USUAL_IMBALANCE = 0.04
"""The part of a change of pattern that the code's noise and the LCD's scan leave unknown."""
MOST_FOREIGN = 0.05
"""The part of the change to another frame that may be left in a frame. Its error bars hold it."""
MOST_NOISE_GAIN = 4.0
SETTLED_SHARE = 0.85
"""At a rate that lets the LCD settle, what a share above this lacks is the code's noise."""

UNPROVEN = Rejection(Cause.WRONG_PATTERN, "The LCD does not show each pattern on time.")


@dataclass(frozen=True)
class Lag:
    """What an estimate needs to know of the lag at one rate."""

    before: int
    after: int
    """How many exposures on either side of its own a frame needs."""
    decay: float
    """What a slot leaves of a pattern that is fading."""
    turn: float = 0.0
    """As for `in_phase`."""
    imbalance: float = 0.0
    """What the cells show when the window is in balance. They are small, and mostly edges."""
    offset: Floats = field(default_factory=lambda: np.zeros(MOMENTS))
    """What is added to the first modes of every pattern, mostly by the code's own light."""
    steady: Floats = field(default_factory=lambda: np.zeros((MOMENTS, MOMENTS)))
    changing: Floats = field(default_factory=lambda: np.zeros((MOMENTS, MOMENTS)))
    """The covariance that streaming adds to window moments: always, and for a unit of `change`."""


def shares(cells: Floats, own: int, decay: float) -> Floats:
    """Return the share of each of `AGES`, from the cells of an exposure whose own one is `own`."""
    by_age = cells[(own - AGES) % CELLS] / cells.sum()
    by_age[-1] = decay * by_age[-2]
    by_age[0] -= by_age[-1]
    return by_age


def unmixing(mixtures: Floats, slots: Sequence[int], uncertainties: Floats) -> tuple[Floats, float]:
    """Deconvolve the LCD's lag. Return weights that sum to 1, and the contamination that is left.

    `mixtures[e, a]` is the fraction of the pattern of age `AGES[a]` in exposure `e`, which was
    taken in `slots[e]`. The weights leave the pattern of slot 0. The contamination and each
    exposure's uncertainty are fractions of the change from one pattern to the next.
    """
    patterns = np.subtract.outer(slots, AGES)
    steps = np.arange(patterns.min(), patterns.max())
    passed = (patterns[..., None] > steps).astype(float) - (steps < 0)
    strays = np.einsum("ea,eas->es", mixtures, passed)
    weights = np.linalg.solve(strays @ strays.T + np.diag(uncertainties**2), np.ones(len(strays)))
    weights /= weights.sum()
    return weights, float(np.linalg.norm(weights @ strays))


@dataclass(frozen=True)
class Sight:
    """One exposure: the window, if it could be read, and the code."""

    reading: WindowReading | Rejection
    cells: Floats

    @property
    def imbalance(self) -> float:
        """How much faster pixels cleared than darkened, which no sum of exposures undoes."""
        return float(self.cells.sum() - 1)

    def proves(self, own: int) -> bool:
        """Return whether the code shows enough of the pattern that lit the cell `own`."""
        sound = isinstance(self.reading, WindowReading)
        return sound and self.cells[own] > LEAST_OWN_SHARE and abs(self.imbalance) < MOST_IMBALANCE


class LagEstimator:
    """A frame's exposures are those of successive slots, with its own at `lag.before`."""

    def __init__(self, settled: ReferenceEstimator, code: CodeReader, lag: Lag) -> None:
        self.settled, self.code, self.lag = settled, code, lag

        @lru_cache(maxsize=16)  # Each exposure serves several frames.
        def see(counts: bytes, shape: tuple[int, ...]) -> Sight:
            exposure = np.frombuffer(counts, np.uint16).reshape(shape)
            cells = code.read(exposure) / max(settled.readers[0].brightness(exposure), 1e-9)
            return Sight(settled.read(exposure[None]), in_phase(cells, lag.turn))

        self._see = see

    def read(self, exposures: NDArray[np.uint16]) -> Reading | Rejection:
        """Return the frame's own pattern, freed of its neighbours."""
        sights = [self._see(exposure.tobytes(), exposure.shape) for exposure in exposures]
        slots = range(-self.lag.before, self.lag.after + 1)
        by_slot = dict(zip(slots, sights, strict=True))
        cell = int(np.argmax(sum(np.roll(s.cells, -slot) for slot, s in by_slot.items())))
        if isinstance(own := by_slot[0].reading, Rejection):
            return own
        proven = {slot: s for slot, s in by_slot.items() if s.proves((cell + slot) % CELLS)}
        if 0 not in proven:
            return UNPROVEN
        readings = [s.reading for s in proven.values() if isinstance(s.reading, WindowReading)]
        mixtures = np.array([shares(s.cells, cell + k, self.lag.decay) for k, s in proven.items()])
        if not self.lag.before and mixtures[0, AGES == 0] > SETTLED_SHARE:
            mixtures = mixtures.round()
        imbalances = [sight.imbalance - self.lag.imbalance for sight in proven.values()]
        uncertainties = np.hypot(USUAL_IMBALANCE, imbalances)
        weights, foreign = unmixing(mixtures, list(proven), uncertainties / 2)
        if foreign > MOST_FOREIGN or np.linalg.norm(weights) > MOST_NOISE_GAIN:
            return UNPROVEN

        modes = np.array([reading.modes for reading in readings])
        noise = np.tensordot(weights**2, [reading.noise for reading in readings], 1)
        steps = moments_of(np.diff(modes, axis=0))
        noise += foreign**2 * steps.T @ steps
        # The squared difference of two pictures' modes is about the area in which they differ.
        apart = np.sum((modes[:, None] - modes) ** 2, axis=2)
        mixed = np.subtract.outer(list(proven), list(proven))[..., None] == AGES
        differing = np.einsum("efa,ea,ef->e", mixed, np.abs(mixtures), apart)
        change = (weights * uncertainties / USUAL_IMBALANCE) ** 2 @ differing
        own_modes = weights @ modes
        own_modes[:MOMENTS] -= self.lag.offset
        settled = self.settled.covariance(WindowReading(own_modes, noise, own.phases))
        return Reading(own_modes, settled + self.lag.steady + change * self.lag.changing)
