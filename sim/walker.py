"""A synthetic walker whose true gait is known, seen as silhouettes from any side.

The body is a set of ellipsoids joined in pairs. It is posed by typical joint angles of level
walking, and filmed by a pinhole camera. Points are (forward, up, left), in body heights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

Array = NDArray[np.float64]
Ellipsoid = tuple[Array, Array]  # Its centre in each frame [frames, 3], and its radii [3].

CAMERA_DISTANCE_HEIGHTS = 6.0
_SUBPIXEL_BITS = 4


def _over_stride(angles_deg: dict[int, float]) -> Callable[[Array], Array]:
    """A periodic curve in radians through {percent of the stride since heel strike: angle}."""
    phases, angles = np.array([*angles_deg, 100]) / 100, [*angles_deg.values(), angles_deg[0]]
    # Built when first used, since every capture imports this module and few need SciPy's splines.
    spline = cache(lambda: scipy.interpolate.CubicSpline(phases, np.radians(angles), 0, "periodic"))
    return lambda phase: spline()(phase)


_THIGH = _over_stride({0: 22, 10: 20, 20: 11, 30: 0, 40: -10, 52: -18, 60: -10, 70: 11, 85: 25})
_KNEE = _over_stride({0: 4, 14: 19, 28: 10, 40: 6, 50: 13, 60: 38, 72: 63, 82: 46, 92: 11})
_FOOT = _over_stride({0: 20, 10: 2, 20: 0, 32: 0, 42: -5, 52: -24, 64: -64, 78: -28, 90: 6})


@dataclass(frozen=True)
class SyntheticWalk:
    """Silhouettes [frame, row, col], with the truth about them."""

    masks: NDArray[np.bool_]
    fps: float
    heel_strikes: Array  # Of both feet, in frames, not rounded.
    step_period_s: float
    speed_heights_s: float  # Over the ground, so zero on a treadmill.
    height_m: float


@dataclass(frozen=True)
class _Person:
    height_m: float
    cadence_per_min: float
    leg: float
    head: float
    girth: float
    belly: float
    limb_girth: float
    lean_rad: float
    stride: float
    knee_bend: float
    arm_swing_rad: float
    elbow_rad: float
    sway: float

    @classmethod
    def draw(cls, seed: int, take: int) -> "_Person":
        between = np.random.default_rng([seed, 0]).uniform
        today = np.random.default_rng([seed, 1, take]).normal
        return cls(
            height_m=between(1.55, 1.92),
            cadence_per_min=between(98, 122) * today(1, 0.02),
            leg=between(0.465, 0.51),
            head=between(0.061, 0.071),
            girth=between(0.85, 1.25),
            belly=between(0.85, 1.2),
            limb_girth=between(0.88, 1.2),
            lean_rad=between(0.0, 0.11) + today(0, 0.004),
            stride=between(0.88, 1.1) * today(1, 0.01),
            knee_bend=between(0.88, 1.08),
            arm_swing_rad=between(0.15, 0.42) * today(1, 0.04),
            elbow_rad=between(0.15, 0.5),
            sway=between(0.008, 0.016),
        )


def synthetic_walk(
    seed: int = 0,
    *,
    take: int = 0,
    frames: int = 75,
    fps: float = 25.0,
    cadence_per_min: float | None = None,
    direction: Literal["right", "left"] = "right",
    treadmill: bool = False,
    view_deg: float = 0.0,
    height_px: int = 160,
) -> SyntheticWalk:
    """Make the silhouettes of a synthetic walker, whose build `seed` chooses.

    Each `take` starts at another phase and differs a little.

    `view_deg` is 0 from the side and 90 from the front, where "right" approaches the camera and
    "left" leaves it. The body is about `height_px` tall halfway, and the picture is made large
    enough that the body never touches its edge.
    """
    person = _Person.draw(seed, take)
    step_period_s = 60 / (cadence_per_min or person.cadence_per_min)
    stride_frames = 2 * step_period_s * fps
    start = np.random.default_rng([seed, 2, take]).uniform()
    phase = start + np.arange(frames) / stride_frames
    stride_heights = 0.0 if treadmill else _stride_length(person)
    travel = np.outer((phase - phase.mean()) * stride_heights, [1, 0, 0])

    heading_rad = np.radians(view_deg + (180 if direction == "left" else 0))
    distance = max(CAMERA_DISTANCE_HEIGHTS, 3 * travel.max() * abs(np.sin(heading_rad)))
    outlines = np.stack(
        [
            np.hstack([_outline(at + travel, radii, heading_rad, distance) for at, radii in part])
            for part in _pose(person, phase)
        ],
        axis=1,
    )
    strikes = (np.arange(2 * phase[-1] + 1) / 2 - start) * stride_frames
    return SyntheticWalk(
        masks=_paint(outlines * height_px, margin_px=max(3, height_px // 8)),
        fps=fps,
        heel_strikes=strikes[(strikes >= 0) & (strikes <= frames - 1)],
        step_period_s=step_period_s,
        speed_heights_s=stride_heights / (2 * step_period_s),
        height_m=person.height_m,
    )


def _hanging(length: float, angle_rad: Array) -> Array:
    """A segment swung forward from straight down."""
    return length * np.column_stack([np.sin(angle_rad), -np.cos(angle_rad), 0 * angle_rad])


def _leg(person: _Person, phase: Array) -> tuple[Array, Array, Array, Array]:
    """Knee, ankle, heel and toe, from the hip."""
    thigh_rad = _THIGH(phase) * person.stride
    knee = _hanging(person.leg / 2, thigh_rad)
    ankle = knee + _hanging(person.leg / 2, thigh_rad - _KNEE(phase) * person.knee_bend)
    sole = ankle + _hanging(0.024, _FOOT(phase))
    along = _hanging(1, _FOOT(phase) + np.pi / 2)
    return knee, ankle, sole - 0.018 * along, sole + 0.098 * along


def _stride_length(person: _Person) -> float:
    """The length at which the foot does not slide while it is flat on the ground."""
    flat = np.array([0.1, 0.4])
    ankle = _leg(person, flat)[1]
    return float((ankle[0, 0] - ankle[1, 0]) / (flat[1] - flat[0]))


def _pose(person: _Person, phase: Array) -> list[tuple[Ellipsoid, Ellipsoid]]:
    """The parts of the body, each the hull of two ellipsoids. The left heel strikes at phase 0."""
    legs = {side: _leg(person, phase + lag) for side, lag in ((1, 0.0), (-1, 0.5))}
    lowest = np.min([point[:, 1] for leg in legs.values() for point in leg[2:]], axis=0)
    pelvis = np.column_stack([0 * phase, 0.015 - lowest, person.sway * np.sin(2 * np.pi * phase)])
    trunk = 1 - (person.leg + 0.04) - 2 * person.head - 0.02
    up = np.array([np.sin(person.lean_rad), np.cos(person.lean_rad), 0])
    girth = np.array([person.girth, 1, person.girth**0.5])

    def ball(centre: Array, radius: float) -> Ellipsoid:
        return centre, np.full(3, radius * person.limb_girth)

    hips = pelvis - [0.006, -0.012, 0], girth * [0.064, 0.06, 0.094]
    waist = pelvis + 0.4 * trunk * up, girth * [0.056 * person.belly, 0.05, 0.083]
    chest = pelvis + 0.76 * trunk * up, girth * [0.066, 0.07, 0.094]
    collar = pelvis + trunk * up - [0.008, 0, 0]
    crown = collar + (0.02 + 1.2 * person.head) * up + [0.016, 0, 0]
    skull = crown, person.head * np.array([0.88, 0.8, 0.7])
    jaw = crown + person.head * np.array([0.32, -0.8, 0]), np.full(3, 0.42 * person.head)
    parts = [(hips, waist), (waist, chest), (ball(collar, 0.031), ball(crown, 0.025)), (skull, jaw)]

    for side, joints in legs.items():
        left = np.array([0, 0, side])
        hip = pelvis + 0.048 * left
        knee, ankle, heel, toe = (pelvis * [1, 1, 0] + 0.045 * left + joint for joint in joints)
        calf = ball(0.68 * knee + 0.32 * ankle - [0.005, 0, 0], 0.034)
        swing_rad = -side * person.arm_swing_rad * np.cos(2 * np.pi * phase) - 0.05
        shoulder = collar + 0.098 * girth * left - [0, 0.03, 0]
        elbow = shoulder + _hanging(0.175, swing_rad) + 0.022 * left
        forearm_rad = 1.4 * swing_rad + person.elbow_rad + 0.1
        wrist = elbow + _hanging(0.145, forearm_rad) + 0.006 * left
        parts += [
            (ball(hip, 0.052), ball(knee, 0.033)),
            (ball(knee, 0.033), calf),
            (calf, ball(ankle, 0.02)),
            (ball(heel, 0.016), ball(toe, 0.012)),
            (ball(ankle, 0.021), ball(toe, 0.012)),
            (ball(collar, 0.028), ball(shoulder, 0.03)),
            (ball(shoulder, 0.03), ball(elbow, 0.023)),
            (ball(elbow, 0.023), ball(wrist, 0.014)),
            (ball(wrist, 0.014), ball(wrist + _hanging(0.05, forearm_rad + 0.15), 0.018)),
        ]
    return parts


def _outline(centre: Array, radii: Array, heading_rad: float, distance: float) -> Array:
    """An ellipsoid's edge in the picture: [frames, points, (x, y)], in heights at `distance`."""
    cos, sin = np.cos(heading_rad), np.sin(heading_rad)
    forward, up, left = centre.T
    scale = distance / (distance - forward * sin + left * cos)
    middle = np.column_stack([forward * cos + left * sin, 0.55 - up])
    turn = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    half_width = np.hypot(radii[0] * cos, radii[2] * sin)
    ring = np.column_stack([half_width * np.cos(turn), radii[1] * np.sin(turn)])
    return (middle[:, None] + ring) * scale[:, None, None]


def _paint(outlines_px: Array, margin_px: int) -> NDArray[np.bool_]:
    """Fill the hull of each of [frames, parts, points, (x, y)]."""
    points = outlines_px - outlines_px.min(axis=(0, 1, 2)) + margin_px
    cols, rows = 8 * np.ceil((points.max(axis=(0, 1, 2)) + margin_px) / 8).astype(int)
    masks = np.zeros((len(points), rows, cols), np.uint8)
    for mask, parts in zip(masks, (points * 2**_SUBPIXEL_BITS).astype(np.int32), strict=True):
        for part in parts:
            cv2.fillConvexPoly(mask, cv2.convexHull(part), 1, shift=_SUBPIXEL_BITS)
    return masks.view(np.bool_)
