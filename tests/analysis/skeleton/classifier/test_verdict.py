from dataclasses import replace
from unittest.mock import ANY

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.skeleton.classifier.stream import Stream
from gaitbench.analysis.skeleton.classifier.training import (
    Example,
    SkeletonSettings,
    train_skeleton_model,
)
from gaitbench.analysis.skeleton.classifier.verdict import classify
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, opposite
from gaitbench.analysis.skeleton.recording import Recording
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_examples, synthetic_recording
from gaitbench.sim.skeleton_walker import GAITS, synthetic_skeleton

pytestmark = pytest.mark.slow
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
    frames = range(models[kind].window - 1, 120)
    assert len(set(frames) - {w.frame for w in verdict.windows}) == verdict.inconclusive_windows
    assert len(verdict.windows) + verdict.inconclusive_windows == len(frames)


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


def only(walk, joints):
    return replace(walk, joints=joints, positions=walk.positions[:, [*map(JOINTS.index, joints)]])


def rebuilt(walk, trunk=0.75, foot=0.75):
    """The walk as a system would give it that places the neck and the toes otherwise."""
    points = walk.positions.copy()
    points[:, 1:12] += (trunk - 1) * (points[:, [2]] - points[:, [0]])
    points[:, [15, 19]] += (foot - 1) * (points[:, [15, 19]] - points[:, [14, 18]])
    return replace(walk, positions=points)


def streamed(model, walk):
    stream = Stream(model, walk.joints)
    frames = zip(walk.positions, walk.times_s, strict=True)
    return [(v.label if (v := stream.push(*frame)) else stream.reason) for frame in frames]


@pytest.mark.parametrize("kind", KINDS)
def test_no_verdict_without_a_window_of_walking(models, walk, kind):
    short = classify(models[kind], stranger("normal", seconds=0.6))
    assert (short.label, short.reason, short.abnormal_score) == (None, "too-short", None)
    assert "has 18 frames" in short.explanation
    standing = walk.positions[:1] + np.random.default_rng(0).normal(0, 0.003, walk.positions.shape)
    for positions in (standing, walk.positions[::-1]):
        verdict = classify(models[kind], replace(walk, positions=positions))
        assert (verdict.label, verdict.reason, verdict.windows) == (None, "not-walking", [])
        assert streamed(models[kind], replace(walk, positions=positions))[-1] == "not-walking"


def test_a_tight_turn_is_not_judged(models, walk):
    turns = Rotation.from_euler("z", 100 * walk.times_s[:50, None], degrees=True).as_matrix()
    turning = replace(walk, positions=walk.positions[:50] @ turns, times_s=walk.times_s[:50])
    assert classify(models["summary"], turning).reason == "not-walking"


def test_only_the_walking_part_of_a_recording_is_judged(models):
    walk = stranger("normal", seconds=9)
    walk.positions[180:] = walk.positions[179:89:-1]
    verdict = classify(models["summary"], walk)
    assert verdict.label == "normal"
    assert 180 < verdict.windows[-1].frame < 240


@pytest.mark.parametrize("kind", KINDS)
def test_another_system_s_skeleton_gets_no_pathology(models, walk, kind):
    verdict = classify(models[kind], rebuilt(walk))
    assert (verdict.label, verdict.reason) == (None, "other-system")
    assert "trunk" in verdict.explanation
    assert streamed(models[kind], rebuilt(walk))[-1] == "other-system"
    assert classify(models[kind], rebuilt(walk, 0.93, 0.93)).reason is None


def test_bones_that_stretch_tell_another_system_though_the_build_is_the_same(models, walk):
    walk.positions[:, [13, 17], 2] += np.random.default_rng(0).normal(0, 0.03, (120, 2))
    assert "variation of the leg bones" in classify(models["summary"], walk).explanation


def test_another_system_s_walk_is_not_cleared_for_being_symmetric(models):
    model, walk = models["summary"], rebuilt(stranger("normal"))
    verdict = classify(model, walk)
    assert (verdict.label, verdict.reason, verdict.windows) == (None, "other-system", [])
    assert set(streamed(model, walk)) == {"too-short", "other-system"}


def test_short_legs_are_a_build_and_not_another_system(models):
    walk = stranger("normal")
    for hip in (12, 16):
        leg = walk.positions[:, hip + 1 : hip + 3] - walk.positions[:, [hip]]
        walk.positions[:, hip + 3] -= 0.2 * leg[:, 1]
        walk.positions[:, hip + 1 : hip + 3] -= 0.2 * leg
    assert classify(models["summary"], walk).reason != "other-system"


def of_any_system(model):
    """A shear or noise stretches the synthetic walker's bones, which would be noticed first."""
    proportions = replace(model.proportions, spread=10 * model.proportions.spread)
    return replace(model, proportions=proportions)


@pytest.mark.parametrize("kind", ["summary", "normal only"])
@pytest.mark.parametrize("slope", [-0.15, 0.2])
def test_a_slope_changes_no_label(models, kind, slope):
    for gait in ("normal", "lurch"):
        level, ramp = stranger(gait), stranger(gait)
        ramp.positions[..., 2] += slope * ramp.positions[..., 1]
        expected, verdict = (classify(of_any_system(models[kind]), w) for w in (level, ramp))
        assert verdict.label == expected.label


@pytest.mark.parametrize("kind", ["summary", "normal only"])
def test_noise_and_a_low_frame_rate_never_make_a_normal_walk_abnormal(models, kind):
    model, answers = of_any_system(models[kind]), set()
    for noise_m, fps in ((0, 15), (0, 10), (0.005, 30), (0.01, 30), (0.02, 30)):
        walk = stranger("normal", fps=fps)
        walk.positions[:] += np.random.default_rng(0).normal(0, noise_m, walk.positions.shape)
        verdict = classify(model, walk)
        answers |= {verdict.label or verdict.reason, streamed(model, walk)[-1]}
    assert answers - {"not-walking"} == {"normal", "inconclusive"}


def test_a_habit_of_the_arms_does_not_cost_a_gait_its_name(models):
    walk = stranger("stiff_legged")
    for shoulder, hip, outward in ((4, 12, -1), (8, 16, 1)):  # Hands on hips.
        top, wrist = walk.positions[:, shoulder], walk.positions[:, hip] + [0.08 * outward, 0, 0.12]
        walk.positions[:, shoulder + 1] = (top + wrist) / 2 + [0.16 * outward, 0, 0]
        walk.positions[:, shoulder + 2] = wrist
    assert classify(models["summary"], walk).label == "stiff_legged"


def test_a_gait_can_be_known_by_its_arms_alone():
    def still_arm(example):
        points = example.recording.positions.copy()
        points[:, 9:12] = points[:, [8]] + np.array(
            [[0, 0, -0.28], [0, 0.24, -0.28], [0, 0.3, -0.3]]
        )
        recording = replace(example.recording, positions=points)
        return replace(example, recording=recording, label="bent arm")

    examples = [e for e in synthetic_examples(5) if e.label in ("normal", "steppage")]
    examples += [still_arm(e) for e in examples if e.label == "normal"]
    known = [e for e in examples if e.subject != examples[-1].subject]
    model = train_skeleton_model(known, SkeletonSettings(max_windows=90))
    assert classify(model, examples[-1].recording).label == "bent arm"


@pytest.mark.parametrize(("side", "leg"), [("left", np.s_[12:16]), ("right", np.s_[16:20])])
def test_a_mild_limp_gets_its_side(models, side, leg):
    walk = stranger("stiff_legged", side=side)
    sound = stranger("stiff_legged", side="left" if side == "right" else "right").positions[:, leg]
    walk.positions[:, leg] = sound + 0.25 * (walk.positions[:, leg] - sound)
    verdict = classify(models["normal only"], walk)
    assert (verdict.label, verdict.side) == ("abnormal", side)


def test_a_gait_that_was_not_trained_is_plain_abnormal():
    examples = [e for e in synthetic_examples(4) if e.label != "lurch"]
    model = train_skeleton_model(examples, SkeletonSettings(max_windows=90))
    verdict = classify(model, stranger("lurch"))
    assert (verdict.label, verdict.side) == ("abnormal", None)
    assert verdict.abnormal_score > 0.5
    assert classify(replace(model, detector=None), stranger("lurch")).label == "normal"
    assert classify(replace(model, templates=None), stranger("lurch")).label in model.labels[1:]


def test_severities_are_told_apart_and_limps_on_either_side_are_one_gait():
    def limp(severity, seed):
        normal, stiff = (
            synthetic_skeleton("stiff_legged", seed, side=s)[1] for s in ("left", "right")
        )
        normal[:, 12:16] = stiff[:, 12:16]
        points = normal + severity * (stiff - normal)
        if seed % 2:
            points = points[:, [JOINTS.index(opposite(joint)) for joint in JOINTS]] * [-1, 1, 1]
        return Recording("limp", JOINTS, points, np.arange(120) / 30)

    severities = {"normal": 0, "mild": 0.5, "severe": 1}
    examples = [
        Example(limp(s, n), str(n), label, "") for label, s in severities.items() for n in range(4)
    ]
    model = train_skeleton_model(examples, SkeletonSettings(joints=LEGS, max_windows=90))
    for seed in (8, 9):
        assert [classify(model, limp(s, seed)).label for s in severities.values()] == [*severities]

    model = train_skeleton_model(examples[4:], SkeletonSettings(joints=LEGS, max_windows=60))
    verdict = classify(model, limp(1, 9))
    assert (verdict.label, verdict.runner_up) == ("severe", "mild")
    assert (verdict.abnormal_score, verdict.side) == (None, None)


def test_no_side_is_named_unless_one_leg_alone_departs(models):
    both = stranger("stiff_legged")
    both.positions[:, 12:16] = stranger("stiff_legged", side="left").positions[:, 12:16]
    for walk in (both, stranger("lurch")):
        verdict = classify(models["normal only"], walk)
        assert (verdict.label, verdict.side) == ("abnormal", None)


def test_a_frozen_clock_gets_no_verdict(models):
    walk = stranger("steppage", seconds=5)
    walk.times_s[140:] = walk.times_s[139]
    assert streamed(models["summary"], walk)[144:] == ["steppage", *["frozen-clock"] * 5]
    assert classify(models["summary"], walk).reason == "frozen-clock"

    for frames, reason in ((10, None), (40, "frozen-clock")):
        walk = stranger("steppage", seconds=5)
        walk.times_s[60 : 60 + frames] = walk.times_s[59]
        assert classify(models["summary"], walk).reason == reason
        assert streamed(models["summary"], walk)[60 + frames] == "too-short"


def test_the_joints_that_both_have_are_used(models):
    model, walk = models["summary"], stranger("stiff_legged")
    headless = only(walk, tuple(joint for joint in JOINTS if joint != "Head"))
    walk.positions[10:, JOINTS.index("Head")] = np.nan
    for recording in (headless, walk):
        verdict = classify(model, recording)
        assert (verdict.label, verdict.side, verdict.joints) == ("stiff_legged", "right", LEGS)
        assert streamed(model, recording)[-1] == "stiff_legged"
    assert classify(model, only(rebuilt(walk, 0.6), headless.joints)).reason == "other-system"


def test_bare_legs_cannot_show_their_system_and_are_told_which_model_would_serve(models):
    model, legs = models["summary"], only(stranger("stiff_legged"), LEGS)
    verdict = classify(model, legs)
    assert (verdict.label, verdict.reason) == (None, "missing-joints")
    assert verdict.remedies[-1] == Remedy(ANY, "joints", "legs", "skeleton train")
    assert classify(model.legs, legs).label == "stiff_legged"
    assert streamed(model, legs)[-1] == "missing-joints"
    assert classify(model, only(stranger("normal"), LEGS)).reason == "missing-joints"
    with pytest.raises(InputError, match="no HipRight"):
        classify(model, only(stranger("normal"), LEGS[:3]))
