from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.analysis.moments.agreement import agreement
from gaitbench.analysis.moments.digital import COLUMNS
from gaitbench.analysis.moments.table import digital_table
from gaitbench.sim.walker import synthetic_walk


@pytest.fixture(scope="module")
def digital():
    return digital_table(source_from_masks(synthetic_walk(frames=40).masks, "walk", 25))


def test_a_known_scale_error_is_recovered_in_every_order(digital):
    optical = replace(digital, values=1.03 * digital.values, sd=0.02 * abs(digital.values))
    agreed = agreement(optical, digital)
    for order in agreed.orders.values():
        assert order.error == pytest.approx(0.03)
        assert order.within_two_sd == 1
    assert agreed.area.limits[0] < agreed.area.bias < agreed.area.limits[1]
    assert agreed.area.bias == pytest.approx(0.03, rel=0.01)
    assert agreement(replace(optical, sd=optical.sd / 2), digital).order3.within_two_sd == 0


def test_the_error_pools_an_order_over_the_frames_that_have_values(digital):
    values = digital.values * np.random.default_rng(1).normal(1, 0.4, digital.values.shape)
    values[5:9] = np.nan
    values[10:14, COLUMNS.index("hu5")] = 0
    optical = replace(digital, values=values)
    agreed = agreement(optical, digital)

    kept = np.isfinite(optical["m00"])
    names = ("nu30", "nu21", "nu12", "nu03")
    seen, true = (np.array([table[name][kept] for name in names]) for table in (optical, digital))
    assert agreed.frames == 36
    assert agreed.order3.error == pytest.approx(np.linalg.norm(seen - true) / np.linalg.norm(true))
    expected = spearmanr(optical["hu5"][kept], digital["hu5"][kept]).statistic
    assert agreed.hu5_rank_correlation == pytest.approx(expected)


def test_nothing_measured_gives_no_figure(digital):
    agreed = agreement(replace(digital, values=digital.values * np.nan), digital)
    assert agreed.frames == 0
    assert np.isnan([agreed.area.error, agreed.order3.bias, agreed.hu5_rank_correlation]).all()
