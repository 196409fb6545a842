"""Runs that have too few values to judge, and which verdicts stop a job."""

from dataclasses import replace

import numpy as np
import pytest

from gaitbench.bench import api
from gaitbench.bench.runs.verdict import RunVerdict, judge_run

FRAMES = 5


def verdict(with_values, **statuses):
    """The first frames are measured perfectly, and the rest have no values."""
    masks = api.synthetic_walk(frames=FRAMES).masks
    digital = api.digital_table(api.source_from_masks(masks, "walk", 25))
    values = digital.values.copy()
    values[with_values:] = np.nan
    optical = replace(digital, values=values, sd=np.ones_like(values))
    header = api.runs.Header.model_construct(frames=FRAMES, region="body", method="direct")
    return judge_run(header, statuses, api.agreement(optical, digital))


def test_a_run_is_bad_once_most_of_it_is_swamped():
    assert verdict(3, ok=3, swamped=2).level == "doubtful"
    assert verdict(2, ok=2, swamped=3).level == "bad"


def test_a_run_with_no_values_is_bad_though_nothing_disagrees():
    assert verdict(1, ok=1, empty=4).level == "good"
    assert verdict(0, empty=5).level == "bad"


@pytest.mark.parametrize("level", ["good", "doubtful", "bad"])
def test_only_a_bad_run_fails_its_job(level):
    refusal = RunVerdict(level, "Why.").refusal("a.run")
    assert isinstance(refusal, api.BenchError) == (level == "bad")
