"""The twisted-nematic panel against a stack of retarders, Malus's law and its own settings."""

import numpy as np
import pytest

from gaitbench.config.loading import load_profile
from gaitbench.sim.lcd import cell_matrix
from gaitbench.sim.truth import draw_truth


def panel(*overrides):
    return draw_truth(load_profile("sim", overrides)).lcd


@pytest.mark.parametrize("twist_rad", [np.pi / 2, -np.pi / 2])
def test_the_cell_equals_a_stack_of_thin_retarders(twist_rad):
    layers, retardance_rad = 1000, 1.7
    layer, stack = np.diag([np.exp(-2j * retardance_rad / layers), 1]), np.eye(2)
    for angle in twist_rad * (np.arange(layers) + 0.5) / layers:
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        stack = turn.T @ layer @ turn @ stack
    assert cell_matrix(twist_rad, retardance_rad) == pytest.approx(stack, abs=1e-5)


@pytest.mark.parametrize("contrast", [50, 200])
@pytest.mark.parametrize("seed", range(8))
def test_no_angle_or_level_beats_the_stated_extinction_and_contrast(seed, contrast):
    lcd = panel(f"sim.seed={seed}", f"sim.lcd.contrast={contrast}")
    offsets_deg = np.arange(-90, 90, 0.5)
    passed = abs(np.array([lcd.transmission(lcd.extinction_deg + d) for d in offsets_deg])) ** 2
    assert offsets_deg[passed[:, lcd.dark_level].argmin()] == 0
    assert np.max(passed.max(axis=1) / passed.min(axis=1)) == pytest.approx(contrast, rel=0.02)

    at_extinction = lcd.transmission(lcd.extinction_deg)
    leak = np.exp(1j * np.radians(lcd.leak_phase_deg)) / np.sqrt(contrast)
    assert at_extinction[[lcd.dark_level, lcd.lit_level]] == pytest.approx([leak, 1])


@pytest.mark.parametrize("inverted", [False, True])
def test_the_grey_curve_is_monotonic_and_far_from_straight(inverted):
    lcd = panel(f"sim.lcd.inverted={inverted}")
    curve = abs(lcd.transmission(lcd.extinction_deg)) ** 2
    rising = curve[::-1] if inverted else curve
    assert np.all(np.diff(rising) > 0)
    assert abs(rising - np.linspace(0, 1, 256)).max() > 0.1


@pytest.mark.parametrize("contrast", [5, 1e20])
@pytest.mark.parametrize("retardance_deg", [90, 120])
def test_the_extremes_that_a_profile_allows_are_reached(contrast, retardance_deg):
    lcd = panel(f"sim.lcd.contrast={contrast}", f"sim.lcd.retardance={retardance_deg} deg")
    leak = abs(lcd.transmission(lcd.extinction_deg)[lcd.dark_level])
    assert leak == pytest.approx(contrast**-0.5, rel=0.05)
