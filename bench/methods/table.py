"""The measuring methods, by the names that users choose them by."""

from gaitbench.analysis.moments.estimate import Estimator
from gaitbench.bench.methods import direct, reference
from gaitbench.bench.methods.protocol import MeasuringMethod, Meter, Setup
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

METHODS: dict[str, MeasuringMethod] = {
    "reference": reference,
    "direct": direct,
}
DEFAULT_METHOD = "reference"


def open_meter(
    rig: Rig, calibration: Calibration, measurement: Measurement, method: str = DEFAULT_METHOD
) -> Meter:
    """Apply a calibration and take the set-up exposures, or raise `BenchChanged`."""
    calibration.apply(rig)
    return METHODS[method].set_up(rig, calibration, measurement)


def estimator_for(calibration: Calibration, setup: Setup) -> Estimator:
    return METHODS[setup.settings["method"]].estimator(calibration, setup)
