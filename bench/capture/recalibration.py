"""Keeping a bench fit to measure during a capture, with no operator."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.control import Listener
from gaitbench.bench.capture.measurer import Measurer
from gaitbench.bench.methods.table import method_named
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
    """Keeps a `Measurer`, with ever stronger remedies until the bench passes its checks again.

    They are fresh baseline exposures, turning back a polarizer that is set by hand, and a full
    calibration. If none leads to a verified frame, the bench needs a person.
    """

    calibration: Calibration

    def __init__(
        self,
        rig: Rig,
        profile: Profile,
        method: str,
        progress: Progress | None = None,
        listener: Listener | None = None,
        tell: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.rig, self._profile, self._method = rig, profile, method_named(method)
        self._progress, self._listener, self.tell = progress, listener or Listener(), tell
        self.monitored = True
        """Whether check shapes are heeded. Only a study of errors does without."""
        self._tried: set[str] = set()
        self._measurer: Measurer | None = None
        self._first_exposure, self._began_s = rig.exposure_count, rig.clock.now_s()
        self._setup_seconds = self.calibration_seconds = 0.0
        self.calibration_exposures = 0

    @property
    def measurer(self) -> Measurer:
        """The one in use. There is none before `begin`."""
        assert self._measurer is not None, "begin first"
        return self._measurer

    @property
    def effort(self) -> Effort:
        """What measuring has cost so far, calibrations aside."""
        return Effort(
            self.rig.exposure_count - self._first_exposure - self.calibration_exposures,
            self.rig.clock.now_s() - self._began_s - self.calibration_seconds,
            self._setup_seconds,
        )

    def begin(self, last_walk: "Recalibration | None" = None) -> None:
        """Take the first baseline exposures. The last walk's serve again if they pass a check."""
        if last_walk and (last_walk._method, last_walk._profile) == (self._method, self._profile):
            self.calibration, self._measurer = last_walk.calibration, last_walk.measurer
            last_walk._measurer = None
            with suppress(BenchChanged), self._setting_up():
                self.check()
                if not self.measurer.drifted:
                    return
        elif calibration := in_force(self.rig, self._profile):
            self.calibration = calibration
        else:
            with self._calibrating(
                f"{why_uncalibrated(self.rig, self._profile)} Calibrating first."
            ):
                self.calibration = ensure_calibrated(
                    self.rig, self._profile, self._method.routines, progress=self._progress
                )
        self.take_setup()

    def begin_unmonitored(self, calibration: Calibration) -> None:
        """Measure with this calibration however badly it fits, and never recover."""
        self.calibration, self.monitored = calibration, False
        self._measurer = Measurer(self.rig, calibration, self._profile.measurement, self._method)

    def check(self) -> None:
        """Measure a check shape, and raise `BenchChanged` if it comes out wrong."""
        self._listener.showing("check shape")
        self.measurer.check()
        self.confirm()

    def confirm(self) -> None:
        """Note that the bench has passed a check, so that each remedy may be tried again."""
        self._tried.clear()

    def take_setup(self) -> None:
        """Take fresh baseline exposures, and recover if the bench has changed."""
        self._tried.add("set-up")
        self._measurer = None  # Two sets of its large stencils would raise the peak of memory.
        try:
            self._calibrate_for_method()
            self._listener.showing("set-up")
            with self._setting_up():
                measurement = self._profile.measurement
                self._measurer = Measurer(self.rig, self.calibration, measurement, self._method)
                self._measurer.check_at_setup()
        except BenchChanged as change:
            self.recover(change.with_traceback(None))

    def recover(self, change: BenchChanged) -> None:
        """Make a measurer that suits the changed bench, or raise with the cause."""
        if not self.monitored:
            raise change
        if self._first_try("set-up"):
            self.tell(f"{change} Taking fresh baseline exposures.")
        elif self._first_try("polarizer") and self.calibration.turn_back(self.rig):
            self.tell(f"{change} The polarizer was turned back.")
        elif self._first_try("calibration"):
            self._recalibrate(change)
        else:
            raise BenchChanged(f"{change} A new calibration did not mend it.") from change
        self.take_setup()

    def _calibrate_for_method(self) -> None:
        """A refusal may only mean that the bench has changed since the rest was calibrated."""
        if lacking := [name for name in self._method.routines if not self.calibration.entry(name)]:
            cause = f"This method needs the calibration routine `{lacking[0]}`. Running it first."
            try:
                with self._calibrating(cause):
                    self.calibration = ensure_calibrated(
                        self.rig, self._profile, lacking, progress=self._progress
                    )
            except CalibrationRefused as refusal:
                if "calibration" in self._tried:
                    raise
                raise BenchChanged(str(refusal)) from refusal

    def _first_try(self, remedy: str) -> bool:
        untried = remedy not in self._tried
        self._tried.add(remedy)
        return untried

    def _recalibrate(self, change: BenchChanged) -> None:
        try:
            with self._calibrating(f"{change} Calibrating again."):
                outcome = calibrate(
                    self.rig, self._profile, automatic=True, progress=self._progress
                )
        except CalibrationRefused as refusal:
            raise CalibrationRefused(f"{change} Calibrating again failed: {refusal}") from refusal
        self.calibration = outcome.calibration

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        began_s = self.rig.clock.now_s()
        try:
            yield
        finally:
            self._setup_seconds += self.rig.clock.now_s() - began_s

    @contextmanager
    def _calibrating(self, cause: str) -> Iterator[None]:
        self.tell(cause)
        self._listener.calibrating(cause)
        self._listener.showing("calibration")
        before, began_s = self.rig.exposure_count, self.rig.clock.now_s()
        try:
            yield
        finally:
            self.calibration_exposures += self.rig.exposure_count - before
            self.calibration_seconds += self.rig.clock.now_s() - began_s
