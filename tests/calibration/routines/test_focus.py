import re

import numpy as np
import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines.focus import Focus

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("defocus_mm", "rotation_deg", "mirrored", "way"),
    [(10, 1, False, "towards"), (-10, -2, True, "away from"), (6.8, 60, True, "towards")],
)
def test_says_how_far_and_which_way_to_move(
    calibrated_until, defocus_mm, rotation_deg, mirrored, way
):
    with pytest.raises(CalibrationRefused, match=f"mm {way} the lens.*assumes") as refusal:
        calibrated_until(
            "focus",
            f"sim.lens.defocus={defocus_mm} mm",
            f"sim.camera.rotation={rotation_deg} deg",
            f"sim.camera.mirrored={mirrored}",
        )
    advised_mm = float(re.search(r"Move it ([\d.]+) mm", str(refusal.value))[1])
    assert advised_mm == pytest.approx(abs(defocus_mm), abs=0.4)


def test_measures_a_defocus_that_it_accepts_on_other_optics(calibrated_until):
    overrides = "sim.lens.defocus=-1.2 mm", "sim.beam.wavefront_waves=0"
    calibration, _ = calibrated_until("focus", *overrides, bench="sim-green")
    assert calibration.result(Focus).defocus_m == pytest.approx(-1.2e-3, abs=0.05e-3)


def test_astigmatism_is_told_from_defocus(open_sim, run_until):
    """A weak cylinder lens moves one line focus by 4 mm, and so the mean focus by 2 mm."""
    rig, truth = open_sim("sim.lens.defocus=0 mm", "sim.beam.wavefront_waves=0")
    optics, cols = truth.optics, truth.panel_shape[1]
    slopes = (np.arange(cols) - cols / 2) * optics.slm_pitch_m / optics.focal_length_m
    cylinder = np.exp(1j * np.pi * 4e-3 * slopes**2 / optics.wavelength_m)
    rig.camera.bench.beam *= cylinder.astype(np.complex64)
    focus = run_until("focus", rig, optics).result(Focus)
    assert focus.astigmatism_m == pytest.approx(4e-3, abs=0.3e-3)
    assert abs(focus.defocus_m) == pytest.approx(2e-3, abs=0.2e-3)
    assert re.search(r"astigmatism [34]\.\d mm", focus.summary())


def test_the_central_patch_gives_the_axis_despite_coma(noisy_bench):
    calibration, truth = noisy_bench
    focus = calibration.result(Focus)
    assert (focus.axis_col, focus.axis_row) == pytest.approx(truth.axis_px, abs=0.3)


def test_refuses_an_lcd_that_shows_greys_but_no_detail(open_sim, run_until, mocker):
    rig, truth = open_sim()
    show = rig.camera.bench.show
    mocker.patch.object(rig.camera.bench, "show", lambda grey: show(grey * 0 + grey[0, 0]))
    with pytest.raises(CalibrationRefused, match="pixel for pixel"):
        run_until("focus", rig, truth.optics)


def test_patches_that_a_stop_darkens_are_moved_inwards(calibrated_until):
    overrides = "sim.lens.defocus=-2 mm", "sim.beam.wavefront_waves=0"
    calibration, _ = calibrated_until("focus", *overrides, "sim.beam.stop_diameter=14 mm")
    assert calibration.result(Focus).defocus_m == pytest.approx(-2e-3, abs=0.3e-3)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [("sim.beam.stop_diameter=7 mm", "stop"), ("sim.beam.wavefront_waves=2.5", "non-flatness")],
)
def test_refuses_with_the_cause(calibrated_until, flaw, cause):
    with pytest.raises(CalibrationRefused, match="`focus`") as refusal:
        calibrated_until("focus", flaw)
    assert refusal.value.causes[0] == cause


def test_refuses_a_lens_too_long_for_the_sensor(calibrated_until):
    with pytest.raises(CalibrationRefused, match="lens of under 455 mm"):
        calibrated_until("focus", "camera.width=128", "camera.height=128")
