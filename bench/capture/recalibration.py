"""Keeping a bench fit to measure during a capture, with no operator."""

from collections.abc import Callable

from gaitbench.analysis.progress import Progress
from gaitbench.bench.methods.protocol import Meter
from gaitbench.bench.methods.table import open_meter
from gaitbench.calibration.calibrating import calibrate, ensure_calibrated
from gaitbench.calibration.errors import BenchChanged, CalibrationRefused
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig


class Recalibration:
    """Keeps a meter, with ever stronger remedies until the bench proves itself again.

    The first remedy is a fresh set-up and the second a full calibration. If neither leads to a
    verified frame, the bench needs a person.
    """

    def __init__(
        self,
        rig: Rig,
        profile: Profile,
        method: str,
        progress: Progress | None,
        tell: Callable[[str], None],
    ) -> None:
        self._rig, self._profile, self._method = rig, profile, method
        self._progress, self._tell = progress, tell
        self._tried_setup = self._tried_calibration = False
        self._meter: Meter | None = None
        before = rig.exposure_count
        self.calibration = ensure_calibrated(rig, profile, progress=progress)
        self.calibration_exposures = rig.exposure_count - before

    def proved(self) -> None:
        """Note that a check has verified frames, so that each remedy may be tried again."""
        self._tried_setup = self._tried_calibration = False

    @property
    def meter(self) -> Meter:
        assert self._meter is not None, "take a set-up first"
        return self._meter

    def take_setup(self) -> None:
        """Make a new meter, mending the bench if it has changed."""
        self._tried_setup = True
        self._meter = None  # Its stencils are large, and two sets would raise the peak of memory.
        try:
            self._meter = open_meter(
                self._rig, self.calibration, self._profile.measurement, self._method
            )
        except BenchChanged as change:
            self.mend(change)

    def mend(self, change: BenchChanged) -> None:
        """Make a meter that suits the changed bench, or raise with the cause."""
        if self._tried_calibration:
            raise BenchChanged(f"{change} A new calibration did not mend it.") from change
        if self._tried_setup:
            self._tell(f"{change} Calibrating again.")
            self._recalibrate(change)
        else:
            self._tell(f"{change} Taking a fresh set-up.")
        self.take_setup()

    def _recalibrate(self, change: BenchChanged) -> None:
        self._tried_calibration = True
        before = self._rig.exposure_count
        try:
            outcome = calibrate(self._rig, self._profile, progress=self._progress)
        except CalibrationRefused as refusal:
            raise CalibrationRefused(f"{change} Calibrating again failed: {refusal}") from refusal
        finally:
            self.calibration_exposures += self._rig.exposure_count - before
        self.calibration = outcome.calibration
