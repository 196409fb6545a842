"""Each rule for strangers, with a stranger whom only that rule refuses."""

from dataclasses import replace

import pytest

from gaitbench.analysis.gait.model import enroll, identify

pytestmark = pytest.mark.slow


def named(model, *walks):
    return [identify(model, walk.history).subject for walk in walks]


def test_a_stranger_must_come_near_what_the_subjects_score(walk_of):
    model = enroll([walk_of(seed, take) for seed in range(6) for take in (0, 1)])
    assert named(model, walk_of(9), walk_of(22), walk_of(4, 2)) == [None, None, "p4"]


def test_with_one_walk_each_its_halves_tell_what_the_subjects_score(walk_of):
    model = enroll([walk_of(seed) for seed in range(6)])
    assert named(model, walk_of(9), walk_of(16), walk_of(4, 2)) == [None, None, "p4"]


def test_where_two_subjects_pass_for_each_other_a_third_like_them_is_unknown(walk_of):
    twins = [replace(walk_of(0, 2), subject="twin"), walk_of(0), walk_of(1), walk_of(2)]
    assert named(enroll(twins), walk_of(0, 1)) == [None]


def test_subjects_who_hardly_match_themselves_do_not_let_everyone_in(walk_of):
    muddled = [replace(walk_of(seed), subject=f"s{seed % 2}", take="") for seed in range(4)]
    assert named(enroll(muddled), *map(walk_of, range(4, 8))) == [None] * 4
