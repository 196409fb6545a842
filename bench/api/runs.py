"""What a run holds."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.moments.agreement import Agreement as Agreement
    from gaitbench.analysis.moments.digital import ORDER_NAMES as ORDER_NAMES
    from gaitbench.analysis.moments.optical_modes import OpticalModes as OpticalModes
    from gaitbench.analysis.moments.table import (
        MomentsTable as MomentsTable,
        describe_statuses as describe_statuses,
    )
    from gaitbench.bench.runs.info import RunInfo as RunInfo
    from gaitbench.bench.runs.lock import is_being_written as is_being_written
    from gaitbench.bench.runs.reader import Run as Run
    from gaitbench.bench.runs.records import (
        CapturedFrame as CapturedFrame,
        Event as Event,
        FrameResult as FrameResult,
        Header as Header,
    )
    from gaitbench.bench.runs.storage import DamagedRun as DamagedRun
    from gaitbench.bench.runs.summary import RunSummary as RunSummary
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
