import pytest
import serial

from gaitbench.config.loading import load_profile
from gaitbench.drivers.doctor import diagnose
from gaitbench.drivers.errors import DeviceError


@pytest.fixture(autouse=True)
def listings(mocker):
    mocker.patch("gaitbench.drivers.doctor.list_screens", side_effect=DeviceError("No desktop."))
    port = mocker.Mock(device="COM7", description="Power meter")
    mocker.patch("gaitbench.drivers.doctor.comports", return_value=[port])


@pytest.mark.parametrize("seed", range(3))
def test_healthy_bench_passes_and_its_other_ports_are_listed_but_not_opened(mocker, seed):
    opened = mocker.patch.object(serial.Serial, "open")
    found = diagnose(load_profile("sim", [f"sim.seed={seed}"]))
    assert found.ok and found.simulated
    assert found.response_exponent == pytest.approx(1, abs=0.02)
    assert found.ports == ["COM7 (Power meter)"]
    opened.assert_not_called()


@pytest.mark.parametrize(
    ("override", "problem"),
    [
        ("sim.fault=laser-off", "light: The camera's picture does not follow"),
        ("sim.fault=slm-frozen", "light: The camera's picture does not follow"),
        ("slm.settling=0 ms", "light: The camera's picture does not follow"),
        ("sim.camera.stray_light_e_per_s=1e8", "light: The camera is saturated"),
        ("sim.fault=camera-unplugged", "camera: The simulated camera was unplugged"),
        ("sim.fault=stage-stuck", "polarizer: The simulated polarizer's stage had not reached"),
    ],
)
def test_fault_is_found(override, problem):
    (found,) = diagnose(load_profile("sim", [override])).problems
    assert found.startswith(problem)


def test_all_problems_come_at_once(tmp_path):
    stage = f"polarizer={{driver: elliptec, port: '{tmp_path / 'absent'}'}}"
    found = diagnose(load_profile("sim", ["slm.colour=red", stage, "sim.fault=camera-unplugged"]))
    assert [problem.split(":")[0] for problem in found.problems] == ["slm", "polarizer", "camera"]
    assert found.bad_input
