"""Telling one capture system's skeleton from another's, by where it puts the joints.

Systems disagree about where a neck or a hip is by more than people differ, and by more than many
gaits do. A model's labels therefore hold only for the system that it was trained on.
"""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import Pair, lengths, mirrored_pair

_THIGH, _SHANK = ("HipLeft", "KneeLeft"), ("KneeLeft", "AnkleLeft")
LEG_BONES = (_THIGH, _SHANK, mirrored_pair(_THIGH), mirrored_pair(_SHANK))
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
TRAITS = (*SEGMENTS, "variation of the leg bones")
# Added before the logarithm, since an animation rig's bones do not vary at all. Stored models
# depend on it.
_OFFSET = 0.02
# How much the traits' logarithms differ between the people of the GIST set. A training set of few
# people may show less by chance, so it is taken to vary at least this much.
LEAST_SPREAD = np.array([0.06] * len(SEGMENTS) + [0.18])
# The half axes, in standard deviations, of the ellipse that holds one system's recordings. They
# trade refused walks of that system against labelled walks of another, and lie midway between
# left-out GIST subjects and the nearest patients in motion capture.
MOST_SHAPE_SD, MOST_VARIATION_SD = 2.5, 3.7
_MOST_FRAMES = 300  # Enough for a median.

Traits = NDArray[np.floating]


def traits_of(positions: NDArray[np.floating], joints: Sequence[str]) -> Traits:
    """Measure `TRAITS` in `positions[frame, joint, 3]`, as logarithms; NaN for what is missing.

    A segment is its median length over the leg's. The variation is the median absolute deviation
    of the leg bones' lengths over those lengths: about 5% for a Kinect, and 1% for markers.
    """
    positions = positions[:: 1 + len(positions) // _MOST_FRAMES]
    usual: dict[Pair, float] = {}
    variations = []
    for left in (_SHANK, *SEGMENTS.values()):
        for pair in (left, mirrored_pair(left)):
            if not set(pair) <= set(joints):
                continue
            with np.errstate(all="ignore"):
                sizes = lengths(np.subtract(*(positions[:, joints.index(j)] for j in pair)))
            if len(sizes := sizes[np.isfinite(sizes)]):
                usual[pair] = float(np.median(sizes))
                if pair in LEG_BONES:
                    variations.append(np.median(np.abs(sizes / (usual[pair] or 1) - 1)))
    return traits_from(usual, float(np.mean(variations)) if variations else np.nan)


def traits_from(usual: Mapping[Pair, float], variation: float) -> Traits:
    """Give the same from the usual length of each distance, in any one unit."""

    def both_sides(pair: Pair) -> float:
        known = [usual[side] for side in (pair, mirrored_pair(pair)) if side in usual]
        return sum(known) / len(known) if known else np.nan

    leg = both_sides(_THIGH) + both_sides(_SHANK)
    shares = [both_sides(pair) / leg for pair in SEGMENTS.values()]
    return np.log(np.array([*shares, variation]) + _OFFSET)


@dataclass(frozen=True, repr=False)
class Proportions:
    """The training set's `TRAITS`, and how far those of a person who is new to it lie."""

    mean: Traits
    spread: Traits

    @classmethod
    def of(cls, traits: Traits, subjects: NDArray[np.str_]) -> "Proportions":
        """Learn from `traits[recording, trait]`, each subject against the mean of the others."""
        known = np.ma.masked_invalid(traits)
        mean, people = known.mean(axis=0).filled(np.nan), np.unique(subjects)
        if len(people) < 3:  # One difference between two people would be no estimate.
            return cls(mean, np.maximum(known.std(axis=0).filled(0), LEAST_SPREAD))
        apart = [known[subjects == s] - known[subjects != s].mean(axis=0) for s in people]
        spread = np.sqrt((np.ma.concatenate(apart) ** 2).mean(axis=0).filled(0))
        return cls(mean, np.maximum(spread, LEAST_SPREAD))

    def reach_beyond_legs(self, traits: Traits) -> bool:
        """Whether both know more than thigh and hips, which two systems may well share."""
        return bool(np.isfinite(traits - self.mean)[2:-1].any())

    def distance(self, traits: Traits) -> float:
        """Measure how unlike the training system these traits are; above 1 is another system.

        Short legs make every other segment long by the same factor, which is a matter of build.
        So the segments' median difference counts only once, and each segment's is taken from it.
        """
        # Plain floats, since a stream asks for every frame.
        *segments, variation = zip((traits - self.mean).tolist(), self.spread.tolist(), strict=True)
        differences, spreads = zip(
            *(pair for pair in segments if math.isfinite(pair[0])), strict=True
        )
        build = statistics.median(differences)
        shape = ((each - build) / sd for each, sd in zip(differences, spreads, strict=True))
        shape_sd = math.hypot(*shape, build / max(spreads)) / math.sqrt(len(spreads))
        return math.hypot(shape_sd / MOST_SHAPE_SD, variation[0] / variation[1] / MOST_VARIATION_SD)

    def greatest_difference(self, traits: Traits) -> str:
        """Put into words the trait that differs most."""
        worst = np.nanargmax(np.abs(traits - self.mean) / self.spread)
        here, there = np.exp([traits[worst], self.mean[worst]]) - _OFFSET
        whole = "the leg" if worst < len(SEGMENTS) else "their length"
        return f"{TRAITS[worst]}: {abs(here):.0%} of {whole}, against {abs(there):.0%}"
