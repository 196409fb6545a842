"""The camera's calibration, in the form that the estimators take."""

from gaitbench.analysis.moments.plane import Detector
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.camera import CameraResponse
from gaitbench.drivers.protocols import Region


def detector_of(calibration: Calibration, region: Region) -> Detector:
    """Return the dark frame, hot pixels, saturation level and noise of a region of the sensor."""
    camera = calibration.result(CameraResponse)
    return Detector(
        dark=camera.dark(region),
        hot=camera.hot_mask(region),
        saturation=camera.saturation_counts,
        read_variance=camera.read_noise_counts**2,
        counts_per_electron=1 / camera.gain_e_per_count,
    )
