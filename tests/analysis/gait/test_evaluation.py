from dataclasses import replace

import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.evaluation import BY_STEP, UNSPLIT, evaluate_gait
from gaitbench.analysis.gait.methods import GaitMethod


@pytest.fixture
def walks(walk_of):
    return [walk_of(seed, take) for seed in range(4) for take in range(3)]


def test_each_walk_is_a_probe_once_under_its_condition(walks):
    result = evaluate_gait(
        [replace(w, condition="slow" if w.take == "0" else "fast") for w in walks]
    )
    assert sorted(trial.name for trial in result.trials) == [walk.history.name for walk in walks]
    cells = result.table()
    assert (cells["0", "slow"].right, cells["0", "fast"].right) == (4, 8)
    assert result.rate.low == pytest.approx(12 / (12 + 1.96**2), abs=1e-3)  # Wilson's, all right.


def test_a_mislabelled_walk_shows_in_the_confusion_and_the_rank_curve(walks, walk_of):
    result = evaluate_gait([*walks, replace(walk_of(1, 3), subject="p0")])
    assert result.confusion()[0].tolist() == [3, 1, 0, 0]
    assert result.rank_curve()[0] == result.confusion().trace() / 13
    assert result.rank_curve()[-1] == 1


def test_a_probe_is_never_enrolled(walk_of):
    """If every walk is of another person, only a leak could name most of them rightly."""
    walks = [replace(walk_of(seed), subject=f"s{seed % 4}", take="") for seed in range(16)]
    assert evaluate_gait(walks).rank1 < 0.55


def test_a_subject_with_one_walk_is_named(walks, walk_of):
    with pytest.raises(InputError, match="Too few walks of p5 in view 0"):
        evaluate_gait([*walks, walk_of(5)])


def test_parts_of_one_walk_stay_on_one_side(walks, walk_of):
    with pytest.raises(InputError, match="Too few walks of p5"):
        evaluate_gait([*walks, walk_of(5), replace(walk_of(5, 1), take="0")])


def test_a_copy_of_a_walk_is_refused(walks):
    with pytest.raises(InputError, match="are the same walk"):
        evaluate_gait([*walks, replace(walks[0], take="9")])


def test_hmh_shows_the_leaky_protocols_apart(walk_of):
    walks = [walk_of(seed, take, region="lower") for seed in range(3) for take in range(2)]
    result = evaluate_gait(walks, GaitMethod("hmh"))
    assert result.rate.probes == 6
    assert result.table(BY_STEP)["0", ""].probes == 9
    assert result.table(UNSPLIT)["0", ""].rank1 == 1
