import re

import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines.polarizer import Extinction
from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.truth import draw_truth


def missed_deg(calibration, truth):
    return abs((calibration.result(Extinction).angle_deg - truth.extinction_deg + 90) % 180 - 90)


def test_recovers_extinction_and_contrast(noisy_bench):
    calibration, truth = noisy_bench
    found = calibration.result(Extinction)
    assert missed_deg(calibration, truth) < min(0.1, 5 * found.angle_sd_deg)
    assert found.contrast == pytest.approx(truth.contrast, rel=0.05)


@pytest.mark.parametrize("angle", ["0.1 deg", "179.8 deg"])
def test_backlash_does_not_spoil_a_null_at_the_end_of_the_scale(calibrated_until, angle):
    overrides = f"sim.polarizer.extinction={angle}", "sim.polarizer.backlash=2 deg"
    assert missed_deg(*calibrated_until("polarizer", *overrides)) < 0.1


def test_an_operator_turns_the_mount_six_times(run_until):
    profile = load_profile("sim", ["polarizer.driver=manual", "sim.noise_seed=0"])
    turns = []

    def operator(request):
        turns.append(float(re.search(r"[\d.]+(?=°)", request)[0]))
        rig.camera.bench.turn_stage(turns[-1])

    with open_rig(profile, ask=operator) as rig:
        calibration = run_until("lcd", rig, profile.known_optics)
    assert len(turns) == 6
    assert missed_deg(calibration, draw_truth(profile)) < 0.2
    assert turns[-1] == pytest.approx(calibration.settings.angle_deg, abs=0.25)


def test_a_fixed_polarizer_has_a_contrast_but_no_angle(calibrated_until):
    overrides = "polarizer.driver=fixed", "sim.polarizer.extinction=0 deg"
    calibration, truth = calibrated_until("polarizer", *overrides)
    assert calibration.settings.angle_deg is None
    assert calibration.result(Extinction).contrast == pytest.approx(truth.contrast, rel=0.05)


def test_refuses_a_frozen_lcd(calibrated_until):
    with pytest.raises(CalibrationRefused, match="LCD seems frozen"):
        calibrated_until("polarizer", "sim.fault=slm-frozen")


@pytest.mark.parametrize(("gearing", "cause"), [(0, "really turns"), (0.6, "angles asked for")])
def test_refuses_a_stage_that_reports_turns_it_does_not_make(
    open_sim, run_until, mocker, gearing, cause
):
    rig, truth = open_sim()

    def rotate_to(angle_deg, *, timeout_s):
        rig.camera.bench.turn_stage(gearing * angle_deg)
        return angle_deg

    mocker.patch.object(rig.polarizer, "rotate_to", rotate_to)
    with pytest.raises(CalibrationRefused, match=cause):
        run_until("polarizer", rig, truth.optics)
