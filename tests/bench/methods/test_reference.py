"""A calibrated bench measures walks, keeps honest error bars, and notices when it changes."""

import cv2
import numpy as np
import pytest

from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.moments.bands import band_moments
from gaitbench.analysis.moments.digital import COLUMNS, ORDERS, digital_values, table_values
from gaitbench.analysis.moments.estimate import X_POWERS, Y_POWERS, Box
from gaitbench.analysis.moments.reading import Cause, Reading
from gaitbench.calibration.errors import BenchChanged
from gaitbench.sim.walker import synthetic_walk

pytestmark = pytest.mark.slow

WALK = [clean(mask) for seed in (1, 2) for mask in synthetic_walk(seed, frames=20).masks]
BY_ORDER = [[COLUMNS.index(name) for name in names] for names in ORDERS.values()]


@pytest.fixture
def open_meter(open_sim, calibrated_until, measurer_on):
    def open_one(*since, built=(), bench="sim", **settings):
        calibration, _ = calibrated_until("verification", *built, bench=bench)
        rig, _ = open_sim(*built, *since, bench=bench)
        return rig, measurer_on(rig, calibration, "reference", **settings)

    return open_one


def assert_measures_walk(rig, meter, limits):
    boxes = [Box(body.left, body.top, body.width, body.height) for body in WALK]
    estimates = [meter.estimate(b.mask, box) for b, box in zip(WALK, boxes, strict=True)]
    digital = np.array([digital_values(body) for body in WALK])
    off = [estimate.values for estimate in estimates] - digital
    errors = [np.linalg.norm(off[:, at]) / np.linalg.norm(digital[:, at]) for at in BY_ORDER]
    assert np.all(np.less(errors, limits)), errors
    sds = np.abs(off) / [estimate.sd for estimate in estimates]
    assert np.mean(sds < 2) > 0.85
    assert np.mean(sds < 0.5) < 0.7
    bands = np.array([band_moments(body.mask)[:36] for body in WALK])
    bands_off = [estimate.bands[:36] for estimate in estimates] - bands
    assert np.linalg.norm(bands_off) < 2 * limits[0] * np.linalg.norm(bands)


@pytest.mark.parametrize(
    ("since", "options", "limits"),
    [
        (["sim.elapsed=8 h", "sim.beam.turbulence_waves=0.01"], {}, [0.007, 0.007, 0.04]),
        ([], {"exposures_per_frame": 1}, [0.01, 0.01, 0.05]),
        (["sim.elapsed=17 min"], {"bench": "sim-lab"}, [0.008, 0.008, 0.05]),
        ([], {"bench": "sim-rough"}, [0.015, 0.015, 0.1]),
        ([], {"bench": "sim-green"}, [0.01, 0.01, 0.06]),
    ],
)
def test_a_walk_agrees_with_opencv_within_honest_error_bars(open_meter, since, options, limits):
    rig, meter = open_meter(*since, **options)
    assert rig.exposure_count <= 56
    assert_measures_walk(rig, meter, limits)


def test_thin_grey_scattered_and_small_shapes_are_measured_too(open_meter):
    y, x = np.mgrid[-1:1:101j, -1:1:101j]
    ring, dots = abs(np.hypot(x, y) - 0.95) < 0.04, (np.cos(19 * x) > 0.4) & (np.cos(19 * y) > 0.4)
    corner = (np.hypot(x - 0.6, y + 0.6) < 0.36) & (x - y < 1.5)
    _rig, meter = open_meter()
    for picture in (ring, dots, abs(x - y) < 0.1, np.full(x.shape, 0.25), (x + 1) / 2, corner):
        lit = Box(*cv2.boundingRect((picture > 0).astype(np.uint8)))
        estimate = meter.estimate(picture, Box(0, 0, 101, 101, lit), repeats=8)
        powers = np.vander(np.arange(101.0), 4, increasing=True)
        digital = table_values((powers.T @ picture @ powers)[Y_POWERS, X_POWERS])
        off = estimate.values - digital
        for at in BY_ORDER[:2]:
            assert np.linalg.norm(off[at]) < 0.02 * np.linalg.norm(digital[at])
        assert np.abs(off / estimate.sd)[:17].max() < 4


def test_a_pattern_that_the_lcd_missed_is_seen(open_meter):
    _, meter = open_meter()
    group = meter.encode([WALK[0].mask])
    exposures = meter.acquire(group).exposures
    assert isinstance(meter.scheme.decode(exposures, group.allocation)[0], Reading)
    for stale in ([0, 0], [1, 1]):
        assert meter.scheme.decode(exposures[stale], group.allocation)[0].cause is Cause.BRIGHTNESS


@pytest.mark.parametrize("fault", ["laser-off", "camera-bumped", "slm-frozen"])
def test_a_check_passes_until_a_fault_strikes(open_meter, fault):
    rig, meter = open_meter(f"sim.fault={fault}", "sim.fault_at_frame=1")
    meter.check()
    assert not meter.drifted
    meter.exposures(WALK[0].mask)
    rig.announce_frame(1)
    with pytest.raises(BenchChanged):
        meter.check()


def test_slow_drift_calls_for_a_new_setup_and_no_alarm(open_meter):
    rig, meter = open_meter()
    drifted = []
    for _ in range(12):
        rig.clock.sleep(240)
        meter.check()
        drifted.append(meter.drifted)
    assert not drifted[0]
    assert drifted[-1]


@pytest.mark.parametrize(
    ("since", "cause"),
    [
        ("sim.fault=laser-off", "laser is off"),
        ("sim.fault=camera-bumped", "moved by more than"),
        ("sim.laser.optical_density=0.15", "The light is"),
        ("sim.fault=slm-frozen", "picture"),
        ("slm.settling=35 ms", "check shape"),
    ],
)
def test_a_changed_bench_is_refused_at_setup(open_meter, since, cause):
    with pytest.raises(BenchChanged, match=cause):
        open_meter(since)


def test_a_drifted_bench_reads_the_pixels_whose_bias_was_calibrated(open_meter):
    first, later = (
        open_meter(*since)[1].scheme.estimator.model for since in ([], ["sim.elapsed=1 h"])
    )
    assert later.plane.frequencies((1, 1)) != pytest.approx(first.plane.frequencies((1, 1)))
    assert not np.any(later.usable & ~first.usable)
    assert later.usable.sum() > 0.998 * first.usable.sum()
