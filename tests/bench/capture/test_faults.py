"""A bench that fails during a capture is mended or stopped, and no wrong value is `ok`."""

from types import SimpleNamespace

import numpy as np
import pytest

from gaitbench.bench.capture.measurer import Measurer
from gaitbench.bench.capture.walk import capture
from gaitbench.bench.methods.overrides import find_drift
from gaitbench.bench.runs.reader import open_run
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.store import Store
from gaitbench.config.loading import load_profile
from gaitbench.drivers.errors import BenchError
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.bench import SimulatedBench

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("own_calibrations")]


def strike(fault):
    return f"sim.fault={fault}", "sim.fault_at_frame=11"


def assert_no_wrong_value_is_ok(path):
    optical, digital = open_run(path).tables()
    ok = optical.status == "ok"
    for name in ("m00", "nu20", "nu02"):
        np.testing.assert_allclose(optical[name][ok], digital[name][ok], rtol=0.05)


@pytest.mark.parametrize("fault", ["laser-off", "camera-unplugged", "slm-frozen"])
def test_a_lasting_fault_stops_the_run_which_resumes_after_repair(
    measure, short_walk, tmp_path, fault
):
    out = tmp_path / "walk.run"
    with pytest.raises(BenchError, match=r"(?s)stopped at frame .*resume=True"):
        measure(short_walk, out, *strike(fault))
    run = open_run(out)
    statuses = run.optical().status.tolist()
    assert statuses[:8] == ["ok"] * 8
    assert set(statuses[8:]) == {"unverified"}
    assert run.events()[-1].message.startswith("Stopped: ")

    assert measure(short_walk, out, resume=True).statuses == {"ok": 20}
    assert_no_wrong_value_is_ok(out)


def test_a_bumped_camera_is_recalibrated_and_the_frames_measured_again(
    measure, short_walk, tmp_path
):
    stored = set(tmp_path.glob("home/calibrations/*/*"))
    summary = measure(short_walk, tmp_path / "walk.run", *strike("camera-bumped"))
    assert stored == set(tmp_path.glob("home/calibrations/*/*")) != set()  # It came of an override.
    run = open_run(summary.run)
    assert summary.statuses == {"ok": 20}
    assert summary.calibration_exposures > 0
    assert_no_wrong_value_is_ok(run.path)
    calibrations = [run.setups()[result.setup] for result in run.results()]
    assert len(set(calibrations[:8])) == len(set(calibrations[8:])) == 1
    assert calibrations[0] != calibrations[-1]


def test_dropped_exposures_are_taken_again(measure, short_walk, tmp_path):
    summary = measure(short_walk, tmp_path / "walk.run", *strike("exposures-dropped"))
    assert summary.statuses == {"ok": 20}
    assert_no_wrong_value_is_ok(summary.run)


@pytest.fixture
def failing_checks(mocker):
    """Make chosen checks fail, counted from the capture's first frame. Calibrating is instant."""

    def keep_calibration(rig, profile, **options):
        return SimpleNamespace(calibration=Store(rig, profile.known_optics).in_force())

    def arrange(*failing):
        outcomes = iter(BenchChanged("It moved.") if n in failing else None for n in range(99))

        mocker.patch.object(Measurer, "check_at_setup")
        mocker.patch.object(Measurer, "check", side_effect=outcomes)
        return mocker.patch(
            "gaitbench.bench.capture.recalibration.calibrate", side_effect=keep_calibration
        )

    return arrange


def test_a_fresh_setup_is_tried_before_a_calibration(measure, short_walk, tmp_path, failing_checks):
    calibrate = failing_checks(1, 3)
    summary = measure(short_walk, tmp_path / "walk.run")
    assert summary.statuses == {"ok": 20}
    assert [event.message for event in summary.events] == [
        "It moved. Taking fresh baseline exposures."
    ] * 2
    assert not calibrate.called


def test_a_bench_that_no_remedy_mends_stops(measure, short_walk, tmp_path, failing_checks):
    calibrate = failing_checks(*range(1, 99))
    with pytest.raises(BenchError, match=r"It moved\. A new calibration did not mend it"):
        measure(short_walk, tmp_path / "walk.run")
    assert calibrate.call_count == 1
    assert open_run(tmp_path / "walk.run").optical().status_counts == {"ok": 8, "unverified": 8}


def test_one_spoilt_exposure_costs_only_a_retake(short_walk, tmp_path):
    profile = load_profile("sim", ["sim.noise_seed=1"])
    with open_rig(profile) as rig:

        def block_the_beam_once(counts):
            counts[:] = counts.min()
            rig.after_exposure.clear()

        def progress(what, done, total):
            if done == 5:
                rig.after_exposure.append(block_the_beam_once)

        summary = capture(short_walk, tmp_path / "walk.run", rig, profile, progress=progress)
    assert (summary.statuses, summary.events) == ({"ok": 20}, [])
    assert_no_wrong_value_is_ok(summary.run)


@pytest.mark.parametrize("method", ["reference", "direct"])
def test_a_frame_that_a_knock_shook_is_measured_again(short_walk, tmp_path, method):
    profile = load_profile("sim", ["sim.noise_seed=1"])
    with open_rig(profile) as rig:
        bench = next(one for one in vars(rig.camera).values() if isinstance(one, SimulatedBench))

        def progress(what, done, total):
            if done % 4 == 1:
                bench.knocks.strike(bench.elapsed_s + 0.02 * done)

        out = tmp_path / "walk.run"
        summary = capture(short_walk, out, rig, profile, method=method, progress=progress)
    optical, digital = open_run(out).tables()
    assert (summary.statuses, summary.calibration_exposures) == ({"ok": 20}, 0)
    assert np.abs((optical["m00"] - digital["m00"]) / optical["m00_sd"]).max() < 4


def test_room_light_that_was_switched_is_named(finished_run):
    calibration = finished_run.calibration(finished_run.setups()[1])
    with open_rig(load_profile("sim", ["sim.room.light=true"])) as rig:
        calibration.apply(rig)
        with pytest.raises(BenchChanged, match=r"room light has changed .* risen"):
            find_drift(rig, calibration)
