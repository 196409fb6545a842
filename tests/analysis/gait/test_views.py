from dataclasses import replace

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.views import compare_views


def test_a_late_camera_on_the_far_side_is_redundant_and_noise_is_not(walk_of):
    near = walk_of(0, region="lower", frames=120, treadmill=True)
    far = walk_of(0, region="lower", frames=120, treadmill=True, view_deg=180)
    late = replace(far.history, values=far.history.values[7:])
    noise = replace(near.history, values=np.random.default_rng(0).permutation(near.history.values))
    result = compare_views(
        [near, replace(far, history=late), replace(near, history=noise, view="noise")]
    )
    assert result.redundant in ({"0": "180"}, {"180": "0"})
    assert result.periodicity[0] > 0.8 > 0.4 > result.periodicity[2]
    assert result.correlation[0, 2] < 0.4


def test_one_view_or_short_walks_are_refused(walk_of):
    with pytest.raises(InputError, match="No walk is listed in two views"):
        compare_views([walk_of(0), walk_of(1)])
    with pytest.raises(InputError, match="too short to compare, such as p1/0_0"):
        compare_views([walk_of(1, frames=8), walk_of(1, frames=8, view_deg=90)])
