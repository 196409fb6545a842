"""Run the routines again on a refused calibration's pictures, with no hardware."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.progress import Progress
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.record import RoutineRecord
from gaitbench.calibration.refusal import RefusedCalibration, read_refusal, thumbnail
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.runner import run_routines
from gaitbench.drivers.protocols import DeviceInfo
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
            _ReplayedRig(recorded),
            account.so_far.optics,
            account.measurement,
            account.names,
            previous=account.previous,
            routines=routines,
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


class _ReplayedRig(Rig):
    """Answers from a tape. Its devices only describe themselves, and exposures move its clock."""

    def __init__(self, recorded: RefusedCalibration) -> None:
        start, tape, so_far = recorded.account.rig, recorded.tape, recorded.account.so_far
        self._shots = deque(zip(tape.shots, tape.pictures, tape.patterns, strict=True))
        self._now_s = 0.0
        # The first two answers serve the setting up below.
        self._answers = deque([("exposure_s", start.settings.exposure_s or 0.0)] * 2 + tape.answers)

        def device(role: str, **parts: object) -> Any:
            details = {"scale": start.stage_scale} if start.stage_scale else {}
            model, serial = start.models.get(role, ""), so_far.serials.get(role, "")
            info = DeviceInfo(model, serial, so_far.simulated, details)
            return SimpleNamespace(info=info, **parts)

        context: Any = SimpleNamespace(
            clock=SimpleNamespace(now_s=lambda: self._now_s, sleep=lambda seconds: None),
            on_frame=[],
            profile=SimpleNamespace(
                slm=SimpleNamespace(settling_s=start.settling_override_s, kind=so_far.kind)
            ),
        )
        super().__init__(
            device(
                "slm",
                shape=start.panel,
                refresh_hz=so_far.refresh_hz,
                show=lambda grey, timeout_s: None,
            ),
            device("polarizer", motion=start.motion),
            device("camera", sensor=start.sensor, set_region=lambda region: region),
            context,
        )
        start.settings.apply(self)

    def set_exposure(self, exposure_s: float) -> float:
        self.exposure_s = self._answer("exposure_s")
        return self.exposure_s

    def angle_deg(self) -> float:
        return self._answer("angle_deg")

    def rotate_to(self, angle_deg: float) -> float:
        return self._answer("reached_deg")

    turn_back = rotate_to

    def expose(self, *, settling_s: float | None = None) -> NDArray[np.uint16]:
        if not self._shots:
            raise _OffTheTape
        shot, picture, pattern = self._shots.popleft()
        changed = np.mean(pattern != thumbnail(self.shown))
        if shot.region != self.region or changed > MOST_PATTERN_CHANGE:
            raise _OffTheTape
        self.exposed_after_s, self._now_s = shot.exposed_after_s, shot.ended_s
        self.exposure_count += 1
        return picture

    def _answer(self, what: str) -> float:
        """Return the next answer of a kind. A motor's run-up leaves some that nobody asks for."""
        while self._answers:
            asked, answer = self._answers.popleft()
            if asked == what:
                return answer
        raise _OffTheTape
