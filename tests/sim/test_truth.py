"""Hidden values: their ranges, their independence, and the serial number that follows."""

from dataclasses import fields

import numpy as np
import pytest

from gaitbench.config.errors import ProfileError
from gaitbench.config.loading import load_profile
from gaitbench.sim.beam import Wander
from gaitbench.sim.truth import Truth, draw_truth


def truth(*overrides):
    return draw_truth(load_profile("sim", overrides))


def test_seeds_fill_the_ranges_of_the_standard_bench():
    benches = [truth(f"sim.seed={seed}") for seed in range(100)]
    for values, low, high in [
        ([bench.scale for bench in benches], 0.98, 1.02),
        ([bench.rotation_deg for bench in benches], -2, 2),
        ([bench.extinction_deg for bench in benches], 0, 180),
        ([bench.lcd.leak_phase_deg for bench in benches], -180, 180),
        ([bench.time_constant_s for bench in benches], 0.008, 0.020),
        ([bench.delay_s * 60 for bench in benches], 1, 2),
        ([np.hypot(*np.subtract(bench.axis_px, (319.5, 239.5))) for bench in benches], 0, 40),
        ([float(bench.mirrored) for bench in benches], 0, 1),
        ([bench.dark_level for bench in benches], 0, 255),
    ]:
        assert low <= min(values) < max(values) <= high
        assert np.ptp(values) > 0.8 * (high - low)
    powers_w = [bench.power_w for bench in benches]
    assert 3.5 < max(powers_w) / min(powers_w) <= 4


@pytest.mark.parametrize(
    ("override", "name", "value"),
    [
        ("sim.camera.rotation=30 deg", "rotation_deg", 30),
        ("sim.laser.power=1 mW", "power_w", 1e-3),
        ("sim.lens.scale=1.1", "scale", 1.1),
        ("sim.lcd.delay=0 s", "delay_s", 0),
        ("sim.camera.hot_pixels=0", "hot_pixels", ()),
    ],
)
def test_setting_one_value_leaves_the_other_draws(override, name, value):
    drawn, given = truth(), truth(override)
    changed = {f.name for f in fields(Truth) if getattr(drawn, f.name) != getattr(given, f.name)}
    assert changed == {"settings", name}
    assert getattr(given, name) == value


def test_the_serial_number_follows_the_hidden_values_and_not_the_circumstances():
    circumstances = "sim.fault=laser-off", "sim.fault_at_frame=3", "sim.elapsed=8 h"
    assert truth(*circumstances, "sim.noise_seed=4", "sim.bump_px=3").serial == truth().serial
    others = ["sim.seed=0", "sim.seed=1", "sim.lens.defocus=1 mm", "camera.bits=8"]
    assert len({truth(other).serial for other in others}) == len(others)


@pytest.mark.parametrize(("bench", "serial"), [("sim", "93bb2322"), ("sim-green", "cd11720b")])
def test_stored_calibrations_still_find_their_bench(bench, serial):
    assert draw_truth(load_profile(bench, ["sim.seed=3"])).serial == f"sim-3-{serial}"


@pytest.mark.parametrize("seed", range(5))
def test_the_laser_wanders_up_to_its_limits(seed):
    wander = Wander(truth(f"sim.seed={seed}"))
    each_minute = np.array([wander.factor(60 * minute) for minute in range(480)])
    assert 0.04 < abs(each_minute - 1).max() <= 0.05
    assert 0.005 < abs(np.diff(each_minute)).max() <= 0.01


@pytest.mark.parametrize(
    ("overrides", "key"),
    [
        (["camera.bits=8", "sim.camera.black_level_counts=300"], "black_level_counts"),
        (["sim.lens.defocus=50 mm", "sim.lens.lcd_distance=9 m"], "lcd_distance"),
        (["camera.width=4096"], "camera.width"),
        (["sim.lcd.contrast=1"], "contrast"),
        (["sim.fault=gremlins"], "fault"),
    ],
)
def test_an_impossible_bench_is_refused_by_key(overrides, key):
    with pytest.raises(ProfileError, match=key):
        truth(*overrides)
