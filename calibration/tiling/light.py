"""How tiles share the camera's range, and how long they are exposed.

A `light` is the peak of one reference aperture's spot at full depth, as a part of the camera's
range for each second. A spot is brightest when its window is fully lit and in phase with both
references, and its peak is then (2·reference + RATIO·window)² times that of one aperture.
"""

import math

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.tiles.tile import Tile

RATIO = Tile(1).window.prod() / Tile(1).reference_area
LIT_LEVEL = 0.85
"""The peak of a fully lit window's spot, as a part of the camera's range."""
SHALLOW_WINDOW = 0.4
"""A window's field over its references', when there is light to spare. Noise is least about here,
and shallow stripes have weak harmonics. Windows as deep as their references need a quarter of the
light, and on `sim-lab` their errors are half as large again."""
REFERENCE_LEVEL = LIT_LEVEL / (2 + RATIO * SHALLOW_WINDOW) ** 2
DEEP_REFERENCE_LEVEL = LIT_LEVEL / (2 + RATIO) ** 2
"""A reference's level when the window's stripes must be at full depth to fill the range."""
SPARE_LIGHT = 1.6
"""With this much more, even the references' stripes are shallow, and dim tiles reach the level."""
SHARE_OF_WAIT = 0.45
"""The exposure may take this share of the settling time, if that only makes stripes shallower."""
LONGEST_S = 0.4


def exposure_for(
    light: float, wait_s: float, beat_s: float, period_s: float | None = None
) -> float:
    """Return the exposure time. It is a multiple of `beat_s`, over which flicker averages out.

    It is the longest that is still worth the time, and at least what fills the camera's range.
    Only a bench with so much light that its stripes would span few grey levels gets less. That
    is then a multiple of `period_s`, if the flicker is known to repeat so quickly.
    """
    ample_s, least_s = SPARE_LIGHT * REFERENCE_LEVEL / light, DEEP_REFERENCE_LEVEL / light
    if period_s and ample_s < 0.7 * beat_s:
        return math.ceil(ample_s / period_s) * period_s
    if ample_s < 0.4 * beat_s:
        return 2 * ample_s
    wanted_s = min(max(min(ample_s, SHARE_OF_WAIT * wait_s), least_s), LONGEST_S)
    return max(round(wanted_s / beat_s), 1) * beat_s


def amplitudes_for(levels: Floats) -> Floats:
    """Return the amplitude of each aperture's stripes, `[tile, aperture]`.

    `levels` give the beam's brightness at each: the peak that a reference aperture's spot would
    have there at full depth. The window takes up whatever range its references leave.
    """
    beam = np.sqrt(levels)
    amplitudes = (np.sqrt(REFERENCE_LEVEL) / beam).clip(max=1)
    left = np.sqrt(LIT_LEVEL) - np.sum((amplitudes * beam)[:, 1:], axis=1)
    amplitudes[:, 0] = (left / (RATIO * beam[:, 0])).clip(max=1)
    return amplitudes
