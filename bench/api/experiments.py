"""What `measure` and `sweep` take and return."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.masks.stills import read_still as read_still
    from gaitbench.analysis.moments.still import (
        STATUS_MEANINGS as STATUS_MEANINGS,
        StillMoments as StillMoments,
        worded_moments as worded_moments,
    )
    from gaitbench.bench.workflows.measure import (
        MeasuredStills as MeasuredStills,
        picture_on_panel as picture_on_panel,
    )
    from gaitbench.bench.workflows.scripting import Spectrum as Spectrum
    from gaitbench.bench.workflows.sweep import ErrorSweep as ErrorSweep
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
