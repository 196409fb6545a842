"""Run the routines again on a refused calibration's pictures, with no hardware."""

from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.progress import Progress
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import RoutineRecord
from gaitbench.calibration.refusal import RefusedCalibration, read_refusal, thumbnail
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.runner import run_routines
from gaitbench.drivers.acquirer import Motion, TimedExposure
from gaitbench.drivers.protocols import DeviceInfo, Region, Sensor
from gaitbench.drivers.rig import Rig

MOST_PATTERN_CHANGE = 0.002
"""Another machine may round a few pixels at the edges of stripes the other way."""


class _OffTheTape(Exception):
    """The routines ask for something other than what was recorded."""


def replay_refusal(path: str | Path, *, progress: Progress | None = None) -> RefusedCalibration:
    """Return the refusal that today's routines come to on a file's pictures, with their fits.

    Raises `InputError` if they ask for pictures that the file does not hold.
    """
    recorded = read_refusal(path)
    account, entries = recorded.account, list[RoutineRecord]()
    routines = [
        routine
        for routine in installed_routines(account.so_far.kind)
        if routine.name in account.routines
    ]
    try:
        run_routines(
            _replayed_rig(recorded),
            account.so_far.optics,
            account.measurement,
            account.names,
            previous=account.previous,
            routines=routines,
            version=account.so_far.version,
            progress=progress,
            on_result=entries.append,
        )
    except CalibrationRefused as refusal:
        entries += [refusal.survey] if refusal.survey else []
        found = {"message": str(refusal), "causes": refusal.causes}
        so_far = account.so_far.model_copy(update={"entries": tuple(entries)})
        return replace(recorded, account=account.model_copy(update={**found, "so_far": so_far}))
    except _OffTheTape:
        pass
    passed = ", ".join(f"`{entry.routine}`" for entry in entries) or "no routine"
    raise InputError(
        f"{path} replays through {passed}, and then holds other pictures than the routines ask "
        f"for. It was made by gaitbench {account.software}, which said: {account.message}"
    )


def _replayed_rig(recorded: RefusedCalibration) -> Rig:
    start = recorded.account.rig
    rig = Rig(_Playback(recorded), recorded.account.so_far.kind, start.settling_override_s)
    start.settings.apply(rig)
    return rig


@dataclass(frozen=True)
class _RecordedSlm:
    info: DeviceInfo
    shape: tuple[int, int]
    refresh_hz: float


@dataclass(frozen=True)
class _RecordedPolarizer:
    info: DeviceInfo
    motion: Motion


@dataclass(frozen=True)
class _RecordedCamera:
    info: DeviceInfo
    sensor: Sensor


class _Playback:
    """An acquirer that answers from a tape. It is its own clock, which only exposures move."""

    def __init__(self, recorded: RefusedCalibration) -> None:
        start, tape, so_far = recorded.account.rig, recorded.tape, recorded.account.so_far
        details = {"scale": start.stage_scale} if start.stage_scale else {}
        infos = {
            role: DeviceInfo(model, so_far.serials.get(role, ""), so_far.simulated, details)
            for role, model in ({"slm": "", "camera": ""} | start.models).items()
        }
        self.slm = _RecordedSlm(infos["slm"], start.panel, so_far.refresh_hz)
        self.camera = _RecordedCamera(infos["camera"], start.sensor)
        mount = infos.get("polarizer")
        self.polarizer = _RecordedPolarizer(mount, start.motion) if mount else None
        self.clock, self._now_s = self, 0.0
        self._shots = deque(zip(tape.shots, tape.pictures, tape.patterns, strict=True))
        # A new rig sets its exposure, and so do the recorded settings, before the tape begins.
        self._answers = deque([("exposure_s", start.settings.exposure_s or 0.0)] * 2 + tape.answers)
        self._region, self._shown = start.sensor.whole, np.zeros(start.panel, np.uint8)

    def now_s(self) -> float:
        return self._now_s

    def sleep(self, seconds: float) -> None:
        """The next exposure's recorded time already holds the wait."""

    def show(self, grey: NDArray[np.uint8]) -> None:
        self._shown = grey

    def set_region(self, region: Region) -> Region:
        self._region = region
        return region

    def set_exposure(self, exposure_s: float) -> float:
        return self._answer("exposure_s")

    def angle_deg(self) -> float:
        return self._answer("angle_deg")

    def rotate_to(self, angle_deg: float) -> float:
        return self._answer("reached_deg")

    turn_back = rotate_to

    def expose(self, settling_s: float) -> TimedExposure:
        if not self._shots:
            raise _OffTheTape
        shot, picture, pattern = self._shots.popleft()
        changed = np.mean(pattern != thumbnail(self._shown))
        if shot.region != self._region or changed > MOST_PATTERN_CHANGE:
            raise _OffTheTape
        self._now_s = shot.ended_s
        return TimedExposure(picture, shot.ended_s - shot.exposure_s, shot.exposed_after_s)

    def announce_frame(self, frame: int) -> None:
        """A calibration has no frames."""

    def _answer(self, what: str) -> float:
        """Return the next answer of a kind. Older tapes also hold a motor's own read-backs."""
        while self._answers:
            asked, answer = self._answers.popleft()
            if asked == what:
                return answer
        raise _OffTheTape
