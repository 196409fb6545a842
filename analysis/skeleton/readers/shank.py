"""Knees and ankles from a cluster of markers on the shank.

Many laboratories take the knee and ankle markers off after a standing trial. Each joint is still
a point that is fixed in the shank, and keeps its distance from the markers beyond it. Finding it
is a linear fit of concentric spheres. A hinge leaves the place along its axis open, and small
movements leave more, so the fit is drawn towards where the joint lies in an ordinary leg.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import lengths

# Round figures for an ordinary straight leg: the ankle's place from heel to toe and from there
# to the hip, and the knee's from ankle to hip.
_ANKLE_ALONG_FOOT = 0.25
_ANKLE_UP_LEG = 0.04
_KNEE_UP_LEG = 0.5
# How far those figures are off, and the least that skin slips, in leg lengths.
_UNCERTAINTY_LEGS = 0.03
_LEAST_SLIP_LEGS = 0.001
LEAST_FRAMES = 20  # In fewer, the joints hardly turn, and the fit only repeats those figures.


class ShankEnds(NamedTuple):
    """The knee and the ankle, `[frame, 3]` each."""

    knee: NDArray
    ankle: NDArray


def shank_ends(hip: NDArray, thigh: NDArray, shank: NDArray, foot: NDArray) -> ShankEnds:
    """Estimate the knee and the ankle: all NaN if too few frames show all the markers.

    `hip` is `[frame, 3]`, and the others `[frame, marker, 3]`. The shank has three markers at
    least, and the foot's begin with the heel and a toe.
    """
    others = np.concatenate([hip[:, None], thigh, foot], axis=1)
    tracked = (np.abs(shank) < 1e12).all(axis=(1, 2))
    whole = (np.abs(others[tracked]) < 1e12).all(axis=(1, 2))
    ends = np.full((2, len(shank), 3), np.nan)
    if whole.sum() < LEAST_FRAMES:
        return ShankEnds(*ends)
    origins, turns = _poses(shank[tracked])
    local = ((others[tracked] - origins[:, None]) @ turns)[whole]
    above, below = np.split(local, [1 + thigh.shape[1]], axis=1)
    hips, soles = above[:, 0], below[:, 0] + _ANKLE_ALONG_FOOT * (below[:, 1] - below[:, 0])
    reach = lengths(hips - soles)
    straight = reach >= np.quantile(reach, 0.8)
    top, sole = hips[straight].mean(axis=0), soles[straight].mean(axis=0)
    leg = float(reach[straight].mean())
    ankle = _pivot(below, sole + _ANKLE_UP_LEG * (top - sole), leg)
    knee = _pivot(above, ankle + _KNEE_UP_LEG * (top - ankle), leg)
    ends[:, tracked] = [origins + turns @ end for end in (knee, ankle)]
    return ShankEnds(*ends)


def _poses(cluster: NDArray) -> tuple[NDArray, NDArray]:
    """The centre in each frame, and the rotation that best carries one frame's shape onto it."""
    origins = cluster.mean(axis=1)
    shapes = cluster - origins[:, None]
    u, _, vt = np.linalg.svd(shapes.transpose(0, 2, 1) @ shapes[len(shapes) // 2])
    u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]
    return origins, u @ vt


def _pivot(markers: NDArray, guess: NDArray, leg: float) -> NDArray:
    """The point near `guess` whose distance from each of `markers[frame, marker]` varies least."""
    offsets = markers - guess
    radii = lengths(offsets).mean(axis=0)
    # Moving the centre by c changes a squared distance by -2 offset·c, and a constant.
    slopes = ((offsets - offsets.mean(axis=0)) / radii[:, None]).reshape(-1, 3)
    squares = lengths(offsets) ** 2
    misfits = ((squares - squares.mean(axis=0)) / (2 * radii)).ravel()
    normal, target = slopes.T @ slopes / len(slopes), slopes.T @ misfits / len(slopes)

    def shift(slip: float) -> NDArray:
        return np.linalg.solve(normal + (slip / (_UNCERTAINTY_LEGS * leg)) ** 2 * np.eye(3), target)

    # The more the skin slips, as the freest fit shows it, the more the guess counts.
    least = _LEAST_SLIP_LEGS * leg
    return guess + shift(max(least, float(np.std(misfits - slopes @ shift(least)))))
