import numpy as np
import pytest

from gaitbench.analysis.moments.estimate import window_points
from gaitbench.calibration.errors import Unexplained
from gaitbench.calibration.routines import beam
from gaitbench.calibration.routines.beam import Beam
from gaitbench.calibration.routines.exposure import Exposure
from gaitbench.config.measurement import Measurement

pytestmark = pytest.mark.slow


def test_the_slope_of_an_off_centre_gaussian_beam_is_recovered(calibrated_until):
    hidden = "sim.beam.edge_amplitude=0.5", "sim.beam.offset_x_px=0", "sim.beam.offset_y_px=100"
    result = calibrated_until("beam", *hidden)[0].result(Beam)
    u, v = window_points((8, 5))
    amplitude = np.mean([abs(b.gain(u, v)) for side in result.profiles() for b in side], axis=0)
    expected = 0.5 ** (((40 * u) ** 2 + (64 * v - 100) ** 2) / 400**2)
    assert np.ptp(expected) > 0.08
    assert amplitude / amplitude.mean() == pytest.approx(expected / expected.mean(), abs=0.012)


@pytest.mark.parametrize(
    ("spoil", "seen"),
    [
        (lambda pattern, window: pattern ^ window ^ window[::-1], "No smooth beam"),
        (lambda pattern, window: window, "fringes are at"),
    ],
    ids=["window upside down", "patches missing"],
)
def test_known_shapes_that_nothing_explains_are_refused(
    open_sim, calibrated_until, monkeypatch, spoil, seen
):
    calibration, _ = calibrated_until("verification")
    rig, _ = open_sim()
    calibration.apply(rig)
    whole, show = calibration.result(Exposure).layout.pattern(True), rig.show

    def show_spoilt(pattern):
        window = pattern & whole
        show(spoil(pattern, window) if 0 < window.sum() < whole.sum() else pattern)

    monkeypatch.setattr(rig, "show", show_spoilt)
    with pytest.raises(Unexplained, match=seen):
        beam.run(rig, calibration.optics, Measurement(), calibration)
