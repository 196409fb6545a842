"""What follows from a run's stored modes."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from scipy import ndimage

from gaitbench.bench import api

pytestmark = pytest.mark.slow


def test_any_smooth_weight_has_the_sum_that_the_pixels_give(finished_run):
    def weight(x, y):
        return np.cos(y / 20) + x / 100

    values, sd = finished_run.modes().moment(weight)
    frames = np.flatnonzero(finished_run.optical().status == "ok")[::2]
    sums = [weight(*np.nonzero(finished_run.frame(k).body_in_place)[::-1]).sum() for k in frames]
    np.testing.assert_allclose(values[frames], sums, rtol=0.03)
    assert 0.4 < np.sqrt(np.mean(((values[frames] - sums) / sd[frames]) ** 2)) < 1.7
    assert np.isnan([values[3], sd[3]]).all()


def test_a_weight_of_one_gives_the_area_and_one_too_fine_gives_nothing(finished_run):
    modes, table = finished_run.modes(), finished_run.optical()
    np.testing.assert_allclose(modes.moment(lambda x, y: 1), [table["m00"], table["m00_sd"]], 1e-3)
    assert np.isnan(modes.moment(lambda u, v: np.cos(40 * u), "box")).all()
    with pytest.raises(api.InputError, match="one real number"):
        modes.moment(lambda x, y: 1j * x)


def test_light_reconstructs_the_silhouette_blurred(finished_run):
    body, picture = finished_run.frame(10).body, finished_run.modes().picture(10)
    blurred = ndimage.gaussian_filter(body * 1.0, np.divide(body.shape, (40, 25)))
    assert np.corrcoef(picture.ravel(), blurred.ravel())[0, 1] > 0.95
    with pytest.raises(api.InputError, match="Frame 3 has no modes"):
        finished_run.modes().picture(3)


def test_modes_and_their_uncertainty_are_under_a_twentieth_of_the_run(finished_run):
    with closing(sqlite3.connect(finished_run.path)) as db:
        (modes,) = db.execute("SELECT sum(length(modes)) FROM frames").fetchone()
        (shared,) = db.execute("SELECT sum(length(mode_covariance)) FROM setups").fetchone()
    assert 0 < modes + shared < 0.05 * finished_run.path.stat().st_size
