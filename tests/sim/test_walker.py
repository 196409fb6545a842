import numpy as np
import pytest

from gaitbench.sim.walker import synthetic_walk


def extents(masks, axis):
    """The first and last lit row (axis 2) or column (axis 1) of each frame."""
    lit = masks.any(axis=axis)
    return lit.argmax(axis=1), lit.shape[1] - 1 - lit[:, ::-1].argmax(axis=1)


def test_a_seed_is_one_person_and_a_take_another_walk():
    walk = synthetic_walk(3, frames=5)
    np.testing.assert_array_equal(walk.masks, synthetic_walk(3, frames=5).masks)
    assert synthetic_walk(3, take=1, frames=5).height_m == walk.height_m
    assert synthetic_walk(3, take=1, frames=5).step_period_s != walk.step_period_s
    assert synthetic_walk(4, frames=5).height_m != walk.height_m


@pytest.mark.parametrize("view_deg", [0, 45, 90])
def test_the_body_never_touches_the_edge(view_deg):
    masks = synthetic_walk(frames=150, view_deg=view_deg, height_px=60).masks
    assert masks.any(axis=(1, 2)).all()
    assert not masks[:, [0, -1]].any()
    assert not masks[:, :, [0, -1]].any()


def test_the_feet_are_farthest_apart_at_the_heel_strikes():
    walk = synthetic_walk(2, cadence_per_min=100, treadmill=True)
    np.testing.assert_allclose(np.diff(walk.heel_strikes), 15)
    left, right = extents(walk.masks[:, -50:], axis=1)
    assert (right - left)[walk.heel_strikes.round().astype(int)].min() > 0.92 * (right - left).max()


@pytest.mark.parametrize(("direction", "sign"), [("right", 1), ("left", -1)])
def test_the_body_moves_at_the_stated_speed(direction, sign):
    walk = synthetic_walk(1, cadence_per_min=120, frames=51, direction=direction)
    first, last = (np.nonzero(walk.masks[frame])[1].mean() for frame in (0, 50))
    assert (last - first) / 160 / 2 == pytest.approx(sign * walk.speed_heights_s, rel=0.03)


def test_a_walker_grows_on_approaching_the_camera():
    top, bottom = extents(synthetic_walk(view_deg=90).masks, axis=2)
    assert bottom[-1] - top[-1] > 1.2 * (bottom[0] - top[0])
