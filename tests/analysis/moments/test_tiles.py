"""Tiles on a flawless panel whose field is its grey level, with NumPy's FFT as the lens."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import fft

from gaitbench.analysis.moments.modes import moments_of
from gaitbench.analysis.moments.plane import Detector, FourierPlane
from gaitbench.analysis.moments.tiles.holograms import UNMOVED, Baseline, TileReader
from gaitbench.analysis.moments.tiles.plan import Room, count_tiles, plan_tiles
from gaitbench.analysis.moments.tiles.spots import find_spots
from gaitbench.analysis.moments.tiles.stripes import Drive, Painter, Stripes
from gaitbench.analysis.moments.tiles.tile import Tile
from gaitbench.sim.walker import synthetic_walk

PANEL, SENSOR, SIZE, AXIS = (400, 500), (420, 720), 1280, (360, 40)
PLANE = FourierPlane(AXIS, 1 / SIZE, 0, False)
WINDOW, PEAK = 0.4, 70.0


@pytest.fixture(scope="module")
def plan():
    return plan_tiles(Room(PANEL, SENSOR, PLANE), Tile(5))


@pytest.fixture(scope="module")
def painter(plan):
    stripes = Stripes.untuned(Drive(np.array([0.0, 255.0]), 0.5), len(plan))
    return Painter(plan, replace(stripes, amplitudes=stripes.amplitudes * [WINDOW, 1, 1]))


@pytest.fixture(scope="module")
def baseline(plan, painter):
    dark = np.zeros(SENSOR, np.float32)
    reader = TileReader(plan, PLANE, Detector(dark, dark > 0, 4095, 10, 0.4), PEAK, WINDOW)
    pictures = (expose(painter.pattern([one] * len(plan))) for one in (None, np.ones((1, 1))))
    return Baseline(reader, *pictures, UNMOVED)


@pytest.fixture(scope="module")
def bodies(plan):
    masks = synthetic_walk(3, frames=2 * len(plan)).masks[::2]
    boxes = [cv2.boundingRect(mask.astype(np.uint8)) for mask in masks]
    return [mask[y : y + h, x : x + w] for mask, (x, y, w, h) in zip(masks, boxes, strict=True)]


def expose(greys, shift=(0, 0)):
    y, x = np.indices(PANEL)
    field = (greys / 255 - 0.5) * np.exp(2j * np.pi * (shift[0] * x + shift[1] * y) / SIZE)
    rows, cols = np.arange(SENSOR[0]) - AXIS[1], np.arange(SENSOR[1]) - AXIS[0]
    spectrum = fft.fft2(field.astype(np.complex64), (SIZE, SIZE))[np.ix_(rows, cols)]
    return PEAK * abs(spectrum / (Tile(5).reference_area / 4)) ** 2


def window_moments(body):
    v, u = ((2 * np.arange(n) + 1) / n - 1 for n in body.shape)
    return [np.mean(body * np.outer(v**q, u**p)) for p, q in ((0, 0), (1, 0), (0, 1))]


def read(baseline, exposure):
    holograms, moved = baseline.read(exposure)
    modes = holograms.modes * np.exp(-1j * np.angle(holograms.modes[..., :1]))
    return moments_of(modes.real.mean(axis=1))[:, :3], moved, baseline.contrast(holograms).mean()


@settings(max_examples=8)
@given(st.integers(5, 9), st.integers(60, 900), st.floats(-180, 180), st.booleans())
def test_no_aperture_and_no_order_lies_on_another(unit, axis_row, rotation_deg, mirrored):
    plane = FourierPlane((600, axis_row), 4.3e-4, rotation_deg, mirrored)
    plan = plan_tiles(Room((768, 1024), (960, 1280), plane), Tile(unit))
    used = np.zeros(plan.panel, int)
    for tile, aperture in np.ndindex(len(plan), 3):
        used[plan.slices(tile, aperture)] += 1
    assert used.max() == 1
    assert used.sum() == len(plan) * plan.tile.extents.prod(axis=1).sum()
    assert np.all((plane.pixels(plan.carriers) > 0) & (plane.pixels(plan.carriers) < (1280, 960)))
    spots = plan.carriers @ [1, 1j]
    for order, least in (-1, 1.8), (0, 1.8), (2, 1), (-2, 1):
        apart = order * spots[:, None] - spots
        assert abs(apart - apart.round()).min() > least * plan.reach


def test_faint_stripes_do_not_swing_between_two_grey_levels():
    drive = Drive(np.array([104.0, 161.0]), 0.5).resting_at(0.5)
    assert np.ptp(drive.stripes(np.full(50, 0.01), np.linspace(0, 1, 50))) == 0


def test_a_slid_camera_has_room_for_more():
    rooms = (
        Room((768, 1024), (960, 1280), FourierPlane((640, row), 4.3e-4, 0, False))
        for row in (480, 120)
    )
    centred, slid = (count_tiles(room, Tile(6)) for room in rooms)
    assert slid > 1.4 * centred > 14


def test_one_exposure_holds_every_tiles_own_moments(baseline, painter, bodies):
    moments, moved, contrast = read(baseline, expose(painter.pattern(bodies)))
    assert len(bodies) >= 10
    assert moments == pytest.approx(np.array([window_moments(b) for b in bodies]), abs=0.006)
    assert moved == pytest.approx([0, 0], abs=0.02)
    assert contrast == pytest.approx(1, abs=0.005)


def test_a_picture_that_has_moved_is_followed(baseline, painter, bodies):
    still = read(baseline, expose(painter.pattern(bodies)))[0]
    moments, moved, _ = read(baseline, expose(painter.pattern(bodies), (1.5, -2)))
    assert moved == pytest.approx([1.5, -2], abs=0.1)
    assert moments == pytest.approx(still, abs=0.001)


@pytest.mark.parametrize("swing", [(0.5, 0), (0, 0.5), (0.35, -0.35)])
def test_shaking_in_any_direction_shows_in_the_contrast(baseline, plan, painter, swing):
    pattern = painter.pattern([np.pad(np.ones((8, 4)), 1)] * len(plan))  # As bulky as a coat.
    shaken = np.mean([expose(pattern, sign * np.array(swing)) for sign in (1, -1)], axis=0)
    (still, _, before), (blurred, _, after) = (read(baseline, e) for e in (expose(pattern), shaken))
    error = abs(np.mean(blurred[:, 0] / still[:, 0]) - 1)
    assert before - after > max(0.015, error / 2.7)


def test_an_even_background_changes_nothing(baseline, painter, bodies):
    exposure = expose(painter.pattern(bodies))
    assert read(baseline, exposure + 150)[0] == pytest.approx(read(baseline, exposure)[0], abs=1e-4)


def test_steady_glare_beside_a_spot_leaves_its_contrast_alone(baseline, plan, painter, bodies):
    col, row = PLANE.pixels(plan.carriers[0]).astype(int)
    glare = np.zeros(SENSOR, np.float32)
    glare[row - 60 : row + 60, col + 40 : col + 45] = 3000
    pictures = [None] * len(plan), [np.ones((1, 1))] * len(plan), bodies
    dark, lit, exposure = (expose(painter.pattern(one)) + glare for one in pictures)
    glaring = Baseline(baseline.reader, dark, lit, UNMOVED)
    assert glaring.contrast(glaring.read(exposure)[0]) == pytest.approx(1, abs=0.05)


def test_spots_are_found_where_they_lie(plan, painter):
    misses, peaks = find_spots(expose(painter.apertures(1), (4.3, -2.6)), plan, PLANE, 1)
    assert misses == pytest.approx(np.tile([4.3, -2.6], (len(plan), 1)), abs=0.3)
    assert peaks == pytest.approx(PEAK, rel=0.05)
