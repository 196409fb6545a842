"""The Basler driver, against pylon's emulator and against a fake of what that leaves out."""

import sys
import threading
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.drivers import vendor
from gaitbench.drivers.cameras import basler
from gaitbench.drivers.cameras.basler import BaslerCamera, BaslerOptions
from gaitbench.drivers.contract import check_driver
from gaitbench.drivers.errors import DeviceError, DeviceTimeout, ExposureDropped
from gaitbench.drivers.protocols import Region

pylon = pytest.importorskip("pypylon.pylon")
genicam = pytest.importorskip("pypylon.genicam")

SMALL = Region(8, 4, 64, 48)


@pytest.fixture
def emulated(monkeypatch):
    """Open the second of two emulated cameras."""
    monkeypatch.setenv("PYLON_CAMEMU", "2")
    cameras = []

    def open_camera(serial="0815-0001", **options):
        cameras.append(BaslerCamera(BaslerOptions(serial=serial, **options), "BaslerCamEmu"))
        cameras[-1].set_region(SMALL)
        return cameras[-1]

    yield open_camera
    for camera in cameras:
        camera.close()


@pytest.mark.parametrize("bits", [8, 12])
def test_each_exposure_is_the_scene_at_its_trigger_bit_for_bit(emulated, tmp_path, bits):
    camera = emulated(bits=bits)
    camera.pylon_camera.ImageFileMode.Value = "On"
    camera.pylon_camera.ImageFilename.Value = str(tmp_path)
    for scene in np.random.default_rng(0).integers(0, 4096, (5, 52, 72), np.uint16):
        for name in ("0.png", "1.png"):
            cv2.imwrite(str(tmp_path / name), scene << 4)
        assert np.array_equal(camera.expose(timeout_s=5), scene[SMALL.slices] >> (12 - bits))


def test_missing_camera_lists_those_present(emulated):
    with pytest.raises(DeviceError, match=r"4711 is not on usb.*0815-0000.*0815-0001"):
        emulated("4711")


def test_failed_picture_is_dropped_and_does_not_spoil_the_next(emulated):
    camera = emulated()
    camera.expose(timeout_s=5)
    camera.pylon_camera.ForceFailedBufferCount.Value = 1
    camera.pylon_camera.ForceFailedBuffer.Execute()
    with pytest.raises(ExposureDropped, match="damaged"):
        camera.expose(timeout_s=5)
    for _ in range(12):  # More than there are buffers.
        assert camera.expose(timeout_s=5).shape == (48, 64)


@pytest.mark.slow
def test_exposure_of_over_two_seconds_arrives(emulated):
    camera = emulated()
    camera.pylon_camera.ExposureTimeAbs.Value = 2.2e6  # Only this name delays the emulator.
    assert camera.expose(timeout_s=10).shape == (48, 64)


def test_unplugged_camera_gives_no_picture(emulated):
    camera = emulated()
    camera.expose(timeout_s=5)
    camera.pylon_camera.FirePnPCallback.Execute()
    with pytest.raises(DeviceError, match="0815-0001 was unplugged"):
        for _ in range(100):  # pylon learns of it on a thread of its own.
            camera.expose(timeout_s=5)
    with pytest.raises(DeviceError, match="unplugged"):
        camera.set_exposure(0.01)


def test_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypylon", None)
    with pytest.raises(DeviceError, match=r"gaitbench\[basler\]"):
        BaslerCamera(BaslerOptions(serial="1"), "BaslerCamEmu")


class Feature:
    """A camera parameter that enforces its limits, as the emulator's do not."""

    def __init__(self, value, low=None, high=None, step=None, *, writable=lambda: True):
        self._value, self.Min, self._high, self.Inc = value, low, high, step
        self.IsWritable = writable
        self.IsReadable = lambda: value is not None
        self.GetSettableValues = lambda: ("AcquisitionStart", "FrameStart")

    Max = property(lambda self: self._high() if callable(self._high) else self._high)

    def _set(self, value):
        if not self.IsWritable():
            raise genicam.AccessException("Node is not writable")
        if isinstance(value, float) and self.Inc:
            value = round(value / self.Inc) * float(self.Inc)
        if self.Inc and (not self.Min <= value <= self.Max or (value - self.Min) % self.Inc):
            raise genicam.OutOfRangeException(f"{value} is not allowed")
        self._value = value

    Value = property(lambda self: self._value, _set)


def fake_camera(mocker, generation):
    """A camera that someone left on automatic. Each picture is filled with its trigger's number."""
    camera = SimpleNamespace(grabbing=False, triggers=0, queue=[], delivers=True)
    idle = {"writable": lambda: not camera.grabbing}
    formats = ("Mono8", "Mono12p" if generation == 2 else "Mono12Packed")
    features = {
        "Width": Feature(640, 32, lambda: 1296 - features["OffsetX"].Value, 32, **idle),
        "Height": Feature(480, 2, lambda: 966 - features["OffsetY"].Value, 2, **idle),
        "OffsetX": Feature(64, 0, lambda: 1296 - features["Width"].Value, 16),
        "OffsetY": Feature(0, 0, lambda: 966 - features["Height"].Value, 2),
        "ExposureTime" if generation == 2 else "ExposureTimeAbs": Feature(35.0, 35.0, 1e7, 1),
        "PixelFormat": Feature("Mono8"),
        "Gamma": Feature(0.45),
        "MaxNumBuffer": Feature(10),
    }
    features["PixelFormat"].GetSettableValues = lambda: formats
    for name in ("ExposureAuto", "GainAuto", "AcquisitionMode"):
        features[name] = Feature("Continuous")
    for name in ("TriggerSelector", "TriggerMode", "TriggerSource"):
        features[name] = Feature("Off")
    if generation == 2:
        features |= {"Gain": Feature(6.0, 0.0), "BlackLevel": Feature(0.0, 0.0, 63.0)}
    else:
        features |= {"GainRaw": Feature(400, 300), "BlackLevelRaw": Feature(0, 0, 255, 1)}
        features |= {"GammaEnable": Feature(True)}

    def trigger():
        camera.triggers += 1
        if camera.delivers:
            camera.queue.append(camera.triggers)

    def retrieve(timeout_ms, handling):
        number = camera.queue.pop(0) if camera.queue else None
        shape = (features["Height"].Value, features["Width"].Value)
        return mocker.Mock(IsValid=lambda: bool(number), GetArray=lambda: np.full(shape, number))

    class InstantCamera:
        state = camera
        Attach = Open = DestroyDevice = mocker.Mock()
        ExecuteSoftwareTrigger, RetrieveResult = staticmethod(trigger), staticmethod(retrieve)
        IsCameraDeviceRemoved = CanWaitForFrameTriggerReady = mocker.Mock(return_value=False)
        StartGrabbing = staticmethod(lambda strategy: setattr(camera, "grabbing", True))
        StopGrabbing = staticmethod(lambda: setattr(camera, "grabbing", False))
        NumReadyBuffers = property(lambda self: Feature(len(camera.queue)))

        def __getattr__(self, name):
            return features.get(name, Feature(None, writable=lambda: False))

    instant = InstantCamera()
    instant.DestroyDevice = instant.StopGrabbing
    return instant


@pytest.fixture(params=[1, 2], ids=["sfnc1", "sfnc2"])
def fake(request, mocker):
    camera = fake_camera(mocker, request.param)
    mocker.patch.object(pylon, "InstantCamera", return_value=camera)
    camera.factory = mocker.patch.object(pylon, "TlFactory").GetInstance()
    camera.layer = camera.factory.CreateTl.return_value
    device = mocker.Mock(GetSerialNumber=lambda: "4711", GetModelName=lambda: "acA1300")
    camera.layer.EnumerateDevices.return_value = [device]
    return camera


def open_fake(**options):
    return basler.open_camera(BaslerOptions(serial="4711", **options), None)


def test_contract_on_a_camera_with_coarse_steps(fake):
    assert check_driver(load_profile("hardware", ["camera.serial=4711"]), "camera") == []


@pytest.mark.parametrize(("interface", "layer"), [("usb", "BaslerUsb"), ("GigE", "BaslerGigE")])
def test_only_the_named_interface_is_searched(fake, interface, layer):
    open_fake(interface=interface)
    fake.factory.CreateTl.assert_called_once_with(layer)
    fake.factory.EnumerateDevices.assert_not_called()


def test_camera_is_made_linear_and_its_settings_are_recorded(fake):
    details = open_fake(black_level=16).info.details
    assert (fake.ExposureAuto.Value, fake.GainAuto.Value, fake.Gamma.Value) == ("Off", "Off", 1)
    assert (fake.Gain.Value, fake.GainRaw.Value) in [(0, None), (None, 300)]
    assert 16 in (fake.BlackLevel.Value, fake.BlackLevelRaw.Value)
    assert not fake.GammaEnable.Value
    assert details["PixelFormat"] in ("Mono12p", "Mono12Packed")
    assert details["region steps"] == "32 x 2 pixels"


def test_setting_that_does_not_hold_is_an_error(fake):
    fake.Gamma.IsWritable = lambda: False
    with pytest.raises(DeviceError, match=r"Gamma is 0\.45"):
        open_fake()


def test_unsuitable_cameras_and_settings_are_refused(fake):
    with pytest.raises(DeviceError, match="black_level from 0"):
        open_fake(black_level=999)
    fake.PixelFormat.GetSettableValues = lambda: ("Mono8",)
    with pytest.raises(DeviceError, match=r"no 12-bit.*only Mono8"):
        open_fake()
    fake.PixelColorFilter = Feature("BayerRG")
    with pytest.raises(DeviceError, match="colour"):
        open_fake(bits=8)


def test_region_off_the_grid_is_widened_and_one_off_the_sensor_says_what_is_allowed(fake):
    camera = open_fake()
    assert camera.set_region(Region(100, 101, 450, 450)) == Region(96, 100, 480, 452)
    with pytest.raises(DeviceError, match="32 to 1280 in steps of 32"):
        camera.set_region(Region(1000, 0, 450, 450))


@pytest.mark.parametrize(
    "said", ["Device is exclusively opened by another client", "controlled by another application"]
)
def test_camera_held_by_the_viewer_says_what_to_close(fake, said):
    fake.layer.CreateDevice.side_effect = genicam.RuntimeException(said)
    with pytest.raises(DeviceError, match=r"4711 is open in another program\. Close pylon Viewer"):
        open_fake()


def test_late_picture_is_never_taken_for_a_later_one(fake):
    camera = open_fake()
    fake.state.delivers = False
    with pytest.raises(ExposureDropped, match="4711 sent no picture"):
        camera.expose(timeout_s=0.01)
    fake.state.delivers = True
    fake.state.queue.append(1)
    assert camera.expose(timeout_s=1)[0, 0] == 2


def test_call_that_hangs_ends_in_an_error_and_the_camera_still_closes(fake, mocker):
    mocker.patch.object(vendor, "CALL_TIMEOUT_S", 0.2)
    camera, released = open_fake(), threading.Event()
    fake.ExecuteSoftwareTrigger = released.wait
    with pytest.raises(DeviceTimeout, match="4711 has stopped answering"):
        camera.expose(timeout_s=1)
    with pytest.raises(DeviceTimeout):
        camera.set_exposure(0.01)
    camera.close()
    released.set()


@pytest.mark.parametrize("name", ["BslDefectPixelCorrectionMode", "BslBlackLevelCompensationMode"])
def test_the_newest_models_corrections_are_switched_off(fake, name):
    setattr(fake, name, Feature("On"))
    assert open_fake().info.details[name] == "Off"


def test_colour_model_that_offers_monochrome_formats_is_refused(fake):
    fake.PixelFormat.Value = "BayerRG8"
    with pytest.raises(DeviceError, match="colour"):
        open_fake()


def test_colour_model_that_starts_in_monochrome_is_known_by_its_white_balance(fake):
    fake.BalanceWhiteAuto = Feature("Off")
    with pytest.raises(DeviceError, match="colour"):
        open_fake()


def test_ten_bits_can_be_chosen(fake):
    fake.PixelFormat.GetSettableValues = lambda: ("Mono8", "Mono10p")
    assert open_fake(bits=10).sensor.max_counts == 1023


def test_a_gige_link_is_tuned_by_the_profile(fake):
    with pytest.raises(DeviceError, match=r"nothing that camera\.packet_delay could set"):
        open_fake(packet_delay=1000)
    fake.GevSCPSPacketSize, fake.GevSCPD = Feature(1500, 220, 9000, 4), Feature(0, 0, 9999, 1)
    camera = open_fake(packet_size=8190, packet_delay=1000)
    assert (fake.GevSCPSPacketSize.Value, fake.GevSCPD.Value) == (8188, 1000)
    fake.RetrieveResult = lambda *_: Mock(GrabSucceeded=bool, GetErrorDescription=str)
    with pytest.raises(ExposureDropped, match=r"Raise camera\.packet_delay"):
        camera.expose(timeout_s=1)


def test_camera_that_never_says_it_is_ready_is_triggered_and_not_asked_again(fake):
    fake.CanWaitForFrameTriggerReady = lambda: True
    fake.WaitForFrameTriggerReady = Mock(return_value=False)
    camera = open_fake()
    assert [camera.expose(timeout_s=1)[0, 0] for _ in range(2)] == [1, 2]
    assert fake.WaitForFrameTriggerReady.call_count == 1
