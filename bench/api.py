"""The public interface for scripts. The command line and the console call the same functions."""

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.cycle import Cycle, NoCycle, find_cycle
from gaitbench.analysis.gait.evaluation import evaluate as evaluate_gait
from gaitbench.analysis.gait.history import History
from gaitbench.analysis.gait.methods import Method as GaitMethod
from gaitbench.analysis.gait.model import enroll, identify, load_gait_model
from gaitbench.analysis.gait.views import compare_views
from gaitbench.analysis.moments.digital import COLUMNS
from gaitbench.analysis.skeleton.evaluation import compare_windows
from gaitbench.analysis.skeleton.evaluation import evaluate as evaluate_skeletons
from gaitbench.analysis.skeleton.model import load_model as load_skeleton_model
from gaitbench.analysis.skeleton.playback import playback
from gaitbench.analysis.skeleton.readers import read_recording
from gaitbench.analysis.skeleton.recording import Recording, distance_table
from gaitbench.analysis.skeleton.relevance import rank_distances
from gaitbench.analysis.skeleton.training import Example
from gaitbench.analysis.skeleton.training import Settings as SkeletonSettings
from gaitbench.analysis.skeleton.training import train as train_skeleton_model
from gaitbench.analysis.skeleton.verdict import Stream, classify
from gaitbench.bench.capture.alignment import TEST_PATTERNS, Gauge
from gaitbench.bench.capture.batch import capture_batch
from gaitbench.bench.capture.calibrating import calibrate, check
from gaitbench.bench.capture.control import Control, Listener, Stopped
from gaitbench.bench.capture.demo import demo
from gaitbench.bench.capture.walk import capture
from gaitbench.bench.report.calibration import write_calibration_report
from gaitbench.bench.report.run import write_run_report
from gaitbench.bench.report.skeleton import write_verdict_report
from gaitbench.bench.runs.agreement import agreement
from gaitbench.bench.runs.export import export, write_csv
from gaitbench.bench.runs.info import inspect_run
from gaitbench.bench.runs.lock import is_being_written
from gaitbench.bench.runs.reader import Run, open_run
from gaitbench.bench.runs.reanalysis import reanalyse, stored_estimator
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.summary import Summary, summarise
from gaitbench.bench.runs.table import MomentsTable, digital_table
from gaitbench.bench.walks.gait_model import save_gait_model
from gaitbench.bench.walks.histories import history_of, read_crossings, read_history, read_walks
from gaitbench.bench.walks.listing import find_walks
from gaitbench.bench.walks.manifest import Entry as ManifestEntry
from gaitbench.bench.walks.manifest import read_manifest, write_manifest
from gaitbench.bench.walks.opening import open_walks
from gaitbench.bench.walks.silhouettes import write_silhouettes
from gaitbench.bench.walks.skeletons import (
    read_examples,
    synthetic_examples,
    synthetic_recording,
    write_distances,
)
from gaitbench.bench.walks.skeletons import save_model as save_skeleton_model
from gaitbench.bench.walks.sources import Source, open_source, source_from_masks
from gaitbench.bench.walks.video import find_crossings
from gaitbench.calibration.errors import BenchChanged, CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.store import Store
from gaitbench.config.errors import ProfileError
from gaitbench.config.loading import load_profile, shipped_profiles
from gaitbench.config.profile import Profile
from gaitbench.drivers.contract import check_driver
from gaitbench.drivers.doctor import diagnose
from gaitbench.drivers.errors import BenchError, DeviceError
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.protocols import Region
from gaitbench.drivers.rig import Rig
from gaitbench.sim.truth import Truth, draw_truth
from gaitbench.sim.walker import synthetic_walk

__all__ = [
    "COLUMNS",
    "TEST_PATTERNS",
    "BenchChanged",
    "BenchError",
    "Calibration",
    "CalibrationRefused",
    "Control",
    "Cycle",
    "DeviceError",
    "Example",
    "GaitMethod",
    "Gauge",
    "History",
    "InputError",
    "Labels",
    "Listener",
    "ManifestEntry",
    "MomentsTable",
    "NoCycle",
    "Profile",
    "ProfileError",
    "Recording",
    "Region",
    "Rig",
    "Run",
    "SkeletonSettings",
    "Source",
    "Stopped",
    "Store",
    "Stream",
    "Summary",
    "Truth",
    "agreement",
    "calibrate",
    "capture",
    "capture_batch",
    "check",
    "check_driver",
    "classify",
    "compare_views",
    "compare_windows",
    "demo",
    "diagnose",
    "digital_table",
    "distance_table",
    "draw_truth",
    "enroll",
    "evaluate_gait",
    "evaluate_skeletons",
    "export",
    "find_crossings",
    "find_cycle",
    "find_walks",
    "history_of",
    "identify",
    "inspect_run",
    "installed_routines",
    "is_being_written",
    "load_gait_model",
    "load_profile",
    "load_skeleton_model",
    "open_rig",
    "open_run",
    "open_source",
    "open_walks",
    "playback",
    "rank_distances",
    "read_crossings",
    "read_examples",
    "read_history",
    "read_manifest",
    "read_recording",
    "read_walks",
    "reanalyse",
    "save_gait_model",
    "save_skeleton_model",
    "shipped_profiles",
    "source_from_masks",
    "stored_estimator",
    "summarise",
    "synthetic_examples",
    "synthetic_recording",
    "synthetic_walk",
    "train_skeleton_model",
    "write_calibration_report",
    "write_csv",
    "write_distances",
    "write_manifest",
    "write_run_report",
    "write_silhouettes",
    "write_verdict_report",
]
