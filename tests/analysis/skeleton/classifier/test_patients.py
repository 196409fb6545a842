"""Real patients in motion capture, before a model of Kinect recordings."""

import pytest

from gaitbench.analysis.skeleton.classifier.training import (
    Example,
    SkeletonSettings,
    train_skeleton_model,
)
from gaitbench.analysis.skeleton.classifier.verdict import classify
from gaitbench.analysis.skeleton.readers.files import read_recording

pytestmark = pytest.mark.slow


def test_no_patient_gets_a_label_from_another_system_s_model(data, clinics):
    examples = [
        Example(read_recording(path), path.name[:6], path.name.split("_")[1].rstrip("1248"), "")
        for path in sorted(data.glob("skeleton/quick/*.csv"))
    ]
    model = train_skeleton_model(examples, SkeletonSettings(max_windows=60))
    assert [classify(model, e.recording).label for e in examples] == [e.label for e in examples]
    paths = sorted(clinics.glob("*/*.c3d"))[::2]
    reasons = [classify(model, read_recording(path)).reason for path in paths]
    assert len(reasons) >= 25
    assert set(reasons) == {"other-system"}
