import pytest

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.routines.lcd import GreyCurve
from gaitbench.calibration.routines.settling import Settling
from gaitbench.calibration.runner import run_routines
from gaitbench.config.measurement import Measurement

pytestmark = pytest.mark.slow


def test_recovers_the_wait_and_the_time_constant(noisy_bench):
    calibration, truth = noisy_bench
    found = calibration.result(Settling)
    middle_row_sooner_s = truth.settings.lcd.scan_s / 2
    assert truth.settling_s(0.004) - middle_row_sooner_s < found.settling_s
    assert found.settling_s < truth.settling_s(0.001)
    assert found.time_constant_s == pytest.approx(truth.time_constant_s, rel=0.15)
    assert calibration.settings.settling_s == found.settling_s


@pytest.mark.parametrize(
    "override",
    ["sim.lcd.time_constant=150 ms", "sim.lcd.delay=400 ms", "sim.lcd.time_constant=0.1 ms"],
)
def test_a_slow_or_quick_lcd_gets_its_wait_and_spoils_nothing_before(calibrated_until, override):
    calibration, truth = calibrated_until("settling", override)
    assert 0.97 < calibration.settings.settling_s / truth.settling_s(0.003) < 2
    assert calibration.result(GreyCurve).contrast == pytest.approx(truth.contrast, rel=0.05)


def test_a_crystal_faster_than_a_refresh_is_not_taken_for_a_faster_one(calibrated_until):
    calibration, truth = calibrated_until("settling", "sim.seed=1", bench="sim-rough")
    found = calibration.result(Settling)
    assert found.time_constant_s == pytest.approx(truth.time_constant_s, rel=0.3)
    assert found.settling_s == pytest.approx(truth.settling_s(0.003), rel=0.1)


def test_an_override_holds_but_is_called_too_short(open_sim, run_until):
    rig, truth = open_sim("slm.settling=5 ms")
    found = run_until("settling", rig, truth.optics).result(Settling)
    assert found.settling_s == pytest.approx(truth.settling_s(0.003), rel=0.1)
    assert "5 ms, which is too short" in found.summary()

    rig.blank()
    shown_s = rig.clock.now_s()
    rig.expose()
    assert rig.clock.now_s() - shown_s < found.settling_s / 2


@pytest.mark.parametrize(("slow", "words"), [("90 ms", "Set slm.settling"), ("3 s", "still shows")])
def test_an_lcd_slower_than_the_earlier_routines_knew_is_refused(
    calibrated_until, open_sim, slow, words
):
    previous, _ = calibrated_until("focus")
    rig, truth = open_sim(f"sim.lcd.time_constant={slow}")
    routines = installed_routines()[: len(previous.entries) + 1]
    with pytest.raises(CalibrationRefused, match=words):
        run_routines(
            rig, truth.optics, Measurement(), ["settling"], previous=previous, routines=routines
        )
