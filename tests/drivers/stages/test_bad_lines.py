"""A bad line gives a retry or an error that names the device: never a wrong value or a hang."""

import random
from contextlib import suppress
from functools import partial

import pytest
import serial
from pytest import approx

from gaitbench.drivers.errors import DeviceError, DeviceReplyError, DeviceTimeout

KINDS = ["garbled", "partial", "late", "unasked", "missing"]


@pytest.mark.parametrize("how", KINDS)
def test_one_bad_reply_is_outlived(desk, how):
    desk.stage.misbehave(how)
    polarizer = desk.open()
    desk.stage.misbehave(how)
    assert polarizer.rotate_to(33.3, timeout_s=60) == approx(33.3, abs=0.03)
    desk.stage.misbehave(how)
    assert polarizer.angle_deg(timeout_s=60) == approx(desk.stage.angle_deg, abs=0.003)


@pytest.mark.parametrize("how", KINDS)
def test_bad_replies_at_any_moment_never_give_a_wrong_angle(desk, how):
    polarizer = desk.open()
    rng = random.Random(1)
    answered = 0
    for times in 1, 1, 2, 2, 3, 5, 8, None:
        desk.after(rng.uniform(0, 0.4), partial(desk.stage.misbehave, how, times))
        for call in partial(polarizer.rotate_to, rng.uniform(10, 60)), polarizer.angle_deg:
            start_s = desk.now_s()
            try:
                angle_deg = call(timeout_s=8)
            except DeviceError as error:
                assert desk.stage.port in str(error)
            else:
                assert angle_deg == approx(desk.stage.angle_deg, abs=0.003)
                answered += 1
            assert desk.now_s() - start_s <= 8.001
    assert answered >= 8


def test_a_byte_garbled_into_xoff_does_not_block_the_line(desk):
    polarizer = desk.open()
    desk.stage.firmware.unasked = b"\x13"
    desk.stage.misbehave("unasked")
    assert polarizer.rotate_to(20, timeout_s=60) == approx(20, abs=0.03)


def test_a_garbled_identity_is_never_recorded(make_desk, name):
    def identity(info):
        return info.model, info.serial, info.details["scale"], info.details.get("limits")

    clean = identity(make_desk(name).open().info)
    opened = []
    for seed in range(6):
        desk = make_desk(name, seed=seed)
        desk.stage.misbehave("garbled", times=3)
        with suppress(DeviceReplyError):
            opened.append(identity(desk.open().info))
    assert set(opened) == {clean}


@pytest.mark.parametrize(
    ("how", "error"), [("missing", DeviceTimeout), ("partial", DeviceReplyError)]
)
def test_a_line_that_stays_bad_is_an_error_in_seconds(desk, how, error):
    desk.stage.misbehave(how, times=None)
    with pytest.raises(error, match=f"{desk.stage.port}.* 3 tries"):
        desk.open()
    assert desk.now_s() < 4


@pytest.mark.parametrize("name", ["k10cr1", "smc100", "esp"])
def test_a_stage_that_falls_silent_is_still_told_to_stop(make_desk, name):
    desk = make_desk(name, speedup=1)
    polarizer = desk.open()
    desk.stage.misbehave("missing", times=None)
    with pytest.raises(DeviceTimeout):
        polarizer.rotate_to(300, timeout_s=60)
    assert not desk.stage.moving


def test_unplugging_in_mid_move_is_named_and_closing_still_works(desk):
    polarizer = desk.open()
    desk.after(0.15, desk.stage.unplug)
    with pytest.raises(DeviceError, match=f"{desk.stage.port} was unplugged"):
        polarizer.rotate_to(300, timeout_s=60)
    with pytest.raises(DeviceError, match="was unplugged"):
        polarizer.angle_deg(timeout_s=5)
    polarizer.close()
    polarizer.close()


def test_a_missing_port_says_how_to_find_the_right_one(desk, tmp_path):
    with pytest.raises(DeviceError, match=r"no such port.*gaitbench doctor"):
        desk.open(port=str(tmp_path / "ttyUSB7"))


def test_a_busy_port_says_what_to_close(desk):
    first = desk.open()
    with pytest.raises(DeviceError, match="another program is using the port"):
        desk.open()
    assert first.rotate_to(5, timeout_s=60) == approx(5, abs=0.03)


def test_a_file_is_no_port_and_is_left_alone(make_desk, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("keep")
    with pytest.raises(DeviceError, match="is a serial port"):
        make_desk("elliptec").open(port=str(notes))
    assert notes.read_text() == "keep"


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (("could not open port 'COM3': PermissionError(13, 'denied')",), "another program"),
        (("could not open port 'COM3': FileNotFoundError(2, 'none')",), "no such port"),
        ((13, "could not open port"), "dialout"),
    ],
)
def test_each_systems_refusal_gets_its_remedy(make_desk, mocker, error, message):
    mocker.patch("serial.Serial", side_effect=serial.SerialException(*error))
    with pytest.raises(DeviceError, match=message):
        make_desk("elliptec").open()


def test_a_line_held_back_by_flow_control_is_a_timeout(make_desk, mocker):
    polarizer = make_desk("esp").open()
    mocker.patch("serial.Serial.write", side_effect=serial.SerialTimeoutException)
    with pytest.raises(DeviceTimeout, match="accepts no data"):
        polarizer.rotate_to(5, timeout_s=60)


def test_a_device_that_never_stops_talking_is_an_error(desk, mocker):
    mocker.patch("serial.Serial.read", return_value=b"ESP 1\r\n" * 100)
    with pytest.raises(DeviceReplyError, match="no valid reply"):
        desk.open()


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("elliptec", {"address": "3"}),
        ("smc100", {"address": 2}),
        ("smc100", {"driver": "newport-esp"}),
        ("esp", {"baud": 9600}),
    ],
)
def test_a_wrong_address_driver_or_baud_rate_is_silence(desk, keys):
    with pytest.raises(DeviceTimeout, match="names the right driver, port and address"):
        desk.open(**keys)


def test_a_port_that_dies_as_it_opens_is_named(make_desk, mocker):
    termios, desk = pytest.importorskip("termios"), make_desk("elliptec")
    mocker.patch("termios.tcflush", side_effect=termios.error(5, "Input/output error"))
    with pytest.raises(DeviceError, match="cannot be opened"):
        desk.open()
