"""The `genicam` driver, on GenICam's simulated producer, with the features that it lacks added."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.drivers.cameras.gentl import GenTlCamera, GenTlOptions
from gaitbench.drivers.contract import check_driver
from gaitbench.drivers.errors import DeviceError, ExposureDropped
from gaitbench.drivers.protocols import Region

genapi = pytest.importorskip("genicam.genapi")
core = pytest.importorskip("harvesters.core")

pytestmark = pytest.mark.slow
KEYS = {"producer": str(Path(genapi.__file__).with_name("viky.cti")), "serial": "0", "bits": 8}


class Added(SimpleNamespace):
    writable = True


@pytest.fixture
def added(mocker):
    """The features of a camera that someone left on automatic."""
    nodes = {
        "ExposureTime": Added(value=1e3, min=20.0, max=3e6),
        "ExposureAuto": Added(value="Continuous"),
        "DefectCorrectStaticEnable": Added(value=True),
        "Gain": Added(value=6.0, min=0.0),
        "TriggerSoftware": Added(execute=mocker.Mock()),
        "TriggerSelector": Added(value="AcquisitionStart", symbolics=("FrameStart",)),
        "AcquisitionBurstFrameCount": Added(value=5),
        **{f"Trigger{name}": Added(value="Off") for name in ("Mode", "Source")},
        **{f"Offset{axis}": Added(value=0, inc=4096) for axis in "XY"},
    }
    for name, node in nodes.items():
        mocker.patch.object(genapi.NodeMap, name, node, create=True)
    readable, writable = genapi.is_readable, genapi.is_writable
    mocker.patch.object(genapi, "is_readable", lambda n: isinstance(n, Added) or readable(n))
    mocker.patch.object(
        genapi, "is_writable", lambda n: n.writable if isinstance(n, Added) else writable(n)
    )
    return SimpleNamespace(**nodes)


@pytest.fixture
def open_camera():
    cameras = []

    def open_one(**keys):
        cameras.append(GenTlCamera(GenTlOptions(**KEYS | keys), None))
        return cameras[-1]

    yield open_one
    for camera in cameras:
        camera.close()


def test_contract(added):
    section = {"driver": "genicam", "pitch": "3 um", **KEYS}
    assert check_driver(load_profile("sim", [f"camera={section}"]), "camera") == []


def test_camera_is_made_linear_and_triggered_once_for_each_picture(added, open_camera):
    camera = open_camera()
    assert (added.ExposureAuto.value, added.Gain.value) == ("Off", 0)
    assert (added.DefectCorrectStaticEnable.value, added.TriggerMode.value) == (False, "On")
    assert "Viky" in camera.info.details["cameras found"]
    pictures = [camera.expose(timeout_s=5) for _ in range(3)]
    assert added.TriggerSoftware.execute.call_count == 3
    assert not np.array_equal(pictures[0], pictures[2])  # The producer draws a moving ball.


@pytest.mark.parametrize(
    ("offered", "burst", "triggers"),
    [
        (("AcquisitionStart", "ReadOutStart", "ExposureStart"), 5, 1),
        (("ReadOutStart",), 5, 2),
        (("FrameBurstStart",), 1, 1),
    ],
)
def test_other_makers_triggers(added, open_camera, offered, burst, triggers):
    added.TriggerSelector.symbolics = offered
    open_camera().expose(timeout_s=5)
    assert added.TriggerSelector.value == offered[-1]
    assert added.AcquisitionBurstFrameCount.value == burst
    assert added.TriggerSoftware.execute.call_count == triggers


def test_a_camera_that_cannot_trigger_one_picture_is_refused(added, open_camera):
    added.TriggerSelector.symbolics = ("AcquisitionStart",)
    with pytest.raises(DeviceError, match="only AcquisitionStart"):
        open_camera()


def test_padded_rows_are_unpacked_and_a_short_buffer_is_dropped(added, open_camera, mocker):
    packed = Added(value="Mono12p", symbolics=("Mono12p",))
    mocker.patch.object(genapi.NodeMap, "PixelFormat", packed, create=True)
    camera = open_camera(bits=12)
    row = b"\x21\x43\x65" * (camera.sensor.width // 2) + b"\xff" * 8
    mocker.patch("genicam.gentl.Buffer.padding_x", 8)
    mocker.patch("genicam.gentl.Buffer.raw_buffer", row * camera.sensor.height)
    assert (camera.expose(timeout_s=5).reshape(-1, 2) == [0x321, 0x654]).all()
    mocker.patch("genicam.gentl.Buffer.raw_buffer", row)
    with pytest.raises(ExposureDropped, match="too short"):
        camera.expose(timeout_s=5)


def test_pictures_that_wait_are_discarded_before_the_trigger(added, open_camera, mocker):
    camera = open_camera()
    camera.set_region(Region(0, 0, 200, 200))
    camera.expose(timeout_s=5)
    mocker.patch.object(core.DataStream, "num_awaiting_delivery", 2, create=True)
    fetch = mocker.spy(core.ImageAcquirer, "try_fetch")
    added.TriggerSoftware.execute.side_effect = lambda: fetched.append(fetch.call_count)
    fetched = []
    camera.expose(timeout_s=5)
    assert fetched == [2]


def test_incomplete_picture_is_dropped_at_once(added, open_camera, mocker):
    camera = open_camera()
    broken = mocker.patch("genicam.gentl.Buffer.is_complete", return_value=False)
    with pytest.raises(ExposureDropped, match="incomplete"):
        camera.expose(timeout_s=30)
    mocker.stop(broken)
    assert camera.expose(timeout_s=5).ndim == 2


def test_setting_that_does_not_hold_is_an_error(added, open_camera):
    added.ExposureAuto.writable = False
    with pytest.raises(DeviceError, match="ExposureAuto is Continuous"):
        open_camera()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "TriggerSelector is missing"),
        ({"serial": "4711"}, r"4711 is not there.* 0 \(.*Viky\)"),
        ({"producer": "absent.cti"}, r"absent\.cti is not a producer"),
        ({"bits": 12}, "no 12-bit monochrome format"),
    ],
)
def test_refusals(open_camera, keys, cause):
    with pytest.raises(DeviceError, match=cause):
        open_camera(**keys)


def test_file_that_is_no_producer_is_refused(open_camera, tmp_path):
    (tmp_path / "text.cti").write_text("not a library")
    with pytest.raises(DeviceError, match=r"text\.cti"):
        open_camera(producer=str(tmp_path / "text.cti"))
