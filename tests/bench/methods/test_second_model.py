"""The product on an optical model that shares no code with the simulator."""

import pytest
from second_model import Parts, open_bench

from gaitbench.bench import api


@pytest.mark.slow
def test_it_calibrates_and_captures_with_honest_error_bars(short_walk, tmp_path):
    profile = api.load_profile("hardware")
    rig, _ = open_bench(Parts(seed=10), profile)
    summary = api.capture(short_walk, tmp_path / "walk.run", rig, profile)
    assert (summary.statuses, summary.verdict.level) == ({"ok": 20}, "good")
    area, second, third = summary.agreement.orders.values()
    assert max(area.error, second.error) < 0.015
    assert third.error < 0.08
    assert min(order.within_two_sd for order in (area, second, third)) >= 0.8
