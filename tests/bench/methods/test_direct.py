"""The `direct` method, with stripes and as published."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.digital import COLUMNS, ORDERS
from gaitbench.analysis.moments.estimate import Box
from gaitbench.analysis.moments.reading import SATURATED, SWAMPED
from gaitbench.analysis.moments.readout import estimates_of
from gaitbench.bench.methods.table import scheme_for
from gaitbench.calibration.errors import BenchChanged
from gaitbench.sim.walker import synthetic_walk

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]


def cropped(mask):
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return mask[top : top + height, left : left + width]


def box_of(body):
    return Box(0, 0, *body.shape[::-1])


BODIES = [cropped(mask) for seed in (1, 2) for mask in synthetic_walk(seed, frames=24).masks[::3]]
BODY, BOX = BODIES[0], box_of(BODIES[0])


@pytest.fixture
def direct(open_sim, calibrated_until, measurer_on):
    """`later` is what has changed on the bench since its calibration."""

    def open_one(*later, bench="sim", built=(), **settings):
        calibration, _ = calibrated_until("verification", *built, bench=bench)
        rig, _ = open_sim(*built, *later, bench=bench)
        return rig, measurer_on(rig, calibration, "direct", **settings)

    return open_one


def against_opencv(estimates, field="values"):
    """Return each order's error, and its differences in standard deviations."""
    errors, sds = [], []
    moments = [cv2.moments(body.astype(np.uint8), binaryImage=True) for body in BODIES]
    for names in ORDERS.values():
        at = [COLUMNS.index(name) for name in names]
        expected = np.array([[one[name] for name in names] for one in moments])
        off = [getattr(estimate, field)[at] for estimate in estimates] - expected
        errors.append(np.linalg.norm(off) / np.linalg.norm(expected))
        sds.append(np.abs(off) / [estimate.sd[at] for estimate in estimates])
    return np.array(errors), sds


def walk(rig, meter):
    return [meter.estimate(body, box_of(body)) for body in BODIES]


@pytest.mark.parametrize("bench", ["sim", "sim-lab"])
def test_a_walk_agrees_with_opencv_within_honest_error_bars(direct, bench):
    rig, meter = direct(bench=bench)
    before = rig.exposure_count
    errors, sds = against_opencv(walk(rig, meter))
    assert rig.exposure_count - before == 4 * len(BODIES)
    assert np.all(errors < [0.015, 0.025, 0.15]), errors
    assert all(np.mean(order < 2) > 0.8 for order in sds)
    assert np.mean(np.hstack(sds) < 0.4) < 0.6


def test_a_turned_and_mirrored_camera_keeps_the_signs_of_odd_moments(direct):
    built = "sim.camera.rotation=130 deg", "sim.camera.mirrored=true"
    errors, _ = against_opencv(walk(*direct(built=built)))
    assert errors[2] < 0.1


def test_the_leak_that_a_turned_polarizer_lets_through_misses_the_first_order(direct):
    rig, meter = direct(polarizer_offset="8 deg")
    errors, _ = against_opencv(walk(rig, meter))
    assert np.all(errors < [0.01, 0.02, 0.1]), errors


def test_a_wide_h_truncates_the_third_order_and_the_error_bars_say_so(direct, calibrated_until):
    _rig, meter = direct()
    exposures = [meter.exposures(body) for body in BODIES]
    calibration, _ = calibrated_until("verification", bench="sim")

    def at(h_px):
        setup = replace(meter.setup, settings=meter.setup.settings | {"h_px": h_px})
        estimator = scheme_for("direct", calibration, setup).estimator
        spacings = np.linalg.norm(np.diff(estimator.samples().reshape(7, 7, 2), axis=1), axis=2)
        assert spacings == pytest.approx(h_px)
        return against_opencv(
            estimates_of([*map(estimator.read, exposures)], [*map(box_of, BODIES)])
        )

    (narrow, _), (wide, sds) = at(4), at(13)
    assert wide[2] > 3 * narrow[2]
    assert np.mean(sds[2] < 2) > 0.8
    with pytest.raises(InputError, match=r"from 0\.375 to 6\d um"):
        at(18)


def test_the_samples_lie_on_the_first_order_and_each_spoilt_frame_meets_its_guard(direct):
    _rig, meter = direct()
    good = meter.exposures(BODY)
    picture = cv2.GaussianBlur(good.mean(axis=0), (0, 0), 8)
    first_order = np.unravel_index(picture.argmax(), picture.shape)[::-1]
    assert meter.scheme.estimator.samples().mean(axis=0) == pytest.approx(first_order, abs=2)
    dark = meter.scheme.estimator.differences.field.detector.dark

    def scaled(gain):
        return np.round((good - dark) * np.reshape(gain, (-1, 1, 1)) + dark).astype(np.uint16)

    def estimate(exposures):
        return estimates_of([meter.scheme.estimator.read(exposures)], [BOX])[0]

    flickering = estimate(scaled([0.85, 1.1, 1, 1.2]))
    assert flickering.values[:3] == pytest.approx(estimate(good).values[:3], rel=0.003)
    assert "fallen to" in estimate(scaled([1, 0.6, 1, 1])).rejection.message
    assert "risen to" in estimate(scaled([1, 1, 1.6, 1])).rejection.message
    assert "each pattern" in estimate(good[[0, 1, 1, 3]]).rejection.message
    assert "each pattern" in estimate(good[[3, 3, 3, 3]]).rejection.message
    assert np.isnan(estimate(0 * good).values).all()
    good[2, 60, 60] = 4095
    assert estimate(good).rejection == SATURATED


@pytest.mark.parametrize("stripes", [True, False])
@pytest.mark.parametrize("fault", ["camera-bumped", "slm-frozen"])
def test_a_check_passes_until_a_fault_strikes(direct, stripes, fault):
    rig, meter = direct(f"sim.fault={fault}", "sim.fault_at_frame=1", stripes=stripes)
    assert not meter.drifted
    rig.announce_frame(1)
    meter.estimate(BODY, BOX)
    with pytest.raises(BenchChanged):
        meter.check()


@pytest.mark.parametrize("stripes", [True, False])
def test_a_bench_with_no_noise_and_no_light_raises_no_warning(direct, stripes):
    fault = "sim.fault=laser-off", "sim.fault_at_frame=1"
    rig, meter = direct(*fault, bench="sim-ideal", stripes=stripes)
    rig.announce_frame(1)
    assert np.isnan(meter.estimate(BODY, BOX).values).all()
    with pytest.raises(BenchChanged):
        meter.check()


def test_a_steady_error_that_no_single_shape_shows_fails_the_checks(direct):
    _, meter = direct()
    correction = meter.scheme.estimator.correction
    correction = replace(correction, matrix=1.012 * correction.matrix)
    meter.scheme.estimator = replace(meter.scheme.estimator, correction=correction)
    with pytest.raises(BenchChanged, match="on average"):
        [meter.check() for _ in range(16)]


def test_a_setup_survives_patterns_that_the_lcd_misses(
    open_sim, calibrated_until, measurer_on, mocker
):
    calibration, _ = calibrated_until("verification", bench="sim")
    rig, _ = open_sim()
    show, count = rig.slm.show, itertools.count()

    def miss_some(grey, **deadline):
        if next(count) not in (40, 90):
            show(grey, **deadline)

    mocker.patch.object(rig.slm, "show", miss_some)
    errors, _ = against_opencv(walk(rig, measurer_on(rig, calibration, "direct")))
    assert np.all(errors < [0.01, 0.02, 0.1]), errors


def test_slow_drift_calls_for_a_new_setup_and_no_alarm(direct):
    rig, meter = direct()
    for _ in range(12):
        rig.clock.sleep(240)
        meter.check()
    assert meter.drifted


def test_a_sensor_too_small_for_the_first_order_is_refused(direct, mocker):
    mocker.patch("gaitbench.analysis.moments.differences.stripes.REACH_CYCLES", 0.7)
    with pytest.raises(InputError, match="off the sensor"):
        direct()


def test_the_published_recipe_is_right_without_a_leak(direct):
    errors, _ = against_opencv(walk(*direct(bench="sim-ideal", stripes=False)))
    assert np.all(errors[:2] < 0.01)
    assert np.isnan(errors[2])


def test_the_published_recipe_gives_no_values_where_the_leak_swamps_it(direct):
    estimates = walk(*direct(stripes=False))
    assert all(one.rejection == SWAMPED and np.isnan(one.values).all() for one in estimates)
    errors, _ = against_opencv(estimates, "unfiltered")
    assert np.all(errors[:2] > 0.5)


def test_the_published_recipe_keeps_the_area_where_noise_swamps_only_the_differences(direct):
    estimates = walk(*direct("sim.camera.shot_noise=true", bench="sim-ideal", stripes=False))
    errors, _ = against_opencv(estimates)
    assert errors[0] < 0.03
    assert np.isnan(errors[1])
    assert estimates[0].rejection is None
