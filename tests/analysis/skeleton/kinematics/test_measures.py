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
    for recording in (planted(stance=0.45, hip=0.72), frozen, lost):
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
