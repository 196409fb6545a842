"""Each stage emulator, driven by clients that other people wrote for the real device."""

import time

import pytest
import serial
from hypothesis import given, strategies as st
from pytest import approx

pytest.importorskip("termios", reason="needs pseudo-terminals")

from gaitbench.sim.emulators.motor import Motor
from gaitbench.sim.emulators.stages import STAGES, emulate_stage


def wait_until(condition):
    deadline_s = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def test_ell14_with_elliptec():
    elliptec = pytest.importorskip("elliptec")
    with (
        emulate_stage("elliptec", speedup=20, angle_deg=17) as stage,
        elliptec.Controller(stage.port, timeout=20, debug=False) as controller,
    ):
        rotator = elliptec.Rotator(controller, debug=False)
        assert (rotator.motor_type, rotator.pulse_per_rev) == (14, 143_360)
        rotator.home()
        time.sleep(0.02)
        assert rotator.set_angle(45) == approx(45, abs=0.03)
        assert stage.angle_deg == approx(45, abs=0.03)
        time.sleep(0.02)
        assert rotator.shift_angle(-90) == approx(-45, abs=0.03)
        assert stage.angle_deg == approx(315, abs=0.03)


def test_ell14_with_thorlabs_elliptec():
    client = pytest.importorskip("thorlabs_elliptec")
    with emulate_stage("elliptec", speedup=20) as stage:
        mount = client.ELLx(serial_port=stage.port)
        try:
            assert (mount.model_number, mount.serial_number) == ("ELL14/M", "11400001")
            mount.move_absolute(123, blocking=True)
            assert mount.get_position() == approx(123, abs=0.03)
            assert stage.angle_deg == approx(123, abs=0.03)
        finally:
            mount.close()


def test_kdc101_with_thorlabs_apt_device():
    client = pytest.importorskip("thorlabs_apt_device")
    with emulate_stage("kdc101", speedup=50, angle_deg=17) as stage:
        cube = client.KDC101(serial_port=stage.port, home=False)
        try:
            cube.set_enabled(True)
            cube.home()
            wait_until(lambda: cube.status["homed"])
            cube.move_absolute(0x15170)
            wait_until(lambda: cube.status["position"] == 0x15170)
            assert stage.angle_deg == approx(45, abs=0.001)
            assert cube.velparams["max_velocity"] == approx(10 * 42_941.66, rel=1e-4)
        finally:
            cube.close()
            wait_until(lambda: cube._port is None)


def test_k10cr1_with_thorlabs_apt_protocol():
    apt = pytest.importorskip("thorlabs_apt_protocol")
    with (
        emulate_stage("k10cr1", speedup=50) as stage,
        serial.Serial(stage.port, 115_200, timeout=20) as port,
    ):
        replies = apt.Unpacker(port, on_error="raise")
        port.write(apt.hw_req_info(0x50, 1))
        assert next(replies).model_number.rstrip(b"\0") == b"K10CR1"
        port.write(apt.mod_set_chanenablestate(0x50, 1, 1, 1))
        move_to_45_deg = bytes.fromhex("5304 0600 d001 0100 00c05d00")
        port.write(move_to_45_deg + apt.mot_req_statusupdate(0x50, 1, 1))
        assert next(replies).moving_forward
        time.sleep(0.05)
        assert stage.angle_deg == 0  # Its default speed is unusable.
        port.write(apt.mot_set_velparams(0x50, 1, 1, 0, 15_020, 73_291_090) + move_to_45_deg)
        completed = next(replies)
        assert (completed.msg, completed.position) == ("mot_move_completed", 0x5DC000)
        assert stage.angle_deg == approx(45)


def test_smc100_with_hvl_ccb():
    newport = pytest.importorskip("hvl_ccb.dev.newport")
    with (
        emulate_stage("smc100", speedup=50, angle_deg=17) as stage,
        newport.NewportSMC100PPSerialCommunication({"port": stage.port}) as line,
    ):
        assert line.query(1, "TS") == "00000A"
        with pytest.raises(newport.NewportControllerError, match="NOT REFERENCED"):
            line.send_command(1, "PA", 45)
        line.send_command(1, "OR")
        wait_until(lambda: line.query(1, "TS") == "000032")
        line.send_command(1, "PA", 45)
        wait_until(lambda: line.query(1, "TS") == "000033")
        assert float(line.query(1, "TP")) == stage.angle_deg == 45
        with pytest.raises(newport.NewportControllerError, match="out of limits"):
            line.send_command(1, "PR", 400)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_esp300_with_pymeasure():
    adapters = pytest.importorskip("pymeasure.adapters")
    from pymeasure.instruments.newport import ESP300

    with (
        emulate_stage("esp", speedup=50, angle_deg=17) as stage,
        serial.Serial(stage.port, 19_200, timeout=20) as port,
    ):
        esp = ESP300(adapters.SerialAdapter(port, write_termination="\r", read_termination="\r\n"))
        esp.clear_errors()
        assert esp.x.units == "degree"
        esp.x.position = 45
        assert [error.message for error in esp.errors] == ["MOTOR NOT ENABLED"]
        esp.x.enable()
        esp.x.home()
        esp.x.wait_for_stop(interval=0.01)
        esp.x.position = 45
        esp.x.wait_for_stop(interval=0.01)
        assert esp.x.position == stage.angle_deg == 45
        assert esp.errors == []


def test_apt_status_stops_after_fifty_messages_until_a_keep_alive():
    cube = STAGES["kdc101"](Motor(0))
    ask_status, keep_alive = bytes.fromhex("900401005001"), bytes.fromhex("920400005001")
    assert len(cube.receive(ask_status * 60)) == 50
    assert len(cube.receive(keep_alive + ask_status)) == 1


def test_a_wrong_apt_destination_freezes_the_unit_until_power_off():
    cube = STAGES["kdc101"](Motor(0))
    identify = bytes.fromhex("050000005001")
    assert cube.receive(bytes.fromhex("050000002101") + identify) == []
    cube.power_up()
    assert len(cube.receive(identify)) == 1


def test_a_hurried_ell14_goes_to_zero():
    mount = STAGES["elliptec"](Motor(0))
    mount.receive(b"0ma00004600")
    mount.advance(1)
    mount.receive(b"0ma00008C00")
    assert mount.advance(1) == [b"0PO00000000\r\n"]


@pytest.mark.parametrize("name", STAGES)
@given(data=st.data())
def test_how_requests_are_cut_into_pieces_makes_no_difference(name, data):
    words = [b"0", b"1", b"in", b"ma", b"TP", b"PA", b"?", b"\r\n", b"\5\0\0\0\x50\1"]
    pieces = data.draw(st.lists(st.sampled_from(words) | st.binary(max_size=8), max_size=20))
    piecewise, at_once = STAGES[name](Motor(0)), STAGES[name](Motor(0))
    replies = [reply for piece in pieces for reply in piecewise.receive(piece)]
    assert replies == at_once.receive(b"".join(pieces))
