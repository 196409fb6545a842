import io
import math
import signal

import numpy as np
import pytest

from gaitbench.config.errors import ProfileError
from gaitbench.config.loading import load_profile
from gaitbench.drivers.clock import RealClock
from gaitbench.drivers.errors import BenchError, DeviceError
from gaitbench.drivers.opening import ask_on_terminal, open_rig
from gaitbench.drivers.signals import STOP_SIGNALS
from gaitbench.sim.devices import SimulatedCamera, SimulatedPolarizer, SimulatedSlm


def simulated(*overrides):
    return load_profile("sim", overrides)


@pytest.fixture
def events(mocker):
    """What the simulated devices are told: the grey levels shown, and who is closed."""
    events = []
    mocker.patch.object(
        SimulatedSlm, "show", lambda _, grey, timeout_s: events.append({*grey.flat})
    )
    for device in (SimulatedSlm, SimulatedPolarizer, SimulatedCamera):
        mocker.patch.object(device, "close", lambda self: events.append(type(self)))
    return events


def interrupt(number):
    return lambda: signal.raise_signal(number)


@pytest.mark.parametrize(
    ("mishap", "error"),
    [
        (lambda: 1 / 0, ZeroDivisionError),
        (interrupt(signal.SIGINT), KeyboardInterrupt),
        *((interrupt(stop), KeyboardInterrupt) for stop in STOP_SIGNALS),
    ],
    ids=["error", "ctrl-c", *(stop.name for stop in STOP_SIGNALS)],
)
def test_lcd_is_blanked_and_devices_are_closed_on_every_exit(events, mishap, error):
    with pytest.raises(error), open_rig(simulated()) as rig:
        rig.dark_level, rig.lit_level = 200, 10
        rig.show(np.ones(rig.slm.shape, bool))
        mishap()
    assert events == [{10}, {200}, SimulatedCamera, SimulatedPolarizer, SimulatedSlm]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_impatient_ctrl_c_or_a_dead_device_does_not_cut_closing_short(events, mocker):
    def close(self):
        signal.raise_signal(signal.SIGINT)
        raise DeviceError("Gone.")

    mocker.patch.object(SimulatedCamera, "close", close)
    with open_rig(simulated()):
        pass
    assert events == [{0}, SimulatedPolarizer, SimulatedSlm]


def test_devices_already_open_are_closed_if_the_next_fails(events, mocker):
    mocker.patch.object(SimulatedCamera, "__init__", side_effect=DeviceError("No camera."))
    with pytest.raises(DeviceError, match="No camera"), open_rig(simulated()):
        pass
    assert events == [SimulatedPolarizer, SimulatedSlm]


def test_nothing_is_opened_until_every_key_is_good(events):
    with pytest.raises(ProfileError, match=r"camera\.prot"), open_rig(simulated("camera.prot=1")):
        pass
    assert events == []


@pytest.mark.parametrize("polarizer", ["sim", "fixed", "manual"])
def test_simulated_bench_has_a_virtual_clock_and_no_lock(polarizer):
    profile = simulated(f"polarizer.driver={polarizer}")
    with open_rig(profile) as rig, open_rig(profile):
        assert not isinstance(rig.clock, RealClock)


def test_bench_with_hardware_has_the_real_clock_and_one_user(emulate_stage, monkeypatch, tmp_path):
    with emulate_stage("elliptec", speedup=200) as stage:
        profile = simulated(f"polarizer={stage.profile_section}")
        with open_rig(profile) as rig:
            assert isinstance(rig.clock, RealClock)
            monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path))
            with pytest.raises(BenchError, match="Another gaitbench program"), open_rig(profile):
                pass
        with open_rig(profile) as rig:
            assert rig.rotate_to(10) == pytest.approx(10, abs=0.3)


def test_operator_is_asked_only_for_new_angles_that_the_scale_can_show(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    with open_rig(simulated("polarizer={driver: manual, step: 2 deg}")) as rig:
        assert math.isnan(rig.angle_deg())
        assert rig.rotate_to(33.3) == rig.rotate_to(34.2) == 34
        assert capsys.readouterr() == ("", "Turn the polarizer to 34°. Then press Enter.\n")
        with pytest.raises(DeviceError, match="Nobody is there"):
            rig.rotate_to(90)
        assert math.isnan(rig.angle_deg())


def test_enter_typed_ahead_is_no_answer(mocker):
    stdin = mocker.patch("sys.stdin")
    mocker.patch("gaitbench.drivers.opening.time").monotonic.side_effect = [0, 0.001, 0.002, 4]
    ask_on_terminal("Turn it.")
    assert stdin.readline.call_count == 3


def test_a_rig_stays_open_until_it_is_closed(events):
    rig = open_rig(simulated())
    rig.show(np.ones(rig.slm.shape, bool))
    assert events == [{255}]
    rig.close()
    rig.close()
    assert events == [{255}, {0}, SimulatedCamera, SimulatedPolarizer, SimulatedSlm]
