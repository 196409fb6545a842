"""A camera whose settings all read as linear and triggered, though it is not."""

import lzma
import math
from collections import deque
from pathlib import Path

import numpy as np
import pytest

from gaitbench.bench.workflows.check import check
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.linearity import CameraLinearity
from gaitbench.config.loading import load_profile
from gaitbench.drivers.doctor import diagnose
from gaitbench.sim.devices import SimulatedCamera

SMALL = "camera.width=256", "camera.height=256", "sim.noise_seed=0"


def gamma(exponent):
    return lambda counts: 4095 * (counts / 4095) ** exponent


def video_range(counts):
    """What a conversion from YUV does to a camera that uses all 256 levels."""
    return np.clip((counts - 256.0) * 255 / 219, 0, 4095)


def queue(length):
    waiting = deque()

    def late(counts):
        waiting.append(counts)
        return waiting.popleft() if len(waiting) > length else waiting[0]

    return late


@pytest.fixture
def spoil(mocker):
    def patch(change):
        expose = SimulatedCamera.expose

        def spoilt(self, timeout_s):
            return change(expose(self, timeout_s=timeout_s)).astype(np.uint16)

        mocker.patch.object(SimulatedCamera, "expose", spoilt)
        mocker.patch("gaitbench.drivers.doctor.list_screens", return_value=[])

    return patch


@pytest.mark.parametrize(
    ("change", "cause", "words"),
    [
        (gamma(0.45), "camera-gamma", "not linear"),
        (gamma(0.8), "camera-gamma", "not linear"),
        (gamma(1.3), "camera-gamma", "not linear"),
        (video_range, "camera-gamma", "black level"),
        (queue(1), "stale-pictures", "sent 1 more"),
        (queue(2), "stale-pictures", "sent 2 more"),
        (queue(10), "stale-pictures", "sent 10 more"),
    ],
)
def test_calibration_and_doctor_name_the_camera(spoil, open_sim, run_until, change, cause, words):
    spoil(change)
    rig, truth = open_sim(*SMALL)
    with pytest.raises(CalibrationRefused, match=words) as refusal:
        run_until("linearity", rig, truth.optics)
    assert refusal.value.causes == (cause,)
    (problem,) = diagnose(load_profile("sim", SMALL)).devices["camera"].problems
    assert words in problem


def test_a_check_names_a_camera_that_has_gone_wrong_since(spoil, open_sim, mocker):
    sample = Path(__file__).parents[2] / "formats" / "calibration-v2.json.xz"
    calibration = Calibration.from_json(lzma.decompress(sample.read_bytes()))
    mocker.patch("gaitbench.calibration.checking.latest", return_value=calibration)
    mocker.patch("gaitbench.calibration.checking.note_check")
    keys = "sim.seed=2", "sim.laser.optical_density=-0.8"
    spoil(gamma(0.7))
    checked = check(open_sim(*keys)[0], load_profile("sim", keys))
    assert not checked.ok
    assert "The camera is not linear" in checked.message


def test_automatic_exposure_is_named(mocker, open_sim, run_until):
    mocker.patch.object(SimulatedCamera, "set_exposure", lambda self, asked_s: asked_s)
    rig, truth = open_sim(*SMALL)
    rig.camera._exposure_s = 0.02
    with pytest.raises(CalibrationRefused, match="automatic exposure"):
        run_until("linearity", rig, truth.optics)


@pytest.mark.parametrize(
    "flaw",
    [
        "sim.lcd.time_constant=400 ms",
        "sim.laser.swing=0.7",
        "sim.laser.jitter=0.15",
        "sim.beam.turbulence_waves=0.05",
        "sim.camera.blooming=1",
        "sim.camera.gain_e_per_count=6",
        "camera.bits=8",
    ],
)
def test_a_sound_camera_is_not_blamed_for_the_bench(calibrated_until, flaw):
    found = calibrated_until("linearity", *SMALL, flaw)[0].result(CameraLinearity)
    assert found.exponent == pytest.approx(1, abs=0.02 + 3 * found.exponent_sd)


def test_without_light_nothing_is_claimed(calibrated_until):
    found = calibrated_until("linearity", *SMALL, "sim.fault=laser-off")[0].result(CameraLinearity)
    assert math.isnan(found.exponent)
    assert "not measurable" in found.summary()
