import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.covariance import ShrunkCovariance

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.classifier.features import WindowStatistics, extractor_for
from gaitbench.analysis.skeleton.classifier.forest import Forest
from gaitbench.analysis.skeleton.classifier.model_file import (
    load_skeleton_model,
    save_skeleton_model,
)
from gaitbench.analysis.skeleton.classifier.normal_gait import NormalRange, NoveltyDetector
from gaitbench.analysis.skeleton.classifier.training import (
    Example,
    SkeletonSettings,
    new_forest,
    train_skeleton_model,
)
from gaitbench.analysis.skeleton.classifier.verdict import classify
from gaitbench.analysis.skeleton.classifier.windows import Windows
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, opposite
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_examples, synthetic_recording

pytestmark = pytest.mark.slow
FORMATS = Path(__file__).parents[3] / "formats"
ROWS = np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32)


@pytest.mark.parametrize("method", ["summary", "paper"])
def test_the_forest_agrees_with_scikit_learn_and_credits_the_right_feature(method):
    fitted = new_forest(method, 0).fit(ROWS[:200], np.digitize(ROWS[:200, 5], [-0.5, 0.5]))
    forest, tests = Forest.of(fitted), ROWS[200:]
    np.testing.assert_allclose(forest.probabilities(tests), fitted.predict_proba(tests), atol=1e-6)
    high = tests[tests[:, 5] > 0.5]
    credit = forest.contributions(high, 2)
    prior = np.mean([tree.tree_.value[0, 0, 2] for tree in fitted])
    assert credit.argmax() == 5
    assert credit.sum() == pytest.approx((fitted.predict_proba(high)[:, 2] - prior).sum(), 1e-4)


def test_the_detector_s_is_a_shrunk_mahalanobis_distance():
    rows = ROWS @ ROWS[:8]
    rows = NormalRange.of(rows).standardise(rows)
    expected = ShrunkCovariance(shrinkage=0.5).fit(rows).mahalanobis(rows)
    np.testing.assert_allclose(NoveltyDetector.of(rows).terms(rows).sum(axis=1), expected / 2, 1e-3)


def test_mirrored_features_are_those_of_the_mirrored_walk(walk):
    summary = WindowStatistics(JOINTS, 33)
    swapped = replace(
        walk, positions=walk.positions[:, [JOINTS.index(opposite(j)) for j in JOINTS]]
    )
    plain, mirrored = (next(Windows.of(w, summary).batches(9))[1] for w in (walk, swapped))
    np.testing.assert_allclose(summary.mirror(plain), mirrored, atol=1e-5)


@pytest.mark.parametrize("kind", ["summary", "paper", "normal only"])
def test_a_saved_model_gives_the_same_verdict(models, walk, tmp_path, kind):
    save_skeleton_model(models[kind], tmp_path / "m")
    assert classify(load_skeleton_model(tmp_path / "m"), walk) == classify(models[kind], walk)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("summary-v1", "steppage"),
        ("paper-v1", "steppage"),
        ("normal-v1", "abnormal"),
        ("summary-v2", "steppage"),
        ("summary-v3", "steppage"),
    ],
)
def test_stored_models_open_and_are_guarded(name, label):
    model = load_skeleton_model(FORMATS / f"skeleton-{name}.model")
    walk = synthetic_recording("steppage", 1, take=5)
    assert classify(model, walk).label == label
    assert classify(model, replace(walk, positions=walk.positions[::-1])).reason == "not-walking"
    wide, jittery = walk.positions.copy(), walk.positions.copy()
    wide[:, [12, 16], 0] *= 2
    jittery[:, [13, 17], 2] += np.random.default_rng(0).normal(0, 0.06, (120, 2))
    for positions in (wide, jittery):
        assert classify(model, replace(walk, positions=positions)).reason == "other-system"


@pytest.mark.parametrize("name", ["summary-v1", "normal-v1", "summary-v2"])
def test_stored_models_take_neither_a_slope_for_a_gait_nor_another_system_for_normal(name):
    model = load_skeleton_model(FORMATS / f"skeleton-{name}.model")
    walk = synthetic_recording("normal", 1, take=5)
    level = classify(model, walk).abnormal_score
    for slope in (-0.1, 0.1):
        ramp = replace(walk, positions=walk.positions + walk.positions[..., [1]] * [0, 0, slope])
        assert classify(model, ramp).abnormal_score == pytest.approx(level, abs=0.15)
    walk.positions[:, [12, 13, 14, 15], 0] -= 0.09
    walk.positions[:, [16, 17, 18, 19], 0] += 0.09
    assert classify(model, walk).reason == "other-system"


def test_an_old_model_gives_the_same_verdict_once_it_is_saved_again(walk, tmp_path):
    old = load_skeleton_model(FORMATS / "skeleton-summary-v2.model")
    save_skeleton_model(old, tmp_path / "m")
    assert classify(load_skeleton_model(tmp_path / "m"), walk) == classify(old, walk)


def test_the_paper_s_labels_are_balanced_however_many_recordings_each_has():
    """Both labels are of one gait, so the forest can only vote as its training set is mixed."""
    examples = [
        Example(synthetic_recording(take=take), "0", "abnormal" if take % 6 else "normal", "")
        for take in range(24)
    ]
    for most in (16, 6000):
        settings = SkeletonSettings("paper", 100, LEGS, max_windows=most, distance="179")
        forest = train_skeleton_model(examples, settings).forest
        assert forest.shares[forest.roots].mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.04)


@pytest.mark.parametrize("name", ["179", "ankle_right - ankle_left", "AnkleLeft,AnkleRight"])
def test_a_single_distance_by_name_or_number(name):
    assert extractor_for("paper", JOINTS, distance=name).pairs == [("AnkleLeft", "AnkleRight")]


def test_a_model_is_private_and_keeps_all_its_parts(models, tmp_path):
    save_skeleton_model(models["summary"], tmp_path / "m")
    assert os.name == "nt" or (tmp_path / "m").stat().st_mode & 0o077 == 0
    loaded = load_skeleton_model(tmp_path / "m")
    for part in ("band", "templates", "detector"):
        np.testing.assert_equal(*(vars(getattr(m.legs, part)) for m in (loaded, models["summary"])))
    assert (loaded.name, loaded.training_set.subjects) == ("m", 4)


def test_a_model_that_does_not_fit_together_is_refused(models, tmp_path):
    model = models["summary"].legs
    looping = replace(model.forest, children=np.zeros_like(model.forest.children))
    for change in (
        {"forest": looping},
        {"forest": None},
        {"lean_deg": np.nan},
        {"distance": "179"},
        {"joints": JOINTS},
        {"joints": ("Tail",)},
        {"labels": ("a",)},
        {"band": models["summary"].band},
        {"detector": models["summary"].detector},
        {"detector": replace(model.detector, threshold=np.array(np.nan))},
    ):
        save_skeleton_model(replace(model, **change), tmp_path / "m", force=True)
        with pytest.raises(InputError, match="damaged"):
            load_skeleton_model(tmp_path / "m")


def test_training_refusals():
    examples = synthetic_examples(1)
    for some, settings, cause in [
        (examples[1:2], SkeletonSettings(), "needs a second label"),
        (examples[:1], SkeletonSettings(max_windows=10), "at least two subjects"),
        (examples, SkeletonSettings(window=200), "200 frames of unbroken"),
        (examples, SkeletonSettings(window=1), "10 to 300"),
        (examples, SkeletonSettings(joints=JOINTS[:16]), "no HipRight"),
        (examples, SkeletonSettings(distance="179"), "for the paper method"),
        (examples, SkeletonSettings("paper", distance="191"), "from 1 to 190"),
        (examples, SkeletonSettings("paper", distance="Head-Head"), "two joints"),
        (examples, SkeletonSettings("paper", joints=LEGS, distance="184"), "not a distance"),
    ]:
        with pytest.raises(InputError, match=cause):
            train_skeleton_model(some, settings)
