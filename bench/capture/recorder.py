"""Passing a capture's frames to its run file, at moments when the bench would be waiting."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gaitbench.bench.capture.control import Listener
from gaitbench.bench.runs.records import CapturedFrame, Event, ReadBacks
from gaitbench.bench.runs.writer import RunWriter
from gaitbench.calibration.meter import Meter
from gaitbench.calibration.record import Calibration
from gaitbench.drivers.rig import Rig


class Recorder:
    """Holds back at most one frame, so that it can be stored while the LCD settles."""

    def __init__(self, writer: RunWriter, listener: Listener, exposures: Callable[[], int]) -> None:
        self._writer, self._listener, self._exposures = writer, listener, exposures
        self._held: CapturedFrame | None = None
        self._counted = 0

    def hold(self, captured: CapturedFrame) -> None:
        self.store_held()
        self._held = captured

    def store_held(self) -> None:
        if self._held is not None:
            self.commit()

    def commit(self, verified: Sequence[int] = ()) -> None:
        """Store the held frame and the count of exposures, and mark frames as verified."""
        held, self._held = self._held, None
        counted = self._exposures()
        self._writer.commit(held, verified, counted - self._counted)
        self._counted = counted
        if held is not None:
            if held.result.optical.frame in verified:
                held = replace(held, result=replace(held.result, verified=True))
            self._listener.frame_stored(held)
        if verified:
            self._listener.frames_verified(list(verified))

    def add_setup(self, rig: Rig, calibration: Calibration, meter: Meter) -> int:
        override_s = rig.settling_override_s
        read_backs = ReadBacks(
            angle_deg=rig.angle_deg(),
            exposure_s=rig.exposure_s,
            settling_s=rig.settling_s if override_s is None else override_s,
            region=rig.region,
            dark_level=rig.dark_level,
            lit_level=rig.lit_level,
        )
        number = self._writer.add_setup(calibration, meter.setup, read_backs)
        self._listener.setup_taken(calibration, meter.estimator)
        return number

    def log(self, frame: int, message: str) -> None:
        event = Event(frame=frame, message=message)
        self._writer.log(event)
        self._listener.event(event)
