"""The measuring methods, by the names that users choose them by."""

from gaitbench.analysis.moments.estimate import Estimator
from gaitbench.bench.methods import direct, reference, streaming
from gaitbench.bench.methods.protocol import CHECKS_AT_SETUP, MeasuringMethod, Meter, Setup
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

METHODS: dict[str, MeasuringMethod] = {
    "reference": reference,
    "direct": direct,
}
DEFAULT_METHOD = "reference"


def open_meter(
    rig: Rig,
    calibration: Calibration,
    measurement: Measurement,
    method: str = DEFAULT_METHOD,
    *,
    checked: bool = True,
    rate: float | None = None,
) -> Meter:
    """Apply a calibration, take the set-up exposures and check them, or raise `BenchChanged`.

    Only a study of errors does without the checks. A `rate` is for the `reference` method.
    """
    calibration.apply(rig)
    if rate is None:
        meter = METHODS[method].set_up(rig, calibration, measurement)
    else:
        meter = streaming.StreamMeter(rig, calibration, measurement, rate)
    for _ in range(CHECKS_AT_SETUP if checked else 0):
        meter.check()
    return meter


def estimator_for(calibration: Calibration, setup: Setup) -> Estimator:
    if "lag" in setup.settings:
        return streaming.estimator(calibration, setup)
    return METHODS[setup.settings["method"]].estimator(calibration, setup)
