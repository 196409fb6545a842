"""A calibrated bench measures walks, keeps honest error bars, and notices when it changes."""

import numpy as np
import pytest

from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.moments.digital import COLUMNS, ORDERS, digital_values
from gaitbench.analysis.moments.estimate import Box
from gaitbench.bench.methods.table import open_meter as set_up
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.routines.verification import Verification, verify
from gaitbench.config.measurement import Measurement
from gaitbench.sim.walker import synthetic_walk

WALK = [clean(mask) for seed in (1, 2) for mask in synthetic_walk(seed, frames=20).masks]


@pytest.fixture
def open_meter(open_sim, calibrated_until):
    def open_one(*hidden, bench="sim", method="reference", **settings):
        calibration, _ = calibrated_until("verification", bench=bench)
        rig, _ = open_sim(*hidden, bench=bench)
        return rig, set_up(rig, calibration, Measurement(**settings), method)

    return open_one


def measure(rig, meter, bodies):
    """Return the error of each order, and each value's error in standard deviations."""
    estimates = []
    for body in bodies:
        exposures = np.concatenate([rig.grab(pattern) for pattern in meter.patterns(body.mask)])
        box = Box(body.left, body.top, body.width, body.height)
        estimates.append(meter.estimator.estimate(exposures, box))
    digital = np.array([digital_values(body) for body in bodies])
    off = [estimate.values for estimate in estimates] - digital
    orders = ([COLUMNS.index(name) for name in names] for names in ORDERS.values())
    with np.errstate(divide="ignore"):  # A symmetrical shape has no third order.
        errors = [np.linalg.norm(off[:, at]) / np.linalg.norm(digital[:, at]) for at in orders]
    return np.array(errors), np.abs(off) / [estimate.sd for estimate in estimates]


@pytest.mark.parametrize(
    ("hidden", "options", "limits"),
    [
        ([], {}, [0.01, 0.01, 0.04]),
        (["sim.elapsed=8 h"], {}, [0.01, 0.01, 0.04]),
        ([], {"exposures_per_frame": 1}, [0.015, 0.015, 0.06]),
        ([], {"bench": "sim-rough"}, [0.03, 0.03, 0.2]),
        ([], {"bench": "sim-green"}, [0.02, 0.02, 0.1]),
    ],
)
def test_a_walk_agrees_with_opencv_within_honest_error_bars(open_meter, hidden, options, limits):
    rig, meter = open_meter(*hidden, **options)
    assert rig.exposure_count <= 64
    errors, sds = measure(rig, meter, WALK)
    assert np.all(errors < limits), errors
    assert np.mean(sds < 2) > 0.85
    assert np.mean(sds < 0.5) < 0.7


def test_moving_air_does_little_harm(open_meter):
    errors, _ = measure(*open_meter("sim.beam.turbulence_waves=0.02"), WALK)
    assert np.all(errors < [0.01, 0.01, 0.05]), errors


def test_shapes_unlike_a_person_are_measured_too(open_meter):
    row, col = np.indices((101, 101)) - 50
    ring, bar = abs(np.hypot(row, col) - 40) < 8, (abs(row) < 4) & (abs(col) < 49)
    slash, dot = (abs(row - col) < 4) & (abs(row) < 45), np.hypot(row, col) < 1
    rig, meter = open_meter()
    for mask in (ring, bar, slash, dot, ring | bar):
        errors, sds = measure(rig, meter, [clean(mask)])
        assert errors[0] < 0.05
        assert sds[0, :17].max() < 6


def test_direct_is_right_without_a_leak_and_owns_up_with_one(open_meter):
    errors, _ = measure(*open_meter(bench="sim-ideal", method="direct"), WALK)
    assert np.all(errors[:2] < 0.01)
    assert np.isnan(errors[2])
    errors, sds = measure(*open_meter(method="direct"), WALK)
    assert errors[1] > 1
    assert np.mean(sds[:, 0] < 2) > 0.9


@pytest.mark.parametrize("method", ["reference", "direct"])
@pytest.mark.parametrize("fault", ["laser-off", "camera-bumped", "slm-frozen"])
def test_a_check_passes_until_a_fault_strikes(open_meter, method, fault):
    rig, meter = open_meter(f"sim.fault={fault}", "sim.fault_at_frame=1", method=method)
    for _ in range(2):
        meter.check()
    assert not meter.drifted
    rig.grab(meter.patterns(WALK[0].mask)[0])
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
    ("hidden", "cause"),
    [
        ("sim.fault=laser-off", "laser is off"),
        ("sim.fault=camera-bumped", "moved by more than"),
        ("sim.laser.optical_density=0.3", "The light is"),
    ],
)
def test_a_changed_bench_is_refused_at_setup(open_meter, hidden, cause):
    with pytest.raises(BenchChanged, match=cause):
        open_meter(hidden)


def test_verification_passes_the_same_bench_and_fails_a_worse_one(open_sim, calibrated_until):
    calibration, _ = calibrated_until("verification")
    before = calibration.result(Verification).errors

    def errors_with(*hidden):
        rig, _ = open_sim("sim.noise_seed=5", *hidden)
        calibration.apply(rig)
        return verify(rig, calibration).errors

    assert errors_with()["order3"] == pytest.approx(before["order3"], rel=0.7)
    with pytest.raises(BenchChanged, match="gaitbench calibrate"):
        errors_with("sim.beam.turbulence_waves=0.15")
