"""Entering captures in the bench's logbook, with nothing that names or describes the walker."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitbench.bench.capture.control import Stopped
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.summary import summarise
from gaitbench.calibration.errors import BenchChanged, CalibrationRefused
from gaitbench.calibration.indicators import error_indicators, finite
from gaitbench.calibration.logbook import LogEntry, enter
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.rig import Rig


@contextmanager
def entering_capture(run: Path, rig: Rig, profile: Profile) -> Iterator[None]:
    """Enter the capture that the block makes into the file `run`, however it ends."""
    unfinished = "Begun and not ended: it is still running, or it was killed."
    begun = LogEntry(kind="capture", ok=False, message=unfinished, simulated=rig.simulated)
    enter(begun, rig, profile)
    outcome: dict[str, object] = {}
    try:
        yield
        outcome = _finished(run)
    except BaseException as error:
        outcome = {"ok": False, "message": _cause(error, run)}
        raise
    finally:
        ended = begun.model_dump(exclude={"time"}) | outcome
        enter(LogEntry.model_validate(ended), rig, profile)


def _finished(path: Path) -> dict[str, object]:
    if not path.exists():
        return {"ok": False, "message": "It ended before its first frame."}
    summary = summarise(run := open_run(path))
    errors = {order: result.error for order, result in summary.agreement.orders.items()}
    effort = {name: getattr(summary, name) for name in ("frames", "exposures", "bench_seconds")}
    verdict = summary.verdict
    return {
        "ok": verdict.level != "bad",
        "message": f"A {verdict.level} run of {summary.frames} frames, by the {summary.method} "
        f"method.{f' {verdict.text}' * (verdict.level != 'good')}",
        "calibration": next(reversed(run.setups().values()), None),
        "figures": error_indicators(errors) | finite(effort),
    }


def _cause(error: BaseException, run: Path) -> str:
    if isinstance(error, Stopped | KeyboardInterrupt):
        return "Stopped by the operator."
    if isinstance(error, BenchChanged | CalibrationRefused | DeviceError):
        return str(error).replace(str(run), "its run")
    # Any other message may name the walker's files.
    return "It ended with an error in its source, its options or its run file."
