"""A Fourier plane summed pixel by pixel, which shares no code with the simulator or the model."""

import cv2
import numpy as np
import pytest

from gaitbench.analysis.masks.cleaning import clean
from gaitbench.analysis.moments.estimate import Box
from gaitbench.analysis.moments.layout import Layout
from gaitbench.analysis.moments.plane import Detector, FourierPlane
from gaitbench.sim.walker import synthetic_walk

STEP, SIDE, AXIS = 3.8e-4, 192, (94.3, 97.6)


class PlainBench:
    """Mirrored, noiseless and flat, with a 16-bit camera."""

    layout = Layout((600, 800), unit=8)
    plane = FourierPlane(AXIS, STEP, rotation_deg=0, mirrored=True)
    detector = Detector(
        dark=np.full((SIDE, SIDE), 100, np.float32),
        hot=np.zeros((SIDE, SIDE), bool),
        saturation=65535,
        read_variance=100.0,
        counts_per_electron=1.0,
    )

    def expose(self, pattern, light=1e-3, leak=0.0, shift=(0, 0)):
        fx = -STEP * (np.arange(SIDE) - AXIS[0] - shift[0])
        fy = STEP * (np.arange(SIDE) - AXIS[1] - shift[1])
        across = np.exp(-2j * np.pi * np.outer(np.arange(800) - 399.5, fx))
        down = np.exp(-2j * np.pi * np.outer(fy, np.arange(600) - 299.5))
        intensity = light * np.abs(down @ (pattern + leak) @ across) ** 2
        return np.rint(np.minimum(intensity + 100, 65535)).astype(np.uint16)[None]


@pytest.fixture(scope="session")
def plain():
    return PlainBench()


@pytest.fixture(scope="session")
def walker():
    """A body in mid-stride, its box, and OpenCV's moments of its frame."""
    mask = synthetic_walk(3, frames=4).masks[2]
    body = clean(mask)
    box = Box(body.left, body.top, body.width, body.height)
    return body.mask, box, cv2.moments(mask.astype(np.uint8), binaryImage=True)
