"""One contract for every driver. The cameras and the screen meet it in their own tests."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.config.profile import ROLES
from gaitbench.drivers.contract import check_driver
from gaitbench.drivers.errors import DeviceTimeout
from gaitbench.sim import devices

GUIDE = Path(__file__).parents[2] / "docs" / "writing-a-driver.md"
SMALL = ["camera.width=256", "camera.height=128"]


@pytest.mark.parametrize("role", ROLES)
def test_simulated_device(role):
    assert check_driver(load_profile("sim", SMALL), role) == []


@pytest.mark.parametrize("name", ["elliptec", "k10cr1", "kdc101", "smc100", "esp"])
@pytest.mark.slow
def test_stage(name, emulate_stage):
    with emulate_stage(name, speedup=200, angle_deg=123) as stage:
        profile = load_profile("hardware", [f"polarizer={stage.profile_section}"])
        assert check_driver(profile, "polarizer") == []
        assert min(stage.angle_deg, 360 - stage.angle_deg) < 0.3


@pytest.mark.parametrize(("driver", "turns"), [("manual", ["47.5", "359.5", "0"]), ("fixed", [])])
def test_polarizer_without_a_motor(driver, turns):
    asked = []
    profile = load_profile("sim", [f"polarizer.driver={driver}"])
    assert check_driver(profile, "polarizer", ask=asked.append) == []
    assert asked == [f"Turn the polarizer to {angle}°." for angle in turns]


def time_out(*arguments, **options):
    raise DeviceTimeout("It never stopped.")


FLAWS = [
    ("slm", "show", lambda self, grey, timeout_s: None, "a row short"),
    ("slm", "show", lambda self, grey, timeout_s: grey.fill(0), "array was changed"),
    ("polarizer", "rotate_to", lambda self, angle, timeout_s: angle, "it reads 0.00°"),
    ("polarizer", "rotate_to", time_out, "never stopped"),
    ("camera", "set_exposure", lambda self, seconds: 0.01, "became 0.01 s"),
    ("camera", "set_exposure", lambda self, s: min(max(0.9 * s, 2e-5), 10), "became 0.01503 s"),
    ("camera", "set_region", lambda self, region: replace(region, left=0), "Region.* became"),
    ("camera", "expose", lambda self, timeout_s: np.zeros((128, 256), np.uint8), "gave uint8"),
    ("camera", "expose", lambda self, timeout_s: np.full((128, 256), 65520, np.uint16), "65520"),
]


@pytest.mark.parametrize(("role", "method", "flawed", "message"), FLAWS)
def test_flawed_driver_is_caught(mocker, role, method, flawed, message):
    mocker.patch.object(getattr(devices.driver, role).open, method, flawed)
    assert re.search(message, " ".join(check_driver(load_profile("sim", SMALL), role)))


@pytest.mark.slow
def test_the_guides_plug_in_installs_and_keeps_the_contract(tmp_path, monkeypatch, mocker):
    pytest.importorskip("flit_core")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL))
    (tmp_path / "gaitbench_stepper.py").write_text(blocks["py"])
    (tmp_path / "pyproject.toml").write_text(blocks["toml"])
    install = "-m pip --isolated install --no-index --no-deps --no-build-isolation --target site ."
    subprocess.run([sys.executable, *install.split()], cwd=tmp_path, check=True)
    monkeypatch.syspath_prepend(tmp_path / "site")

    port = mocker.patch("serial.Serial").return_value
    port.readline.side_effect = lambda: ([b"0", *asked_for(port)])[-1] + b"\n"
    profile = load_profile("sim", [blocks["yaml"].replace(":", "=", 1)])
    assert check_driver(profile, "polarizer") == []
    assert port.close.called


def asked_for(port):
    words = (call.args[0].split() for call in port.write.call_args_list)
    return [request[1] for request in words if request[0] == b"GOTO"]
