"""The real drivers on the virtual bench, served by `gaitbench emulate` as a user would start it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.bench.capture.walk import capture
from gaitbench.config.errors import ProfileError
from gaitbench.config.loading import load_profile
from gaitbench.drivers.contract import check_driver
from gaitbench.drivers.doctor import diagnose
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.protocols import Region
from gaitbench.sim.emulators.screen import PROGRAMS
from gaitbench.sim.truth import draw_truth
from gaitbench.sim.walker import synthetic_walk

pytest.importorskip("PySide6")
pytest.importorskip("pypylon")
pytest.importorskip("termios", reason="needs pseudo-terminals")
serving = pytest.importorskip("gaitbench.sim.emulators.serving")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason="needs Xvfb, xrandr"),
]

COMMAND = Path(sys.executable).with_name("gaitbench")
# A quick LCD keeps these tests short on the real clock. The benchmark uses the standard one.
QUICK = ["sim.seed=2", "sim.lcd.delay=1 ms", "sim.lcd.time_constant=1 ms", "slm.settling=35 ms"]
QUICK += ["sim.laser.optical_density=-0.5"]


@contextmanager
def emulating(file, stage="smc100", *more):
    arguments = ["emulate", "--out", file, "--json", "--stage", stage, "--stage-speedup", "200"]
    arguments += [f"--set={override}" for override in QUICK] + [*more]
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.PIPE) as server:
        try:
            assert json.loads(server.stdout.readline())["profile"] == str(file)
            yield server
        finally:
            server.terminate()
            server.communicate()


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    file = tmp_path_factory.mktemp("virtual") / "bench.yaml"
    with emulating(file):
        yield file


def test_camera_keeps_the_contract(bench):
    assert check_driver(load_profile(bench), "camera") == []


def test_doctor_passes_it_but_not_while_another_program_has_it(bench, gaitbench):
    with open_rig(load_profile(bench)):
        busy = json.loads(gaitbench("doctor", "--bench", bench, "--json", status=1).stdout)
    assert "Another gaitbench program" in busy["problems"][0]
    assert not any(device["info"] for device in busy["devices"].values())
    found = json.loads(gaitbench("doctor", "--bench", bench, "--json").stdout)
    assert found["ok"] and found["simulated"]
    assert found["screens"] == ["MAIN (640x600, primary)", "SLM (800x600)"]


@pytest.mark.parametrize("bits", [8, 12])
def test_pictures_are_the_simulators_for_the_pattern_and_angle_just_set(bench, bits):
    noiseless = ["sim.camera={shot_noise: false, read_noise_e: 0}", "sim.laser={jitter: 0}"]
    noiseless += ["sim.laser.wander=0", "sim.beam.pointing_jitter_px=0", f"camera.bits={bits}"]
    patterns = np.random.default_rng(0).random((3, 6, 8)).repeat(100, 1).repeat(100, 2) > 0.8
    pictures = []
    for profile in (load_profile("sim", QUICK + noiseless), load_profile(bench, noiseless)):
        with open_rig(profile) as rig:
            rig.set_region(Region(221, 143, 190, 180))
            for angle_deg, pattern in zip((20, 75, 75), patterns, strict=True):
                rig.rotate_to(angle_deg)
                pictures.append(rig.grab(pattern)[0].astype(float))
    direct, through_drivers = np.split(np.array(pictures), 2)
    assert np.abs(direct - through_drivers).max() < 0.01 * 2**bits
    assert np.abs(direct[1] - through_drivers[2]).max() > 0.5 * 2**bits


def test_dropped_exposures_are_retaken_and_an_unplugged_camera_is_named(bench):
    dropping = ["sim.fault=exposures-dropped", "sim.noise_seed=0"]
    with open_rig(load_profile(bench, dropping)) as rig:
        rig.set_region(Region(0, 0, 32, 32))
        assert len({rig.expose().tobytes() for _ in range(20)}) == 20
        assert rig.dropped_count > 0
    unplugging = ["sim.fault=camera-unplugged", "sim.fault_at_frame=3"]
    with open_rig(load_profile(bench, unplugging)) as rig:
        rig.expose()
        rig.announce_frame(3)
        with pytest.raises(DeviceError, match=r"Basler camera .* was unplugged"):
            rig.expose()


def test_stage_that_says_moving_and_stands_still_is_found(bench):
    (problem,) = diagnose(load_profile(bench, ["sim.fault=stage-stuck"])).problems
    assert problem.startswith("polarizer") and "SMC100" in problem


def test_walk_is_calibrated_for_and_measured_as_well_as_on_sim(bench, tmp_path):
    walk = source_from_masks(synthetic_walk(frames=12).masks, "walk", 25.0)
    found = []
    for profile in (load_profile("sim", QUICK), load_profile(bench)):
        with open_rig(profile) as rig:
            rig.settling_s = 0.035  # Else calibration begins with long, cautious waits.
            summary = capture(walk, tmp_path / f"{len(found)}.run", rig, profile)
        assert summary.statuses == {"ok": 12} and summary.calibration_exposures > 0
        found.append(summary.agreement)
    on_sim, virtual = found
    assert virtual.area.error < on_sim.area.error + 0.005
    assert virtual.order2.error < on_sim.order2.error + 0.005
    assert virtual.order3.error < on_sim.order3.error + 0.03


def test_terminated_program_leaves_the_lcd_blank_and_the_bench_free(bench):
    script = (
        "import sys, time, numpy as np\n"
        "from gaitbench.config.loading import load_profile\n"
        "from gaitbench.drivers.opening import open_rig\n"
        "with open_rig(load_profile(sys.argv[1])) as rig:\n"
        "    rig.show(np.eye(*rig.slm.shape, dtype=bool))\n"
        "    print(flush=True)\n"
        "    time.sleep(60)\n"
    )
    profile = load_profile(bench)

    def lcd():
        return serving.read_state(profile.camera.address, after_s=-1, stage_stuck=False).pictures[
            -1
        ]

    command = [sys.executable, "-c", script, bench]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as program:
        program.stdout.readline()
        assert lcd().any()
        os.killpg(program.pid, signal.SIGTERM)
    assert not lcd().any()
    with open_rig(profile) as rig:
        assert rig.expose().shape == (480, 640)


def test_a_polarizer_turned_by_hand_is_asked_for_and_then_seen(tmp_path):
    requests, totals = [], []
    with emulating(tmp_path / "bench.yaml", "manual"):
        profile = load_profile(tmp_path / "bench.yaml", ["sim.polarizer.extinction=40 deg"])
        with open_rig(profile, ask=requests.append) as rig:
            rig.show_grey(np.full(rig.slm.shape, draw_truth(profile).dark_level, np.uint8))
            rig.set_exposure(0.001)
            for angle_deg in 100, 40:
                rig.rotate_to(angle_deg)
                totals.append(np.sum(rig.expose() > 2000))
    assert requests == ["Turn the polarizer to 100°.", "Turn the polarizer to 40°."]
    assert totals[0] > 3 * totals[1]


def test_stopping_it_leaves_nothing_and_its_old_profile_opens_no_port(tmp_path):
    with emulating(tmp_path / "bench.yaml") as server:
        profile = load_profile(tmp_path / "bench.yaml")
    assert server.returncode == 130
    assert not Path(profile.polarizer.port).parent.exists()
    with pytest.raises(DeviceError, match="gaitbench emulate"):
        serving.read_state(profile.camera.address, after_s=0, stage_stuck=False)


@pytest.mark.parametrize(
    ("name", "stage", "message"),
    [("hardware", "esp", "slm.driver must be sim"), ("sim", "zaber", "They are elliptec")],
)
def test_what_cannot_be_emulated_is_refused(name, stage, message):
    with pytest.raises(ProfileError, match=message), serving.serve_bench(load_profile(name), stage):
        pass


def test_a_phase_bench_is_served_as_one_and_has_no_stage(tmp_path):
    with emulating(file := tmp_path / "phase.yaml", "smc100", "--bench", "sim-lcos-small"):
        profile = load_profile(file, "slm.settling=100 ms")
        diagnosis = diagnose(profile)
    assert (profile.slm.kind, profile.slm.driver, profile.polarizer) == ("phase", "screen", None)
    assert diagnosis.ok, diagnosis.problems
