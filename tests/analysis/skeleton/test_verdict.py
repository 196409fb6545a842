from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.analysis.skeleton.training import SkeletonSettings, train_skeleton_model
from gaitbench.analysis.skeleton.verdict import Stream, classify
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_examples, synthetic_recording
from gaitbench.sim.skeleton_walker import GAITS, synthetic_skeleton

KINDS = ("summary", "paper", "normal only")


def stranger(gait, **options):
    times_s, positions = synthetic_skeleton(gait, 9, **options)
    return Recording("stranger", JOINTS, positions, times_s)


def scores(verdict):
    return [window.abnormal_score for window in verdict.windows]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("gait", GAITS)
def test_the_gait_of_a_new_walk_is_found(models, kind, gait):
    # Raw distances depend on a walker's size, so the paper's method gets someone it knows.
    walk = synthetic_recording(gait, 1, take=5) if kind == "paper" else stranger(gait)
    verdict = classify(models[kind], walk)
    unnamed = kind == "normal only" and gait != "normal"
    assert verdict.label == ("abnormal" if unnamed else gait)
    assert (verdict.abnormal_score > 0.5) == (gait != "normal")
    assert [w.frame for w in verdict.windows] == list(range(models[kind].window - 1, 120))


@pytest.mark.parametrize("kind", ["summary", "normal only"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_the_side_is_named_although_training_saw_only_the_right(models, kind, side):
    verdict = classify(models[kind], stranger("stiff_legged", side=side))
    assert verdict.label in ("stiff_legged", "abnormal")
    assert verdict.side == side
    assert any(part in verdict.drivers[0].distance for part in ("Knee", "Ankle", "Foot"))


@pytest.mark.parametrize("kind", KINDS)
def test_turning_moving_and_millimetres_change_nothing(models, walk, kind):
    turn = -Rotation.from_euler("xyz", [70, -25, 130], degrees=True).as_matrix()  # Left-handed.
    moved = replace(walk, positions=1000 * (walk.positions @ turn + [3, -8, 2]), unit=None)
    expected = scores(classify(models[kind], walk))
    np.testing.assert_allclose(scores(classify(models[kind], moved)), expected, atol=0.011)


def test_size_frame_rate_pace_and_a_treadmill_leave_the_label(models, walk):
    child = replace(walk, positions=0.55 * walk.positions)
    expected = scores(classify(models["summary"], walk))
    np.testing.assert_allclose(scores(classify(models["summary"], child)), expected, atol=0.011)
    belt = walk.positions - walk.positions[:, :1] * [0, 1, 0]
    others = [stranger("steppage", fps=fps) for fps in (15, 120)]
    others += [walk.sped_up(1.5), walk.sped_up(1 / 1.5), replace(walk, positions=belt)]
    assert {classify(models["summary"], other).label for other in others} == {"steppage"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_stream_gives_the_file_s_verdicts_and_no_window_spans_a_gap(models, walk, kind):
    walk.times_s[60:] += 1
    walk.positions[100] = np.nan
    verdict, stream = classify(models[kind], walk), Stream(models[kind])
    pushed = [stream.push(pose, t) for pose, t in zip(walk.positions, walk.times_s, strict=True)]
    window = models[kind].window
    silent = [*range(window - 1), *range(60, 60 + window - 1)]
    assert [frame for frame, current in enumerate(pushed) if current is None] == silent
    expected = {w.frame: w.abnormal_score for w in verdict.windows}
    assert {w.frame: w.abnormal_score for w in pushed if w} == pytest.approx(expected, abs=1e-4)
    assert stream.faults == verdict.faults


def test_a_stream_s_verdict_lapses_when_the_skeleton_is_lost(models, walk):
    stream = Stream(models["summary"])
    assert [stream.push(pose) for pose in walk.positions[:40]][-1].label == "steppage"
    lost = [stream.push(np.zeros((25, 3))) for _ in range(15)]
    assert lost[0].frame == 39
    assert lost[-1] is None
    with pytest.raises(InputError, match="shape"):
        stream.push(np.zeros((17, 3)))


def test_no_verdict_without_a_window_of_straight_walking(models, walk):
    with pytest.raises(InputError, match=r"has 30 frames .* 33 \(1.1 s\) are needed"):
        classify(models["summary"], stranger("normal", seconds=1))
    standing = walk.positions[:1] + np.random.default_rng(0).normal(0, 0.003, walk.positions.shape)
    turns = Rotation.from_euler("z", 100 * walk.times_s[:50, None], degrees=True).as_matrix()
    turning = replace(walk, positions=walk.positions[:50] @ turns, times_s=walk.times_s[:50])
    for recording in (replace(walk, positions=standing), turning):
        with pytest.raises(InputError, match="stands or turns"):
            classify(models["summary"], recording)


def test_legs_alone_need_a_model_of_legs(models):
    walk = synthetic_recording("stiff_legged", 9)
    legs = replace(walk, joints=LEGS, positions=walk.positions[:, list(map(JOINTS.index, LEGS))])
    with pytest.raises(InputError, match="no SpineBase, Neck, Head"):
        classify(models["summary"], legs)
    model = train_skeleton_model(
        synthetic_examples(), SkeletonSettings(joints=LEGS, max_windows=100)
    )
    assert classify(model, legs) == classify(model, walk)
    assert classify(model, legs).label == "stiff_legged"
