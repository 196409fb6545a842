import re

import numpy as np
import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines import polarizer
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.polarizer import Extinction
from gaitbench.calibration.runner import run_routines
from gaitbench.config.loading import load_profile
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.opening import open_rig

pytestmark = pytest.mark.slow

BY_HAND = "polarizer.driver=manual", "sim.hand.unattended=true"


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


def test_a_wedge_is_measured_and_the_axis_is_where_the_last_turn_left_it(calibrated_until):
    overrides = "sim.polarizer.wedge=1 arcmin", "sim.laser.optical_density=-0.8"
    calibration, truth = calibrated_until("axis", *overrides)
    found, axis = calibration.result(Extinction), calibration.result(Axis)
    assert missed_deg(calibration, truth) < 0.1
    assert found.walk_px == pytest.approx(np.radians(1 / 60) * 0.5 / 3.75e-6, rel=0.03)
    assert (axis.col, axis.row) == pytest.approx(truth.axis_px_at(0, found.angle_deg), abs=1.5)


@pytest.mark.parametrize("noise_seed", range(2))
def test_the_deeper_null_is_chosen_under_an_unsteady_laser(calibrated_until, noise_seed):
    unsteady = "sim.laser.swing=0.04", "sim.laser.jitter=0.06", f"sim.noise_seed={noise_seed}"
    cell = "sim.lcd.retardance=120 deg", "sim.lcd.contrast=110", f"sim.seed={noise_seed}"
    calibration, truth = calibrated_until("polarizer", *unsteady, *cell, *BY_HAND)
    found = calibration.result(Extinction)
    assert missed_deg(calibration, truth) < 1.5
    assert 40 < found.other_contrast < found.contrast


def test_light_that_saturates_even_a_dark_panel_still_gives_the_null(calibrated_until):
    overrides = "sim.lcd.contrast=35", "sim.laser.optical_density=-1.8"
    calibration, truth = calibrated_until("lcd", *overrides)
    assert missed_deg(calibration, truth) < 0.3
    assert calibration.entry("lcd").values["contrast"] == pytest.approx(35, rel=0.1)


def test_an_operator_turns_eight_times_and_next_time_only_turns_back():
    profile, requests = load_profile("sim", ["polarizer.driver=manual", "sim.noise_seed=0"]), []

    def calibrated(previous=None, names=()):
        requests.clear()
        optics, routines = profile.known_optics, [polarizer]
        outcome = run_routines(
            rig, optics, Measurement(), names, previous=previous, routines=routines
        )
        return outcome.calibration

    with open_rig(profile, ask=requests.append) as rig:
        bench, first = rig.camera.bench, calibrated()
        assert [re.search(r"turn (\d) of 8", one)[1] for one in requests] == list("12345678")
        assert missed_deg(first, bench.truth) < 0.5
        last_deg = re.search(r"[\d.]+°", requests[-1])[0]

        bench.fault = "polarizer-slipped"
        assert calibrated(first).settings.angle_deg == first.settings.angle_deg
        assert requests == [
            f"The polarizer may have slipped. Turn the polarizer to {last_deg} again."
        ]

        calibrated(first, ["polarizer"])
        assert len(requests) == 8


def test_a_polarizer_that_has_turned_in_its_mount_is_searched_for_afresh(
    open_sim, calibrated_until
):
    previous, before = calibrated_until("polarizer", *BY_HAND)
    rig, truth = open_sim(*BY_HAND, f"sim.polarizer.extinction={before.extinction_deg + 4} deg")
    found = run_routines(rig, truth.optics, Measurement(), previous=previous, routines=[polarizer])
    assert missed_deg(found.calibration, truth) < 0.5
    assert rig.camera.hand.asked_deg[0] == pytest.approx(previous.settings.angle_deg, abs=0.25)
    assert len(rig.camera.hand.asked_deg) <= 8


def test_a_fixed_polarizer_has_a_contrast_but_no_angle(calibrated_until):
    overrides = "polarizer.driver=fixed", "sim.polarizer.extinction=0 deg"
    calibration, truth = calibrated_until("polarizer", *overrides)
    assert calibration.settings.angle_deg is None
    assert calibration.result(Extinction).contrast == pytest.approx(truth.contrast, rel=0.05)


@pytest.mark.parametrize(
    ("overrides", "cause", "words"),
    [
        (
            ["sim.beam.ghost=0.4", "sim.laser.optical_density=-1.5"],
            "ghost",
            "surroundings saturate",
        ),
        (["sim.fault=slm-frozen"], "frozen-lcd", "seems frozen"),
        (["sim.lcd.incoherent_leak=0.3"], "leak", "best contrast is only"),
        (
            ["sim.laser.swing=0.7", "sim.laser.swing_period=29 s"],
            "power-swing",
            "while nothing turns",
        ),
        (["sim.laser.swing=0.7", "sim.laser.swing_period=17 s"], "power-swing", "swings by 13"),
        (
            ["sim.polarizer.wedge=5 arcmin", "sim.camera.offset_y_px=-100"],
            "wedge",
            "left the sensor",
        ),
    ],
)
def test_refuses_with_the_cause(calibrated_until, overrides, cause, words):
    with pytest.raises(CalibrationRefused, match=words) as refusal:
        calibrated_until("polarizer", *overrides)
    assert cause in refusal.value.causes


@pytest.mark.parametrize(
    ("true_deg", "words"),
    [
        (lambda asked_deg, turn: 0, "really turns"),
        (lambda asked_deg, turn: 0.6 * asked_deg, "angles asked for"),
        (lambda asked_deg, turn: asked_deg + 7 * (turn == 8), "a moment ago"),
    ],
    ids=["stuck", "geared", "last turn misread"],
)
def test_refuses_turns_that_are_not_made_as_asked(open_sim, run_until, mocker, true_deg, words):
    rig, truth = open_sim(*BY_HAND)

    def turn_to(angle_deg):
        rig.camera.bench.turn_by_hand(true_deg(angle_deg, turned.call_count))

    turned = mocker.patch.object(rig.camera.hand, "turn_to", side_effect=turn_to)
    with pytest.raises(CalibrationRefused, match=words) as refusal:
        run_until("polarizer", rig, truth.optics)
    assert refusal.value.causes == ("polarizer-mount",)
