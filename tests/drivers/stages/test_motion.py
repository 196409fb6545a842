"""Homing, moving and stopping, judged by the emulator's true angle."""

import math

import pytest
from pytest import approx

from gaitbench.drivers.errors import DeviceError, DeviceTimeout
from gaitbench.sim.emulators.motor import Motor

STOPPABLE = pytest.mark.parametrize("name", ["k10cr1", "kdc101", "smc100", "esp"])


def press_ctrl_c():
    raise KeyboardInterrupt


def test_opening_homes_and_the_mount_truly_reaches_each_angle(desk):
    polarizer = desk.open()
    assert desk.stage.angle_deg == approx(0, abs=0.03)
    for angle_deg in 45.0, 45.1, 359.9, 180.0, 0.0:
        reached_deg = polarizer.rotate_to(angle_deg, timeout_s=60)
        assert not desk.stage.moving
        assert desk.stage.angle_deg == approx(angle_deg, abs=0.03)
        assert reached_deg == approx(desk.stage.angle_deg, abs=0.003)
        assert polarizer.angle_deg(timeout_s=5) == reached_deg


def test_a_move_at_true_speed_outlasts_the_stall_watch_and_the_keep_alive(make_desk, name):
    desk = make_desk(name, speedup=1)
    assert desk.open().rotate_to(90, timeout_s=60) == approx(90, abs=0.03)


@pytest.mark.parametrize("name", ["k10cr1", "kdc101", "smc100"])
def test_a_stage_that_is_still_homed_stays_where_it_is(desk):
    first = desk.open()
    first.rotate_to(30, timeout_s=60)
    first.close()
    assert desk.open().angle_deg(timeout_s=5) == approx(30, abs=0.01)


def test_a_stage_that_says_moving_and_stands_still_fails_long_before_the_timeout(desk):
    polarizer = desk.open()
    desk.stage.stuck = True
    start_s = desk.now_s()
    with pytest.raises(DeviceTimeout, match=f"{desk.stage.port} says that it is moving"):
        polarizer.rotate_to(90, timeout_s=120)
    assert desk.now_s() - start_s < 10


def test_homing_that_never_ends_times_out_and_frees_the_port(desk, name):
    desk.stage.stuck = True
    with pytest.raises(DeviceTimeout, match="did not find its home within 4 s"):
        desk.open(home_timeout="4 s")
    assert name == "elliptec" or not desk.stage.moving
    desk.stage.stuck = False
    desk.sleep(1)
    assert desk.open().rotate_to(10, timeout_s=60) == approx(10, abs=0.03)


def test_homing_that_fails_is_an_error(desk):
    desk.stage.jam(times=9)
    with pytest.raises(DeviceError, match=r"failed to find its home.*it reports"):
        desk.open()


@STOPPABLE
def test_the_speed_is_the_profiles_whatever_the_controller_held(make_desk, name):
    desk = make_desk(name, speedup=1)
    polarizer = desk.open(turn_time="24 s")
    start_s = desk.now_s()
    polarizer.rotate_to(45, timeout_s=60)
    assert desk.now_s() - start_s == approx(3.1, abs=0.15)


@pytest.mark.parametrize("name", ["smc100", "esp"])
def test_a_refused_speed_names_its_key(desk):
    with pytest.raises(DeviceError, match=r"set to 180 deg/s.*polarizer\.turn_time"):
        desk.open(turn_time="2 s")


@STOPPABLE
def test_a_timeout_stops_the_stage_which_can_then_move_again(desk):
    polarizer = desk.open()
    start_s = desk.now_s()
    with pytest.raises(DeviceTimeout, match=r"did not reach 300\.00° within 0\.5 s"):
        polarizer.rotate_to(300, timeout_s=0.5)
    assert desk.now_s() - start_s == approx(0.5)
    assert not desk.stage.moving
    assert 0 < desk.stage.angle_deg < 300
    assert polarizer.rotate_to(20, timeout_s=60) == approx(20, abs=0.01)


@STOPPABLE
def test_ctrl_c_stops_a_move(desk):
    polarizer = desk.open()
    desk.after(0.5, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        polarizer.rotate_to(300, timeout_s=60)
    assert not desk.stage.moving
    assert 0 < desk.stage.angle_deg < 300


@STOPPABLE
def test_ctrl_c_stops_homing(make_desk, name):
    desk = make_desk(name, speedup=0.2)
    desk.after(3.5, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        desk.open()
    assert not desk.stage.moving
    assert 0 < desk.stage.angle_deg < 17


@STOPPABLE
def test_closing_in_mid_move_stops_the_stage(desk):
    polarizer = desk.open()
    desk.after(0.5, polarizer.close)
    with pytest.raises(DeviceError, match="has been closed"):
        polarizer.rotate_to(300, timeout_s=60)
    assert not desk.stage.moving


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("elliptec", "mechanical timeout"),
        ("k10cr1", "motion error"),
        ("kdc101", "motion error"),
        ("smc100", "following error"),
        ("esp", "following error"),
    ],
)
def test_a_jam_is_reported_in_the_controllers_words_and_reopening_recovers(desk, fault):
    polarizer = desk.open()
    desk.stage.jam(times=9)
    with pytest.raises(DeviceError, match=fault):
        polarizer.rotate_to(90, timeout_s=60)
    polarizer.close()
    desk.stage.jam(times=0)
    assert desk.open().rotate_to(90, timeout_s=60) == approx(90, abs=0.03)


def test_a_move_that_quietly_ends_half_a_degree_short_is_an_error(desk, mocker):
    polarizer, move_to = desk.open(), Motor.move_to
    mocker.patch.object(Motor, "move_to", lambda motor, to, speed: move_to(motor, to - 0.5, speed))
    with pytest.raises(DeviceError, match=r"3 tries: it stopped at 89\.[45]"):
        polarizer.rotate_to(90, timeout_s=60)


def test_an_elliptecs_occasional_mechanical_timeout_is_retried(make_desk):
    desk = make_desk("elliptec")
    polarizer = desk.open()
    desk.stage.jam()
    polarizer.rotate_to(90, timeout_s=60)
    assert desk.stage.angle_deg == approx(90, abs=0.03)


@STOPPABLE
def test_a_controller_that_lost_power_gives_no_angle(desk):
    polarizer = desk.open()
    polarizer.rotate_to(30, timeout_s=60)
    desk.stage.power_cycle()
    with pytest.raises(DeviceError, match="can no longer be trusted"):
        polarizer.angle_deg(timeout_s=5)
    with pytest.raises(DeviceError, match="can no longer be trusted"):
        polarizer.rotate_to(0, timeout_s=60)


@pytest.mark.parametrize("name", ["smc100", "esp"])
def test_soft_limits_are_respected(make_desk, name):
    desk = make_desk(name, limits_deg=(-170, 170))
    polarizer = desk.open()
    assert polarizer.rotate_to(270, timeout_s=60) == approx(270)
    assert desk.stage.angle_deg == approx(270)
    with pytest.raises(DeviceError, match="soft limits are -170° and 170°"):
        polarizer.rotate_to(180, timeout_s=60)


@pytest.mark.parametrize("angle_deg", [math.nan, -1, 1e9])
def test_an_impossible_angle_is_never_sent(make_desk, angle_deg):
    with pytest.raises(ValueError, match="between 0° and 360°"):
        make_desk("esp").open().rotate_to(angle_deg, timeout_s=60)
