import numpy as np
import pytest

from gaitbench.drivers.acquirer import Devices
from gaitbench.drivers.errors import DeviceError, ExposureDropped
from gaitbench.drivers.protocols import Region, Sensor
from gaitbench.drivers.rig import Rig

PICTURE = np.arange(48 * 64, dtype=np.uint16).reshape(48, 64)
LIT = np.ones((3, 4), bool)


class Bench:
    """Every device and the clock at once. Its camera always reads the whole sensor."""

    shape, motion, sensor = (3, 4), "motor", Sensor(64, 48, 12, 1e-5, 10)

    def __init__(self):
        self.time_s, self.drops, self.slip_deg = 0.0, 0, 0.0
        self.angles_deg, self.exposed_at_s = [100.0], []

    def now_s(self):
        return self.time_s

    def sleep(self, seconds):
        self.time_s += seconds

    def show(self, grey, *, timeout_s):
        self.grey = grey

    def angle_deg(self, *, timeout_s):
        return self.angles_deg[-1]

    def rotate_to(self, angle_deg, *, timeout_s):
        self.angles_deg.append(angle_deg + self.slip_deg)
        return self.angles_deg[-1]

    def set_region(self, region):
        return self.sensor.whole

    def set_exposure(self, exposure_s):
        self.exposure_s = exposure_s
        return exposure_s

    def expose(self, *, timeout_s):
        self.drops -= 1
        if self.drops >= 0 or timeout_s <= self.exposure_s:
            raise ExposureDropped("Lost.")
        self.exposed_at_s.append(self.time_s)
        return PICTURE


@pytest.fixture
def bench():
    return Bench()


def make_rig(bench, settling_s=None):
    return Rig(Devices(bench, bench, bench, bench), settling_override_s=settling_s)


@pytest.fixture
def rig(bench):
    return make_rig(bench)


@pytest.mark.parametrize("lit", [True, np.uint8(255), 1, 1.0])
def test_a_mask_of_any_type_is_shown_in_the_two_levels(rig, bench, lit):
    rig.dark_level, rig.lit_level = 200, 30
    diagonal = np.eye(3, 4, dtype=bool)
    rig.show(diagonal * lit)
    assert np.array_equal(bench.grey, np.where(diagonal, 30, 200))


@pytest.mark.parametrize("levels", [[0, 60, 120, 180], [0, 128, 0, 128], [0, 0.5, 1, 1], [1j] * 4])
def test_greys_and_fields_are_never_made_binary(rig, levels):
    with pytest.raises(ValueError, match="show_grey"):
        rig.show(np.tile(levels, (3, 1)))


def test_a_bench_needs_no_polarizer(bench):
    bench.info = "any"
    rig = Rig(Devices(bench, bench, bench))
    assert (list(rig.devices), rig.motion) == (["slm", "camera"], "fixed")
    assert np.isnan(rig.angle_deg())
    assert rig.grab(LIT).shape == (1, 48, 64)
    with pytest.raises(DeviceError, match="no polarizer"):
        rig.rotate_to(10)


def test_work_done_while_the_lcd_settles_costs_no_time(rig, bench):
    rig.settling_s = 0.05
    rig.show(LIT)
    bench.sleep(0.03)
    rig.expose()
    rig.expose()
    assert bench.exposed_at_s == pytest.approx([0.05, 0.05])


def test_the_users_settling_time_beats_the_calibrated_one(bench):
    rig = make_rig(bench, 0.7)
    rig.settling_s = 0.05
    rig.grab(LIT)
    assert bench.exposed_at_s == pytest.approx([0.7])


@pytest.mark.parametrize("levels", [(0, 255), (230, 20), (17, 18)])
def test_pattern_is_shown_in_the_calibrated_levels(rig, bench, levels):
    rig.dark_level, rig.lit_level = levels
    pattern = np.eye(3, 4, dtype=bool)
    rig.show(pattern)
    assert np.array_equal(bench.grey, np.where(pattern, levels[1], levels[0]))


def test_exposure_is_cropped_to_the_region_and_the_one_read_is_kept(rig):
    rig.set_region(Region(5, 7, 11, 13))
    assert np.array_equal(rig.expose(), PICTURE[7:20, 5:16])
    assert rig.camera_region == Region(0, 0, 64, 48)


@pytest.mark.parametrize("region", [(-1, 0, 8, 8), (60, 0, 8, 8), (0, 41, 8, 8), (0, 0, 0, 8)])
def test_region_off_the_sensor_is_refused(rig, region):
    with pytest.raises(DeviceError, match="64 x 48"):
        rig.set_region(Region(*region))


def test_deadline_grows_with_the_exposure(rig):
    rig.set_exposure(9.0)
    assert rig.expose().shape == (48, 64)


def test_dropped_exposures_are_retaken_but_not_for_ever(rig, bench):
    bench.drops = 3
    rig.expose()
    assert (rig.exposure_count, rig.dropped_count) == (1, 3)
    bench.drops = 10**9
    with pytest.raises(DeviceError, match="exposures in a row"):
        rig.expose()


def test_motor_arrives_from_below(rig, bench):
    rig.rotate_to(120)
    rig.rotate_to(400)
    assert bench.angles_deg == [100, 120, 37, 40]


@pytest.mark.parametrize("slip_deg", [-2, np.nan])
def test_motor_that_misses_is_an_error(rig, bench, slip_deg):
    bench.slip_deg = slip_deg
    with pytest.raises(DeviceError, match="stopped at"):
        rig.rotate_to(120)


def test_state_is_restored_after_a_failure(rig, bench):
    before = (rig.region, rig.exposure_s)
    with pytest.raises(KeyError), rig.restoring_state():
        rig.set_region(Region(1, 1, 4, 4))
        rig.set_exposure(1.0)
        rig.show(LIT)
        raise KeyError
    assert (rig.region, bench.exposure_s) == before
    assert not bench.grey.any()
