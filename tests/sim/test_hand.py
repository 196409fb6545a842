"""The `manual` driver on a simulated bench."""

import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.protocols import Region

BY_HAND = "polarizer.driver=manual", "sim.hand.unattended=true"


def test_a_hand_misses_by_its_error_takes_its_time_and_is_counted(open_sim):
    rig, truth = open_sim(*BY_HAND, "sim.hand.error=0.3 deg")
    missed_deg = [rig.rotate_to(angle) - rig.camera.bench.polarizer_deg for angle in range(300)]
    assert np.std(missed_deg) == pytest.approx(0.3, rel=0.15)
    assert rig.camera.hand.asked_deg == list(range(300))
    assert rig.clock.now_s() == 300 * 5
    assert truth.serial == open_sim()[1].serial


def test_the_mount_turns_only_once_the_operator_has_answered():
    asked = []

    def operator(request):
        asked.append((request, round(rig.camera.bench.polarizer_deg)))

    profile = load_profile("sim", ["polarizer.driver=manual", "sim.noise_seed=0"])
    with open_rig(profile, ask=operator) as rig:
        for turn in rig.rotate_to, rig.rotate_to, rig.polarizer.turn_back:
            turn(37.1)
    assert asked == [
        ("Turn the polarizer to 37°.", 0),
        ("The polarizer may have slipped. Turn the polarizer to 37° again.", 37),
    ]


def test_a_slip_lets_light_through_until_the_mount_is_turned_back(open_sim):
    slip = "sim.fault=polarizer-slipped", "sim.fault_at_frame=1", "sim.slip=2 deg"
    rig, _ = open_sim(*BY_HAND, *slip, "sim.hand.error=0 deg", bench="sim-ideal")
    rig.set_region(Region(312, 232, 17, 17))
    rig.set_exposure(0.0002)
    rig.rotate_to(4)
    at_4_deg = rig.expose().max()
    rig.rotate_to(0)
    rig.announce_frame(1)
    assert rig.expose().max() == pytest.approx(at_4_deg / 4, rel=0.01)
    rig.polarizer.turn_back(0)
    rig.announce_frame(2)
    assert rig.expose().max() == 0 < at_4_deg
