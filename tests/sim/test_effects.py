"""Each effect alone, added to the ideal bench and seen through the camera."""

import numpy as np
import pytest
from scipy import ndimage, special

from gaitbench.config.errors import ProfileError
from gaitbench.drivers.protocols import Region
from gaitbench.sim.beam import Air

STEP = 32e-6 * 3.75e-6 / (632.8e-9 * 0.5)


def squares(size, *centres):
    pattern = np.zeros((600, 800), bool)
    for x, y in centres or [(0, 0)]:
        top, left = 300 + y - size // 2, 400 + x - size // 2
        pattern[top : top + size, left : left + size] = True
    return pattern


SQUARE, PANEL = squares(100), np.ones((600, 800), bool)


def picture(rig, pattern=SQUARE):
    return rig.grab(pattern)[0].astype(float)


def centre(image):
    return np.array(ndimage.center_of_mass(image**2))[::-1]


def test_the_light_suits_a_17_ms_exposure(ideal):
    rig, truth = ideal()
    rig.set_exposure(0.017)
    electrons = picture(rig)[32, 32] * truth.gain_e_per_count
    # The flat beam spreads the same power more evenly than the standard one.
    assert electrons / SQUARE.sum() ** 2 == pytest.approx(0.8 * 4e-5, rel=0.1)


@pytest.mark.parametrize("propagator", ["low-rank", "fft"])
@pytest.mark.parametrize("focal_length_mm", [500, 200])
def test_two_squares_give_youngs_fringes_integrated_over_turned_pixels(
    ideal, propagator, focal_length_mm
):
    rig, truth = ideal(
        f"sim.propagator={propagator}",
        f"optics.focal_length={focal_length_mm} mm",
        "sim.camera.rotation=20 deg",
        "sim.camera.mirrored=true",
        "sim.lens.scale=1.02",
        "sim.camera.offset_x_px=-3.2",
    )
    rig.set_exposure(0.1 * (focal_length_mm / 500) ** 2)
    seen = picture(rig, squares(20, (-300, -200), (300, 200)))

    nodes, weights = special.roots_legendre(8)
    fine = (np.arange(65)[:, None] + nodes / 2).ravel()
    u, v = np.meshgrid(-(fine + 288 - 316.3), fine + 208 - 240)
    turned = (u + 1j * v) * np.exp(1j * np.radians(20)) * 1.02 * STEP * 500 / focal_length_mm
    fx, fy = turned.real, turned.imag
    field = np.sinc(20 * fx) * np.sinc(20 * fy) * np.cos(2 * np.pi * (300 * fx + 200 * fy))
    expected = np.einsum("aibj,i,j", field.reshape(65, 8, 65, 8) ** 2, weights, weights)
    assert 500 < seen.max() < truth.saturation_counts
    assert seen == pytest.approx(expected * seen.sum() / expected.sum(), abs=0.7)


def test_a_region_is_a_crop_of_the_whole_sensor(ideal):
    rig, _ = ideal("sim.camera.rotation=2 deg", "sim.beam.wavefront_waves=0.3")
    rig.set_exposure(10)
    pattern = np.random.default_rng(0).random((600, 800)) < 0.5
    rig.set_region(rig.camera.sensor.whole)
    whole = picture(rig, pattern)
    rig.set_region(corner := Region(590, 3, 50, 41))
    assert whole[corner.slices].mean() > 100
    assert picture(rig, pattern) == pytest.approx(whole[corner.slices], abs=1)


def test_turning_the_polarizer_follows_malus(ideal):
    rig, _ = ideal("sim.polarizer.extinction=37 deg")
    rig.set_exposure(16e-6)
    rig.blank()
    angles_deg, totals = np.arange(7, 180, 15), []
    for angle_deg in angles_deg:
        rig.rotate_to(angle_deg)
        totals.append(rig.expose().sum())
    malus = np.sin(np.radians(angles_deg - 37)) ** 2
    assert np.array(totals) / max(totals) == pytest.approx(malus, abs=0.003)


def test_backlash_makes_the_polarizer_trail_on_the_way_down(ideal):
    rig, _ = ideal("sim.polarizer.extinction=30 deg", "sim.polarizer.backlash=2 deg")
    brightest = []
    for angle_deg in 30, 40, 30, 28:
        assert rig.polarizer.rotate_to(angle_deg, timeout_s=10) == angle_deg
        brightest.append(picture(rig, ~PANEL).max())
    assert brightest[0] == brightest[3] == 0
    assert brightest[2] > 1000


@pytest.mark.parametrize(
    ("wait_s", "exposure_s"), [(0, 0.01), (0.01, 0.03), (0.04, 0.002), (0, 0.1)]
)
def test_an_early_exposure_sees_the_last_pattern_fading(ideal, wait_s, exposure_s):
    rig, truth = ideal("sim.lcd.delay=20 ms", "sim.lcd.time_constant=10 ms")
    rig.set_exposure(exposure_s)
    settled = picture(rig, squares(60))[32, 32]
    rig.clock.sleep(1 - rig.clock.now_s())  # To a refresh.
    rig.blank()
    fading = rig.expose(settling_s=wait_s)[32, 32]
    times_s = wait_s + exposure_s * np.linspace(0, 1, 10_000)
    remaining = np.exp(-np.maximum(times_s - 0.02, 0) / 0.01)
    passed = truth.lcd.transmission_at(1 - remaining, 0)
    assert fading == pytest.approx(settled * np.mean(abs(passed) ** 2), rel=0.005, abs=1)


@pytest.mark.parametrize("defocus_mm", [-10, 10])
def test_out_of_focus_a_square_lands_where_its_ray_does(ideal, defocus_mm):
    rig, _ = ideal(f"sim.lens.defocus={defocus_mm} mm", region=Region(240, 160, 161, 161))
    # A ray that left the panel above the axis has crossed it by the time it is past the focus.
    ray_px = -np.array([200, -100]) * 32e-6 * defocus_mm / 500 / 3.75e-6
    assert centre(picture(rig, squares(80, (200, -100)))) - 80 == pytest.approx(ray_px, abs=0.1)


def test_a_small_wavefront_error_lowers_the_peak_as_marechal_says(ideal):
    peaks = []
    for waves in 0, 0.05:
        rig, _ = ideal(f"sim.beam.wavefront_waves={waves}")
        peaks.append(abs(rig.camera.bench.beam.sum()) ** 2)
    assert peaks[1] / peaks[0] == pytest.approx(np.exp(-((2 * np.pi * 0.05) ** 2)), abs=0.003)


def test_the_axis_drifts_with_the_time_since_alignment(ideal):
    drift = "sim.beam.pointing_drift_px_per_hour=0.5", "sim.beam.pointing_drift_direction=90 deg"
    waiting, _ = ideal(*drift)
    for hours in 0, 3, 8:
        waiting.clock.sleep(3600 * hours - waiting.clock.now_s())
        started_late, _ = ideal(*drift, f"sim.elapsed={hours} h")
        assert centre(picture(waiting)) == pytest.approx([32, 32 + hours / 2], abs=0.02)
        assert picture(started_late) == pytest.approx(picture(waiting), abs=1)


def test_jitter_has_its_stated_size(ideal):
    rig, _ = ideal("sim.laser.jitter=0.002", "sim.beam.pointing_jitter_px=0.05")
    exposures = rig.grab(SQUARE, 300).astype(float)
    totals = exposures.sum(axis=(1, 2))
    assert totals.std() / totals.mean() == pytest.approx(0.002, rel=0.15)
    assert np.std([centre(image) for image in exposures], axis=0) == pytest.approx(0.05, rel=0.15)


def test_moving_air_has_its_stated_size_and_is_more_than_tilt():
    air, rng = Air(0.02, (600, 800)), np.random.default_rng(0)
    x, y = np.arange(-390, 400, 20), np.arange(-290, 300, 20)
    screens = np.array([air.screen_waves(rng, x, y).ravel() for _ in range(1000)]).T
    plane = np.column_stack([np.ones(len(screens)), *(r.ravel() for r in np.meshgrid(x, y))])
    beyond_tilt = screens - plane @ np.linalg.lstsq(plane, screens)[0]
    assert np.sqrt(screens.var(axis=0).mean()) == pytest.approx(0.02, rel=0.05)
    assert 0.01 < beyond_tilt.std() < 0.018


def test_the_propagators_agree_with_every_optical_effect_at_once(open_sim):
    exposures = []
    for propagator in "fft", "low-rank":
        rig, truth = open_sim(
            f"sim.propagator={propagator}",
            "sim.beam.turbulence_waves=0.05",
            "sim.beam.pointing_jitter_px=0.3",
            "sim.lens.defocus=3 mm",
            "sim.camera.shot_noise=false",
            "camera.bits=16",
            bench="sim-rough",
        )
        rig.set_region(Region(230, 130, 192, 192))
        rig.rotate_to(truth.extinction_deg)
        rig.grab(squares(64, (224, 0), (-100, 50)))
        rig.show(SQUARE)
        exposures.append(rig.expose(settling_s=0.03).astype(float))
    assert exposures[0] == pytest.approx(exposures[1], abs=3)


def test_flicker_shows_in_short_exposures_and_averages_out_over_a_refresh(ideal):
    rig, _ = ideal("sim.lcd.flicker=0.01")
    scatter = {}
    for exposure_s in 0.0005, 1 / 60:
        rig.set_exposure(exposure_s)
        totals = rig.grab(SQUARE, 60).sum(axis=(1, 2))
        scatter[exposure_s] = totals.std() / totals.mean()
    assert scatter == pytest.approx({0.0005: 0.01, 1 / 60: 0}, abs=0.001)


@pytest.mark.parametrize(
    ("override", "ratio"),
    [("sim.lcd.fill_factor=0.58", 0.58**2), ("sim.laser.optical_density=1", 0.1)],
)
def test_dimming(ideal, override, ratio):
    dimmed, clear = (picture(ideal(*given)[0])[32, 32] for given in ([override], []))
    assert dimmed / clear == pytest.approx(ratio, rel=1e-3)


def test_photon_transfer_gives_the_gain_and_read_noise(open_sim):
    def mean_and_variance(stray_e_per_s):
        rig, truth = open_sim(
            "sim.fault=laser-off", f"sim.camera.stray_light_e_per_s={stray_e_per_s}"
        )
        first, second = rig.grab(SQUARE, 2).astype(float)
        return first.mean(), np.var(first - second) / 2, truth

    dark, dark_variance, truth = mean_and_variance(0)
    lit, lit_variance, _ = mean_and_variance(300_000)
    gain = (lit - dark) / (lit_variance - dark_variance)
    assert gain == pytest.approx(truth.gain_e_per_count, rel=0.01)
    assert gain * np.sqrt(dark_variance - 1 / 12) == pytest.approx(8, rel=0.01)
    assert dark == pytest.approx(truth.black_level_counts, abs=0.3)


def test_a_long_dark_exposure_shows_dark_current_and_the_hot_pixels(open_sim):
    rig, truth = open_sim("sim.fault=laser-off")
    rig.set_exposure(1)
    electrons = (rig.expose() - truth.black_level_counts) * truth.gain_e_per_count
    assert {(col, row) for row, col in np.argwhere(electrons > 200)} == set(truth.hot_pixels)
    assert electrons[electrons < 200].mean() == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize(
    ("override", "low", "high"),
    [
        ("sim.camera.gain_spread=0.005", 0.0045, 0.0055),
        ("sim.camera.fringe_amplitude=0.02", 0.013, 0.015),
        ("sim.camera.dust_specks=300", 0.003, 0.05),
        ("sim.lcd.dust_specks=300", 0.0003, 0.05),
    ],
)
def test_fixed_patterns(ideal, override, low, high):
    clean, marked = (ideal(*given)[0] for given in ([], [override]))
    for rig in clean, marked:
        rig.set_exposure(5)
    ratio = picture(marked, squares(24)) / picture(clean, squares(24))
    assert low < ratio.std() < high


def test_a_nonlinear_sensor_reads_low_and_saturates_below_its_top_count(ideal):
    (straight, _), (bent, truth) = ideal(), ideal("sim.camera.nonlinearity=0.01")
    for rig in straight, bent:
        rig.set_exposure(0.1)
    fill = picture(straight) / 65535
    assert picture(bent) == pytest.approx(65535 * fill * (1 - 0.01 * fill), abs=1.5)
    assert picture(bent).max() == truth.saturation_counts < 65535


def test_smear_adds_a_share_of_each_column_to_its_pixels(ideal):
    clean, smeared = (picture(ideal(f"sim.camera.smear={share}")[0]) for share in (0, 1e-3))
    assert smeared == pytest.approx(clean + 1e-3 * clean.sum(axis=0), abs=1.1)


def test_blooming_keeps_the_charge_in_its_column(ideal):
    (plain, _), (blooming, _) = ideal(), ideal("sim.camera.blooming=1")
    plain.set_exposure(0.0002)
    blooming.set_exposure(0.001)
    wanted, seen = 5 * picture(plain, squares(400)), picture(blooming, squares(400))
    assert np.sum(seen == 65535) > np.sum(wanted > 65535) > 0
    assert seen.sum(axis=0) == pytest.approx(wanted.sum(axis=0), abs=400)
    assert seen == pytest.approx(seen[::-1], abs=2)


def test_optics_too_coarse_to_simulate_are_refused(open_sim):
    rig, _ = open_sim("optics.focal_length=5 mm")
    with pytest.raises(ProfileError, match=r"optics\.focal_length"):
        rig.expose()
