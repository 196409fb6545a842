from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.classifier.evaluation import evaluate_skeletons
from gaitbench.analysis.skeleton.classifier.scores import Prediction, Scores, intervals
from gaitbench.analysis.skeleton.classifier.splits import split_examples
from gaitbench.analysis.skeleton.classifier.training import Example, SkeletonSettings, as_binary
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_examples, synthetic_recording

pytestmark = pytest.mark.slow
QUICK = SkeletonSettings(max_windows=60)


def walks(examples):
    return {(e.subject, e.label, e.walk) for e in examples}


def test_no_subject_is_on_both_sides():
    parts = split_examples(synthetic_examples(), "subject")
    subjects = [[{e.subject for e in side} for side in fold] for fold in parts]
    assert subjects == [[{"1", "2"}, {"0"}], [{"0", "2"}, {"1"}], [{"0", "1"}, {"2"}]]


def test_folds_test_each_subject_once_and_share_out_the_diagnoses():
    patients = [
        Example(synthetic_recording(seed=number), str(number), label, "")
        for number, label in enumerate("aaaaaabbb")
    ]
    parts = split_examples(patients * 2, "subject", folds=3)
    tested = [{e.subject for e in unknown} for _, unknown in parts]
    assert sorted(subject for some in tested for subject in some) == list("012345678")
    for (known, unknown), subjects in zip(parts, tested, strict=True):
        assert not subjects & {e.subject for e in known}
        assert Counter(e.label for e in unknown) == {"a": 4, "b": 2}
    with pytest.raises(InputError, match="2 to 9 folds"):
        split_examples(patients, "subject", folds=10)
    with pytest.raises(InputError, match="protocol `subject`"):
        split_examples(patients, "split", folds=3)


def test_the_split_takes_two_whole_walks_of_each_kind():
    two_sensors = as_binary(synthetic_examples(2, 3) * 2)
    ((known, unknown),) = split_examples(two_sensors, "split")
    assert not walks(known) & walks(unknown)
    assert len(known) + len(unknown) == len(two_sensors)
    assert list(Counter((e.subject, e.label) for e in known).values()) == [4] * 4


def test_too_little_to_split():
    with pytest.raises(InputError, match="no `lurch` walk to test"):
        split_examples(synthetic_examples(2, 2), "split")
    with pytest.raises(InputError, match="two subjects"):
        split_examples(synthetic_examples(1), "subject")


def test_scores_are_balanced_and_no_verdict_is_wrong():
    def outcome(truth, label, score, windows, right):
        return Prediction("", "", truth, label, score, windows, right, Faults())

    outcomes = [
        outcome("normal", "normal", 0.4, 10, 5),
        outcome("normal", None, np.nan, 0, 0),
        *[outcome("lurch", "lurch", 0.9, 10, 10)] * 2,
        outcome("lurch", "steppage", 0.8, 10, 0),
        outcome("lurch", "normal", 0.3, 10, 0),
    ]
    assert Scores.of(outcomes) == Scores(6, 1, 0.5, 0.5, 0.625, 0.75)


def test_labels_that_only_name_the_walker_are_not_learnt():
    """Any leak from a test recording into training would score above guessing."""
    examples = [
        replace(
            e,
            recording=synthetic_recording("normal", 10 + 2 * int(e.subject) + (e.label == "lurch")),
        )
        for e in synthetic_examples(6)
        if e.label in ("normal", "lurch")
    ]
    assert evaluate_skeletons(examples, QUICK, speeds=()).scores.recording_accuracy <= 0.75


def test_normal_only_training_ranks_departures_first():
    evaluation = evaluate_skeletons(synthetic_examples(), QUICK, normal_only=True, speeds=[1.5])
    assert evaluation.labels == ["normal", "abnormal"]
    assert [scores.auc for scores in evaluation.by_speed.values()] == [1, 1]
    assert evaluation.outcomes[1.5][0].windows < evaluation.outcomes[1][0].windows


def test_intervals_are_wilson_s_unless_whole_subjects_fail_together():
    def interval(is_right):
        outcomes = [
            Prediction("", str(s), "a", "ab"[not is_right(s, w)], np.nan, 1, 1, Faults(), str(w))
            for s, w, _ in np.ndindex(10, 10, 2)
        ]
        return intervals(outcomes)["recording_accuracy"]

    for right in (8, 10):
        wilson = binomtest(10 * right, 100).proportion_ci(method="wilson")
        assert interval(lambda _, walk, right=right: walk < right) == pytest.approx(wilson)
    low, high = interval(lambda subject, _: subject < 8)
    assert (low, high) == pytest.approx(binomtest(8, 10).proportion_ci(method="wilson"), abs=0.08)


def test_labels_need_not_include_normal():
    examples = [e for e in synthetic_examples() if e.label in ("lurch", "steppage")]
    scores = evaluate_skeletons(examples, QUICK, speeds=()).scores
    assert scores.recording_accuracy == 1
    assert np.isnan([scores.binary_accuracy, scores.auc]).all()
    with pytest.raises(InputError, match="No recording has the label `normal`"):
        evaluate_skeletons(examples, QUICK, binary=True)


def test_a_copy_on_the_other_side_is_refused_though_cut_moved_and_rounded():
    examples = synthetic_examples(2)
    walk = examples[1].recording
    points = (1000 * walk.positions[17::2, :, ::-1] + 300).round()
    copy = replace(walk, name="copy", positions=points, times_s=walk.times_s[: len(points)])
    split_examples([*examples, Example(copy, "0", "lurch", "9")], "subject")
    with pytest.raises(InputError, match=r"copy.* hold the same frames"):
        split_examples([*examples, Example(copy, "1", "lurch", "9")], "subject")


def test_another_camera_s_view_is_refused_but_another_walk_at_that_time_is_not():
    def seen(walk, start_s, frames=np.s_[:]):
        noise = np.random.default_rng(round(100 * start_s)).normal(0, 0.015, walk.positions.shape)
        points, times_s = walk.positions[:, :, [1, 0, 2]] + noise, walk.times_s + start_s
        return replace(walk, positions=points[frames], times_s=times_s[frames])

    walk = synthetic_recording()
    first = Example(seen(walk, 20), "a", "normal", "1")
    with pytest.raises(InputError, match="same steps at the same time"):
        split_examples(
            [first, Example(seen(walk, 20.01, np.s_[4:-3]), "b", "normal", "1")], "subject"
        )
    for other in (seen(walk, 41), seen(walk, 19.7, np.s_[10:])):
        assert len(split_examples([first, Example(other, "b", "normal", "1")], "subject")) == 2
