"""The two pictures that tiles are read against: of dark windows, and of fully lit ones."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Complexes
from gaitbench.analysis.moments.tiles.holograms import TileReader
from gaitbench.analysis.moments.tiles.stripes import Painter
from gaitbench.calibration.errors import BenchChanged
from gaitbench.drivers.rig import Rig

AVERAGED = 6
"""Their noise is common to a run. This many make it 5% of a tile's variance."""
MOST_EXPOSURES = 40
STEADY = 0.04
"""How far the reference terms' strength may range among the exposures that are averaged. Flicker
and the laser move it by 1%, and a knock by tens."""
STEADY_RADIANS = 0.8
"""Likewise for their phase. It is a shift of about 1.5 pixels."""
LIT = np.ones((1, 1))


def take_baselines(rig: Rig, painter: Painter, reader: TileReader) -> NDArray[np.uint16]:
    """Return the mean exposure of dark windows, and that of lit ones."""
    patterns = (painter.pattern([picture] * len(reader.plan)) for picture in (None, LIT))
    return np.array([_steady_mean(rig, pattern, reader) for pattern in patterns])


def _steady_mean(rig: Rig, pattern: NDArray[np.uint8], reader: TileReader) -> NDArray[np.uint16]:
    """Expose until the last few exposures agree, so that a knock is waited out."""
    rig.show_grey(pattern)
    exposures: deque[NDArray[np.uint16]] = deque(maxlen=AVERAGED)
    reference_terms: deque[Complexes] = deque(maxlen=AVERAGED)
    for _ in range(MOST_EXPOSURES):
        exposures.append(rig.expose())
        holograms = reader.read(reader.signal(exposures[-1]))
        # Over the spots' light, the reference terms do not flicker.
        reference_terms.append(holograms.reference_terms / max(holograms.lights.sum(), 1e-9))
        changes = np.array(reference_terms) @ reference_terms[-1].conj()
        strong = np.ptp(abs(changes)) <= STEADY * abs(changes[-1])
        if (
            len(reference_terms) == AVERAGED
            and strong
            and np.ptp(np.angle(changes)) <= STEADY_RADIANS
        ):
            return np.rint(np.mean(exposures, axis=0, dtype=np.float32)).astype(np.uint16)
    raise BenchChanged(
        "The tiles' fringes do not hold still: the table shakes, or no light reaches the camera."
    )
