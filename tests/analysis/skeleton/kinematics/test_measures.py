import tarfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.joints import LEGS
from gaitbench.analysis.skeleton.kinematics.cycles import GaitCycles
from gaitbench.analysis.skeleton.kinematics.measures import measure_gait
from gaitbench.analysis.skeleton.readers.files import read_recording
from gaitbench.analysis.skeleton.recording import StoredEvent
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_recording

STRIKES_S = {"left": 0.2 + 1.2 * np.arange(5), "right": 0.8 + 1.2 * np.arange(5)}


def means(measures):
    return {name: each.mean for name, each in measures.summary.items()}


@pytest.mark.parametrize("fps", [25, 100])
@pytest.mark.parametrize("belt_m_s", [0, 1])
def test_planted_feet_give_their_events_and_measures(planted, fps, belt_m_s):
    walk = planted(steps=(0.65, 0.55), fps=fps)
    points = walk.positions - belt_m_s * walk.times_s[:, None, None] * [0, 1, 0]
    points = -1000 * points @ Rotation.random(random_state=1).as_matrix()
    found = measure_gait(replace(walk, positions=points, times_s=walk.times_s + 7, unit="mm"))
    assert (found.treadmill, found.missing) == (bool(belt_m_s), [])
    for side, strikes_s in STRIKES_S.items():
        np.testing.assert_allclose(found.heel_strikes_s[side], strikes_s, atol=0.035)
        offs_s = (np.array(found.toe_offs_s[side]) - strikes_s[0]) % 1.2
        np.testing.assert_allclose(offs_s, 0.62 * 1.2, atol=0.045)
    truth = [100, 1, 1.2, 0.6, 1.2, 0.6, 0.14]
    np.testing.assert_allclose([*means(found).values()][:7], truth, rtol=0.02)
    step, stance = found.summary["step_length_m"], found.summary["stance_percent"]
    assert (step.left, step.right) == pytest.approx((0.65, 0.55), abs=0.015)
    assert step.asymmetry_percent == pytest.approx(-100 / 6, abs=2)
    assert step.variability_percent < 1
    assert stance.mean == pytest.approx(62, abs=6)
    assert means(found)["double_support_percent"] == pytest.approx(2 * stance.mean - 100, abs=1)


def test_variability_is_that_of_the_strides(planted):
    walk = planted(seconds=12)
    warped_s = walk.times_s + 0.04 * np.sin(1.7 * walk.times_s)
    found = measure_gait(replace(walk, times_s=warped_s))
    strides_s = np.diff(np.interp(0.2 + 1.2 * np.arange(10), walk.times_s, warped_s))
    expected = 100 * strides_s.std(ddof=1) / strides_s.mean()
    assert found.summary["stride_time_s"].variability_percent == pytest.approx(expected, rel=0.1)


def test_a_toe_that_is_lost_to_a_far_place_moves_no_foot_off(planted):
    walk = planted()
    points = walk.positions.copy()
    points[::30, walk.joints.index("FootLeft")] = -9999
    found = measure_gait(replace(walk, positions=points)).toe_offs_s["left"]
    assert found == pytest.approx(measure_gait(walk).toe_offs_s["left"], abs=0.01)


def test_a_foot_off_before_the_other_strike_gives_no_stance(planted):
    walk = planted()
    points, toe = walk.positions.copy(), walk.joints.index("FootLeft")
    points[:, toe, 1] -= 0.45 * np.exp(-((((walk.times_s - 0.2) % 1.2 - 0.5) / 0.08) ** 2))
    stance = measure_gait(replace(walk, positions=points)).summary["stance_percent"]
    assert np.isnan(stance.left)


def test_too_little_is_not_measured_and_for_the_true_reason(planted):
    assert "no unbroken stretch" in measure_gait(planted(seconds=0.2)).missing[0]
    walk = planted()
    with pytest.raises(InputError, match="need both legs"):
        measure_gait(replace(walk, joints=walk.joints[:4], positions=walk.positions[:, :4]))


def test_what_a_recording_cannot_give_is_missing(planted):
    def missing(recording):
        return {name for name, mean in means(measure_gait(recording)).items() if np.isnan(mean)}

    walk = planted()
    lengths = {"speed_m_s", "stride_length_m", "step_length_m", "step_width_m"}
    assert missing(replace(walk, positions=17 * walk.positions, unit=None)) == lengths
    toeless = replace(walk, joints=LEGS, positions=walk.positions[:, [0, 1, 2, 4, 5, 6]])
    assert missing(toeless) == {"stance_percent", "double_support_percent"}
    assert np.isnan(measure_gait(planted(seconds=3)).summary["speed_m_s"].variability_percent)
    frozen = replace(walk, times_s=np.minimum(walk.times_s, 4))
    lost = replace(walk, positions=np.nan * walk.positions)
    for recording in (planted(stance=0.4, hip=0.72), frozen, lost):
        assert len(missing(recording)) == 9
        assert measure_gait(recording).heel_strikes_s == {"left": [], "right": []}


def test_no_event_is_placed_in_a_gap_and_time_counts_from_the_first_frame(planted):
    walk = planted()
    walk.positions[:50] = walk.positions[248:270] = np.nan
    walk.positions[440:470, 3] = np.nan
    found = measure_gait(walk)
    np.testing.assert_allclose(found.heel_strikes_s["left"], [1.4, 3.8, 5.0], atol=0.035)
    np.testing.assert_allclose(found.toe_offs_s["left"], [0.94, 2.14, 3.34, 5.74], atol=0.045)
    assert [round(stride.end_s, 1) for stride in found.strides] == [2.0, 4.4, 5.0, 5.6]
    assert [(s.side, round(s.start_s, 1)) for s in found.left_out] == [("left", 1.4), ("right", 2)]


def reasons(measures):
    return [stride.reason.partition(":")[0] for stride in measures.left_out]


def test_a_stopping_step_is_left_out_but_a_limp_is_not(planted):
    walk = planted(steps=(0.8, 0.3))
    points = walk.positions.copy()
    beyond = np.maximum(points[:, :, 1] - 3.6, 0)
    points[:, :, 1] -= 0.4 * beyond
    found = measure_gait(replace(walk, positions=points))
    assert set(reasons(found)) == {"starting or stopping"}
    assert found.left_out[-1].end_s > 5.5
    step = found.summary["step_length_m"]
    assert (step.left, step.right) == pytest.approx((0.8, 0.3), abs=0.03)
    assert measure_gait(walk).left_out == []


def test_an_ankle_that_is_taken_for_the_other_enters_no_mean(planted):
    walk = planted(seconds=2.3)
    assert len(measure_gait(walk).strides) == 2
    walk.positions[130:150, 2] = walk.positions[130:150, 6]
    found = measure_gait(walk)
    assert (found.strides, set(reasons(found))) == ([], {"impossible"})


def test_steps_that_do_not_make_a_stride_give_no_asymmetry(planted):
    found = measure_gait(planted(seconds=2.3))
    strides = [replace(found.strides[0], step_length_m=1.0), found.strides[1]]
    assert np.isnan(replace(found, strides=strides).summary["step_length_m"].asymmetry_percent)


def test_a_change_of_pace_is_followed(planted):
    walk = planted(seconds=30, fps=30)
    slowing_s = walk.times_s * (1 + walk.times_s / 60)
    found = measure_gait(replace(walk, times_s=slowing_s))
    assert found.strides[-1].stride_time_s > 1.8 * found.strides[0].stride_time_s
    assert found.left_out == []


def with_events(walk, strikes_s):
    events = [
        StoredEvent(foot, is_strike, 100 * (time_s + 0.78 * (not is_strike)))
        for foot, side in enumerate(strikes_s)
        for time_s in strikes_s[side]
        for is_strike in (True, False)
    ]
    return replace(walk, stored_events=tuple(sorted(events, key=lambda e: e.frame)[:-1]), start_s=7)


def test_the_laboratory_s_events_can_be_used_instead(planted):
    found = measure_gait(with_events(planted(), STRIKES_S), events="stored")
    assert (found.events, found.clock_offset_s) == ("stored", 7)
    np.testing.assert_allclose(found.heel_strikes_s["right"], STRIKES_S["right"])
    assert means(found)["stance_percent"] == pytest.approx(65)
    assert means(found)["double_support_percent"] == pytest.approx(30)
    with pytest.raises(InputError, match="stores no foot strikes"):
        measure_gait(planted(), events="stored")


@pytest.mark.parametrize(
    ("left_s", "reason"),
    [
        ([0.2, 1.4, 3.8, 5.0], "the other foot has 2 strikes in it"),
        ([0.2, 1.4, 2.1, 3.8, 5.0], "impossible"),
        ([0.2, 1.4, 3.0, 3.8, 5.0], "irregular or mistracked"),
    ],
)
def test_a_misplaced_strike_enters_no_mean(planted, left_s, reason):
    found = measure_gait(with_events(planted(), STRIKES_S | {"left": left_s}), events="stored")
    assert reason in reasons(found)
    assert found.summary["stride_time_s"][1:3] == pytest.approx((1.2, 1.2))
    assert len(found.strides) + len(found.left_out) == len(left_s) - 1 + 4


def test_a_range_is_judged_alone_and_keeps_its_times(planted):
    run, walk = planted(stance=0.4, hip=0.72, seconds=8), planted(seconds=14)
    walk.positions[:800] = run.positions
    assert not measure_gait(walk).strides
    found = measure_gait(walk, start_s=9, end_s=12.5)
    np.testing.assert_allclose(found.heel_strikes_s["left"], [9.8, 11, 12.2], atol=0.035)
    assert len(found.strides) == 4
    for start_s, end_s, cause in (20, None, "lasts 13.99 s"), (5, 2, "end after it starts"):
        with pytest.raises(InputError, match=cause):
            measure_gait(walk, start_s=start_s, end_s=end_s)


def marked(walk, tilt_deg=0, heel_m=0):
    """With a pelvis that is tilted forward, and heels that are raised."""
    joints = dict(zip(walk.joints, walk.positions.swapaxes(0, 1), strict=True))
    back = 0.15 * np.array([0, -np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg))])
    landmarks = {"Sacrum": (joints["HipLeft"] + joints["HipRight"]) / 2 + back}
    for side in "Left", "Right":
        landmarks[f"Asis{side}"] = joints[f"Hip{side}"]
        landmarks[f"Heel{side}"] = joints[f"Foot{side}"] + [0, -0.2, heel_m]
    return replace(walk, landmarks=landmarks)


@pytest.mark.parametrize("handedness", [1, -1])
def test_angles_are_those_of_the_planted_legs_in_any_axes(planted, handedness):
    walk = marked(planted(), tilt_deg=12)
    turn = handedness * Rotation.random(random_state=2).as_matrix()
    landmarks = {name: xyz @ turn for name, xyz in walk.landmarks.items()}
    found = measure_gait(replace(walk, positions=walk.positions @ turn, landmarks=landmarks))
    for side, hip in ("left", 0), ("right", 4):
        times_s = found.heel_strikes_s[side][1] + np.linspace(0, 1.2, 101)
        bones = np.diff(walk.positions[:, hip : hip + 3], axis=1)
        swung = np.degrees(np.arctan2(bones[..., 1], -bones[..., 2]))
        thigh, shank = (np.interp(times_s, walk.times_s, each) for each in swung.T)
        truth = [thigh + 12, thigh - shank, -shank, thigh]
        errors = np.subtract(list(found.angles_deg[side].values()), truth)
        assert np.abs(errors).mean(axis=1).max() < 2
    summary = found.angle_summary
    assert summary["hip_flexion_max_deg"].right == pytest.approx(thigh.max() + 12, abs=2)
    assert summary["knee_flexion_range_deg"].right == pytest.approx(np.ptp(truth[1]), abs=2)


def test_toe_walking_shows_and_what_is_not_marked_has_no_angle(planted):
    flat, tiptoe = (measure_gait(marked(planted(), heel_m=m)).angle_summary for m in (0, 0.1))
    for name in "foot_strike_angle_deg", "ankle_dorsiflexion_max_deg":
        lost_deg = flat[name].mean - tiptoe[name].mean
        assert lost_deg == pytest.approx(np.degrees(np.arctan(0.5)), abs=0.5)
    bare = measure_gait(planted())
    known = [name for name, curve in bare.angles_deg["left"].items() if curve]
    assert known == ["knee_flexion", "thigh_angle"]
    assert "markers on the pelvis" in bare.notes[0]


@pytest.mark.filterwarnings("error")
def test_a_frozen_pose_after_a_gap_spoils_nothing(planted):
    walk = planted(seconds=9)
    walk.positions[600:] = walk.positions[600]
    walk.positions[600:700] = np.nan
    assert means(measure_gait(walk)) == pytest.approx(means(measure_gait(planted())), rel=0.01)


def test_a_guessed_unit_is_told(planted):
    walk = planted()
    assert (
        "taken to be cm"
        in measure_gait(replace(walk, positions=100 * walk.positions, unit=None)).notes[0]
    )


def test_cycles_show_each_leg_s_own_knee():
    cycles = GaitCycles.of(synthetic_recording("stiff_legged"))
    knee_deg = cycles.angles_deg[..., 1].max(axis=1)
    np.testing.assert_allclose(knee_deg[~cycles.of_right_foot], np.degrees(1.0), atol=4)
    np.testing.assert_allclose(knee_deg[cycles.of_right_foot], np.degrees(0.08), atol=4)


@pytest.mark.slow
def test_strikes_agree_with_two_laboratories(data, tmp_path):
    stored_s = {
        "pig_legs.c3d": {"left": [0.61, 1.69, 2.77], "right": [0.07, 1.14, 2.22]},
        "pig_c3dorg04.c3d": {"left": [1.041, 2.467], "right": [1.883, 3.2]},
    }
    with tarfile.open(data / "skeleton" / "other-systems.tar.xz") as archive:
        for member in archive:
            if (name := member.name.rpartition("/")[2]) in stored_s:
                (tmp_path / name).write_bytes(archive.extractfile(member).read())
    for name, sides in stored_s.items():
        recording = read_recording(tmp_path / name)
        found = measure_gait(recording).heel_strikes_s
        errors_s = [np.abs(np.subtract(found[s], t)).min() for s in sides for t in sides[s]]
        assert np.median(errors_s) < 0.03
        assert max(errors_s) < 0.06


@pytest.mark.parametrize("frame", range(75, 111, 5))
def test_legs_that_change_places_make_no_false_stride(planted, frame):
    walk = planted(fps=30)
    walk.positions[frame:] = np.roll(walk.positions[frame:], 4, axis=1)
    found = measure_gait(walk)
    assert [stride.stride_time_s for stride in found.strides] == pytest.approx(
        [1.2] * max(2, len(found.strides)), abs=0.02
    )


def test_one_stored_strike_is_no_stride(planted):
    found = measure_gait(
        replace(planted(), stored_events=(StoredEvent(0, True, 20),)), events="stored"
    )
    assert found.heel_strikes_s == {"left": [pytest.approx(0.2)], "right": []}
    assert "no foot strikes twice" in found.missing[0]
