import pytest

from gaitbench.analysis.moments.corrections.registration import find_shift


def picture(plain, side=1, **options):
    exposure = plain.expose(plain.layout.pattern(False, side), leak=0.07, **options)
    return plain.detector.signal(exposure)


@pytest.mark.parametrize("shift", [(0, 0), (0.3, -0.4), (-4.5, 2.2)])
def test_a_small_shift_is_found_whatever_the_brightness(plain, shift):
    moved = picture(plain, shift=shift, light=1.2e-3)
    assert find_shift(picture(plain), moved) == pytest.approx(shift, abs=0.1)


@pytest.mark.parametrize("shift", [(20, 0), (0, 15), (9, -9)])
def test_a_bump_is_not_taken_for_a_small_shift(plain, shift):
    assert find_shift(picture(plain), picture(plain, shift=shift)) is None
