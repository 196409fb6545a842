import cv2
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import ndimage

from gaitbench.analysis.masks.cleaning import NEIGHBOURS, clean, clean_source, clean_stream
from gaitbench.analysis.masks.sources import open_source, source_from_masks, walks_in
from gaitbench.sim.walker import synthetic_walk

WALK = np.pad(synthetic_walk(frames=24, height_px=120).masks, ((0, 0), (60, 0), (0, 150)))
ODD = 12  # The frame that a test spoils.
_ROWS, _COLS = np.nonzero(WALK[ODD])
TOP, AXIS = _ROWS.min(), int(_COLS.mean())


def cleaned(masks):
    return list(clean_source(source_from_masks(masks, "walk", 25)))


def statuses(masks):
    return {one.frame: one.status for one in cleaned(masks) if one.status != "ok"}


def in_frame(body, shape):
    frame = np.zeros(shape, bool)
    frame[body.top : body.top + body.height, body.left : body.left + body.width] = body.mask
    return frame


@given(st.integers(0, 10_000))
def test_crumbs_are_kept_only_within_a_tenth_of_the_height(seed):
    random = np.random.default_rng(seed)
    mask = random.random((70, 60)) < 0.01
    mask &= ndimage.uniform_filter(mask * 1.0, 3) < 0.15  # Single pixels only.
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


def test_a_walker_cut_into_head_trunk_and_limbs_stays_whole_without_far_specks():
    cut = WALK.copy()
    for first, last in ((16, 34), (58, 66), (84, 98)):
        cut[:, TOP + first : TOP + last] = False
    specked = cut.copy()
    specked[:, 5:11, AXIS : AXIS + 6] = specked[:, 100:108, -20:-12] = True
    for one, truth in zip(cleaned(specked), cut, strict=True):
        assert one.status == "ok"
        np.testing.assert_array_equal(in_frame(one.body, truth.shape), truth)
        assert one.body.left_out == pytest.approx(100 / (truth.sum() + 100))


def test_neighbours_vouch_for_a_head_that_is_too_far_to_be_taken_by_itself():
    masks = WALK.copy()
    masks[ODD, TOP + 10 : TOP + 60] = False
    assert clean(masks[ODD]).height < 70
    assert cleaned(masks)[ODD].body.top == TOP


def test_neighbours_disown_a_speck_above_the_head():
    masks = WALK.copy()
    masks[ODD, TOP - 26 : TOP - 19, AXIS - 3 : AXIS + 4] = True
    assert clean(masks[ODD]).top == TOP - 26
    assert cleaned(masks)[ODD].body.top == TOP


def test_a_flare_larger_than_the_walker_is_not_taken_for_them():
    masks = WALK.copy()
    masks[ODD, 20:50, -130:-10] = True
    one = cleaned(masks)[ODD]
    assert one.status == "ok"
    np.testing.assert_array_equal(in_frame(one.body, WALK[0].shape), WALK[ODD])


@pytest.mark.parametrize(
    "rows, lit", [(slice(TOP, TOP + 21), False), (slice(TOP - 28, TOP + 5), True)]
)
def test_a_body_that_is_shorter_or_taller_than_its_neighbours_is_broken(rows, lit):
    masks = WALK.copy()
    masks[ODD, rows, AXIS - 15 : AXIS + 15] = lit
    assert statuses(masks) == {ODD: "broken"}


def test_much_that_is_left_out_close_to_the_body_makes_it_broken():
    masks = WALK.copy()
    masks[ODD, TOP - 12 : TOP + 18, AXIS + 30 : AXIS + 54] = True
    assert statuses(masks) == {ODD: "broken"}
    masks[ODD] = WALK[ODD] | np.roll(masks[ODD] & ~WALK[ODD], 100, axis=1)
    assert statuses(masks) == {}


def test_a_pattern_of_dots_is_not_passed_off_as_one_of_them():
    dots = np.pad(np.kron(np.ones((5, 5), bool), np.pad(np.ones((4, 4), bool), (0, 30))), 9)
    (one,) = cleaned([dots])
    assert (one.status, one.body.left_out) == ("crowded", pytest.approx(24 / 25))
    dots[9:19, 9:19] = True
    assert statuses([dots]) == {0: "broken"}


def test_two_people_are_crowded_even_while_they_overlap():
    there = synthetic_walk(frames=50, height_px=80).masks
    both = there | there[:, :, ::-1]
    blobs = [cv2.connectedComponents(mask.view(np.uint8))[0] - 1 for mask in both]
    found = [one.status for one in cleaned(both)]
    merged = [status for status, count in zip(found, blobs, strict=True) if count == 1]
    assert {status for status, count in zip(found, blobs, strict=True) if count == 2} == {"crowded"}
    assert merged.count("crowded") > len(merged) / 2


def test_a_smaller_person_farther_off_crowds_a_frame_but_a_pole_does_not():
    masks = WALK.copy()
    far = WALK[ODD, ::2, ::2][:, : AXIS // 2 + 30]
    masks[ODD, : len(far), -far.shape[1] :] = far
    masks[3, 10:170, -20:-15] = True
    assert statuses(masks) == {ODD: "crowded"}


def test_a_picture_of_another_size_has_a_status_of_its_own():
    masks = list(WALK)
    masks[ODD] = np.pad(WALK[ODD], 2)
    assert statuses(masks) == {ODD: "other-size"}


def tight(mask):
    return mask[np.ix_(mask.any(axis=1), mask.any(axis=0))]


def normalised(mask):
    body = tight(mask)
    return np.pad(body, ((0, 0), (60 - body.shape[1] // 2, 60 - (body.shape[1] + 1) // 2)))


def resized(mask):
    return cv2.resize(normalised(mask) * np.uint8(255), (64, 64), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("fit", [resized, tight, lambda mask: np.pad(tight(mask), 4)])
def test_frames_that_were_fitted_to_the_body_do_not_cut_it(fit):
    assert statuses([fit(mask) for mask in WALK]) == {}


def test_a_normalised_frame_still_cuts_at_its_sides_and_a_close_up_at_its_top():
    masks = [resized(mask) for mask in WALK]
    masks[ODD] = np.roll(masks[ODD], 30, axis=1)[:, ::-1] * (np.arange(64) < 32).astype(np.uint8)
    assert statuses(masks) == {ODD: "at-edge"}
    assert set(statuses(WALK[:, TOP + 8 : TOP + 110]).values()) == {"at-edge"}


def ragged_walk():
    random = np.random.default_rng(0)
    masks = WALK.copy()
    for mask in masks:
        mask[TOP + random.integers(-5, 90) :][: random.integers(60)] = False
    return source_from_masks(masks, "ragged", 25)


@pytest.mark.parametrize("rest", [range(9, 24), [0, 23], [5, 6, 15]])
def test_part_of_a_walk_is_cleaned_as_the_whole_is(rest):
    def outcomes(frames):
        return {one.frame: (one.status, one.body.top, one.body.mask.tobytes()) for one in frames}

    whole = outcomes(clean_source(ragged_walk()))
    assert len({status for status, *_ in whole.values()}) > 1
    assert outcomes(clean_source(ragged_walk(), indices=rest)) == {at: whole[at] for at in rest}


def test_a_stream_is_answered_frame_by_frame_from_the_earlier_ones():
    masks = WALK.copy()
    masks[ODD, : TOP + 21] = False
    arrived = []
    frames = (arrived.append(frame) or frame for frame in source_from_masks(masks, "live", 25))
    for one in clean_stream(frames):
        assert one.frame == arrived[-1].index
        assert one.status == ("broken" if one.frame == ODD else "ok")
    assert len(arrived) > NEIGHBOURS


def test_real_side_walks_keep_what_is_lit(data):
    for walk in walks_in(data / "silhouette/quick"):
        source = open_source(walk)
        for frame, one in zip(source, clean_source(source), strict=True):
            assert one.status in ("ok", "at-edge")
            assert one.body.mask.sum() > 0.95 * frame.mask.sum()
