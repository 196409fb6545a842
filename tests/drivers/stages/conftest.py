"""Real drivers on ptys, on a virtual clock: timeouts cost nothing, and load changes nothing."""

import sys
from contextlib import ExitStack

import pytest

from gaitbench.config.loading import load_profile
from gaitbench.drivers.plugin import Context
from gaitbench.drivers.stages import elliptec, newport_esp, newport_smc100, thorlabs_apt

DRIVERS = {
    "elliptec": elliptec.driver,
    "thorlabs-apt": thorlabs_apt.driver,
    "newport-smc100": newport_smc100.driver,
    "newport-esp": newport_esp.driver,
}


class Desk:
    """One emulated stage, the drivers opened on it, and the clock that steps it."""

    def __init__(self, profile, cleanup, name, speedup, seed, **firmware):
        from gaitbench.sim.emulators.motor import Motor
        from gaitbench.sim.emulators.stages import STAGES, EmulatedStage

        self._time_s = 0.0
        self._alarm = None
        self._context = Context(profile, clock=self, ask=print)
        self._cleanup = cleanup
        self.stage = EmulatedStage(
            STAGES[name](Motor(17.0), **firmware), speedup=speedup, now_s=self.now_s, seed=seed
        )
        cleanup.callback(self.stage.unplug)

    def now_s(self):
        return self._time_s

    def sleep(self, seconds):
        self.stage.step()
        self._time_s += seconds
        self.stage.step()
        if self._alarm and self._time_s >= self._alarm[0]:
            action, self._alarm = self._alarm[1], None
            action()

    def after(self, seconds, action):
        self._alarm = self._time_s + seconds, action

    def open(self, **keys):
        section = self.stage.profile_section | keys
        factory = DRIVERS[section.pop("driver")].polarizer
        options = {key: value for key, value in section.items() if value is not None}
        polarizer = factory.open(factory.options.model_validate(options), self._context)
        self._cleanup.callback(polarizer.close)
        return polarizer


@pytest.fixture(scope="session")
def any_profile():
    return load_profile("hardware")


@pytest.fixture
def make_desk(any_profile):
    if sys.platform == "win32":
        pytest.skip("needs pseudo-terminals")
    with ExitStack() as cleanup:

        def make(name, speedup=20.0, seed=0, **firmware):
            return Desk(any_profile, cleanup, name, speedup, seed, **firmware)

        yield make


@pytest.fixture(params=["elliptec", "k10cr1", "kdc101", "smc100", "esp"])
def name(request):
    return request.param


@pytest.fixture
def desk(make_desk, name):
    return make_desk(name)
