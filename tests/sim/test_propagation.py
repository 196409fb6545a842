"""The propagators against closed forms, the defining sum, and HCIPy."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import special

from gaitbench.sim.low_rank import LowRankPropagator
from gaitbench.sim.propagation import FftPropagator, FrequencyGrid
from gaitbench.sim.wide import WidePropagator

each = pytest.mark.parametrize("propagator", [FftPropagator, LowRankPropagator, WidePropagator])
BINARY = np.linspace(0, 1, 256).astype(complex)


def grid(step, shape, degrees=0.0, mirrored=False, centre=(0.0, 0.0)):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = step * np.array([[cos, -sin], [sin, cos]]) @ np.diag([-1 if mirrored else 1, 1])
    return FrequencyGrid(np.array(centre), matrix, shape)


def propagate(propagator, grey, where, beam=None, transmission=BINARY):
    built = propagator(np.ones(grey.shape, complex) if beam is None else beam, where)
    return built.field(built.sources(transmission[grey], np.s_[:, :]))


def error(field, expected):
    return np.linalg.norm(field - expected) / np.linalg.norm(expected)


@each
def test_a_rectangle_gives_dirichlet_kernels_with_the_phase_of_its_place(propagator):
    grey = np.zeros((600, 800), np.uint8)
    grey[100:171, 500:540] = 255
    where = grid(3.8e-4, (192, 192), degrees=1.7, mirrored=True, centre=(0.001, -0.002))
    fx, fy = where.frequencies()
    expected = 40 * special.diric(2 * np.pi * fx, 40) * 71 * special.diric(2 * np.pi * fy, 71)
    expected = expected * np.exp(-2j * np.pi * (fx * (519.5 - 399.5) + fy * (135 - 299.5)))
    assert error(propagate(propagator, grey, where), expected) < 1e-5


@each
def test_a_disc_gives_the_airy_pattern(propagator):
    radius = 120
    y, x = np.mgrid[-149.5:150, -149.5:150]
    grey = np.round(255 * np.clip(radius + 0.5 - np.hypot(x, y), 0, 1)).astype(np.uint8)
    where = grid(4e-4, (100, 100), degrees=-2)
    argument = 2 * np.pi * radius * np.hypot(*where.frequencies())
    airy = np.pi * radius**2 * 2 * special.j1(argument) / argument
    assert error(propagate(propagator, grey, where), airy) < 5e-4  # The rim is made of pixels.


@each
def test_one_period_of_the_spectrum_holds_all_the_power(propagator):
    grey = np.random.default_rng(0).integers(256, size=(31, 40), dtype=np.uint8)
    field = propagate(propagator, grey, grid(1 / 64, (64, 64)))
    assert np.mean(abs(field) ** 2) == pytest.approx(np.sum((grey / 255) ** 2), rel=1e-5)


@each
@settings(max_examples=30)
@given(
    seed=st.integers(0, 1000),
    degrees=st.floats(-180, 180),
    mirrored=st.booleans(),
    step=st.sampled_from([2e-4, 2e-3, 1e-2, 3e-2]),
    shape=st.tuples(st.integers(1, 40), st.integers(1, 40)),
)
def test_any_pattern_on_any_grid_gives_the_defining_sum(
    propagator, seed, degrees, mirrored, step, shape
):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(60, 200, 2)
    grey = np.full((rows, columns), rng.integers(256), np.uint8)
    for top, left in rng.integers(0, [rows, columns], (3, 2)):
        box = grey[top : top + 20, left : left + 30]
        box[:] = rng.integers(256, size=box.shape)
    beam = rng.normal(size=(rows, columns)) + 1j * rng.normal(size=(rows, columns))
    transmission = rng.normal(size=256) + 1j * rng.normal(size=256)
    where = grid(step, shape, degrees, mirrored, rng.uniform(-0.3, 0.3, 2))

    fx, fy = where.frequencies().reshape(2, -1, 1)
    down = np.exp(-2j * np.pi * fy * (np.arange(rows) - (rows - 1) / 2))
    across = np.exp(-2j * np.pi * fx * (np.arange(columns) - (columns - 1) / 2))
    panel = beam * transmission[grey]
    expected = np.sum(down @ panel * across, axis=1).reshape(shape)

    field = propagate(propagator, grey, where, beam, transmission)
    assert np.sqrt(np.mean(abs(field - expected) ** 2)) < 1e-5 * np.linalg.norm(panel)


def test_all_agree_with_hcipy_on_the_standard_bench(open_sim):
    import hcipy

    rig, truth = open_sim()
    beam, optics = rig.camera.bench.beam, truth.optics
    transmission = truth.lcd.transmission(truth.extinction_deg)
    grey = np.full((600, 800), truth.dark_level, np.uint8)
    grey[150:450, 250:380] = np.random.default_rng(0).integers(256, size=(300, 130))

    panel = hcipy.make_uniform_grid([800, 600], np.array([800, 600]) * optics.slm_pitch_m)
    sensor = hcipy.make_uniform_grid([192, 160], np.array([192, 160]) * optics.camera_pitch_m)
    light = hcipy.Field((beam * transmission[grey]).ravel(), panel)
    lens = hcipy.FraunhoferPropagator(panel, sensor, optics.focal_length_m)
    focused = lens(hcipy.Wavefront(light, optics.wavelength_m)).electric_field.shaped
    expected = focused * 1j * optics.wavelength_m * optics.focal_length_m / optics.slm_pitch_m**2

    where = grid(optics.frequency_step, (160, 192))
    for propagator in FftPropagator, LowRankPropagator, WidePropagator:
        assert error(propagate(propagator, grey, where, beam, transmission), expected) < 1e-5
