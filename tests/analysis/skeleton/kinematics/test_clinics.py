"""Real patients, against their laboratories' own events and angles."""

import ezc3d
import numpy as np
import pytest

from gaitbench.analysis.skeleton.kinematics.measures import measure_gait
from gaitbench.analysis.skeleton.readers.files import read_recording

pytestmark = pytest.mark.slow


def test_a_slow_patient_s_strikes_and_double_support(clinics):
    late_s, support = [], []
    for path in clinics.glob("slow/*"):
        recording = read_recording(path)
        ours, theirs = measure_gait(recording), measure_gait(recording, events="stored")
        for side, strikes_s in theirs.heel_strikes_s.items():
            late_s += [np.abs(np.subtract(ours.heel_strikes_s[side], t)).min() for t in strikes_s]
        support += [
            one.double_support_percent - other.double_support_percent
            for one in ours.strides
            for other in theirs.strides
            if abs(one.start_s - other.start_s) < 0.2
        ]
    assert (len(late_s), len(support)) == (16, 8)
    assert np.mean(late_s) < 0.025
    assert np.abs(support).max() < 3


def test_every_patient_on_bent_knees_is_measured(clinics):
    found = [measure_gait(read_recording(path)) for path in clinics.glob("cerebral-palsy/*")]
    assert len(found) == 22
    assert all(each.strides and not each.left_out for each in found)


def test_angles_agree_with_the_stored_ones(clinics):
    errors = []
    for path in clinics.glob("with-angles/*"):
        file, found = ezc3d.c3d(str(path)), measure_gait(read_recording(path), events="stored")
        labels, points = file["parameters"]["POINT"]["LABELS"]["value"], file["data"]["points"][0]
        for side, curves in found.angles_deg.items():
            strides = [stride for stride in found.strides if stride.side == side]
            frames = [100 * np.linspace(each.start_s, each.end_s, 101) for each in strides]
            for joint, ours in zip(("Hip", "Knee", "Ankle"), curves.values(), strict=False):
                stored = points[labels.index(f"{side[0].upper()}{joint}Angles")]
                theirs = np.interp(frames, np.arange(len(stored)), stored).mean(axis=0)
                errors.append(np.nanmean(np.abs(ours - theirs)))
    assert np.median(np.reshape(errors, (10, 3)), axis=0).max() < 3


def test_a_force_plate_s_strike_is_taken_before_an_estimate(clinics):
    found = measure_gait(read_recording(clinics / "reference" / "03.c3d"), events="stored")
    assert found.heel_strikes_s["right"] == pytest.approx([1.913], abs=1e-3)
    assert found.toe_offs_s["right"] == pytest.approx([2.547], abs=1e-3)
