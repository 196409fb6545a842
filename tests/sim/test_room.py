"""Knocks on the table and the room's light."""

import numpy as np
import pytest

from gaitbench.drivers.protocols import Region

Y, X = np.ogrid[-299.5:300, -399.5:400]
PAIR = (abs(abs(X) - 200) < 20) & (abs(Y - X / 2) < 40)


def test_a_knock_blurs_the_picture_along_a_damped_sine(ideal):
    rig, truth = ideal("sim.knocks.at=[2 s]")
    rig.set_exposure(0.03)
    rig.show(PAIR)
    still = rig.expose(settling_s=1).astype(float)
    knocked = rig.expose(settling_s=2.1).astype(float)
    # Young's fringes take the mean of their phase along the picture's path.
    rad_per_px = 2 * np.pi * truth.frequency_step * np.array([400, 200])
    probe = np.outer(*(np.exp(1j * k * np.arange(65)) * np.hanning(65) for k in rad_per_px[::-1]))
    since_s = np.linspace(0.1, 0.13, 300)
    path_px = rig.camera.bench.knocks.path_px(2 + since_s)
    ringing_px = 2 * np.sin(2 * np.pi * 24 * since_s) * np.exp(-since_s / 0.3)
    assert np.hypot(*path_px) == pytest.approx(abs(ringing_px))
    expected = np.mean(np.exp(1j * rad_per_px @ path_px))
    assert np.sum(knocked * probe) / np.sum(still * probe) == pytest.approx(expected, abs=0.02)
    assert abs(expected - 1) > 0.1
    assert rig.expose(settling_s=4) == pytest.approx(still, abs=1)


def test_random_knocks_come_at_their_rate_and_leave_the_serial_number(open_sim):
    rig, truth = open_sim("sim.knocks.per_minute=6", "sim.room.light=on")
    knocks = rig.camera.bench.knocks
    knocks.path_px(np.array([6000.0]))
    assert len(knocks.times_s) == pytest.approx(600, abs=75)
    assert truth.serial == open_sim()[1].serial


def test_the_room_light_is_switched_at_set_times_or_at_a_frame(ideal):
    switches = "sim.room={light: on, switched_at: [1.05 s]}", "sim.fault=room-light-switched"
    rig, truth = ideal(*switches, "sim.fault_at_frame=3", region=Region(0, 0, 16, 16))
    rig.set_exposure(0.1)
    rig.blank()
    counts = [rig.expose(settling_s=wait_s).mean() for wait_s in (0.5, 1, 2)]
    rig.announce_frame(3)
    electrons = np.array([*counts, rig.expose().mean()]) * truth.gain_e_per_count
    assert electrons == pytest.approx([500, 250, 0, 500], abs=1)
