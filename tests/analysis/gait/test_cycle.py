from dataclasses import replace

import numpy as np
import pytest

from gaitbench.analysis.gait.cycle import NoCycle, find_cycle
from gaitbench.bench.workflows.histories import read_history
from gaitbench.sim.walker import synthetic_walk


@pytest.mark.parametrize(
    ("cadence", "options", "region"),
    [
        (80, {}, "body"),
        (95, {"direction": "left"}, "lower"),
        (110, {"treadmill": True}, "body"),
        (125, {"view_deg": 45}, "body"),
        (140, {"fps": 60}, "lower"),
    ],
)
def test_period_and_heel_strikes_match_the_truth(history_from, cadence, options, region):
    walk = synthetic_walk(cadence, cadence_per_min=cadence, frames=90, height_px=100, **options)
    cycle = find_cycle(history_from(walk.masks, fps=walk.fps, region=region))
    assert cycle.cadence_per_min == pytest.approx(cadence, rel=0.03)
    errors = np.abs(walk.heel_strikes[:, None] - cycle.heel_strikes)
    inner = (walk.heel_strikes > 2) & (walk.heel_strikes < 87)
    assert errors[inner].min(axis=1).max() <= 2
    assert len(cycle.heel_strikes) <= len(walk.heel_strikes) + 1


def test_phases_come_in_order_and_speed_matches(history_from):
    walk = synthetic_walk(5)
    cycle = find_cycle(history_from(walk.masks))
    assert cycle.speed_heights_s == pytest.approx(walk.speed_heights_s, rel=0.04)
    strike, following = cycle.heel_strikes[:2]
    support = min(at for at in cycle.double_supports if at >= strike)
    stance = min(at for at in cycle.mid_stances if at > strike)
    assert support < stance < following
    assert cycle.steps == len(cycle.heel_strikes) - 1


def test_a_treadmill_has_no_speed_and_no_frame_rate_no_times(walk_of):
    history = walk_of(1, treadmill=True, cadence_per_min=100).history
    assert find_cycle(history).speed_heights_s is None
    untimed = find_cycle(replace(history, fps=None))
    assert untimed.step_frames == pytest.approx(15, rel=0.03)
    assert untimed.step_period_s is untimed.cadence_per_min is None


@pytest.mark.parametrize("treadmill", [False, True])
def test_from_the_front_the_period_is_half_the_sway(walk_of, treadmill):
    walk = walk_of(2, frames=90, view_deg=90, treadmill=treadmill, cadence_per_min=110)
    cycle = find_cycle(walk.history)
    assert cycle.cadence_per_min == pytest.approx(110, rel=0.03)
    assert cycle.heel_strikes == ()


@pytest.mark.parametrize("region", ["body", "lower"])
@pytest.mark.parametrize("view_deg", [45, 60, 70, 80])
def test_an_oblique_view_never_takes_a_stride_for_a_step(walk_of, view_deg, region):
    walk = walk_of(1, frames=80, view_deg=view_deg, region=region, cadence_per_min=120)
    try:
        assert find_cycle(walk.history).cadence_per_min == pytest.approx(120, rel=0.03)
    except NoCycle as refusal:
        assert "cannot be told" in str(refusal)


def test_lost_frames_and_a_lost_head_change_little(history_from):
    walk = synthetic_walk(4)
    masks = walk.masks.copy()
    masks[[10, 11, 30, 52]] = False
    masks[[20, 41], :90] = False
    assert find_cycle(history_from(masks)).step_period_s == pytest.approx(walk.step_period_s, 0.03)


def test_someone_standing_has_no_events_until_they_walk(history_from):
    masks = synthetic_walk(4, treadmill=True).masks
    cycle = find_cycle(history_from(np.concatenate([masks[[0] * 60], masks])))
    assert min(cycle.heel_strikes) > 50


@pytest.mark.parametrize(
    ("frames", "message"),
    [(range(5), "too short"), (range(16), "too short"), ([0] * 60, "cannot be told")],
)
def test_too_little_walking_is_refused_by_name(history_from, frames, message):
    with pytest.raises(NoCycle, match=f"brief.*{message}"):
        find_cycle(history_from(synthetic_walk().masks[list(frames)], "brief"))


def test_shuffled_frames_have_no_period(history_from):
    history, rng = history_from(synthetic_walk(treadmill=True).masks), np.random.default_rng(0)
    for _ in range(50):
        with pytest.raises(NoCycle):
            find_cycle(replace(history, values=rng.permutation(history.values)))


@pytest.mark.parametrize("factor", [1.3, 1 / 1.3])
def test_the_period_follows_a_real_walk_played_at_another_speed(data, factor):
    history = read_history(data / "silhouette/quick/fyc/00_1", fps=25)
    picks = np.arange(0, len(history) - 1, factor).round().astype(int)
    retimed = replace(history, values=history.values[picks], boxes=history.boxes[picks])
    expected_s = find_cycle(history).step_period_s / factor
    assert find_cycle(retimed).step_period_s == pytest.approx(expected_s, rel=0.03)


def test_a_camera_that_moves_gives_no_speed(history_from):
    cycle = find_cycle(replace(history_from(synthetic_walk(5).masks), moving_camera=True))
    assert (cycle.speed_heights_s, cycle.notes) == (
        None,
        ("No speed: the camera or the ground moves.",),
    )


@pytest.mark.parametrize(
    ("cadence", "doubted"), [(45, True), (55, False), (165, False), (180, True)]
)
def test_a_cadence_that_is_not_human_comes_with_a_word_on_the_frame_rate(
    history_from, cadence, doubted
):
    masks = synthetic_walk(cadence_per_min=100, frames=50, height_px=100).masks
    cycle = find_cycle(history_from(masks, fps=25 * cadence / 100))
    assert cycle.cadence_per_min == pytest.approx(cadence, rel=0.02)
    assert any("frame rate" in note for note in cycle.notes) == doubted


def test_frames_that_a_live_capture_skipped_are_bridged(history_from):
    walk = synthetic_walk(5, height_px=100)
    history, skipped = history_from(walk.masks), np.arange(len(walk.masks)) % 4 > 0
    history.values[skipped] = history.boxes[skipped] = np.nan
    cycle = find_cycle(replace(history, skipped=skipped))
    assert cycle.step_period_s == pytest.approx(walk.step_period_s, rel=0.03)
