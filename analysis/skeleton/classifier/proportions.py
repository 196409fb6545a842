"""Telling one system's skeleton from another's, by where it puts the joints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import Pair, lengths, mirrored_pair

_THIGH, _SHANK = ("HipLeft", "KneeLeft"), ("KneeLeft", "AnkleLeft")
SEGMENTS = {
    "thigh": _THIGH,
    "hip width": ("HipLeft", "HipRight"),
    "foot": ("AnkleLeft", "FootLeft"),
    "trunk": ("SpineBase", "Neck"),
    "head": ("Neck", "Head"),
    "shoulder width": ("ShoulderLeft", "ShoulderRight"),
    "shoulder height": ("SpineBase", "ShoulderLeft"),
    "upper arm": ("ShoulderLeft", "ElbowLeft"),
    "forearm": ("ElbowLeft", "WristLeft"),
}
TRAITS = (*SEGMENTS, "unsteadiness of the leg bones")
SOFTENING = 0.02  # Added before the logarithm, since a rig's bones are perfectly steady.
# How much people differ before one sensor. In the GIST set it is 0.03 to 0.07, and 0.18.
LEAST_SPREAD = np.array([0.05] * len(SEGMENTS) + [0.15])
USUAL_SPREAD = np.array([0.07] * len(SEGMENTS) + [0.2])
# Root mean squares, which about 0.2% and 1% of GIST recordings reach. The second is for a
# recording that lacks joints, which already hints at another system.
MOST_SPREADS, MOST_SPREADS_IN_DOUBT = 2.75, 2.0
MOST_UNSTEADINESS_SPREADS = 4.5  # It tells by itself, being no trait of the person.
FEWEST_TO_TELL = 4  # Hips, knees and ankles give three, which another sensor may well share.
_FRAMES = 300

Traits = NDArray[np.floating]


def traits_of(positions: NDArray[np.floating], joints: Sequence[str]) -> Traits:
    """The logarithm of each of `TRAITS`, or NaN, from frames in which the legs are sound."""
    positions = positions[:: 1 + len(positions) // _FRAMES]
    usual: dict[Pair, float] = {}
    unsteady = []
    for left in (_SHANK, *SEGMENTS.values()):
        for pair in (left, mirrored_pair(left)):
            if not set(pair) <= set(joints):
                continue
            with np.errstate(all="ignore"):
                sizes = lengths(np.subtract(*(positions[:, joints.index(j)] for j in pair)))
            if len(sizes := sizes[np.isfinite(sizes)]):
                usual[pair] = float(np.median(sizes))
                if left in (_THIGH, _SHANK):
                    unsteady.append(np.median(np.abs(sizes / (usual[pair] or 1) - 1)))
    return traits_from(usual, float(np.mean(unsteady)) if unsteady else np.nan)


def traits_from(usual: Mapping[Pair, float], unsteadiness: float = np.nan) -> Traits:
    """The same from the usual length of each distance, in any one unit."""

    def both_sides(pair: Pair) -> float:
        known = [usual[side] for side in (pair, mirrored_pair(pair)) if side in usual]
        return sum(known) / len(known) if known else np.nan

    leg = both_sides(_THIGH) + both_sides(_SHANK)
    shares = [both_sides(pair) / leg for pair in SEGMENTS.values()]
    return np.log(np.array([*shares, unsteadiness]) + SOFTENING)


@dataclass(frozen=True, repr=False)
class Proportions:
    """The training set's `TRAITS`, and how far those of a person who is new to it lie."""

    mean: Traits
    spread: Traits

    @classmethod
    def of(cls, traits: Traits, subjects: NDArray[np.str_]) -> "Proportions":
        """From `traits[recording, trait]`, each subject against the mean of the others."""
        known = np.ma.masked_invalid(traits)
        mean, people = known.mean(axis=0).filled(np.nan), np.unique(subjects)
        if len(people) < 2:
            return cls(mean, USUAL_SPREAD)
        apart = [known[subjects == s] - known[subjects != s].mean(axis=0) for s in people]
        spread = np.sqrt((np.ma.concatenate(apart) ** 2).mean(axis=0).filled(0))
        return cls(mean, np.maximum(spread, LEAST_SPREAD))

    def comparable(self, traits: Traits) -> int:
        """How many traits both have."""
        return int(np.isfinite(traits - self.mean).sum())

    def mismatch(self, traits: Traits, *, in_doubt: bool) -> str | None:
        """The trait that differs most, if together they are not those of the same system."""
        spreads = (traits - self.mean) / self.spread
        is_as_steady = not abs(spreads[-1]) > MOST_UNSTEADINESS_SPREADS
        most = MOST_SPREADS_IN_DOUBT if in_doubt else MOST_SPREADS
        if is_as_steady and np.sqrt(np.nanmean(spreads**2)) <= most:
            return None
        worst = np.nanargmax(np.abs(spreads))
        here, there = np.exp([traits[worst], self.mean[worst]]) - SOFTENING
        whole = "the leg" if worst < len(SEGMENTS) else "their length"
        return f"{TRAITS[worst]}: {abs(here):.0%} of {whole}, against {abs(there):.0%}"
