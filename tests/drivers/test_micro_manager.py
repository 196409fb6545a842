"""The `micro-manager` driver, with the simulator behind Micro-Manager's core as Python devices."""

import os
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from gaitbench.bench import api
from gaitbench.drivers import micro_manager
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.lookup import choose_drivers
from gaitbench.drivers.opening import make_context

os.environ["PYTEST_RUNNING"] = "1"  # Or it keeps a log in the user's folder.
unicore = pytest.importorskip("pymmcore_plus.experimental.unicore")

pytestmark = pytest.mark.slow
CONFIGURATION = """
#py pyDevice,Eye,lab_devices,Camera
#py pyDevice,Panel,lab_devices,Lcd
Property,Core,Initialize,1
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A simulated bench whose camera and LCD are reached only through a configuration file."""
    simulated = api.load_profile("sim", ["sim.noise_seed=0"])
    choices = choose_drivers(simulated)
    context = make_context(simulated, choices, input)
    slm, polarizer, camera = (choice.open(context) for choice in choices)
    state = SimpleNamespace(automatic="Continuous", stuck=False, loads=0, properties={})

    def set_automatic(_, value):
        state.automatic = state.automatic if state.stuck else value

    class Camera(unicore.CameraDevice):
        def __init__(self):
            super().__init__()
            state.loads += 1
            self.register_property(
                "Exposure Auto",
                getter=lambda _: state.automatic,
                setter=set_automatic,
                allowed_values=["Continuous", "off"],
            )
            for name, keys in state.properties.items():
                self.register_property(name, **keys)
            self.clear_roi()
            self.set_exposure(1)

        def set_exposure(self, ms):
            self.exposure_s = camera.set_exposure(ms / 1000)

        def set_roi(self, left, top, width, height):
            self.region = camera.set_region(api.Region(left // 2 * 2, top, width, height))

        def start_sequence(self, n, get_buffer):
            get_buffer(self.shape(), np.uint16)[:] = camera.expose(timeout_s=100)
            yield {}

        def clear_roi(self):
            self.region = camera.set_region(camera.sensor.whole)

        def get_roi(self):
            return tuple(vars(self.region).values())

        def get_exposure(self):
            return 1000 * self.exposure_s

        def shape(self):
            return self.region.height, self.region.width

        def dtype(self):
            return np.uint16

    class Lcd(unicore.SLMDevice):
        def set_image(self, pixels):
            self.pixels = pixels

        def display_image(self):
            slm.show(self.pixels, timeout_s=1)

        def shape(self):
            return slm.shape

        def dtype(self):
            return np.uint8

        set_exposure = get_exposure = None

    monkeypatch.setitem(sys.modules, "lab_devices", SimpleNamespace(Camera=Camera, Lcd=Lcd))
    (tmp_path / "lab.cfg").write_text(CONFIGURATION)
    # The bench's own stage and virtual clock, so that no test waits.
    stage = replace(choices[1].factory, open=lambda *_: polarizer)
    driver = replace(micro_manager.driver, polarizer=stage, clock=lambda _: context.clock)
    monkeypatch.setattr(micro_manager, "driver", driver)

    def profile(*overrides):
        both = {"driver": "micro-manager", "configuration": str(tmp_path / "lab.cfg")}
        sections = {
            "slm": both | {"pitch": f"{simulated.slm.pitch_m} m"},
            "camera": both | {"pitch": f"{simulated.camera.pitch_m} m", "bits": 12},
            "polarizer": {"driver": "micro-manager"},
        }
        return api.load_profile("sim", [*(f"{k}={v}" for k, v in sections.items()), *overrides])

    state.profile = profile
    return state


@pytest.mark.parametrize("role", ["camera", "slm"])
def test_contract(lab, role):
    assert api.check_driver(lab.profile(), role) == []


def test_a_walk_is_calibrated_and_captured_through_one_loaded_configuration(lab, tmp_path):
    walk, profile = (
        api.source_from_masks(api.synthetic_walk(frames=8).masks, "w", 25),
        lab.profile(),
    )
    with api.open_rig(profile) as rig:
        assert rig.devices["camera"].details["Exposure Auto"] == "off"
        summary = api.capture(walk, tmp_path / "w.run", rig, profile)
    assert lab.loads == 1
    assert summary.agreement.order2.error < 0.01


def test_camera_that_stays_automatic_is_refused(lab):
    lab.stuck = True
    with pytest.raises(DeviceError, match="Exposure Auto is Continuous"):
        api.check_driver(lab.profile(), "camera")


@pytest.mark.parametrize(
    ("name", "keys", "left_at"),
    [
        ("Gamma", {"default_value": 0.7, "limits": (0.25, 4)}, 1.0),
        ("Gamma", {"default_value": 50, "limits": (1, 100)}, 50),
        ("Gamma", {"default_value": 0.0, "is_read_only": True}, 0.0),
        ("Binning", {"default_value": "N/A", "is_read_only": True}, "N/A"),
    ],
    ids=["an exponent", "ZWO's scale", "FLIR's placeholder", "Allied Vision's placeholder"],
)
def test_a_property_is_set_only_where_its_meaning_is_known(lab, name, keys, left_at):
    lab.properties[name] = keys
    with api.open_rig(lab.profile("slm.refresh_hz=75")) as rig:
        assert type(left_at)(rig.devices["camera"].details[name]) == left_at
        assert rig.refresh_hz == 75


def test_missing_adapters_are_not_blamed_on_a_cable(lab, tmp_path):
    (tmp_path / "lab.cfg").write_text("Device,Eye,Absent,Camera\nProperty,Core,Initialize,1\n")
    with pytest.raises(DeviceError, match=r"mmcore install.*MICROMANAGER_PATH") as error:
        api.check_driver(lab.profile(), "camera")
    assert "cable" not in str(error.value)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("camera.device=Ear", r"no Camera Ear\. It has: Eye"),
        ("camera.configuration=absent.cfg", r"absent\.cfg"),
    ],
)
def test_what_is_missing_is_named(lab, override, cause):
    with pytest.raises(DeviceError, match=cause):
        api.check_driver(lab.profile(override), "camera")


def test_counts_beyond_the_stated_bits_are_an_error(lab):
    with api.open_rig(lab.profile("camera.bits=8")) as rig:
        rig.set_exposure(1)
        with pytest.raises(DeviceError, match=r"Set camera\.bits"):
            rig.grab(np.ones(rig.slm.shape, bool))
