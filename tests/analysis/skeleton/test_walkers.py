"""Tables that hold two people, and no column that says so."""

import re

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.classifier.verdict import classify
from gaitbench.analysis.skeleton.joints import JOINTS
from gaitbench.analysis.skeleton.kinematics.measures import measure_gait
from gaitbench.analysis.skeleton.readers.files import read_recording
from gaitbench.sim.skeleton_walker import synthetic_skeleton

ANN = synthetic_skeleton("steppage", 9, seconds=4)[1]
BO = synthetic_skeleton(seed=3, seconds=6, fps=42)[1]  # Slow, at 30 frames a second.
HEADER = ["time", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")]


@pytest.fixture
def read(tmp_path):
    def read(*parts, ticks=None, subject=False):
        poses = np.concatenate(parts)
        times_s = (np.arange(len(poses)) if ticks is None else ticks) / 30
        table = np.c_[times_s, poses.reshape(len(poses), -1), np.ones(len(poses))]
        header = ",".join([*HEADER, "subject" if subject else "tracked"])
        np.savetxt(tmp_path / "a.csv", table, "%.5f", ",", header=header, comments="")
        return read_recording(tmp_path / "a.csv")

    return read


def on_the_spot(poses):
    return poses - poses[:, :1] * [0, 1, 0]


def pace(recording, **part):
    summary = measure_gait(recording, **part).summary
    return pytest.approx([summary[name].mean for name in ("cadence_per_min", "speed_m_s")], 0.01)


@pytest.mark.parametrize("restarts", [True, False])
@pytest.mark.parametrize("place", [np.array, on_the_spot])
def test_of_two_people_in_turn_the_longer_is_measured(read, restarts, place):
    ticks = np.r_[: len(ANN), : len(BO)] if restarts else None
    both = read(place(ANN), place(BO), ticks=ticks)
    assert pace(both).expected == pace(read(place(BO)))
    assert pace(both, end_s=4).expected == pace(read(place(ANN)))
    assert re.search(r"Only the part from 4\.0\d to 12\.37 s", measure_gait(both).notes[0])


def test_a_verdict_is_of_one_person(read, models):
    verdict = classify(models["summary"], read(ANN, BO))
    alone = classify(models["summary"], read(BO))
    assert (verdict.label, verdict.abnormal_score) == (
        "normal",
        pytest.approx(alone.abnormal_score, abs=0.005),
    )
    assert "may show different people" in verdict.notes[0]


def test_a_subject_column_lets_one_person_s_trials_be_pooled(read):
    twice = read(BO, BO, ticks=np.r_[: len(BO), : len(BO)], subject=True)
    assert len(measure_gait(twice).strides) == 2 * len(measure_gait(read(BO)).strides)


def test_a_glitch_a_gap_and_a_clock_that_wraps_are_no_change_of_walker(read):
    poses, ticks = BO.copy(), (1700 + np.arange(len(BO))) % 1800
    poses[60:70] += 3
    poses[150:190] = np.nan
    assert "different people" not in "".join(measure_gait(read(poses, ticks=ticks)).notes)


@pytest.mark.parametrize("shared_times", [True, False])
def test_rows_that_take_two_people_by_turns_are_refused(read, shared_times):
    pairs = np.stack([ANN, BO[: len(ANN)] + np.array([0.8, 0, 0])], axis=1)
    pairs[::3] = pairs[::3, ::-1]  # A tracker lists its bodies in any order.
    with pytest.raises(InputError, match="more than one person"):
        read(*pairs, ticks=np.arange(2 * len(ANN)) // 2 if shared_times else None)
