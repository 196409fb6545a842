"""The daily check, with the check shapes measured as the bench usually measures."""

import numpy as np

from gaitbench.analysis.moments import shapes
from gaitbench.analysis.moments.estimate import window_moments
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.reading import Reading, Rejection
from gaitbench.bench.methods.protocol import Allocation
from gaitbench.bench.methods.table import method_named
from gaitbench.calibration.accuracy import errors_by_order, table_of
from gaitbench.calibration.checking import Check, check_with
from gaitbench.calibration.errors import BenchChanged
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.verification import CheckErrors, measure_check_shapes
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig

FIGURES = 96
"""At least. They give the errors to 7% of themselves."""
MOST_REJECTED = 0.5


def check(rig: Rig, profile: Profile) -> Check:
    """Measure check shapes with the latest calibration, and enter the outcome in the logbook.

    A calibration that fails is out of force until a later check passes, so the next capture
    calibrates again. A device that fails says nothing about the calibration, which then stays.
    """
    return check_with(rig, profile, _in_tiles if rig.kind == "phase" else measure_check_shapes)


def _in_tiles(rig: Rig, calibration: Calibration) -> CheckErrors:
    """Give every tile a figure of its own, as the fastest capture does."""
    method, rng = method_named("tiles"), np.random.default_rng(1)
    scheme = method.scheme(
        calibration, method.set_up(rig, calibration, Measurement.model_construct())
    )
    allocation = Allocation(tuple((slot,) for slot in range(scheme.slots)))
    figures: list[Picture] = []
    readings: list[Reading | Rejection] = []
    while len(figures) < FIGURES:
        group = [shapes.figure(rng) for _ in range(scheme.slots)]
        [pattern] = scheme.encode(group, allocation)
        rig.show_grey(np.asarray(pattern, np.uint8))
        figures += group
        readings += scheme.decode(rig.expose()[None], allocation)
    rejections = [reading for reading in readings if isinstance(reading, Rejection)]
    if len(rejections) > MOST_REJECTED * len(readings):
        raise BenchChanged(rejections[0].message)
    read = [
        (f, r.moments) for f, r in zip(figures, readings, strict=True) if isinstance(r, Reading)
    ]
    figures = [figure for figure, _ in read]
    known = table_of(np.array([window_moments(figure) for figure in figures]), figures)
    measured = table_of(np.array([moments for _, moments in read]), figures)
    return CheckErrors(errors=errors_by_order(measured, known), known=known, measured=measured)
