from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.evaluation import Outcome, Scores, evaluate_skeletons, folds
from gaitbench.analysis.skeleton.training import SkeletonSettings, as_binary
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_examples, synthetic_recording

QUICK = SkeletonSettings(max_windows=60)


def walks(examples):
    return {(e.subject, e.label, e.walk) for e in examples}


def test_no_subject_is_on_both_sides():
    parts = folds(synthetic_examples(), "subject")
    subjects = [[{e.subject for e in side} for side in fold] for fold in parts]
    assert subjects == [[{"1", "2"}, {"0"}], [{"0", "2"}, {"1"}], [{"0", "1"}, {"2"}]]


def test_the_split_takes_two_whole_walks_of_each_kind():
    two_sensors = as_binary(synthetic_examples(2, 3) * 2)
    ((known, unknown),) = folds(two_sensors, "split")
    assert not walks(known) & walks(unknown)
    assert len(known) + len(unknown) == len(two_sensors)
    assert list(Counter((e.subject, e.label) for e in known).values()) == [4] * 4


def test_too_little_to_split():
    with pytest.raises(InputError, match="no `lurch` walk to test"):
        folds(synthetic_examples(2, 2), "split")
    with pytest.raises(InputError, match="two subjects"):
        folds(synthetic_examples(1), "subject")


def test_scores_are_balanced_and_no_verdict_is_wrong():
    def outcome(truth, label, score, windows, right):
        return Outcome("", "", truth, label, score, windows, right, Faults())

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
