"""Each rule of the verdict, with a fault so mild that no other rule sees it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaitbench.analysis.moments.digital import ORDERS
from gaitbench.bench import api
from gaitbench.bench.runs.records import Header
from gaitbench.bench.runs.verdict import judge_run

FRAMES = 20


def digital_of(masks):
    return api.digital_table(api.source_from_masks(masks, "walk", 25))


@pytest.fixture(scope="module")
def walk():
    return digital_of(api.synthetic_walk(frames=FRAMES).masks)


@pytest.fixture(scope="module")
def ellipses():
    mask = cv2.ellipse(np.zeros((120, 90), np.uint8), (45, 60), (20, 45), 0, 0, 360, 1, -1)
    return digital_of([mask] * FRAMES)


def measured(digital, order, offset, sd, frames=slice(None)):
    """A perfect measurement, but for an order that is `offset` off in some frames."""
    values, sds = digital.values.copy(), np.ones_like(digital.values)
    for name in ORDERS[order]:
        values[frames, api.COLUMNS.index(name)] += offset
        sds[:, api.COLUMNS.index(name)] = sd
    return replace(digital, values=values, sd=sds)


def verdict(optical, digital, region="body", **statuses):
    statuses = statuses or optical.status_counts
    header = Header.model_construct(frames=len(optical), region=region, method="reference")
    return judge_run(header, statuses, api.agreement(optical, digital))


@pytest.mark.parametrize("order, limit", [("area", 0.02), ("order2", 0.02), ("order3", 0.1)])
@pytest.mark.parametrize(
    "times, region, level",
    [
        (0.95, "body", "good"),
        (1.05, "body", "doubtful"),
        (2.95, "body", "doubtful"),
        (3.05, "body", "bad"),
        (1.95, "lower", "good"),
        (2.05, "lower", "doubtful"),
    ],
)
def test_an_error_with_true_error_bars_is_held_to_its_limit(
    walk, order, limit, times, region, level
):
    error = times * limit * np.sqrt(np.mean([walk[name] ** 2 for name in ORDERS[order]]))
    assert verdict(measured(walk, order, error, error), walk, region).level == level


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    "frames, sds, level",
    [
        (6, 2.1, "good"),
        (7, 2.1, "doubtful"),
        (1, 13, "good"),
        (1, 14, "doubtful"),
        (20, 9.1, "bad"),
    ],
)
def test_a_tiny_error_with_false_error_bars_is_not_good(walk, order, frames, sds, level):
    found = verdict(measured(walk, order, sds * 1e-6, 1e-6, slice(frames)), walk)
    assert found.level == level
    assert ("error bars" in found.text) == (level != "good")


def test_the_gravest_finding_decides(walk):
    found = verdict(measured(walk, "area", 120, 1), walk)  # 3% is only doubtful.
    assert found.level == "bad"
    assert found.text.index("error bars") < found.text.index("differs")


def test_one_chance_miss_does_not_spoil_a_run_of_two_frames():
    digital = digital_of(api.synthetic_walk(frames=2).masks)
    assert verdict(measured(digital, "area", 2.5, 1, [0]), digital).level == "good"
    assert verdict(measured(digital, "area", 2.5, 1), digital).level == "doubtful"


@pytest.mark.parametrize("sds, level", [(1, "good"), (2.5, "doubtful"), (10, "bad")])
def test_an_order_near_zero_is_judged_by_its_error_bars(ellipses, sds, level):
    optical = measured(ellipses, "order3", sds * 5e-4, 5e-4)
    order3 = api.agreement(optical, ellipses).order3
    assert np.isnan(order3.error)
    assert order3.describe() == f"near zero, {sds:.1f} sd off"
    assert verdict(optical, ellipses).level == level


@pytest.mark.parametrize(
    "statuses, level",
    [
        ({"ok": 18, "broken": 1, "crowded": 1}, "good"),
        ({"ok": 17, "broken": 1, "crowded": 1, "other-size": 1}, "doubtful"),
        ({"ok": 5, "at-edge": 5, "empty": 5, "missing": 5}, "good"),
        ({"ok": 19, "saturated": 1}, "doubtful"),
        ({"ok": 19, "unreadable": 1}, "doubtful"),
        ({"ok": 19, "swamped": 1}, "doubtful"),
        ({"ok": 10, "skipped": 10}, "good"),
        ({"ok": 4, "skipped": 5, "empty": 11}, "doubtful"),
        ({"ok": 19, "unverified": 1}, "bad"),
    ],
)
def test_lost_frames_count(walk, statuses, level):
    assert verdict(measured(walk, "area", 0, 1), walk, **statuses).level == level


def test_a_rate_earns_no_wider_limit(walk):
    error = 1.05 * 0.02 * np.sqrt(np.mean(walk["m00"] ** 2))
    header = Header.model_construct(frames=FRAMES, region="body", method="tiles", rate=30)
    agreed = api.agreement(measured(walk, "area", error, error), walk)
    assert judge_run(header, walk.status_counts, agreed).level == "doubtful"
