import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gaitbench.analysis.skeleton.kinematics.walking import Activity, doing_of, other_than_walking

RIGHT, FORWARD, UP = np.eye(3)
IRREGULAR = "takes no regular steps"
TIMES_S = np.arange(90)[:, None, None] / 30


@pytest.fixture
def legs(planted):
    return lambda **how: planted(**{"fps": 30, "seconds": 3} | how).positions[:, [0, 1, 2, 4, 5, 6]]


def moved(points, joints, by):
    return points + np.isin(np.arange(6), joints)[:, None] * by


def on_the_spot(points):
    return points - points[:, :1] * FORWARD


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"hip": 0.62},
        {"steps": (0.15, 0.15), "stride_s": 0.8},
        {"steps": (0.45, 0.0), "stance": 0.7},
        {"stride_s": 2.6, "stance": 0.75},
        {"stance": 0.55},
    ],
    ids=["plain", "crouch", "shuffle", "step-to", "slow", "brisk"],
)
def test_every_kind_of_walk_is_walking_also_on_a_treadmill(legs, how):
    assert doing_of(legs(**how)) == doing_of(on_the_spot(legs(**how))) == "walks"


def test_running_has_a_flight_phase_and_a_sprung_knee(legs):
    assert doing_of(legs(stance=0.4, hip=0.74)) == "runs"
    assert doing_of(legs(stance=0.42, hip=0.74, stride_s=0.75)) == "runs"
    assert doing_of(legs(stance=0.38, hip=0.77, stride_s=0.75)) == "runs"
    assert doing_of(legs(stance=0.38, hip=0.77)) == "walks"
    assert doing_of(legs(stance=0.38, hip=0.78, stride_s=0.75)) == "walks"


@pytest.mark.parametrize("stride_s", [0.75, 1.2])
def test_a_short_stance_on_bent_knees_is_walking_while_a_foot_is_always_down(legs, stride_s):
    assert doing_of(legs(stance=0.5, hip=0.66, stride_s=stride_s)) == "walks"


def test_a_cadence_that_no_one_walks_at_questions_the_frame_rate(legs):
    assert doing_of(legs(stride_s=0.6)) == "walks"
    assert "frame rate" in doing_of(legs(stride_s=0.4))


def test_stairs_are_not_walking_but_a_gentle_ramp_is(legs):
    for slope, doing in ((0.4, "climbs or descends"), (-0.4, "climbs or descends"), (0.1, "walks")):
        assert doing_of(legs() + slope * legs()[:, :, 1:2] * UP) == doing


def test_a_deep_squat_is_not_upright(legs):
    assert doing_of(legs(hip=0.36)) == "sits, crawls or lies"


def test_backwards_is_not_walking(legs):
    assert doing_of(legs()[::-1]) == "steps backwards"
    assert doing_of(on_the_spot(legs())[::-1]) == IRREGULAR


def test_sideways_needs_turned_hips_and_feet_that_do_not_pass(legs):
    def hips_turned(points):
        return moved(moved(points, [0], 0.07 * (RIGHT + FORWARD)), [3], -0.07 * (RIGHT + FORWARD))

    assert doing_of(hips_turned(legs(steps=(0.5, 0.0)))) == "steps sideways"
    assert doing_of(hips_turned(legs())) == "walks"


@pytest.mark.parametrize(
    "fault",
    ["tiny steps", "one leg", "both together", "high knees", "pauses", "one step", "lurching hips"],
)
def test_what_is_not_regular_stepping(legs, fault):
    plain, spot = legs(), on_the_spot(legs())
    wave = np.sin(2 * np.pi * TIMES_S / 1.2)
    left = on_the_spot(legs(stance=0.82, seconds=4))[:, :3]
    points = {
        "tiny steps": lambda: moved(legs(steps=(0.09, 0.09)), [2, 5], 0.06 * wave * UP),
        "one leg": lambda: np.where(
            np.arange(6)[:, None] < 3, spot, 0.15 * spot + 0.85 * spot.mean(0)
        ),
        "both together": lambda: np.hstack([left[:90], left[5:95] + 0.18 * RIGHT]),
        "high knees": lambda: moved(plain, [2], 0.45 * np.abs(wave) ** 0.5 * np.sign(wave) * RIGHT),
        "pauses": lambda: spot[np.clip(np.arange(90), 0, 66)],
        "one step": lambda: legs(stride_s=5.4)[6:84],
        "lurching hips": lambda: plain + 0.2 * np.sin(4 * np.pi * TIMES_S / 1.6) * FORWARD,
    }[fault]()
    assert doing_of(points) == IRREGULAR


def test_pauses_and_turns_do_not_count_against_a_walk_but_other_movements_do(legs):
    def mostly(**seconds):
        names = {"walk": "walks", "stand": "stands still", "turn": "turns", "run": "runs"}
        doing = np.repeat([names[name] for name in seconds], list(seconds.values()))
        return other_than_walking([Activity(doing, None)])

    assert mostly(walk=3, stand=30, turn=10, run=2) is None
    assert mostly(walk=3, run=4) == "runs"
    assert mostly(walk=3, turn=13) == "turns"
    assert mostly(stand=3) == doing_of(legs(steps=(0.02, 0.02))) == "stands still"

    there_and_back = np.concatenate([legs()[:45], legs()[44::-1]])
    spin = Rotation.from_euler("z", 2 * TIMES_S[:, 0]).as_matrix()
    assert doing_of(there_and_back) == doing_of(on_the_spot(legs()) @ spin) == "turns"
