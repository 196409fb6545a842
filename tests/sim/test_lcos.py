"""The phase-only panel, each flaw alone, against closed forms."""

import numpy as np
import pytest
from scipy import special

from gaitbench.config.errors import ProfileError
from gaitbench.config.loading import load_profile
from gaitbench.drivers.protocols import region_around
from gaitbench.sim.beam import wavefront_waves
from gaitbench.sim.truth import draw_truth

FLAWLESS = {
    "unmodulated": 0,
    "flicker_waves": 0,
    "fringing_px": 0,
    "back_plane_waves": 0,
    "incidence": "0 deg",
    "polarization": "0 deg",
    "range_waves": 1.2,
}
SMALL = "slm.width=256", "slm.height=128", "slm.kind=phase", "polarizer="
X = np.arange(256) * np.ones((128, 1))


@pytest.fixture
def light(open_sim):
    """Return the light of a phase pattern around a frequency, over a flat one's on the axis."""

    def measure(waves, fx, exposure_s=1 / 60, **flaws):
        keys = [f"sim.lcos.{key}={value}" for key, value in (FLAWLESS | flaws).items()]
        rig, truth = open_sim(*SMALL, *keys, "sim.laser.optical_density=2.2", bench="sim-ideal")
        rig.set_exposure(exposure_s)
        totals = []
        for phase, frequency in (waves, fx), (0 * X, 0):
            rig.show_grey(np.uint8(np.rint(np.interp(phase, truth.lcd.phase_waves, range(256)))))
            col, row = truth.axis_px + np.linalg.solve(truth.frequency_matrix, [frequency, 0])
            rig.set_region(region_around(rig.camera.sensor, col, row, 9))
            totals.append(rig.expose(settling_s=1).sum() / np.sinc(frequency) ** 2)
            assert rig.expose().max() < truth.saturation_counts
        return totals[0] / totals[1]

    return measure


def test_a_sinusoid_has_bessels_orders_and_a_blaze_has_one(light):
    sinusoid = 0.5 + 0.25 * np.cos(2 * np.pi * X / 32)
    for order in 0, 1, 2:
        expected = special.jv(order, np.pi / 2) ** 2
        assert light(sinusoid, order / 32) == pytest.approx(expected, rel=0.03)
    blaze = X / 16 % 1
    assert light(blaze, 1 / 16) == pytest.approx(1, rel=0.02)
    assert light(blaze, -1 / 16) < 1e-3


def test_crossed_light_and_the_cover_glass_stay_on_the_axis(light):
    blaze, crossed = X / 16 % 1, {"polarization": "30 deg"}
    assert light(blaze, 0, **crossed) == pytest.approx(0.25, abs=0.01)
    assert light(blaze, 1 / 16, **crossed) == pytest.approx(0.75, abs=0.02)
    glass = {"unmodulated": 0.04}
    assert light(blaze, 0, **glass) / light(blaze, 1 / 16, **glass) == pytest.approx(0.04, rel=0.1)


def test_fringing_fields_dim_fine_stripes_as_a_gaussian_blur_does(light):
    shallow = 0.5 + 0.05 * np.cos(2 * np.pi * X / 9)
    dimmed = light(shallow, 1 / 9, fringing_px=0.6) / light(shallow, 1 / 9)
    # The blur along the director is about 1.3 times wider, and a pixel's own width adds to it.
    variance = (1.3 * 0.6) ** 2 + 1 / 6
    assert dimmed == pytest.approx(np.exp(-4 * np.pi**2 * variance / 81), rel=0.05)


def test_flicker_averages_the_light_and_not_the_field(light):
    # Stripes of the middle of the range against its end, whose flicker differs by 0.8 of the most.
    stripes, swing = 0.6 * (X // 8 % 2), np.pi * 0.3 * 0.8
    ratio = light(stripes, 1 / 16, flicker_waves=0.3, flicker_hz=240) / light(stripes, 1 / 16)
    mean = 1 - np.cos(2 * np.pi * 0.6) * special.j0(swing)
    assert ratio == pytest.approx(mean / (1 - np.cos(2 * np.pi * 0.6)), rel=0.01)
    assert ratio < 0.95


def test_the_hidden_values_have_their_stated_sizes():
    benches = [draw_truth(load_profile("sim-lcos-small", f"sim.seed={n}")) for n in range(12)]
    for truth in benches:
        waves = truth.lcd.phase_waves
        assert 0.8 < np.ptp(waves) < 1.5
        assert abs(waves - np.linspace(waves[0], waves[-1], 256)).max() > 0.02
        longest, shortest = np.linalg.svd(truth.frequency_matrix, compute_uv=False)
        assert 3 < np.degrees(np.arccos(shortest / longest)) < 8
    assert len({truth.lcd.inverted for truth in benches}) == 2
    plain = draw_truth(load_profile("sim-ideal", "sim.lcos.back_plane_waves=3"))
    assert np.ptp(wavefront_waves(plain)) == pytest.approx(3)


def test_only_a_phase_panel_may_go_without_a_polarizer():
    with pytest.raises(ProfileError, match=r"polarizer is missing.*slm\.kind to phase"):
        load_profile("sim-lcos", "slm.kind=amplitude")
