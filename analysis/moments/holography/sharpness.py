"""How sharp an exposure is, from fringes that are finer than the holograms and never change.

The LCD's leak comes from the whole panel, so its fringes with itself and with the reference beams
are several times finer than a hologram's. They do not depend on the body. Blur by a variance σ²
costs fringes of frequency k the part 2π²k²σ² of their contrast, so these fade ten times as fast as
the holograms do when the table shakes.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.plane import Detector, Image

CLEARANCE = 1.3, 2.0
"""The filter rises between these multiples of the holograms' finest frequency. Any lower, and the
body's own fringes make the result scatter."""
SENSITIVITY = 10
"""How many times as fast as a hologram these fringes fade, on `sim` and `sim-lab`."""
TAPER_PX = 3.0
"""Softens the edge of the pixels that are read, which would otherwise let coarse fringes in."""


class SharpnessGauge:
    """Two matched filters: for the fine fringes that run down an exposure, and for those across.

    `empty` is the reference beams' mean picture above the dark frame, `usable` marks the pixels to
    read, and `finest` is the holograms' highest frequency, in cycles per camera pixel.
    """

    def __init__(
        self, empty: Image, usable: NDArray[np.bool_], detector: Detector, finest: float
    ) -> None:
        blurred = cv2.GaussianBlur(usable.astype(np.float32), (0, 0), TAPER_PX)
        glare = cv2.GaussianBlur(np.where(usable, empty, 0).astype(np.float32), (0, 0), TAPER_PX)
        taper = (
            usable
            * (2 * blurred - 1).clip(0) ** 2
            / np.sqrt(detector.variance(np.asarray(glare, np.float32)) + 1)
        )
        spectrum = np.fft.rfft2(taper * empty)
        across, down = np.fft.rfftfreq(empty.shape[1]), np.fft.fftfreq(empty.shape[0])[:, None]
        passed = (np.interp(abs(k) / finest, CLEARANCE, [0, 1]) for k in (across, down))
        filters = np.array([taper * np.fft.irfft2(spectrum * p, empty.shape) for p in passed])
        filters = filters.reshape(2, -1)
        self._filters = (filters / (filters @ empty.ravel()).clip(1e-9)[:, None]).astype(np.float32)
        self._dark = self._filters @ detector.dark.ravel()

    def read(self, exposure: NDArray[np.uint16]) -> Floats:
        """Return about what contrast the holograms have kept, by each of the two filters."""
        strengths = self._filters @ exposure.ravel().astype(np.float32) - self._dark
        return strengths.astype(float).clip(1e-3) ** (1 / SENSITIVITY)
