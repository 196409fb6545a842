"""Measuring off calibration on purpose: at another exposure, or with the polarizer turned."""

from gaitbench.calibration.baselines import calibrated_model, drift_px
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.rig import Rig

Drift = tuple[float, float]
"""How far the picture has moved since the calibration, as (cols, rows)."""


def find_drift(rig: Rig, calibration: Calibration) -> Drift:
    """Look at the landmark, on a rig with the calibration's settings, or raise `BenchChanged`."""
    model = calibrated_model(calibration)
    return drift_px(calibration, model.detector.signal(rig.grab(model.layout.pattern(False, 1))))


def turn_knobs(rig: Rig, calibration: Calibration, measurement: Measurement) -> Drift | None:
    """Set the exposure and the polarizer's offset, if `measurement` has either. Else return None.

    The landmark no longer looks as calibrated after that, so the drift is found first.
    """
    if measurement.exposure_s is None and not measurement.polarizer_offset_deg:
        return None
    drift = find_drift(rig, calibration)
    if measurement.exposure_s is not None:
        rig.set_exposure(measurement.exposure_s)
    if measurement.polarizer_offset_deg:
        rig.rotate_to(rig.angle_deg() + measurement.polarizer_offset_deg)
    return drift
