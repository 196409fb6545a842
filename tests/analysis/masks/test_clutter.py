import numpy as np
import pytest

from gaitbench.bench import api


@pytest.mark.parametrize(("blobs", "status"), [(10, "ok"), (15, "broken")])
def test_a_body_is_not_trusted_once_far_clutter_outweighs_it_twice(blobs, status):
    mask = np.zeros((120, 1100), bool)
    mask[10:110, 20:45] = True
    for left in range(150, 150 + 60 * blobs, 60):
        mask[50:70, left : left + 20] = True
    table = api.digital_table(api.source_from_masks([mask], "walk", 25))
    assert table.status_counts == {status: 1}
