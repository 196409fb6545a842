from dataclasses import replace

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.evaluation import BY_STEP, UNSPLIT, Answers, evaluate_gait
from gaitbench.analysis.gait.methods import GaitMethod
from gaitbench.sim.walker import synthetic_walk

pytestmark = pytest.mark.slow


@pytest.fixture
def walks(walk_of):
    return [walk_of(seed, take) for seed in range(4) for take in range(3)]


def cast(walks, probes, **changes):
    return [replace(w, role="gallery") for w in walks] + [
        replace(w, role="probe", **changes) for w in probes
    ]


def test_only_the_commonest_condition_is_enrolled(walks, walk_of):
    """Each subject's two walks in a disguise are really another person's, so only a leak knows."""
    disguised = [
        replace(walk_of((seed + 1) % 4, take), subject=f"p{seed}", condition="disguise")
        for seed in range(4)
        for take in (3, 4)
    ]
    result = evaluate_gait(disguised + [replace(walk, condition="plain") for walk in walks])
    assert result.enrolled_conditions == ("plain",)
    rates = result.by_condition()
    assert (rates["disguise"].right, rates["disguise"].probes, rates["plain"].right) == (0, 8, 12)
    assert rates["plain"].low == pytest.approx(12 / (12 + 1.96**2), abs=1e-3)  # Wilson's.


def test_roles_say_who_is_enrolled_who_teaches_and_who_is_a_stranger(walks, walk_of):
    probes = [walk_of(0, 3), walk_of(1, 3), walk_of(7), replace(walk_of(2, 3), subject="p3")]
    result = evaluate_gait([*cast(walks, probes), replace(walk_of(5), role="background")])
    assert (result.rate.right, result.rate.probes, result.background_people) == (2, 3, 1)
    assert result.answers() == {"": Answers(right=2, wrong=1, unknown=0)}
    assert result.answers(strangers=True) == {"": Answers(right=0, wrong=0, unknown=1)}


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        (["gallery", "galery", "probe"], "'galery' is not a role"),
        (["gallery", "", "probe"], "p0 has no role"),
        (["gallery", "background", "probe"], "p3 would also be enrolled"),
        (["probe", "probe", "probe"], "no walk to enrol"),
    ],
)
def test_roles_that_make_no_sense_are_refused(walks, roles, cause):
    with pytest.raises(InputError, match=cause):
        evaluate_gait([replace(walk, role=roles[int(walk.take)]) for walk in walks])


def test_across_views_no_walk_meets_itself_from_another_camera(walk_of):
    filmed = [walk_of(s, t, view_deg=v) for s in range(3) for t in range(2) for v in (0, 10)]
    result = evaluate_gait(filmed, across_views=True)
    assert {cell: rate.right for cell, rate in result.table().items()} == {
        ("0", "10", ""): 6,
        ("10", "0", ""): 6,
    }
    with pytest.raises(InputError, match="are the same walk"):
        evaluate_gait(cast(filmed[::2], filmed[1::2]))


def test_a_mislabelled_walk_shows_in_the_confusion_and_the_rank_curve(walks, walk_of):
    result = evaluate_gait([*walks, replace(walk_of(1, 3), subject="p0")])
    assert result.confusion()[0].tolist() == [3, 1, 0, 0]
    assert result.rank_curve()[0] == result.confusion().trace() / 13
    assert result.rank_curve()[-1] == 1


def test_a_probe_is_never_enrolled(walk_of):
    """If every walk is of another person, only a leak could name most of them rightly."""
    walks = [replace(walk_of(seed), subject=f"s{seed % 4}", take="") for seed in range(16)]
    assert evaluate_gait(walks).rank1 < 0.55


def test_walks_that_cannot_be_tried_are_passed_over_and_counted(walks, walk_of):
    parts_of_one = [walk_of(5), replace(walk_of(5, 1), take="0")]
    result = evaluate_gait([*walks, *parts_of_one, walk_of(0, 3, frames=12)])
    assert (result.rate.probes, len(result.too_short)) == (12, 1)
    assert result.unmatched == ("p5/0_0", "p5/0_1")
    with pytest.raises(InputError, match="Too few walks"):
        evaluate_gait([walk_of(0), walk_of(1)])
    with pytest.raises(InputError, match="held out, only p0 is left to enrol"):
        evaluate_gait([walk_of(0), walk_of(0, 1), walk_of(1)])


@pytest.mark.parametrize("copy", ["whole", "trimmed", "thinned", "mirrored", "measured", "renamed"])
def test_a_walk_on_both_sides_is_refused(walks, history_from, copy):
    masks, history = synthetic_walk(0, frames=50, height_px=120).masks, walks[0].history
    noise = np.random.default_rng(0).normal(0, 2e-4, history.bands.shape)  # As on `sim`.
    changes = {
        "whole": {},
        "trimmed": {"history": history_from(masks[9:30])},
        "thinned": {"history": history_from(masks[::2])},
        "mirrored": {"history": history_from(masks[..., ::-1])},
        "measured": {"history": replace(history, bands=history.bands + noise, origin="optical")},
        "renamed": {"subject": "p1"},
    }
    with pytest.raises(InputError, match="are the same walk"):
        evaluate_gait(cast(walks, walks[:1], take="9", **changes[copy]))


def test_other_walks_are_no_copies_for_having_the_same_boxes(walks, walk_of):
    boxes = walks[0].history.boxes
    other = replace(walk_of(0, 4).history, boxes=boxes, origin="optical")
    assert evaluate_gait(cast(walks, [walk_of(0, 4)], history=other)).rate.probes == 1


def test_hmh_shows_the_leaky_protocols_apart(walk_of):
    walks = [walk_of(seed, take, region="lower") for seed in range(3) for take in range(2)]
    result = evaluate_gait(walks, GaitMethod("hmh"))
    assert result.rate.probes == 6
    assert result.table(BY_STEP)["0", "0", ""].probes == 9
    assert result.table(UNSPLIT)["0", "0", ""].rank1 == 1
