"""The bench as its process holds it between jobs: the rig, its profile and its calibration."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from gaitbench.bench.api import (
    Calibration,
    Control,
    Rig,
    Store,
    installed_routines,
    load_profile,
    open_rig,
)
from gaitbench.bench.api.calibration import CameraResponse, Geometry
from gaitbench.bench.api.capturing import CaptureSession, WalkReader
from gaitbench.bench.api.devices import Profile
from gaitbench.bench.console.messages import (
    Connected,
    Health,
    InForce,
    Knobs,
    Progressed,
    Request,
    Seen,
    Shown,
)

ANSWER_POLL_S = 0.05


class OpenBench:
    """Passed to each job. It tells the window of every exposure, and heeds Stop before each."""

    rig: Rig
    profile: Profile

    def __init__(self, tell: Callable[[object], None]) -> None:
        self.tell = tell
        self.control = Control()
        self.knobs: SimpleQueue[Knobs] = SimpleQueue()
        self.answered = threading.Event()
        self.calibration: Calibration | None = None
        self.saturation_counts = 0.0
        self.showing_pictures = True
        self._marks = np.empty((0, 2))
        self._shown: NDArray[np.uint8] | None = None
        self._devices = ExitStack()
        self.reader = WalkReader(self.progress)
        self.session: CaptureSession | None = None

    def connect(self, name: str, overrides: Sequence[str]) -> None:
        """Open a bench in place of the last, from its profile as the file stands now."""
        self.close()
        self.profile = load_profile(name, overrides)
        routines = tuple(routine.name for routine in installed_routines())
        self.rig = rig = self._devices.enter_context(open_rig(self.profile, ask=self._ask))
        rig.before_exposure.append(lambda: self.control.raise_if_stopped())
        rig.after_exposure.append(self._exposed)
        can_turn = rig.polarizer.motion != "fixed"
        self.tell(Connected(rig.devices, rig.camera.sensor, can_turn, routines))
        self.use(None)
        self.use(Store(rig, self.profile.known_optics).in_force())

    def close(self) -> None:
        self._devices.close()

    def use(self, calibration: Calibration | None) -> None:
        """Note which calibration is in force."""
        if calibration and self.calibration and calibration.id == self.calibration.id:
            return
        self.saturation_counts = self.rig.camera.sensor.max_counts
        if calibration:
            self.saturation_counts = calibration.result(CameraResponse).saturation_counts
        self.calibration = calibration
        self.mark_axis()
        self.tell(InForce(calibration))
        self.tell(Health())

    def mark_axis(self) -> None:
        geometry = self.calibration.result(Geometry) if self.calibration else None
        self._marks = np.array([[geometry.col, geometry.row]]) if geometry else np.empty((0, 2))

    def mark_samples(self, samples: NDArray[np.float64]) -> None:
        """Mark an estimator's samples, which are placed in the camera's present region."""
        self._marks = samples + np.array([self.rig.region.left, self.rig.region.top])

    def checked(self, ok: bool) -> None:
        self.tell(Health(ok, datetime.now(UTC)))

    def progress(self, what: str, done: int, total: int) -> None:
        self.control.raise_if_stopped()
        self.tell(Progressed(what, done, total))

    def _exposed(self, counts: NDArray[np.uint16]) -> None:
        if not self.showing_pictures:
            return
        rig, region = self.rig, self.rig.region
        if rig.shown is not self._shown:
            self._shown = rig.shown
            self.tell(Shown(rig.shown, rig.dark_level, rig.lit_level))
        marks = self._marks - (region.left, region.top)
        self.tell(Seen(counts, region, rig.exposure_s, self.saturation_counts, marks))

    def _ask(self, request: str) -> None:
        self.control.raise_if_stopped()
        self.answered.clear()
        self.tell(Request(request))
        while not self.answered.wait(ANSWER_POLL_S):
            self.control.raise_if_stopped()
