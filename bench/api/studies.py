"""What a study holds."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.moments.agreement import HEADLINE_NAMES as HEADLINE_NAMES
    from gaitbench.bench.studies.overview import (
        RunOverview as RunOverview,
        StudyOverview as StudyOverview,
    )
    from gaitbench.bench.studies.study import is_study as is_study
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
