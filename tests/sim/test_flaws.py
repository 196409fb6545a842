"""The flaws of real parts, each alone on the ideal bench, against a closed form or a plain sum."""

from typing import get_args

import numpy as np
import pytest
from scipy import ndimage, special

from gaitbench.config.loading import load_profile
from gaitbench.config.sim import RuinousFlaw
from gaitbench.drivers.protocols import Region
from gaitbench.sim.beam import Vibration, beam_field, instants_s, polarizer_ripple
from gaitbench.sim.flaws import RUINOUS, SCALED
from gaitbench.sim.panel import Panel
from gaitbench.sim.reflections import Echo, Ghost
from gaitbench.sim.truth import draw_truth

pytestmark = pytest.mark.slow

STEP = 32e-6 * 3.75e-6 / (632.8e-9 * 0.5)
Y, X = np.ogrid[-299.5:300, -399.5:400]
SQUARE = (abs(X) < 50) & (abs(Y) < 50)
TWO_SQUARES = ((abs(X - 200) < 20) | (abs(X + 250) < 20)) & (abs(Y - X / 4) < 20)
BLANK = np.zeros((600, 800), bool)

NODES, WEIGHTS = special.roots_legendre(4)
PLACES_PX = (np.arange(-32, 33)[:, None] + NODES / 2).ravel()


def transform(panel, shift_px=(0, 0)):
    """Return the defining sum at four places across each of 65 x 65 pixels around the axis."""
    fx, fy = (STEP * (PLACES_PX - shift) for shift in shift_px)
    down, across = np.exp(-2j * np.pi * np.outer(fy, Y)), np.exp(-2j * np.pi * np.outer(X, fx))
    return down @ panel @ across * np.outer(np.sinc(fy), np.sinc(fx))


def on_pixels(field):
    return np.einsum("aibj,i,j", abs(field.reshape(65, 4, 65, 4)) ** 2, WEIGHTS, WEIGHTS) / 4


def picture(rig, pattern=SQUARE):
    return rig.grab(pattern)[0].astype(float)


def truth_of(*overrides, bench="sim-ideal"):
    return draw_truth(load_profile(bench, overrides))


@pytest.fixture
def agrees(ideal):
    """Assert that a bench's picture is an intensity, in the units of the flawless bench."""
    flawless, _ = ideal()
    counts_per_s = (
        picture(flawless).sum() / flawless.exposure_s / on_pixels(transform(SQUARE)).sum()
    )

    def check(rig, pattern, intensity, within=1e-3):
        rig.set_exposure(50_000 / counts_per_s / intensity.max())
        expected = intensity * counts_per_s * rig.exposure_s
        assert picture(rig, pattern) == pytest.approx(expected, abs=within * expected.max())

    return check


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_wedge_of_an_arc_minute_walks_the_spot_on_a_circle_of_39_pixels(ideal, mirrored):
    flaws = "sim.polarizer.wedge=1 arcmin", f"sim.camera.mirrored={mirrored}"
    rig, _ = ideal(*flaws, region=Region(256, 176, 129, 129))
    rig.set_exposure(16e-6)
    spots = []
    for angle_deg in 30, 120, 210:
        rig.rotate_to(angle_deg)
        row, column = ndimage.center_of_mass(picture(rig, BLANK) ** 2)
        spots.append(complex(column - 64, row - 64))
    assert abs(spots[0]) == pytest.approx(500 * np.radians(1 / 60) / 3.75e-3, abs=0.1)
    quarter_turn = -1j if mirrored else 1j
    assert spots[1:] == pytest.approx([spots[0] * quarter_turn, -spots[0]], abs=0.2)


def test_the_echo_is_the_field_tilted_and_carried_twice_across_the_gap(ideal, agrees):
    rig, truth = ideal("sim.camera.echo=0.1")
    echo = Echo.of(truth)
    # By the angular spectrum: light from r on the panel meets the sensor at the angle r/f.
    slopes = np.hypot(X, Y) * 32e-6 / 0.5
    carried = np.exp(2j * np.pi * 2 * echo.gap_m / 632.8e-9 * (np.sqrt(1 - slopes**2) - 1))
    tilt = echo.cycles_per_px[0] * (320 + PLACES_PX) + echo.cycles_per_px[1] * (
        240 + PLACES_PX[:, None]
    )
    reflected = 0.1 * np.exp(2j * np.pi * (tilt + echo.turns)) * transform(TWO_SQUARES * carried)
    agrees(rig, TWO_SQUARES, on_pixels(transform(TWO_SQUARES) + reflected))


def test_a_ghost_is_a_shifted_copy_whose_phase_drifts(ideal, agrees):
    flaws = "sim.beam.ghost=0.2", "sim.beam.ghost_distance_px=25"
    for minutes, sign in (0, 1), (15, -1):
        rig, truth = ideal(*flaws, f"sim.elapsed={minutes} min")
        ghost = Ghost.of(truth)
        copy = 0.2 * sign * np.exp(2j * np.pi * ghost.turns) * transform(SQUARE, ghost.offset_px)
        agrees(rig, SQUARE, on_pixels(transform(SQUARE) + copy))
    assert np.hypot(*ghost.offset_px) == pytest.approx(25)


def test_a_round_stop_gives_the_airy_pattern(ideal, agrees):
    rig, _ = ideal("sim.beam.stop_diameter=6.4 mm")
    argument = 2 * np.pi * 100 * STEP * np.hypot.outer(PLACES_PX, PLACES_PX)
    agrees(rig, ~BLANK, on_pixels(np.pi * 100**2 * 2 * special.j1(argument) / argument))


@pytest.mark.parametrize(("crosstalk", "smear"), [(0.05, 0), (0, 0.3), (0.02, 0.05)])
def test_neighbours_mix_their_drives(ideal, agrees, crosstalk, smear):
    rig, truth = ideal(f"sim.lcd.crosstalk={crosstalk}", f"sim.lcd.row_smear={smear}")
    pattern = SQUARE & (np.random.default_rng(0).random(SQUARE.shape) < 0.6)
    pattern |= (X == 200.5) & (abs(Y) < 200)
    lit = pattern.astype(float)
    for column in range(1, 800):
        lit[:, column] += smear * (lit[:, column - 1] - lit[:, column])
    lit += crosstalk * ndimage.laplace(lit)
    passed = truth.lcd.transmission_at(1 - lit.ravel(), 0).reshape(lit.shape)
    agrees(rig, pattern, on_pixels(transform(passed)))


def test_a_smear_trails_to_the_right():
    panel = Panel(truth_of("sim.lcd.row_smear=0.1"))
    grey = np.pad(np.uint8([[255]]), 4)
    passed = abs(panel.seen_at(0, 0).excess(grey, np.s_[:9, :9], 0))
    assert passed[4, 3] == 0 < passed[4, 6] < passed[4, 5] < passed[4, 4]


def test_the_leak_varies_across_the_panel_and_drifts_with_the_room(ideal, agrees):
    flaws = "sim.lcd.contrast=100", "sim.lcd.leak_variation=0.5", "sim.lcd.leak_drift=0.2"
    rig, truth = ideal(*flaws)
    excess = Panel(truth).leak_excess
    assert (np.ptp(excess), excess.mean()) == pytest.approx((0.5, 0), abs=1e-5)
    for turns, warmth in (0.25, 1), (0.75, -1):
        rig.clock.sleep(1800 * (1 + turns - truth.room_turns) - rig.clock.now_s())
        leak = 0.1 * np.exp(1j * np.radians(truth.lcd.leak_phase_deg)) * (1 + excess + 0.2 * warmth)
        agrees(rig, SQUARE, on_pixels(transform(np.where(SQUARE, 1, leak))))


def test_an_incoherent_leak_adds_in_intensity(ideal, agrees):
    rig, _ = ideal("sim.lcd.incoherent_leak=0.001")
    agrees(rig, SQUARE, on_pixels(transform(SQUARE)) + 0.001 * on_pixels(transform(~BLANK)))


def test_speckle_passes_a_dark_panel_and_interferes_with_a_pattern(ideal, agrees):
    rig, truth = ideal("sim.beam.speckle=0.3")
    speckle = Panel(truth).speckle
    assert np.sqrt(np.mean(abs(speckle) ** 2)) == pytest.approx(0.3, rel=0.01)
    for pattern in BLANK, TWO_SQUARES:
        agrees(rig, pattern, on_pixels(transform(pattern + speckle)))


def test_ripple_has_its_stated_height_and_size():
    beam = beam_field(truth_of("sim.beam.ripple_waves=0.02", "sim.beam.ripple_size=0.64 mm"))
    waves = np.angle(beam) / (2 * np.pi)
    assert waves.std() == pytest.approx(0.02, rel=0.05)
    halfway = np.mean(waves[10:] * waves[:-10]) + np.mean(waves[:, 10:] * waves[:, :-10])
    assert halfway / 2 / waves.var() == pytest.approx(np.exp(-1), abs=0.12)


def test_the_polarizers_ripple_turns_with_it(ideal, agrees):
    rig, truth = ideal("sim.polarizer.ripple_waves=0.1")
    film = polarizer_ripple(truth, 0)
    assert np.angle(film).std() == pytest.approx(2 * np.pi * 0.1, rel=0.25)
    for angle_deg, turned in (0, film), (180, np.rot90(film, 2)):
        rig.rotate_to(angle_deg)
        agrees(rig, TWO_SQUARES, on_pixels(transform(TWO_SQUARES * turned)))


def test_pixel_scatter_and_an_etalon_mark_the_beam():
    scattered = beam_field(truth_of("sim.lcd.pixel_scatter=0.02")) - 1
    assert scattered.std() == pytest.approx(0.02, rel=0.01)
    assert abs(np.mean(scattered[1:] * scattered[:-1].conj())) < 0.01 * 0.02**2
    fringes = abs(beam_field(truth_of("sim.beam.etalon=0.1"))) ** 2
    assert (fringes.min(), fringes.max()) == pytest.approx((0.9**2, 1.1**2), rel=1e-3)


def test_the_lab_beam_is_18_mm_in_radius_and_off_centre():
    truth = truth_of("sim.flaw_scale=0", bench="sim-lab")
    row = abs(beam_field(truth)[384]) ** 2
    assert np.sum(row > np.exp(-2)) * 36e-3 / 2 == pytest.approx(18, abs=0.1)
    assert np.hypot(*truth_of(bench="sim-lab").beam_offset_px) * 36e-3 == pytest.approx(1.5)


@pytest.mark.parametrize("exposure_s", [0.0005, 0.2])
def test_vibration_shifts_a_short_exposure_and_blurs_a_long_one(ideal, exposure_s):
    dimmed = f"sim.laser.optical_density={np.log10(exposure_s / 0.2):.3f}"
    (still, _), (shaken, truth) = ideal(dimmed), ideal("sim.beam.vibration_px=1", dimmed)
    # Young's fringes, whose contrast and place follow from the mean of their phase along the path.
    pair, rad_per_px = (abs(abs(X) - 225) < 20) & (abs(Y) < 20), 2 * np.pi * STEP * 450
    probe = np.exp(1j * rad_per_px * np.arange(-32, 33)) * np.hanning(65)
    fringes = []
    for rig in still, shaken:
        rig.set_exposure(exposure_s)
        rig.show(pair)
        fringes.append(np.sum(rig.expose(settling_s=1) * probe))
    expected = np.mean(
        np.exp(1j * rad_per_px * Vibration(truth).path_px(instants_s(1, exposure_s))[0])
    )
    assert fringes[1] / fringes[0] == pytest.approx(expected, abs=0.02)
    assert abs(expected - 1) > 0.2
    assert Vibration(truth).path_px(instants_s(0, 100)).std(axis=1) == pytest.approx(1, rel=0.2)


def test_the_lasers_power_swings_and_hums(ideal):
    def totals(flaw, exposure_s, every_s):
        rig, _ = ideal(flaw)
        rig.set_exposure(exposure_s)
        rig.show(SQUARE)
        found = []
        for count in range(1, 21):
            rig.clock.sleep(1 + count * every_s - rig.clock.now_s())
            found.append(rig.expose().sum())
        return np.array(found) / np.mean(found)

    one_cycle = abs(np.fft.rfft(totals("sim.laser.swing=0.02", 0.02, 2)))[1:] / 10
    assert one_cycle == pytest.approx([0.02] + [0] * 9, abs=1e-4)
    assert totals("sim.laser.hum=0.01", 0.005, 0.0105).std() == pytest.approx(
        0.02 / np.pi, rel=0.03
    )
    assert totals("sim.laser.hum=0.01", 0.01, 0.0205).std() < 1e-4


def test_camera_crosstalk_shares_charge_with_the_next_pixels(ideal):
    clean, shared = (ideal(f"sim.camera.crosstalk={share}")[0] for share in (0, 0.1))
    for rig in clean, shared:
        rig.set_exposure(0.3)
    kernel = np.outer([0.1, 0.8, 0.1], [0.1, 0.8, 0.1])
    expected = ndimage.convolve(picture(clean, TWO_SQUARES), kernel)[1:-1, 1:-1]
    assert picture(shared, TWO_SQUARES)[1:-1, 1:-1] == pytest.approx(expected, abs=3)


def test_rows_jitter_columns_stay_and_the_black_level_drifts(ideal):
    flaws = "row_noise_e=4", "column_offset_e=6", "black_drift_e=10", "gain_e_per_count=0.1"
    keys = (f"sim.camera.{flaw}" for flaw in (*flaws, "black_level_counts=1000"))
    rig, truth = ideal(*keys, "sim.fault=laser-off", region=Region(0, 0, 640, 480))
    rig.clock.sleep(1800 * (1.25 - truth.room_turns))
    warm_e = rig.expose() * 0.1
    rig.clock.sleep(900)
    change_e = warm_e - rig.expose() * 0.1
    assert warm_e.std(axis=1) == pytest.approx(6, rel=0.1)
    assert change_e.std(axis=1).max() < 0.1
    assert (change_e.mean(), change_e.std()) == pytest.approx((20, 4 * 2**0.5), abs=0.6)


def test_the_propagators_agree_on_the_lab_bench_with_every_flaw_doubled(open_sim):
    exposures = []
    for propagator in "fft", "low-rank":
        quiet = "sim.camera.shot_noise=false", "camera.bits=16", "slm.width=800", "slm.height=600"
        rig, truth = open_sim(
            f"sim.propagator={propagator}", "sim.flaw_scale=2", *quiet, bench="sim-lab"
        )
        rig.rotate_to(truth.extinction_deg)
        rig.dark_level, rig.lit_level = truth.dark_level, truth.lit_level
        column, row = rig.camera.bench.axis_px.astype(int)
        rig.set_region(Region(column - 20, row - 70, 96, 96))
        rig.set_exposure(0.1)
        rig.blank()
        rig.clock.sleep(1)
        exposures.append(picture(rig, TWO_SQUARES | SQUARE))
    assert np.median(exposures[0]) > 2 * truth.black_level_counts
    assert exposures[1] == pytest.approx(exposures[0], abs=5, rel=1e-3)


def test_the_scale_doubles_or_removes_every_flaw():
    def sizes(scale):
        settings = truth_of(f"sim.flaw_scale={scale}", bench="sim-lab").settings
        flaws = [(part, name) for part, names in SCALED.items() for name in names.split()]
        values = [getattr(getattr(settings, part), name) for part, name in flaws]
        return np.array(values), settings.beam.stop_diameter_m

    (none, no_stop), (likely, _), (doubled, stop_m) = map(sizes, (0, 1, 2))
    assert not none.any() and no_stop is None
    assert doubled == pytest.approx(2 * likely)
    assert stop_m == pytest.approx(0.045 / 2**0.5)
    assert truth_of("sim.flaw_scale=2", bench="sim-rough").settings.camera.blooming == 1


def test_a_ruinous_flaw_is_set_after_the_scale():
    assert set(RUINOUS) == set(get_args(RuinousFlaw))
    for flaw, (part, name, size) in RUINOUS.items():
        settings = truth_of("sim.flaw_scale=0", f"sim.ruinous={flaw}", bench="sim-lab").settings
        assert getattr(getattr(settings, part), name) == size
        assert settings.laser.wander == 0
