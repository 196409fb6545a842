import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import ndimage

from gaitbench.analysis.masks.cleaning import clean


def in_frame(body, shape):
    frame = np.zeros(shape, bool)
    frame[body.top : body.top + body.height, body.left : body.left + body.width] = body.mask
    return frame


@given(st.integers(0, 10_000))
def test_agrees_with_the_definition_written_in_scipy(seed):
    random = np.random.default_rng(seed)
    mask = random.random((70, 60)) < 0.01
    top, left = random.integers(0, 15, 2)
    mask[top : top + random.integers(20, 55), left : left + 12] = True
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    largest = labels == np.bincount(labels.ravel())[1:].argmax() + 1
    near = 10 * ndimage.distance_transform_edt(~largest) <= largest.any(axis=1).sum()

    expected = np.isin(labels, labels[near & mask])
    np.testing.assert_array_equal(in_frame(clean(mask), mask.shape), expected)


def test_keeps_a_detached_head_and_a_hole_but_not_a_far_speck():
    body = np.zeros((100, 60), bool)
    body[30:80, 20:30] = body[18:26, 22:28] = True
    body[50, 25] = False
    mask = body.copy()
    mask[50, 55] = True
    np.testing.assert_array_equal(in_frame(clean(mask), mask.shape), body)


def test_lower_is_the_lower_half_of_the_box_cropped_again():
    mask = np.zeros((40, 40), bool)
    mask[5:26, 15:20] = mask[8, 2:30] = True
    lower = clean(mask, "lower")
    assert (lower.left, lower.top, lower.width, lower.height) == (15, 15, 5, 11)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("region", ["body", "lower"])
def test_a_body_on_any_edge_is_at_the_edge(turns, region):
    mask = np.zeros((30, 40), bool)
    mask[1:20, 10:15] = True
    mask[29, 39] = True  # A speck that cleaning drops.
    assert not clean(np.rot90(mask, turns), region).at_edge
    mask[0, 10] = True
    assert clean(np.rot90(mask, turns), region).at_edge


def test_an_empty_mask_has_no_body():
    assert clean(np.zeros((5, 5), bool)) is None
