"""The public interface. Each name is imported when it is first used.

The jobs stand here. What only a front end needs stands in a module for its topic, such as `gait`.
"""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.errors import (
        InputError as InputError,
        Remedy as Remedy,
        remedies_of as remedies_of,
        with_remedies as with_remedies,
    )
    from gaitbench.analysis.files.listing import find_walks as find_walks
    from gaitbench.analysis.files.manifest import (
        ManifestEntry as ManifestEntry,
        read_manifest as read_manifest,
        write_manifest as write_manifest,
    )
    from gaitbench.analysis.gait.cycle import find_cycle as find_cycle
    from gaitbench.analysis.gait.evaluation import evaluate_gait as evaluate_gait
    from gaitbench.analysis.gait.model import (
        enroll as enroll,
        identify as identify,
        load_gait_model as load_gait_model,
        save_gait_model as save_gait_model,
    )
    from gaitbench.analysis.gait.views import compare_views as compare_views
    from gaitbench.analysis.masks.sources import (
        open_source as open_source,
        source_from_masks as source_from_masks,
    )
    from gaitbench.analysis.moments.agreement import (
        agreement as agreement,
        agreement_by_moment as agreement_by_moment,
    )
    from gaitbench.analysis.moments.digital import COLUMNS as COLUMNS
    from gaitbench.analysis.moments.table import (
        digital_table as digital_table,
        write_csv as write_csv,
    )
    from gaitbench.analysis.skeleton.classifier.evaluation import (
        compare_windows as compare_windows,
        evaluate_skeletons as evaluate_skeletons,
    )
    from gaitbench.analysis.skeleton.classifier.examples import read_examples as read_examples
    from gaitbench.analysis.skeleton.classifier.model_file import (
        load_skeleton_model as load_skeleton_model,
        save_skeleton_model as save_skeleton_model,
    )
    from gaitbench.analysis.skeleton.classifier.relevance import rank_distances as rank_distances
    from gaitbench.analysis.skeleton.classifier.stream import Stream as Stream
    from gaitbench.analysis.skeleton.classifier.training import (
        train_skeleton_model as train_skeleton_model,
    )
    from gaitbench.analysis.skeleton.classifier.verdict import classify as classify
    from gaitbench.analysis.skeleton.kinematics.measures import measure_gait as measure_gait
    from gaitbench.analysis.skeleton.readers.files import read_recording as read_recording
    from gaitbench.analysis.skeleton.recording import distance_table as distance_table
    from gaitbench.analysis.video.crossings import find_crossings as find_crossings
    from gaitbench.analysis.video.joints import extract_skeleton as extract_skeleton
    from gaitbench.analysis.video.opening import open_walks as open_walks
    from gaitbench.analysis.video.pose_model import fetch_pose_model as fetch_pose_model
    from gaitbench.bench.api import (
        calibration as calibration,
        capturing as capturing,
        devices as devices,
        experiments as experiments,
        files as files,
        gait as gait,
        methods as methods,
        runs as runs,
        skeleton as skeleton,
        studies as studies,
        walks as walks,
    )
    from gaitbench.bench.capture.alignment import Gauge as Gauge
    from gaitbench.bench.capture.alignment_patterns import TEST_PATTERNS as TEST_PATTERNS
    from gaitbench.bench.capture.batch import capture_batch as capture_batch
    from gaitbench.bench.capture.control import Control as Control, Listener as Listener
    from gaitbench.bench.capture.live import open_live as open_live
    from gaitbench.bench.capture.walk import capture as capture
    from gaitbench.bench.report.calibration import (
        write_calibration_report as write_calibration_report,
    )
    from gaitbench.bench.report.logbook import (
        export_logbook as export_logbook,
        write_logbook_report as write_logbook_report,
    )
    from gaitbench.bench.report.plot_files import saving_plots as saving_plots
    from gaitbench.bench.report.run import write_run_report as write_run_report
    from gaitbench.bench.report.study import write_study_report as write_study_report
    from gaitbench.bench.runs.export import export as export
    from gaitbench.bench.runs.info import inspect_run as inspect_run
    from gaitbench.bench.runs.labelling import label as label
    from gaitbench.bench.runs.reader import open_run as open_run
    from gaitbench.bench.runs.reanalysis import reanalyse as reanalyse
    from gaitbench.bench.runs.records import Labels as Labels
    from gaitbench.bench.runs.summary import summarise as summarise
    from gaitbench.bench.studies.overview import inspect_study as inspect_study
    from gaitbench.bench.studies.table import (
        export_study as export_study,
        study_table as study_table,
    )
    from gaitbench.bench.workflows.check import check as check
    from gaitbench.bench.workflows.demo import demo as demo
    from gaitbench.bench.workflows.histories import (
        read_crossings as read_crossings,
        read_history as read_history,
        read_walks as read_walks,
    )
    from gaitbench.bench.workflows.measure import measure as measure
    from gaitbench.bench.workflows.scripting import (
        apply_calibration as apply_calibration,
        expose_spectrum as expose_spectrum,
        show_field as show_field,
    )
    from gaitbench.bench.workflows.silhouettes import write_silhouettes as write_silhouettes
    from gaitbench.bench.workflows.sweep import sweep as sweep
    from gaitbench.bench.workflows.synthetic_skeletons import (
        synthetic_examples as synthetic_examples,
        synthetic_recording as synthetic_recording,
    )
    from gaitbench.calibration.calibrating import calibrate as calibrate
    from gaitbench.calibration.errors import CalibrationRefused as CalibrationRefused
    from gaitbench.calibration.logbook import read_logbook as read_logbook
    from gaitbench.calibration.record import Calibration as Calibration
    from gaitbench.calibration.routine import installed_routines as installed_routines
    from gaitbench.calibration.routines.phase.export import export_panel as export_panel
    from gaitbench.calibration.store import Store as Store
    from gaitbench.config.default_bench import (
        default_bench as default_bench,
        use_bench as use_bench,
    )
    from gaitbench.config.errors import ProfileError as ProfileError
    from gaitbench.config.loading import (
        load_profile as load_profile,
        shipped_profiles as shipped_profiles,
    )
    from gaitbench.drivers.contract import check_driver as check_driver
    from gaitbench.drivers.doctor import diagnose as diagnose
    from gaitbench.drivers.errors import BenchError as BenchError, DeviceError as DeviceError
    from gaitbench.drivers.opening import open_rig as open_rig
    from gaitbench.drivers.protocols import Region as Region
    from gaitbench.drivers.rig import Rig as Rig
    from gaitbench.sim.truth import Truth as Truth, draw_truth as draw_truth
    from gaitbench.sim.walker import synthetic_walk as synthetic_walk
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
