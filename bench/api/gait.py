"""The finer steps of gait analysis, and their results and pages."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.files.manifest import is_manifest as is_manifest
    from gaitbench.analysis.gait.cycle import Cycle as Cycle, NoCycle as NoCycle
    from gaitbench.analysis.gait.evaluation import (
        BY_WALK as BY_WALK,
        GaitEvaluation as GaitEvaluation,
    )
    from gaitbench.analysis.gait.history import (
        USUAL_FPS as USUAL_FPS,
        History as History,
        Walk as Walk,
        are_several_people as are_several_people,
        caveats_of as caveats_of,
        crossings_in as crossings_in,
        history_of as history_of,
    )
    from gaitbench.analysis.gait.illustrated import Illustrated as Illustrated
    from gaitbench.analysis.gait.invariance import Variant as Variant, invariance as invariance
    from gaitbench.analysis.gait.methods import GaitMethod as GaitMethod
    from gaitbench.analysis.gait.model import (
        GaitModel as GaitModel,
        Identification as Identification,
    )
    from gaitbench.analysis.gait.moment_names import (
        are_higher as are_higher,
        require_moment as require_moment,
    )
    from gaitbench.analysis.gait.roles import PROBE as PROBE, require_roles as require_roles
    from gaitbench.analysis.gait.views import ViewComparison as ViewComparison
    from gaitbench.bench.report.gait_cycle import (
        write_cycle_report as write_cycle_report,
        write_invariance_report as write_invariance_report,
    )
    from gaitbench.bench.report.gait_identification import (
        write_evaluation_report as write_evaluation_report,
        write_views_report as write_views_report,
    )
    from gaitbench.bench.workflows.batch_identification import (
        RowAnswer as RowAnswer,
        identify_rows as identify_rows,
    )
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
