"""The simulated devices: bench time, fresh or pinned noise, and each fault."""

import numpy as np
import pytest

from gaitbench.drivers.errors import DeviceError, DeviceTimeout
from gaitbench.drivers.protocols import Region

AROUND_AXIS = Region(256, 176, 128, 128)
SQUARE = np.zeros((600, 800), bool)
SQUARE[250:350, 350:450] = True


@pytest.fixture
def struck(open_sim):
    """A rig that worked until frame 5 and has reached it, and an exposure from before."""

    def strike(fault, *overrides):
        rig, _ = open_sim(
            f"sim.fault={fault}", "sim.fault_at_frame=5", *overrides, bench="sim-ideal"
        )
        rig.set_region(AROUND_AXIS)
        rig.announce_frame(4)
        before = rig.grab(SQUARE)[0]
        assert before.max() > 1000
        rig.announce_frame(5)
        return rig, before

    return strike


@pytest.mark.parametrize(
    ("bench", "panel", "bits"),
    [("sim", (600, 800), 12), ("sim-rough", (600, 800), 12), ("sim-green", (768, 1024), 8)],
)
def test_a_shipped_bench_focuses_its_blank_panel_on_the_hidden_axis(open_sim, bench, panel, bits):
    rig, truth = open_sim("sim.seed=2", "sim.camera.offset_x_px=-250", bench=bench)
    assert (rig.slm.shape, rig.camera.sensor.bits, rig.simulated) == (panel, bits, True)
    rig.rotate_to(truth.extinction_deg)
    rig.dark_level, rig.lit_level = truth.dark_level, truth.lit_level
    rig.set_exposure(0.001)
    rig.blank()
    counts = rig.expose()
    row, column = np.unravel_index(counts.argmax(), counts.shape)
    assert (column, row) == pytest.approx(truth.axis_px, abs=3)


def test_moves_exposures_and_readout_take_bench_time(open_sim):
    rig, _ = open_sim("sim.elapsed=2 h", "sim.fault=laser-off")
    assert rig.clock.now_s() == 7200
    rig.rotate_to(100)
    assert rig.clock.now_s() == pytest.approx(7204.2)
    rig.set_exposure(2)
    rig.expose()
    assert 7206.205 < rig.clock.now_s() < 7206.22


def test_noise_is_fresh_unless_pinned(open_sim):
    def dark(noise_seed):
        return open_sim("sim.fault=laser-off", f"sim.noise_seed={noise_seed}")[0].expose()

    assert np.array_equal(dark(3), dark(3))
    assert not np.array_equal(dark(""), dark(""))


def test_the_panel_keeps_its_own_copy_of_a_pattern(open_sim):
    rig, _ = open_sim(bench="sim-ideal")
    rig.set_region(AROUND_AXIS)
    grey = SQUARE * np.uint8(255)
    rig.show_grey(grey)
    grey[:] = 0
    assert rig.expose().max() > 1000


def test_what_the_devices_cannot_do_is_refused(open_sim):
    rig, _ = open_sim()
    with pytest.raises(DeviceError, match="640 x 480"):
        rig.set_region(Region(600, 0, 100, 100))
    with pytest.raises(ValueError, match=r"\(600, 800\)"):
        rig.show_grey(np.zeros((800, 600), np.uint8))
    with pytest.raises(DeviceTimeout):
        rig.camera.expose(timeout_s=0.001)
    assert (rig.set_exposure(1e-9), rig.set_exposure(99)) == (16e-6, 10)


def test_laser_off(struck):
    rig, _ = struck("laser-off")
    assert rig.expose().max() == 0


@pytest.mark.parametrize("bump_px", [1.5, 20])
def test_camera_bumped(struck, bump_px):
    rig, before = struck("camera-bumped", f"sim.bump_px={bump_px}")
    first, second = (np.argwhere(c > c.max() / 2).mean(axis=0) for c in (before, rig.expose()))
    assert np.hypot(*(second - first)) == pytest.approx(bump_px, abs=0.1)


def test_camera_unplugged(struck):
    rig, _ = struck("camera-unplugged")
    with pytest.raises(DeviceError, match="unplugged"):
        rig.expose()


def test_stage_stuck(struck):
    rig, before = struck("stage-stuck")
    with pytest.raises(DeviceTimeout, match="stage"):
        rig.rotate_to(45)
    assert np.array_equal(rig.expose(), before)


def test_slm_frozen(struck):
    rig, before = struck("slm-frozen")
    assert np.array_equal(rig.grab(~SQUARE)[0], before)


def test_exposures_dropped(struck):
    rig, before = struck("exposures-dropped")
    assert np.all(rig.grab(SQUARE, 200) == before)
    assert rig.dropped_count / (200 + rig.dropped_count) == pytest.approx(0.2, abs=0.07)


def test_the_knobs_of_a_running_bench_do_what_the_profile_would(open_sim):
    square = np.pad(np.ones((100, 100), bool), [(150, 350), (450, 250)])
    built = "sim.lens.defocus=4 mm", "sim.camera.offset_x_px=7.5", "sim.laser.optical_density=0.3"
    (turned, _), (other, _) = open_sim(bench="sim-ideal"), open_sim(*built, bench="sim-ideal")
    for rig in turned, other:
        rig.set_region(Region(290, 210, 64, 64))
    before = turned.grab(square).astype(float)
    turned.camera.bench.adjust(focus_m=4e-3, slide_px=(7, 0), optical_density=0.3)
    assert turned.grab(square) == pytest.approx(other.grab(square).astype(float), abs=1)
    turned.camera.bench.adjust()
    assert turned.grab(square) == pytest.approx(before, abs=1)
