"""Undoing the LCD's lag, for exposures that are taken without waiting for it.

Holograms are linear in the LCD's field, so an exposure reads a mixture of successive patterns. The
code gives each exposure's mixture, and a frame is the sum of neighbouring exposures in which all
other patterns cancel. `docs/video-rate.md` has the reasoning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Box, Estimate, Floats
from gaitbench.analysis.moments.holography.beam import Complexes
from gaitbench.analysis.moments.holography.code import CELLS, CodeReader, in_phase
from gaitbench.analysis.moments.holography.reference import ReferenceEstimator, WindowReading
from gaitbench.analysis.moments.layout import Pattern, z_order
from gaitbench.analysis.moments.modes import MOMENTS, moments_of
from gaitbench.analysis.moments.plane import FourierPlane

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

UNPROVEN = "The LCD does not show each pattern on time."


def evened(last: Pattern, pattern: Pattern, hold: float) -> Pattern:
    """Return what to show after `last`, so that on average pixels darken as fast as they clear.

    A share `hold` of the pixels that darken stays lit for this pattern too. If it is negative, that
    share of those that clear stays dark. Without this the lag is not linear, and cannot be undone.
    """
    order = z_order(*pattern.shape)
    hasty = order[((last != pattern) & (last == (hold > 0))).ravel()[order]]
    held = np.diff(np.rint(abs(hold) * np.arange(len(hasty) + 1))) > 0
    shown = pattern.copy()
    shown.flat[hasty[held]] = hold > 0
    return shown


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


def mean_age(mixture: Floats) -> float:
    """Return by how many slots an exposure is behind its own pattern, from its first shares."""
    return float(AGES[:CELLS] @ mixture[:CELLS] / max(mixture[:CELLS].sum(), LEAST_OWN_SHARE))


def unmixing(mixtures: Floats, slots: Sequence[int], doubts: Floats) -> tuple[Floats, float]:
    """Return the weights of exposures that leave the pattern of slot 0, and what else they leave.

    Each exposure has a row of shares, a slot, and a doubt. That and the result are parts of the
    change from one pattern to the next.
    """
    patterns = np.subtract.outer(slots, AGES)
    steps = np.arange(patterns.min(), patterns.max())
    passed = (patterns[..., None] > steps).astype(float) - (steps < 0)
    strays = np.einsum("ea,eas->es", mixtures, passed)
    weights = np.linalg.solve(strays @ strays.T + np.diag(doubts**2), np.ones(len(strays)))
    weights /= weights.sum()
    return weights, float(np.linalg.norm(weights @ strays))


@dataclass(frozen=True)
class Sight:
    """One exposure: the window, if it could be read, and the code."""

    reading: WindowReading | None
    cells: Floats

    @property
    def imbalance(self) -> float:
        """How much faster pixels cleared than darkened, which no sum of exposures undoes."""
        return float(self.cells.sum() - 1)

    def proves(self, own: int) -> bool:
        sound = self.reading is not None and not self.reading.doubt
        return sound and self.cells[own] > LEAST_OWN_SHARE and abs(self.imbalance) < MOST_IMBALANCE


@dataclass(frozen=True)
class Unmixed:
    """One pattern, freed of its neighbours."""

    reading: WindowReading
    cell: int
    """The one that this pattern lit."""
    change: float
    """How far its exposures were from still, weighed by how little their codes can vouch for."""


class LagEstimator:
    """A frame's exposures are those of successive slots, with its own at `lag.before`."""

    def __init__(self, settled: ReferenceEstimator, code: CodeReader, lag: Lag) -> None:
        self.settled, self.code, self.lag = settled, code, lag

        @lru_cache(maxsize=16)  # Each exposure serves several frames.
        def see(counts: bytes, shape: tuple[int, ...]) -> Sight:
            exposure = np.frombuffer(counts, np.uint16).reshape(shape)
            return Sight(settled.read(exposure[None]), in_phase(self.cells(exposure), lag.turn))

        self._see = see

    def cells(self, exposure: NDArray[np.uint16]) -> Complexes:
        """Return each cell's field, as a part of a settled one's."""
        return self.code.read(exposure) / max(self.settled.readers[0].brightness(exposure), 1e-9)

    def see(self, exposure: NDArray[np.uint16]) -> Sight:
        return self._see(exposure.tobytes(), exposure.shape)

    def unmix(self, sights: Sequence[Sight]) -> Unmixed | Estimate:
        """Return the frame's pattern, or else the estimate that says why it is missing."""
        slots = range(-self.lag.before, self.lag.after + 1)
        by_slot = dict(zip(slots, sights, strict=True))
        cell = int(np.argmax(sum(np.roll(s.cells, -slot) for slot, s in by_slot.items())))
        if (own := by_slot[0].reading) is None:
            return Estimate.missing(saturated=True)
        proven = {slot: s for slot, s in by_slot.items() if s.proves((cell + slot) % CELLS)}
        if 0 not in proven:
            return Estimate.missing(doubt=own.doubt or UNPROVEN)
        readings = [sight.reading for sight in proven.values() if sight.reading]
        mixtures = np.array([shares(s.cells, cell + k, self.lag.decay) for k, s in proven.items()])
        if not self.lag.before and mixtures[0, AGES == 0] > SETTLED_SHARE:
            mixtures = mixtures.round()
        imbalances = [sight.imbalance - self.lag.imbalance for sight in proven.values()]
        doubts = np.hypot(USUAL_IMBALANCE, imbalances)
        weights, foreign = unmixing(mixtures, list(proven), doubts / 2)
        if foreign > MOST_FOREIGN or np.linalg.norm(weights) > MOST_NOISE_GAIN:
            return Estimate.missing(doubt=UNPROVEN)

        modes = np.array([reading.modes for reading in readings])
        noise = np.tensordot(weights**2, [reading.noise for reading in readings], 1)
        steps = moments_of(np.diff(modes, axis=0))
        noise += foreign**2 * steps.T @ steps
        # The squared difference of two pictures' modes is about the area in which they differ.
        apart = np.sum((modes[:, None] - modes) ** 2, axis=2)
        mixed = np.subtract.outer(list(proven), list(proven))[..., None] == AGES
        differing = np.einsum("efa,ea,ef->e", mixed, np.abs(mixtures), apart)
        change = (weights * doubts / USUAL_IMBALANCE) ** 2 @ differing
        own_modes = weights @ modes
        own_modes[:MOMENTS] -= self.lag.offset
        return Unmixed(WindowReading(own_modes, noise, own.phases, None), cell, float(change))

    def covariance(self, unmixed: Unmixed) -> Floats:
        """Return that of the pattern's window moments, from every cause."""
        streaming = self.lag.steady + unmixed.change * self.lag.changing
        return self.settled.covariance(unmixed.reading) + streaming

    def estimate(self, exposures: NDArray[np.uint16], box: Box) -> Estimate:
        unmixed = self.unmix([self.see(exposure) for exposure in exposures])
        if isinstance(unmixed, Estimate):
            return unmixed
        return self.settled.estimate_from(unmixed.reading.modes, self.covariance(unmixed), box)

    @property
    def plane(self) -> FourierPlane:
        return self.settled.plane

    def samples(self) -> Floats:
        return self.settled.samples()
