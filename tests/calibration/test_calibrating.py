"""Which calibration is in force afterwards. Stand-in routines keep these quick."""

from types import SimpleNamespace

import pytest

from gaitbench.bench import api
from gaitbench.calibration.calibrating import ensure_calibrated
from gaitbench.calibration.result import Result, RigSettings


class Wait(Result):
    routine = "wait"
    waited_s: float

    def summary(self):
        return "<waited>"

    def settings(self):
        return RigSettings(settling_s=0.1)


def wait(rig, optics, measurement, earlier):
    rig.settling_s = 0.1
    rig.blank()
    rig.expose()
    return Wait(waited_s=rig.exposed_after_s)


@pytest.fixture
def bench(tmp_path, monkeypatch, mocker, open_sim):
    monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path / "home"))
    routines = [SimpleNamespace(name="wait", needs=(), run=wait)]
    mocker.patch("gaitbench.calibration.calibrating.installed_routines", lambda kind: routines)
    return lambda *overrides: (open_sim(*overrides)[0], api.load_profile("sim", overrides))


@pytest.mark.parametrize("override", ["slm.settling=40 ms", "sim.elapsed=9 s"])
def test_a_recalibration_under_an_override_serves_its_own_rig_only(bench, override):
    stored = ensure_calibrated(*bench())
    rig, profile = bench(override)
    own = api.calibrate(rig, profile, automatic=True)
    assert own.record is None
    assert ensure_calibrated(rig, profile).id == own.calibration.id != stored.id
    assert ensure_calibrated(*bench()).id == stored.id


def test_a_recalibration_with_no_override_is_stored(bench):
    ensure_calibrated(*bench())
    renewed = api.calibrate(*bench(), automatic=True).calibration
    assert ensure_calibrated(*bench()).id == renewed.id


@pytest.mark.parametrize(
    ("override", "stored"), [("slm.settling=40 ms", False), ("sim.noise_seed=1", True)]
)
def test_a_first_calibration_is_stored_unless_a_device_is_overridden(bench, override, stored):
    first = ensure_calibrated(*bench(override))
    assert (ensure_calibrated(*bench()).id == first.id) == stored


def test_a_stored_calibration_is_never_measured_with_too_short_a_wait(bench):
    rig, profile = bench("slm.settling=40 ms")
    assert api.calibrate(rig, profile).calibration.result(Wait).waited_s == pytest.approx(0.1)
    assert wait(rig, None, None, None).waited_s == pytest.approx(0.04)


def test_a_home_that_cannot_be_written_is_found_before_any_exposure(bench, tmp_path):
    (tmp_path / "home").write_text("")
    rig, profile = bench()
    with pytest.raises(api.InputError, match="GAITBENCH_HOME"):
        api.calibrate(rig, profile)
    assert rig.exposure_count == 0


def test_only_a_calibration_that_measures_the_errors_again_clears_a_failed_check(bench, mocker):
    mocker.patch("gaitbench.calibration.calibrating._spot_has_moved", return_value=False)
    rig, profile = bench()
    store = api.Store(rig, profile.known_optics)
    store.note_failure(ensure_calibrated(rig, profile), "The spot has moved.")
    partial = api.calibrate(rig, profile, ["wait"]).calibration
    assert (store.in_force(), store.failure_of(partial)) == (None, "The spot has moved.")
    assert ensure_calibrated(rig, profile) == store.in_force() != partial
