"""Keeping a bench fit to measure during a capture, with no operator."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.control import Listener
from gaitbench.bench.methods.protocol import Meter
from gaitbench.bench.methods.table import open_meter
from gaitbench.bench.runs.records import Effort
from gaitbench.calibration.calibrating import (
    calibrate,
    ensure_calibrated,
    in_force,
    why_uncalibrated,
)
from gaitbench.calibration.errors import BenchChanged, CalibrationRefused
from gaitbench.calibration.record import Calibration
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig


class Recalibration:
    """Keeps a meter, with ever stronger remedies until the bench proves itself again.

    They are a fresh set-up, turning back a polarizer that is set by hand, and a full calibration.
    If none leads to a verified frame, the bench needs a person.
    """

    calibration: Calibration

    def __init__(
        self,
        rig: Rig,
        profile: Profile,
        method: str,
        progress: Progress | None,
        listener: Listener,
        tell: Callable[[str], None],
        rate: float | None = None,
    ) -> None:
        self._rig, self._profile, self._method, self._rate = rig, profile, method, rate
        self._progress, self._listener, self.tell = progress, listener, tell
        self._tried: set[str] = set()
        self._meter: Meter | None = None
        self._first_exposure, self._began_s = rig.exposure_count, rig.clock.now_s()
        self._setup_seconds = self.calibration_seconds = 0.0
        self.calibration_exposures = 0

    @property
    def meter(self) -> Meter:
        assert self._meter is not None, "begin first"
        return self._meter

    @property
    def effort(self) -> Effort:
        """So far."""
        return Effort(
            self._rig.exposure_count - self._first_exposure - self.calibration_exposures,
            self._rig.clock.now_s() - self._began_s - self.calibration_seconds,
            self._setup_seconds,
        )

    @property
    def _way(self) -> tuple[object, ...]:
        return self._method, self._rate, self._profile

    def begin(self, last_walk: "Recalibration | None") -> None:
        """Make the first meter. The last walk's serves again if it passes a check."""
        if last_walk and last_walk._way == self._way:
            self.calibration, self._meter = last_walk.calibration, last_walk.meter
            last_walk._meter = None
            with suppress(BenchChanged), self._setting_up():
                self.check()
                if not self.meter.drifted:
                    return
        elif calibration := in_force(self._rig, self._profile):
            self.calibration = calibration
        else:
            with self._calibrating(
                f"{why_uncalibrated(self._rig, self._profile)} Calibrating first."
            ):
                self.calibration = ensure_calibrated(
                    self._rig, self._profile, progress=self._progress
                )
        self.take_setup()

    def check(self) -> None:
        """Raise `BenchChanged`, or else let each remedy be tried again."""
        self._listener.showing("check shape")
        self.meter.check()
        self._tried.clear()

    def take_setup(self) -> None:
        """Make a new meter, mending the bench if it has changed."""
        self._tried.add("set-up")
        if self._meter:  # Its stencils are large, and two sets would raise the peak of memory.
            self._meter = None
            gc.collect()  # A meter and its watch refer to each other.
        self._listener.showing("set-up")
        try:
            with self._setting_up():
                measurement = self._profile.measurement
                self._meter = open_meter(
                    self._rig, self.calibration, measurement, self._method, rate=self._rate
                )
        except BenchChanged as change:
            self.mend(change)

    def mend(self, change: BenchChanged) -> None:
        """Make a meter that suits the changed bench, or raise with the cause."""
        if self._first_try("set-up"):
            self.tell(f"{change} Taking a fresh set-up.")
        elif self._first_try("polarizer") and self.calibration.turn_back(self._rig):
            self.tell(f"{change} The polarizer was turned back.")
        elif self._first_try("calibration"):
            self._recalibrate(change)
        else:
            raise BenchChanged(f"{change} A new calibration did not mend it.") from change
        self.take_setup()

    def _first_try(self, remedy: str) -> bool:
        untried = remedy not in self._tried
        self._tried.add(remedy)
        return untried

    def _recalibrate(self, change: BenchChanged) -> None:
        try:
            with self._calibrating(f"{change} Calibrating again."):
                outcome = calibrate(
                    self._rig, self._profile, automatic=True, progress=self._progress
                )
        except CalibrationRefused as refusal:
            raise CalibrationRefused(f"{change} Calibrating again failed: {refusal}") from refusal
        self.calibration = outcome.calibration

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        began_s = self._rig.clock.now_s()
        try:
            yield
        finally:
            self._setup_seconds += self._rig.clock.now_s() - began_s

    @contextmanager
    def _calibrating(self, cause: str) -> Iterator[None]:
        self.tell(cause)
        self._listener.calibrating(cause)
        self._listener.showing("calibration")
        before, began_s = self._rig.exposure_count, self._rig.clock.now_s()
        try:
            yield
        finally:
            self.calibration_exposures += self._rig.exposure_count - before
            self.calibration_seconds += self._rig.clock.now_s() - began_s
