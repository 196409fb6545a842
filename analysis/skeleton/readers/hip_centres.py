"""Hip joint centres from markers on the pelvis.

The regression is that of Harrington et al. (Journal of Biomechanics 40, 2007), on the pelvis's
width and depth alone. They fitted it to MRI scans of 8 adults and 24 children.
"""

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.skeleton.joints import lengths
from gaitbench.analysis.skeleton.recording import METRES_PER_UNIT

_USUAL_WIDTH_M = 0.24  # Between an adult's anterior spines. It serves only to tell the unit.


def hip_centres(
    left_asis: NDArray, right_asis: NDArray, sacrum: NDArray, below: NDArray
) -> tuple[NDArray, NDArray]:
    """Estimate the left and right centres, `[frame, 3]` like each argument.

    `sacrum` lies midway between the posterior spines. `below` is any point of a leg: it shows
    which way is down, so that left-handed axes do no harm.
    """
    origin = (left_asis + right_asis) / 2
    width, depth = lengths(left_asis - right_asis)[:, None], lengths(origin - sacrum)[:, None]
    left = (left_asis - right_asis) / width
    up = np.cross(origin - sacrum, left)
    up /= lengths(up)[:, None]
    forward = np.cross(left, up)
    if np.nansum(np.sign(((below - origin) * up).sum(axis=1))) > 0:
        up = -up
    # The pelvis's width tells the unit well enough for terms of a centimetre.
    units_m = np.array(list(METRES_PER_UNIT.values()))
    mm = 0.001 / units_m[np.abs(np.log(width * units_m / _USUAL_WIDTH_M)).argmin(axis=1), None]
    middle = origin - (0.24 * depth + 9.9 * mm) * forward - (0.30 * width + 10.9 * mm) * up
    aside = (0.33 * width + 7.3 * mm) * left
    return middle + aside, middle - aside
