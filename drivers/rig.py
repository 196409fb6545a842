"""The rig: the one place that orders show, settle and expose, each with a deadline."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from gaitbench.drivers.errors import DeviceError, ExposureDropped
from gaitbench.drivers.plugin import Context
from gaitbench.drivers.protocols import USUAL_REFRESH_HZ, Camera, DeviceInfo, Polarizer, Region, Slm

SHOW_TIMEOUT_S = 5.0
TURN_TIMEOUT_S = 120.0
READOUT_TIMEOUT_S = 3.0
EXPOSURE_ATTEMPTS = 8
UNMEASURED_SETTLING_S = 0.3
BACKLASH_RUN_UP_DEG = 3.0
ANGLE_TOLERANCE_DEG = 0.3


@runtime_checkable
class TurnsBack(Protocol):
    """A polarizer that nothing reads, and that may therefore have slipped unseen."""

    def turn_back(self, angle_deg: float) -> float:
        """Ask for an angle even if it is the last one asked for, and return the angle set."""


def angle_between_deg(first_deg: float, second_deg: float) -> float:
    return abs((first_deg - second_deg + 180) % 360 - 180)


def encloses(outer: Region, inner: Region) -> bool:
    spans = zip(outer.slices, inner.slices, strict=True)
    return all(wide.start <= narrow.start and narrow.stop <= wide.stop for wide, narrow in spans)


def expose_with_retries(camera: Camera, timeout_s: float) -> tuple[NDArray[np.uint16], int]:
    """Return one good exposure, and how many were dropped before it."""
    for dropped_count in range(EXPOSURE_ATTEMPTS):
        try:
            return camera.expose(timeout_s=timeout_s), dropped_count
        except ExposureDropped as dropped:
            cause = dropped
    raise DeviceError(
        f"The camera lost {EXPOSURE_ATTEMPTS} exposures in a row: {cause} "
        "Check its cable, and that nothing else loads its link."
    )


class Rig:
    """An SLM, a polarizer and a camera, used in step.

    `show` returns at once and `expose` waits out the rest of the settling time, so work done
    between the two costs no bench time.
    """

    def __init__(self, slm: Slm, polarizer: Polarizer, camera: Camera, context: Context) -> None:
        self.slm, self.polarizer, self.camera = slm, polarizer, camera
        self.kind = context.profile.slm.kind
        self.refresh_hz: float = getattr(slm, "refresh_hz", USUAL_REFRESH_HZ)
        self.clock = context.clock
        self._on_frame = context.on_frame
        self.settling_override_s = context.profile.slm.settling_s
        self.may_hurry = True
        """Whether that override holds even if it is shorter than `settling_s`."""
        self.settling_s = UNMEASURED_SETTLING_S
        self.dark_level, self.lit_level = 0, 255
        self.exposure_count = 0
        self.dropped_count = 0
        self.before_exposure: list[Callable[[], None]] = []
        """Called as each `expose` begins, while the LCD settles. One may raise to stop the work."""
        self.after_exposure: list[Callable[[NDArray[np.uint16]], None]] = []
        """Called with the counts that each `expose` returns."""
        self.shown: NDArray[np.uint8] = np.zeros(slm.shape, np.uint8)
        """The grey levels last sent to the LCD."""
        self.kept: dict[str, Any] = {}
        """What its users keep for as long as the rig is open, such as an unstored calibration."""
        self.answers: list[tuple[str, float]] | None = None
        """While it is a list, every exposure time and angle that is returned is added to it."""
        self.exposed_after_s = 0.0
        """How long after its pattern was sent the last exposure was asked for."""
        self._shown_at_s = self.clock.now_s()
        self.set_region(camera.sensor.whole)
        self.set_exposure(1 / self.refresh_hz)
        self.exposure_chosen = False
        """Whether the caller set the exposure time, rather than a calibration."""

    @property
    def devices(self) -> dict[str, DeviceInfo]:
        return {"slm": self.slm.info, "polarizer": self.polarizer.info, "camera": self.camera.info}

    @property
    def simulated(self) -> bool:
        return any(info.simulated for info in self.devices.values())

    def set_region(self, region: Region) -> None:
        """Make `expose` return exactly this region; `camera_region` is what the camera reads."""
        sensor = self.camera.sensor
        if min(region.width, region.height) < 1 or not encloses(sensor.whole, region):
            raise DeviceError(
                f"The camera cannot read {region}: its sensor has "
                f"{sensor.width} x {sensor.height} pixels."
            )
        self.camera_region = read = self.camera.set_region(region)
        self.region = region
        self._crop = Region(
            region.left - read.left, region.top - read.top, region.width, region.height
        ).slices

    def set_exposure(self, exposure_s: float) -> float:
        """Set the nearest exposure time that the camera allows, and return it."""
        self.exposure_s = self.camera.set_exposure(exposure_s)
        self.exposure_chosen = True
        return self._noted("exposure_s", self.exposure_s)

    def angle_deg(self) -> float:
        return self._noted("angle_deg", self.polarizer.angle_deg(timeout_s=TURN_TIMEOUT_S))

    def rotate_to(self, angle_deg: float) -> float:
        """Turn the polarizer and return the angle read back.

        A motor always arrives from below, so that its backlash is the same every time.
        """
        angle_deg %= 360
        if self.polarizer.motion == "motor" and not 0 <= angle_deg - self.angle_deg() < 180:
            run_up_deg = max(angle_deg - BACKLASH_RUN_UP_DEG, 0)
            self.polarizer.rotate_to(run_up_deg, timeout_s=TURN_TIMEOUT_S)
        reached_deg = self.polarizer.rotate_to(angle_deg, timeout_s=TURN_TIMEOUT_S)
        missed_deg = angle_between_deg(reached_deg, angle_deg)
        if self.polarizer.motion == "motor" and not missed_deg <= ANGLE_TOLERANCE_DEG:
            raise DeviceError(
                f"The polarizer's stage stopped at {reached_deg:.2f}° on its way to "
                f"{angle_deg:.2f}°. Check that it has power and turns freely."
            )
        return self._noted("reached_deg", reached_deg)

    def turn_back(self, angle_deg: float) -> float:
        """Like `rotate_to`, but a polarizer that may have slipped is set afresh."""
        if isinstance(self.polarizer, TurnsBack):
            return self._noted("reached_deg", self.polarizer.turn_back(angle_deg % 360))
        return self.rotate_to(angle_deg)

    def _noted(self, what: str, answer: float) -> float:
        if self.answers is not None:
            self.answers.append((what, answer))
        return answer

    def show_grey(self, grey: NDArray[np.uint8]) -> None:
        self.slm.show(grey, timeout_s=SHOW_TIMEOUT_S)
        self.shown, self._shown_at_s = grey, self.clock.now_s()

    def show(self, pattern: NDArray[np.bool_]) -> None:
        """Show a pattern of the panel's shape, in the levels for lit and dark."""
        step = np.uint8((self.lit_level - self.dark_level) % 256)
        grey = np.asarray(pattern, bool).view(np.uint8) * step
        grey += np.uint8(self.dark_level)
        self.show_grey(grey)

    def blank(self) -> None:
        self.show(np.zeros(self.slm.shape, bool))

    def expose(self, *, settling_s: float | None = None) -> NDArray[np.uint16]:
        """Return one exposure, begun once the LCD has settled. A dropped one is taken again."""
        for hook in self.before_exposure:
            hook()
        if settling_s is None:
            override_s = self.settling_override_s
            settling_s = self.settling_s if override_s is None else override_s
            settling_s = settling_s if self.may_hurry else max(settling_s, self.settling_s)
        self.clock.sleep(max(0.0, self._shown_at_s + settling_s - self.clock.now_s()))
        self.exposed_after_s = self.clock.now_s() - self._shown_at_s
        counts, dropped = expose_with_retries(self.camera, self.exposure_s + READOUT_TIMEOUT_S)
        self.exposure_count += 1
        self.dropped_count += dropped
        counts = counts[self._crop]
        for watcher in self.after_exposure:
            watcher(counts)
        return counts

    def grab(self, pattern: NDArray[np.bool_], repeats: int = 1) -> NDArray[np.uint16]:
        """Show a pattern and return `repeats` exposures of it, stacked."""
        self.show(pattern)
        return np.stack([self.expose() for _ in range(repeats)])

    def announce_frame(self, frame: int) -> None:
        """Tell the devices that asked which frame a capture has reached."""
        for listener in self._on_frame:
            listener(frame)

    @contextmanager
    def restoring_state(self) -> Iterator[None]:
        """Afterwards, put the camera's and the LCD's settings back and blank the LCD."""
        region, exposure_s, chosen = self.region, self.exposure_s, self.exposure_chosen
        levels, settling_s = (self.dark_level, self.lit_level), self.settling_s

        def restore() -> None:
            self.dark_level, self.lit_level = levels
            self.settling_s = settling_s
            self.blank()
            self.set_region(region)
            self.set_exposure(exposure_s)
            self.exposure_chosen = chosen

        try:
            yield
        except BaseException:
            with suppress(DeviceError):  # The first failure is the one to report.
                restore()
            raise
        restore()
