"""Aligning and calibrating, clicked through."""

import re

import cv2
import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.sim.truth import draw_truth

TRUTH = draw_truth(load_profile("sim"))

pytestmark = pytest.mark.slow


def cells(table, column):
    return {
        table.item(at, 0).text(): table.item(at, column).text() for at in range(table.rowCount())
    }


def test_calibrating_from_a_dark_bench(operator, console_home):
    window, view = operator.window, operator.window.calibrate
    operator.calibrate()
    states = cells(view.routines, 1)
    assert states.pop("tiles") == "not run"  # It waits until that method is used.
    assert set(states.values()) == {"in force"}
    angle = re.search(r"[\d.]+", cells(view.routines, 2)["polarizer"])[0]
    assert float(angle) % 180 == pytest.approx(TRUTH.extinction_deg % 180, abs=0.3)
    operator.until(lambda: "passed" in window.bench_bar.health.text())
    assert window.bench_bar.age.text() == "Calibrated just now"
    assert window.bench_bar.simulated.text() == "SIMULATED"
    for routine, name in list(enumerate(states))[1:]:  # The first has no plot.
        view.routines.selectRow(routine)
        operator.until(lambda name=name: name in view.result.title.text() and view.plots.count())
        assert view.captions.text()
        assert operator.cut_off() == []

    records = len(list(console_home.glob("calibrations/*/*.json")))
    operator.click(view.run_chosen)
    operator.wait_idle()
    assert len(list(console_home.glob("calibrations/*/*.json"))) == records + 1
    assert int(re.search(r"(\d+) exposures", operator.message)[1]) < 200
    operator.click(view.check)
    operator.wait_idle()
    assert operator.message.startswith("The bench passes")
    assert view.lcd.caption.text() == "Check shape"


def test_a_refusal_shows_its_remedy_and_the_health(calibrated):
    window = calibrated.window
    calibrated.open_bench(calibrated.write_profile("  fault: laser-off\n"))
    calibrated.until(lambda: "Not checked" in window.bench_bar.health.text())
    calibrated.calibrate()
    assert "Check that the laser is on" in calibrated.message
    assert "Report" in window.banner.next_steps
    assert cells(window.calibrate.routines, 1)["polarizer"] == "failed"
    calibrated.until(lambda: "failed" in window.bench_bar.health.text())
    calibrated.next_step("Align")
    assert window.tabs.currentWidget() is window.align


def test_alignment_follows_its_controls(operator):
    view = operator.go(operator.window.align)
    operator.click(view.start)
    operator.until(lambda: view.exposure.text().endswith(" ms"))
    operator.enter(view.angle, f"{TRUTH.extinction_deg:.2f}")
    operator.until(lambda: re.fullmatch(r"\d{3}:1", view.contrast.text()))
    assert float(view.contrast.text()[:-2]) == pytest.approx(TRUTH.contrast, rel=0.1)
    assert 3 < float(view.spot.text().removesuffix(" px")) < 6
    operator.enter(view.mounts.focus, "6")
    operator.until(lambda: view.focus_card.trace.getData()[1][-1] > 15)
    assert view.focus_card.best < 6
    operator.enter(view.mounts.focus, "0")
    view.pattern.setCurrentText("double slit")
    operator.enter(view.period, "100")
    assert operator.cut_off() == []

    view.pattern.setCurrentText("lit")
    operator.enter(view.exposure, "2.5")
    operator.until(lambda: view.fourier.caption.text() == "2.5 ms, peak 100%")
    assert view.fourier.seen.counts.shape == (480, 640)
    assert view.plots.across.getData()[1].max() >= view.fourier.seen.saturation_counts
    assert (10 ** view.plots.histogram.getData()[1]).round().sum() == pytest.approx(
        480 * 640, abs=64
    )
    operator.click(operator.window.activity_bar.stop)
    operator.wait_idle()
    assert view.contrast.text() == "–"
    assert operator.message == ""


def test_a_picture_is_loaded_measured_and_its_transform_saved(calibrated, tmp_path):
    letter = np.zeros((100, 80), np.uint8)
    letter[10:90, 10:30] = letter[70:90, 10:70] = 255
    cv2.imwrite(str(tmp_path / "letter.png"), letter)
    view = calibrated.go(calibrated.window.align)
    calibrated.choose(view.load, tmp_path / "letter.png")
    calibrated.until(lambda: calibrated.window.bench.activity == "aligning")
    calibrated.click(view.measure)
    calibrated.wait_idle()
    assert cells(view.values, 2)["m00"] in ("2400", "2400.0")
    assert float(cells(view.values, 1)["m00"].split("±")[0]) == pytest.approx(2400, rel=0.02)
    assert calibrated.cut_off() == []
    calibrated.choose(view.save_moments, tmp_path / "moments.csv")
    calibrated.wait_idle()
    name, optical, _, digital = (tmp_path / "moments.csv").read_text().splitlines()[1].split(",")
    assert (name, float(optical), float(digital)) == ("m00", pytest.approx(2400, rel=0.02), 2400)
    calibrated.choose(view.save, tmp_path / "plane.png")
    calibrated.wait_idle()
    saved = cv2.imread(str(tmp_path / "plane.png"), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(saved, view.fourier.seen.counts)

    frequency, length_px = view.fourier.view.scale_bar()
    camera_px = length_px * saved.shape[1] / view.fourier.view.picture.sceneBoundingRect().width()
    assert frequency == pytest.approx(camera_px * 3.75e-3 / (632.8e-6 * 500), rel=0.01)  # x / λf

    view.pattern.setCurrentText("grey level")
    calibrated.enter(view.grey, "0")
    calibrated.click(view.measure)
    calibrated.wait_idle()
    assert float(view.transmission.text()[:-1]) == pytest.approx(100 / TRUTH.contrast, rel=0.1)
    view.pattern.setCurrentText("disc")


def test_a_hand_turned_polarizer_asks_in_a_dialog(operator):
    by_hand = ("polarizer:\n  driver: sim", "polarizer:\n  driver: manual")
    operator.open_bench(operator.write_profile(replace=by_hand))
    view, request = operator.go(operator.window.align), operator.window.request
    operator.click(view.start)
    operator.until(lambda: view.exposure.text().endswith(" ms"))
    assert view.angle.text() == "–"
    operator.enter(view.angle, "40.1")
    operator.until(request.isVisible)
    assert request.text() == "Turn the polarizer to 40°."
    operator.click(request.defaultButton())
    operator.until(lambda: view.angle.value() == 40)

    operator.enter(view.angle, "50")
    operator.until(request.isVisible)
    request.close()  # Nobody has turned it, so the work must not go on.
    operator.wait_idle()
    assert view.angle.text() == "–"


def test_a_bad_profile_is_a_message_with_a_way_on(operator):
    operator.open_bench(operator.write_profile("  colour: <b>red</b>\n"))
    assert "colour" in operator.message
    assert not operator.window.calibrate.run_all.isEnabled()
    operator.write_profile()
    operator.next_step("Reconnect")
    operator.wait_idle()
    assert operator.window.calibrate.run_all.isEnabled()
