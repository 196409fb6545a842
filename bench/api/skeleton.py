"""The finer steps of skeleton analysis, and their results and pages."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.skeleton.classifier.decision import NORMAL as NORMAL
    from gaitbench.analysis.skeleton.classifier.evaluation import (
        SkeletonEvaluation as SkeletonEvaluation,
    )
    from gaitbench.analysis.skeleton.classifier.model import (
        SkeletonModel as SkeletonModel,
    )
    from gaitbench.analysis.skeleton.classifier.training import (
        Example as Example,
        SkeletonSettings as SkeletonSettings,
        as_binary as as_binary,
    )
    from gaitbench.analysis.skeleton.classifier.verdict import (
        NOTICE as NOTICE,
        SkeletonVerdict as SkeletonVerdict,
    )
    from gaitbench.analysis.skeleton.joints import PAIR_NAMES as PAIR_NAMES, side_of as side_of
    from gaitbench.analysis.skeleton.kinematics.export import (
        write_curves as write_curves,
        write_measures as write_measures,
        write_trials as write_trials,
    )
    from gaitbench.analysis.skeleton.kinematics.measures import GaitMeasures as GaitMeasures
    from gaitbench.analysis.skeleton.kinematics.trials import (
        Trial as Trial,
        lists_recordings as lists_recordings,
        measure_trials as measure_trials,
    )
    from gaitbench.analysis.skeleton.playback import Playback as Playback, playback as playback
    from gaitbench.analysis.skeleton.readers.clock import FPS_RANGE as FPS_RANGE
    from gaitbench.analysis.skeleton.readers.files import (
        SUFFIXES as SUFFIXES,
        read_lines as read_lines,
    )
    from gaitbench.analysis.skeleton.readers.names import joints_named as joints_named
    from gaitbench.analysis.skeleton.recording import (
        METRES_PER_UNIT as METRES_PER_UNIT,
        Recording as Recording,
        write_distances as write_distances,
    )
    from gaitbench.bench.report.skeleton import (
        write_evaluation_report as write_evaluation_report,
        write_relevance_report as write_relevance_report,
        write_verdict_report as write_verdict_report,
        write_windows_report as write_windows_report,
    )
    from gaitbench.bench.report.skeleton_account import Account as Account, Listing as Listing
    from gaitbench.bench.report.skeleton_measures import (
        write_measures_report as write_measures_report,
        write_trials_report as write_trials_report,
    )
    from gaitbench.bench.report.skeleton_measures_text import (
        of_measures as of_measures,
        of_trials as of_trials,
    )
    from gaitbench.bench.report.skeleton_text import (
        closed_set_note as closed_set_note,
        in_brief as in_brief,
        of_evaluation as of_evaluation,
        of_model as of_model,
        of_relevance as of_relevance,
        of_verdict as of_verdict,
        of_windows as of_windows,
        thinning as thinning,
    )
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
