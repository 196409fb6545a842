import cv2
import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.cleaning import clean_source
from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.analysis.masks.tones import to_mask
from gaitbench.sim.walker import synthetic_walk

MASKS = synthetic_walk(frames=8, height_px=120).masks
_ROWS = np.flatnonzero(MASKS.any(axis=(0, 2)))
DOWN = (np.arange(MASKS.shape[1])[:, None] - _ROWS[0]) / len(_ROWS)  # From head to feet.
SHADOWS = np.roll(MASKS, (4, 25), axis=(1, 2)) & (DOWN > 0.5)


def read(pictures):
    source = source_from_masks(pictures, "walk", 25)
    return np.array([frame.mask for frame in source]), " ".join(source.notes)


def parts(*tones):
    """The body in as many horizontal parts as it has tones after the ground's."""
    part = (DOWN * (len(tones) - 1)).astype(int).clip(0, len(tones) - 2)
    return np.array(tones, np.uint8)[MASKS * (part + 1)]


@pytest.mark.parametrize(
    "pictures, said",
    [
        (parts(0, 1, 2), "1, 2"),
        (parts(*range(15)), "13, 14"),
        (parts(255, 0, 1, 2), "below 127.5"),
        (parts(0, 127, *[255] * 6), "127, 255"),
        (parts(0, 255, 127), "127, 255"),
        (parts(0, 255, 127, 255), "127, 255"),
        (parts(0, 255, 255, 255, 255, 100), "100, 255"),
        (parts(2, 1, 3), "1, 3"),
        (parts(0, 255, 215), "more than two tones"),
        (parts((0, 0, 0), (128, 0, 0), (0, 128, 0), (0, 0, 128)), "#008000"),
        (parts(0, 1, 2).astype(np.int64), "1, 2"),
        (np.where(MASKS, 255, SHADOWS * 127).astype(np.uint8), "127 is taken for shadow"),
    ],
)
def test_labels_give_the_whole_body_and_say_so(pictures, said):
    masks, notes = read(pictures)
    np.testing.assert_array_equal(masks, MASKS)
    assert said in notes


def test_plain_masks_need_no_word():
    assert read(MASKS * np.uint8(255))[1] == ""


def test_shadows_are_left_out_after_compression_too():
    pictures = np.where(MASKS, 255, SHADOWS * 127).astype(np.uint8)
    masks, _ = read([cv2.imdecode(cv2.imencode(".jpg", one)[1], 0) for one in pictures])
    assert (masks != MASKS).sum() < 0.02 * MASKS.sum()


def test_an_undecided_outline_is_shared_between_body_and_ground():
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    bands = [cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, disc) for mask in MASKS]
    masks, notes = read(np.where(bands, 255, 15 * MASKS).astype(np.uint8))
    assert (masks != MASKS).sum() < 0.08 * MASKS.sum()
    assert "255 outlines" in notes


def test_labels_for_the_whole_scene_are_refused_with_a_question():
    scene = np.where(MASKS, 12, np.where(DOWN > 0.5, 3, 2)).astype(np.uint8)
    with pytest.raises(InputError, match=r"Which of \d, \d, 12 are the body"):
        read(scene)


@pytest.mark.parametrize("full", [np.float32(1), np.uint8(255)])
def test_a_faint_smudge_in_a_probability_map_is_empty(full):
    maps = MASKS * 0.98
    maps[3] = 0
    maps[3, 20:28, 20:32] = 0.02
    assert not read((maps * full).astype(full.dtype))[0][3].any()
    assert not to_mask(maps[3]).any()


@pytest.mark.parametrize("inverted", [False, True])
def test_a_margin_is_not_the_figure_and_cuts_like_an_edge(inverted):
    masks = MASKS.copy()
    masks[5] = np.roll(masks[5], -np.flatnonzero(masks[5].any(axis=0))[0], axis=1)
    margins = (0, 0), (10, 30), (40, 3)
    pictures = np.pad(masks, margins, constant_values=True) ^ inverted
    np.testing.assert_array_equal(read(pictures)[0], np.pad(masks, margins))
    found = [one.status for one in clean_source(source_from_masks(pictures, "walk", 25))]
    assert found == ["ok"] * 5 + ["at-edge", "ok", "ok"]


def test_in_one_picture_a_white_margin_is_told_from_a_plate_with_a_hole():
    picture = np.pad(MASKS[0], 8, constant_values=True)
    np.testing.assert_array_equal(to_mask(picture), np.pad(MASKS[0], 8))
    np.testing.assert_array_equal(to_mask(~picture), ~picture)


def test_a_white_letter_and_a_black_walker_are_the_figure_when_cropped_tight():
    letter = np.ones((50, 36), bool)
    letter[10:20, 10:] = letter[30:40, 10:] = False
    np.testing.assert_array_equal(to_mask(letter), letter)
    walker = MASKS[0][np.ix_(MASKS[0].any(axis=1), MASKS[0].any(axis=0))]
    np.testing.assert_array_equal(to_mask(~walker), walker)


def test_one_inverted_picture_among_others_is_turned_back():
    pictures = MASKS.copy()
    pictures[2] = ~pictures[2]
    np.testing.assert_array_equal(read(pictures)[0], MASKS)


@pytest.mark.parametrize(
    "body, tone, margins",
    [(1, 255, ((9, 9), (9, 9))), (255, 255, ((0, 15), (0, 0))), (255, 114, ((30, 30), (0, 0)))],
)
def test_a_margin_may_outshine_the_body_be_grey_or_lie_on_one_side(body, tone, margins):
    pictures = np.pad(MASKS * np.uint8(body), ((0, 0), *margins), constant_values=tone)
    np.testing.assert_array_equal(read(pictures)[0], np.pad(MASKS, ((0, 0), *margins)))


@pytest.mark.parametrize("trunk, legs", [((225, 256), (35, 60)), ((40, 256), (40, 256))])
def test_a_photograph_cut_out_on_black_is_not_cut_again(trunk, legs):
    random = np.random.default_rng(0)
    tones = np.where(DOWN < 0.5, *(random.integers(*part, MASKS.shape) for part in (trunk, legs)))
    with pytest.raises(InputError, match="photographs"):
        read((tones * MASKS).astype(np.uint8))


def test_a_label_that_stays_while_the_walker_passes_is_scenery():
    masks = synthetic_walk(frames=50, height_px=60).masks
    chair = np.zeros(masks.shape[1:], np.uint8)
    chair[-40:-10, 60:95] = 9
    found, notes = read(np.where(masks, np.uint8(15), chair))
    np.testing.assert_array_equal(found, masks)
    assert "left out: 9" in notes


@pytest.mark.parametrize("unseen", [0, 255])
def test_a_transparent_margin_does_not_make_the_picture_a_cut_out(unseen):
    margins = (0, 0), (9, 9), (12, 5)
    grey = np.pad(MASKS * np.uint8(255), margins, constant_values=unseen)
    alpha = np.pad(np.full(MASKS.shape, 255, np.uint8), margins)
    found, _ = read(np.stack([grey, grey, grey, alpha], axis=-1))
    np.testing.assert_array_equal(found, np.pad(MASKS, margins))


def test_some_masks_of_a_walk_may_be_saved_in_colour():
    pictures = list(MASKS * np.uint8(255))
    pictures[2:] = [np.dstack([one] * 3) for one in pictures[2:]]
    np.testing.assert_array_equal(read(pictures)[0], MASKS)


@pytest.mark.parametrize("shape", [cv2.MORPH_RECT, cv2.MORPH_ELLIPSE])
@pytest.mark.parametrize("size", [3, 4, 5, 7])
def test_a_void_outline_around_the_body_is_left_out(shape, size):
    kernel = cv2.getStructuringElement(shape, (size, size))
    outlined = [255 * cv2.dilate(mask.view(np.uint8), kernel) for mask in MASKS]
    np.testing.assert_array_equal(read(np.where(MASKS, 15, outlined).astype(np.uint8))[0], MASKS)
