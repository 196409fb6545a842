import pytest


@pytest.fixture
def emulate_stage():
    pytest.importorskip("termios", reason="needs pseudo-terminals")
    from gaitbench.sim.emulators.stages import emulate_stage

    return emulate_stage
