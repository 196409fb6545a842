"""A jointed walker for examples and tests. It is a cartoon of each gait, not a model of it."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Gait = Literal["normal", "stiff_legged", "steppage", "lurch"]
GAITS: tuple[Gait, ...] = ("normal", "stiff_legged", "steppage", "lurch")
NOISE_M = 0.004


def synthetic_skeleton(
    gait: Gait = "normal",
    seed: int = 0,
    *,
    take: int = 0,
    seconds: float = 4.0,
    fps: float = 30.0,
    side: Literal["left", "right"] = "right",
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Times, and positions `[frame, Kinect joint, (right, forward, up)]` in metres.

    `seed` is the person, `take` another walk of that person, and `side` the affected leg.
    """
    size, swing, arm_swing, pace = np.random.default_rng(seed).uniform(0.9, 1.1, 4)
    random = np.random.default_rng([seed, take, GAITS.index(gait)])
    times_s = np.arange(round(seconds * fps)) / fps
    swing *= random.uniform(0.95, 1.05)
    stride = 2 * np.pi * (0.9 * pace * times_s + random.random())
    pelvis = np.stack(
        [0.02 * np.sin(stride), 1.1 * pace * swing * times_s, 0.92 + 0.015 * np.cos(2 * stride)], -1
    )
    affected = 1 if side == "right" else -1
    lean = np.full_like(stride, 0.03)
    if gait == "lurch":
        lean -= 0.2 * (1 + affected * np.sin(stride))
    spine = [pelvis - _limb(length, -lean) for length in (0.0, 0.28, 0.56, 0.7)]
    arms, legs = [], []
    for outward in (-1, 1):
        phase = stride if outward == 1 else stride + np.pi
        in_swing = np.maximum(np.cos(phase + 0.4), 0) ** 2
        hip_angle, knee_angle = 0.08 + 0.36 * swing * np.sin(phase), 0.1 + 0.9 * in_swing
        splay = np.zeros_like(phase)
        if outward == affected and gait == "stiff_legged":
            knee_angle, splay = np.full_like(phase, 0.08), 0.25 * outward * in_swing
        if outward == affected and gait == "steppage":
            hip_angle, knee_angle = hip_angle + 0.6 * in_swing, knee_angle + 0.6 * in_swing
        shank_angle = hip_angle - knee_angle
        leg = [_limb(0.42, hip_angle, splay), _limb(0.4, shank_angle, splay)]
        hip = pelvis + np.array([0.09 * outward, 0, -0.04])
        legs += list(np.cumsum([hip, *leg, _limb(0.14, shank_angle + 1.2)], axis=0))
        arm_angle = -0.3 * arm_swing * np.sin(phase)
        arm = [_limb(0.28, arm_angle), _limb(0.24, arm_angle + 0.3), _limb(0.08, arm_angle + 0.3)]
        shoulder = spine[2] + np.array([0.19 * outward, 0, -0.08])
        arms += list(np.cumsum([shoulder, *arm], axis=0))
    positions = size * np.stack([*spine, *arms, *legs], axis=1)
    return times_s, positions + random.normal(0, NOISE_M, positions.shape)


def _limb(length_m: float, forward_rad: NDArray, right_rad: NDArray | float = 0.0) -> NDArray:
    """A limb that hangs down, swung forward and to the right."""
    in_plane = np.cos(right_rad)
    parts = (np.sin(right_rad), in_plane * np.sin(forward_rad), -in_plane * np.cos(forward_rad))
    return length_m * np.stack(np.broadcast_arrays(*parts), axis=-1)
