"""The bench as its process holds it between jobs: the rig, its profile and its calibration."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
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
from gaitbench.bench.api.calibration import CameraResponse
from gaitbench.bench.api.capturing import CaptureSession, Purpose, WalkReader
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
    cycles_per_mm,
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
        self._purpose: Purpose = "frame"
        self.spots: Sequence[tuple[float, float, str]] = ()
        """What the spots of the next exposures show."""
        self._shown: NDArray[np.uint8] | None = None
        self._seen_on: tuple[object, ...] = ()
        self._devices = ExitStack()
        self.reader = WalkReader(self.progress)
        self.session: CaptureSession | None = None

    def connect(self, name: str, overrides: Sequence[str]) -> None:
        """Open a bench in place of the last, from its profile as the file stands now."""
        self.close()
        self.profile = load_profile(name, overrides)
        routines = tuple(routine.name for routine in installed_routines(self.profile.slm.kind))
        self.rig = rig = self._devices.enter_context(open_rig(self.profile, ask=self._ask))
        rig.before_exposure.append(lambda: self.control.raise_if_stopped())
        rig.after_exposure.append(self._exposed)
        can_turn = rig.motion != "fixed"
        store = Store(rig, self.profile.known_optics)
        sensor, has_mounts = rig.camera.sensor, hasattr(rig.camera, "bench")
        self.tell(Connected(rig.devices, sensor, can_turn, routines, has_mounts, store.folder))
        self.mark_samples(np.empty((0, 2)))
        self.use(None)
        self.use(newest := store.newest())
        if newest and store.failure_of(newest) is not None:
            self.tell(Health(ok=False))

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
        self.tell(InForce(calibration))
        self.tell(Health())

    def showing(self, purpose: Purpose) -> None:
        """Note what the next exposures are of."""
        self._purpose, self.spots = purpose, ()
        if purpose in ("set-up", "calibration"):
            self.mark_samples(np.empty((0, 2)))

    def mark_samples(self, samples: NDArray[np.float64]) -> None:
        """Mark a method's samples, for as long as the camera's region stays the same."""
        self._samples, self._sampled = samples, self.rig.region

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
            self.tell(Shown(rig.shown, rig.dark_level, rig.lit_level, self._purpose))
        if self.calibration:
            # Decoding the calibration for each exposure would slow a capture by a third.
            if self._seen_on != (self.calibration.id, region):
                self._seen_on = self.calibration.id, region
                self._seen = Seen.on(self.calibration, counts, region, rig.exposure_s)
            seen = replace(self._seen, counts=counts, exposure_s=rig.exposure_s)
        else:
            scale = cycles_per_mm(self.profile.known_optics)
            seen = Seen(counts, rig.exposure_s, self.saturation_counts, scale)
        self.tell(
            replace(seen, samples=self._samples, spots=self.spots)
            if region == self._sampled
            else seen
        )

    def _ask(self, request: str) -> None:
        self.control.raise_if_stopped()
        self.answered.clear()
        self.tell(Request(request))
        while not self.answered.wait(ANSWER_POLL_S):
            self.control.raise_if_stopped()
