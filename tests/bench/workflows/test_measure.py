"""Still pictures on the bench."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from gaitbench.analysis.moments.reading import Cause, Rejection
from gaitbench.bench import api
from gaitbench.bench.capture.measurer import CHECKS_AT_SETUP, Measurer
from gaitbench.bench.methods.reference import ReferenceScheme
from gaitbench.calibration.errors import BenchChanged

pytestmark = pytest.mark.slow


def letter(angle_deg=0, scale=1.0, shift=(0, 0)):
    """A bold F, which has no symmetry."""
    picture = np.zeros((200, 200), np.uint8)
    picture[30:170, 55:95] = picture[30:65, 55:155] = picture[90:120, 55:135] = 255
    matrix = cv2.getRotationMatrix2D((100, 100), angle_deg, scale)
    matrix[:, 2] += shift
    return cv2.warpAffine(picture, matrix, (200, 200), flags=cv2.INTER_NEAREST)


@pytest.fixture(scope="module")
def bench():
    profile = api.load_profile("sim", ["sim.noise_seed=1"])
    with api.open_rig(profile) as rig:
        yield rig, profile


@pytest.mark.parametrize("method", ["reference", "direct"])
def test_parts_lines_and_greys_agree_with_opencv(bench, method):
    parts = np.zeros((120, 160), np.uint8)
    parts[5:45, 5:50] = parts[90:115, 110:150] = 255
    ring = cv2.circle(np.zeros((150, 150), np.uint8), (75, 75), 68, 255, 7)
    shaded = (letter() * np.linspace(0.3, 1, 200)).astype(np.uint8)
    pictures = [parts, ring, shaded]
    for picture, still in zip(pictures, api.measure(pictures, *bench, method=method), strict=True):
        expected = cv2.moments(picture / 255)
        assert still.status == "ok"
        assert still.optical["m00"] == pytest.approx(expected["m00"], rel=0.02)
        for name in ("nu20", "nu11", "nu02"):
            size = np.hypot(expected["nu20"], expected["nu02"])
            assert still.optical[name] == pytest.approx(expected[name], abs=0.02 * size)
        for name in expected.keys() & still.digital.keys():
            assert still.digital[name] == pytest.approx(expected[name], rel=1e-4, abs=1e-6)
            assert abs(still.optical[name] - expected[name]) < 4.5 * still.sd[name], name


def test_fixed_placement_tests_invariance_with_light(bench):
    letters = [letter(), letter(shift=(30, -20)), letter(scale=0.8), letter(30)]
    fixed = api.measure(letters, *bench, placement="fixed")
    first, shifted, scaled, _ = fixed
    assert all(np.mean(one.pattern != first.pattern) > 0.05 for one in fixed.pictures[1:])
    assert shifted.optical["cx"] - first.optical["cx"] == pytest.approx(30, abs=1)
    assert scaled.optical["m00"] / first.optical["m00"] == pytest.approx(0.64, rel=0.03)
    assert [one.optical["hu1"] for one in fixed] == pytest.approx([first.digital["hu1"]] * 4, 0.04)
    fitted = api.measure(letters[:2], *bench)
    assert np.array_equal(fitted[0].pattern, fitted[1].pattern)


def test_a_small_letter_keeps_its_shape_wherever_it_lies(bench):
    letters = [letter(scale=0.45, shift=shift) for shift in [(-60, 50), (55, -40)]]
    for one in api.measure(letters, *bench, placement="fixed"):
        assert one.optical["hu1"] == pytest.approx(one.digital["hu1"], rel=0.03)


def test_the_transform_is_that_of_the_picture_alone(bench):
    bars = np.tile(np.arange(160) % 80 < 40, (100, 1))
    (still,) = api.measure(bars, *bench, placement="fixed")
    fx, fy = still.plane.frequencies(still.transform.shape) * still.pattern.shape[1]
    counts = cv2.GaussianBlur(still.transform.astype(float), (0, 0), 3) * (abs(fx) > 1.2)
    peak = np.unravel_index(counts.argmax(), counts.shape)
    assert (abs(fx[peak]), fy[peak]) == pytest.approx((2, 0), abs=0.25)


def test_what_cannot_be_measured_is_missing(bench):
    speck = np.zeros((400, 400), bool)
    speck[100, 100] = True
    measured = api.measure([np.zeros((9, 9)), speck], *bench, placement="fixed", method="direct")
    assert [one.status for one in measured] == ["empty", "faint"]
    assert np.isnan([list(one.optical.values()) for one in measured]).all()
    assert measured[1].digital["m00"] == 1
    assert len(repr(measured)) < 200


def test_a_result_that_no_check_verifies_is_not_given(bench, mocker):
    outcomes = [*[None] * CHECKS_AT_SETUP, BenchChanged("Knocked."), *[None] * 20]
    mocker.patch.object(Measurer, "check", side_effect=outcomes)
    decode = mocker.spy(ReferenceScheme, "decode")
    (still,) = measured = api.measure(letter(), *bench, repeats=1)
    first, second = (reading.moments[0] for (reading,) in decode.spy_return_list)
    box_area = np.prod(np.ptp(np.nonzero(letter()), axis=1) + 1)
    assert still.optical["m00"] == pytest.approx(second * box_area, rel=1e-12)
    assert first != second
    assert measured.events[-1].startswith("Knocked.")


def spoil_readings(mocker, *spoilers):
    """Pass the next pictures' readings through these functions, one each."""
    decode, waiting = ReferenceScheme.decode, iter(spoilers)
    mocker.patch.object(Measurer, "check")
    mocker.patch.object(
        ReferenceScheme, "decode", lambda *given: [next(waiting, lambda r: r)(*decode(*given))]
    )


def test_a_picture_is_faint_once_its_area_is_under_five_sd(bench, mocker):
    def at(sds):
        return lambda sound: replace(sound, covariance=np.eye(10) * (sound.modes[0] / sds) ** 2)

    spoil_readings(mocker, at(5.5), at(4.5))
    assert [one.status for one in api.measure([letter()] * 2, *bench, repeats=1)] == ["ok", "faint"]


def test_exposures_that_are_rejected_are_taken_again(bench, mocker):
    spoil_readings(mocker, lambda sound: Rejection(Cause.BRIGHTNESS, "Dim."))
    (still,) = api.measure(letter(), *bench, repeats=1)
    assert still.optical["m00"] == pytest.approx(still.digital["m00"], rel=0.02)


def test_the_command_reports_pictures_and_keeps_their_names_as_text(gaitbench, bench, tmp_path):
    path, page = tmp_path / "F & co.png", tmp_path / "f.html"
    Image.fromarray(letter()).save(path)
    (still,) = json.loads(gaitbench("measure", path, "--json", "--report", page).stdout)["pictures"]
    assert still["status"] == "ok"
    assert still["optical"]["m00"] == pytest.approx(still["digital"]["m00"], rel=0.02)
    assert "F &amp; co.png" in page.read_text("utf-8")


def test_stills_are_kept_in_a_run_that_reanalyses(bench, tmp_path):
    pictures, out = [letter(scale=0.6, shift=(30, 9)), letter() // 2], tmp_path / "letters.run"
    small, grey = api.measure(pictures, *bench, placement="fixed", zernike=4, repeats=2, out=out)
    assert grey.optical["z2_2"] == pytest.approx(grey.digital["z2_2"], rel=0.05)
    run = api.open_run(out)
    again = api.reanalyse(run, tmp_path / "again.run").optical()
    assert again["nu21"] == pytest.approx([small.optical["nu21"], grey.optical["nu21"]])
    assert api.inspect_run(run).intact
    assert api.write_run_report(run, tmp_path / "letters.html").verdict.level == "good"
    with pytest.raises(api.InputError, match="exists"):
        api.measure(pictures, *bench, out=out)
