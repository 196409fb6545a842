"""The watch on the picture's position allows for the shaking that calibration found."""

import numpy as np
import pytest

from gaitbench.bench.methods.watch import DriftWatch
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.routines.steadiness import Steadiness

LAGS, STEP = np.array([(160, 88), (144, -88)]), 4e-4


def drifted(*shifts_px):
    shaky = Steadiness(flicker=0, shake_px=0.05, air_waves=0, shifts_px=np.zeros((2, 2)))
    watch = DriftWatch(LAGS, STEP, shaky)
    for shift_px in (0, 0, 0, 0, *shifts_px):
        watch.see(2 * np.pi * STEP * LAGS @ [shift_px, 0])
    return watch.drifted


def test_usual_shaking_is_neither_a_creep_nor_a_jump():
    assert not drifted(0.3, 0.3, 0.3, 0.3)
    assert drifted(0.4, 0.4, 0.4, 0.4)
    assert not drifted(0.9)
    with pytest.raises(BenchChanged, match="moved on the camera"):
        drifted(1.1)
