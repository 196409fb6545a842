import pytest

from gaitbench.drivers.protocols import Region

AROUND_AXIS = Region(288, 208, 65, 65)


@pytest.fixture
def ideal(open_sim):
    def open_ideal(*overrides, region=AROUND_AXIS):
        rig, truth = open_sim(*overrides, bench="sim-ideal")
        rig.set_region(region)
        return rig, truth

    return open_ideal
