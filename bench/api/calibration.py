"""The parts of a calibration, for showing it."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.bench.capture.alignment import (
        ROUGHLY_HALF_A_WAVE as ROUGHLY_HALF_A_WAVE,
        Figures as Figures,
        Mounts as Mounts,
    )
    from gaitbench.bench.capture.alignment_patterns import PanelPattern as PanelPattern
    from gaitbench.bench.report.calibration import (
        report_refusal as report_refusal,
        write_refusal_report as write_refusal_report,
    )
    from gaitbench.bench.report.control_charts import charts_png as charts_png, signals as signals
    from gaitbench.bench.report.logbook import write_check_report as write_check_report
    from gaitbench.calibration.calibrating import (
        in_force as in_force,
        why_uncalibrated as why_uncalibrated,
    )
    from gaitbench.calibration.checking import Check as Check
    from gaitbench.calibration.errors import BenchChanged as BenchChanged
    from gaitbench.calibration.logbook import LogEntry as LogEntry, read_entries as read_entries
    from gaitbench.calibration.photometry import auto_expose as auto_expose
    from gaitbench.calibration.record import RoutineRecord as RoutineRecord
    from gaitbench.calibration.refusal import read_refusal as read_refusal
    from gaitbench.calibration.replay import replay_refusal as replay_refusal
    from gaitbench.calibration.result import Map as Map, Reading as Reading, Sweep as Sweep
    from gaitbench.calibration.routines.camera import CameraResponse as CameraResponse
    from gaitbench.calibration.routines.geometry import Geometry as Geometry
    from gaitbench.calibration.routines.phase.curve import PhaseCurve as PhaseCurve
    from gaitbench.calibration.routines.phase.geometry import PanelMap as PanelMap
    from gaitbench.calibration.routines.phase.wavefront import Wavefront as Wavefront
    from gaitbench.calibration.runner import Outcome as Outcome
    from gaitbench.calibration.tiling.modulator import plane_of as plane_of
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
