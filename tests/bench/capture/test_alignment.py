import math
from dataclasses import replace

import numpy as np
import pytest

from gaitbench.bench.capture.alignment import Gauge, Mounts
from gaitbench.bench.capture.alignment_patterns import TEST_PATTERNS
from gaitbench.config.loading import load_profile

OPTICS = load_profile("sim").known_optics


@pytest.mark.parametrize(
    ("bench", "seed", "off_deg"),
    [("sim", 0, 0), ("sim", 3, 4), ("sim", 1, 45), ("sim-rough", 0, 0)],
)
def test_contrast_is_the_hidden_one_on_an_uncalibrated_bench(open_sim, bench, seed, off_deg):
    rig, truth = open_sim(f"sim.seed={seed}", bench=bench)
    angle_deg = rig.rotate_to(truth.extinction_deg + off_deg)
    ends = abs(truth.lcd.transmission(angle_deg)[[0, 255]]) ** 2
    assert Gauge(rig, OPTICS).read().contrast == pytest.approx(ends.max() / ends.min(), rel=0.08)


def spot_of(open_sim, defocus_mm, bench="sim"):
    rig, truth = open_sim(f"sim.lens.defocus={defocus_mm} mm", bench=bench)
    rig.rotate_to(truth.extinction_deg)
    return Gauge(rig, OPTICS).read()


def test_the_spot_shrinks_towards_the_focus_from_both_sides(open_sim):
    widths = [spot_of(open_sim, mm).spot_px for mm in (-2, -0.7, 0, 0.7, 2, 8)]
    assert widths[0] > widths[1] > widths[2] < widths[3] < widths[4] < widths[5]


def test_a_perfect_bench_reaches_the_ideal_spot_and_has_no_contrast_to_measure(open_sim):
    figures = spot_of(open_sim, 0, "sim-ideal")
    assert figures.spot_px == pytest.approx(figures.ideal_spot_px, rel=0.05)
    assert math.isnan(figures.contrast)
    assert "too dim" in figures.note


def test_no_light_gives_no_figures_until_it_is_back(open_sim):
    rig, _ = open_sim("sim.fault=laser-off")
    before, gauge = (rig.region, rig.exposure_s), Gauge(rig, OPTICS)
    dark = gauge.read()
    assert np.isnan([dark.contrast, dark.spot_px]).all()
    assert "laser" in dark.note
    rig.camera.bench.fault = None
    assert gauge.read().contrast >= 1
    assert (rig.region, rig.exposure_s) == before


def test_patterns_fit_any_panel_and_differ():
    patterns = [make((301, 400)) for make in TEST_PATTERNS.values()]
    assert {(pattern.shape, pattern.dtype) for pattern in patterns} == {
        ((301, 400), np.dtype(bool))
    }
    assert len({pattern.tobytes() for pattern in patterns}) == len(patterns)


@pytest.mark.parametrize(("width", "period"), [(1, 2), (7, 20), (12, 45)])
def test_slits_and_gratings_have_the_width_and_period_asked_for(width, period):
    for name, count in (("slit", 1), ("double slit", 2), ("vertical stripes", None)):
        line = replace(TEST_PATTERNS[name], width_px=width, period_px=period)((301, 400))[150]
        edges = np.flatnonzero(np.diff(line))[int(line[0]) :]
        rises, falls = edges[::2], edges[1::2]
        assert set(falls - rises[: len(falls)]) == {width}
        assert set(np.diff(rises)) <= {period}
        assert count in (None, len(rises))


def test_a_simulated_benchs_knobs_undo_its_misalignment(open_sim):
    rig, truth = open_sim("sim.lens.defocus=8 mm", "sim.beam.wavefront_waves=0")
    rig.rotate_to(truth.extinction_deg)
    assert Gauge(rig, OPTICS).read().spot_px > 20
    Mounts(focus_m=-8e-3, across_m=150e-6, optical_density=1).apply(rig, OPTICS)
    figures = Gauge(rig, OPTICS).read()
    assert figures.spot_px < 1.3 * figures.ideal_spot_px
    rig.set_exposure(1e-3)
    counts = rig.grab(np.zeros(rig.slm.shape, bool))[0]
    col = counts.sum(axis=0).argmax()
    assert col == pytest.approx(truth.axis_px[0] - 150 / 3.75, abs=1.5)


def test_on_a_phase_panel_the_figures_follow_the_polarization_and_the_focus(open_sim):
    def figures(*flaws):
        flat = "sim.lcos.back_plane_waves=0", "sim.beam.wavefront_waves=0"
        rig, truth = open_sim(*flat, *flaws, bench="sim-lcos-small")
        return Gauge(rig, truth.optics).read()

    aligned = figures("sim.lcos.polarization=0 deg")
    askew = figures("sim.lcos.polarization=45 deg", "sim.lens.defocus=5 mm")
    assert aligned.contrast > 2.5
    assert 1.3 < askew.contrast < 2.1  # Half of the light passes unmodulated.
    assert aligned.spot_px == pytest.approx(aligned.ideal_spot_px, rel=0.3)
    assert askew.spot_px > 4 * aligned.spot_px


def test_a_greys_transmission_is_the_hidden_one(open_sim):
    rig, truth = open_sim("sim.lcd.inverted=false", "sim.laser.optical_density=-0.8")
    field = truth.lcd.transmission(rig.rotate_to(truth.extinction_deg))
    assert Gauge(rig, OPTICS).transmission(128) == pytest.approx(abs(field[128]) ** 2, rel=0.05)
