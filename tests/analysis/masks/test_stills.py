import numpy as np
import pytest
from PIL import Image

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.stills import read_still, still_weights

RAMP = np.tile(np.arange(0, 200, 20, dtype=np.uint8), (8, 1))
BAR = RAMP > 90


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("grey.png", RAMP),
        ("deep.png", RAMP.astype(np.uint16) * 257),
        ("deep.pgm", RAMP.astype(np.uint16) * 257),
        ("float.TIF", RAMP.astype(np.float32) / 255),
        ("colour.bmp", np.dstack([RAMP] * 3)),
        ("palette.gif", RAMP),
        ("opaque.png", np.dstack([RAMP] * 3 + [np.full_like(RAMP, 255)])),
        ("white on clear.png", np.dstack([np.full_like(RAMP, 255), RAMP])),
        ("black on clear.png", np.dstack([0 * RAMP] * 3 + [RAMP])),
    ],
)
def test_a_pixel_weighs_its_grey_level_over_the_full_scale(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert read_still(str(tmp_path / name)) == pytest.approx(RAMP / 255, abs=1e-6)


@pytest.mark.parametrize("picture", [BAR, BAR * 1, BAR * 255.0, (BAR * 100 + 20).astype(np.uint8)])
def test_of_two_tones_the_lighter_weighs_one(picture):
    assert np.array_equal(still_weights(picture), BAR)


def test_one_tone_is_a_grey_level():
    assert still_weights(np.full((3, 3), 51)) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (RAMP * 1.0, "from 0 to 1"),
        (RAMP / 255 - 0.1, "from 0 to 1"),
        (np.where(BAR, np.nan, 0), "not numbers"),
        (np.zeros((5, 20, 20)), "shape"),
        (np.zeros((0, 20)), "shape"),
        (np.array([["a"]]), "holds numbers"),
    ],
)
def test_an_array_that_is_no_picture_is_refused(picture, cause):
    with pytest.raises(InputError, match=cause):
        still_weights(picture)


def test_a_file_that_is_no_still_is_refused(tmp_path):
    page = Image.fromarray(RAMP)
    page.save(tmp_path / "walk.tif", save_all=True, append_images=[page])
    (tmp_path / "text.png").write_text("no")
    causes = {"walk.tif": "2 pictures", "text.png": "damaged", "": "not an", "no.png": "not exist"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_still(tmp_path / name)


@pytest.mark.parametrize(
    "suffix, paper, error", [("png", 255, 0), ("png", 230, 0), ("jpg", 240, 0.03)]
)
def test_a_dark_letter_on_a_light_ground_is_the_figure(tmp_path, suffix, paper, error):
    letter = np.zeros((90, 70), bool)
    letter[15:75, 20:31] = letter[15:26, 20:55] = letter[41:50, 20:45] = True
    Image.fromarray(np.where(letter, 0, paper).astype(np.uint8)).save(tmp_path / f"f.{suffix}")
    assert np.abs(read_still(tmp_path / f"f.{suffix}") - letter).sum() <= error * letter.sum()
    assert np.array_equal(still_weights(~letter), ~letter)
