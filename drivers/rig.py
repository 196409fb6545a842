"""The rig: the one place that orders show, settle and expose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitbench.config.profile import ModulatorKind
from gaitbench.drivers.acquirer import Acquirer, Motion
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.protocols import USUAL_REFRESH_HZ, DeviceInfo, Region

UNMEASURED_SETTLING_S = 0.3
"""The wait until calibration has measured one. The slowest panels on sale need about this."""


def encloses(outer: Region, inner: Region) -> bool:
    """Return whether every pixel of `inner` lies within `outer`."""
    spans = zip(outer.slices, inner.slices, strict=True)
    return all(wide.start <= narrow.start and narrow.stop <= wide.stop for wide, narrow in spans)


class Rig:
    """A modulator, a camera and perhaps a polarizer, used in step.

    `show` returns at once and `expose` waits out the rest of the settling time, so work done
    between the two costs no bench time.
    """

    def __init__(
        self,
        acquirer: Acquirer,
        kind: ModulatorKind = "amplitude",
        settling_override_s: float | None = None,
    ) -> None:
        self.kind = kind
        self._acquirer, self.clock = acquirer, acquirer.clock
        self.slm, self.polarizer, self.camera = acquirer.slm, acquirer.polarizer, acquirer.camera
        self.refresh_hz: float = getattr(self.slm, "refresh_hz", USUAL_REFRESH_HZ)
        """How often the modulator is redrawn. A driver need not say."""
        self.settling_override_s = settling_override_s
        self.settling_s = UNMEASURED_SETTLING_S
        self._in_full = False
        self.dark_level, self.lit_level = 0, 255
        self.exposure_count = 0
        self.dropped_count = 0
        self.before_exposure: list[Callable[[], None]] = []
        """Called as each `expose` begins, while the LCD settles. One may raise to stop the work."""
        self.after_exposure: list[Callable[[NDArray[np.uint16]], None]] = []
        """Called with the counts that each `expose` returns."""
        self.shown: NDArray[np.uint8] = np.zeros(self.slm.shape, np.uint8)
        """The grey levels last sent to the modulator."""
        self.exposed_at_s = self.exposed_after_s = 0.0
        """When the last exposure was asked for: on the clock, and since its pattern was sent."""
        self.set_region(self.camera.sensor.whole)
        self.set_exposure(1 / self.refresh_hz)
        self.exposure_chosen = False
        """Whether the caller set the exposure time, rather than a calibration."""

    @property
    def devices(self) -> dict[str, DeviceInfo]:
        """Each device's identity, by its role."""
        by_role = {"slm": self.slm, "polarizer": self.polarizer, "camera": self.camera}
        return {role: device.info for role, device in by_role.items() if device is not None}

    @property
    def simulated(self) -> bool:
        """Whether any device is simulated."""
        return any(info.simulated for info in self.devices.values())

    @property
    def motion(self) -> Motion:
        """What turns the polarizer. A bench without one has nothing to turn, so it is `fixed`."""
        return self.polarizer.motion if self.polarizer else "fixed"

    @property
    def wait_s(self) -> float:
        """How long `expose` lets a pattern settle: the profile's time, or the calibrated one."""
        if self.settling_override_s is None:
            return self.settling_s
        return max(self.settling_override_s, self.settling_s if self._in_full else 0)

    def set_region(self, region: Region) -> None:
        """Make `expose` return exactly this region; `camera_region` is what the camera reads."""
        sensor = self.camera.sensor
        if min(region.width, region.height) < 1 or not encloses(sensor.whole, region):
            raise DeviceError(
                f"The camera cannot read {region}: its sensor has "
                f"{sensor.width} x {sensor.height} pixels."
            )
        self.camera_region = self._acquirer.set_region(region)
        self.region = region

    def set_exposure(self, exposure_s: float) -> float:
        """Set the nearest exposure time that the camera allows, and return it."""
        self.exposure_s = self._acquirer.set_exposure(exposure_s)
        self.exposure_chosen = True
        return self.exposure_s

    def angle_deg(self) -> float:
        """Return the polarizer's angle, or NaN if it is unknown or there is no polarizer."""
        return self._acquirer.angle_deg()

    def rotate_to(self, angle_deg: float) -> float:
        """Turn the polarizer and return the angle read back.

        A motor always arrives from below, so that its backlash is the same every time.
        """
        return self._acquirer.rotate_to(angle_deg % 360)

    def turn_back(self, angle_deg: float) -> float:
        """Like `rotate_to`, but a polarizer that may have slipped is set afresh."""
        return self._acquirer.turn_back(angle_deg % 360)

    def show_grey(self, grey: NDArray[np.uint8]) -> None:
        """Send the modulator these grey levels as they are: `uint8`, in the panel's shape."""
        self._acquirer.show(grey)
        self.shown = grey

    def show(self, pattern: ArrayLike) -> None:
        """Show a mask of the panel's shape, in the levels for lit and dark.

        A mask holds False and True, 0 and 1, or 0 and 255. Anything else raises `ValueError`.
        """
        step = np.uint8((self.lit_level - self.dark_level) % 256)
        grey = _as_mask(np.asarray(pattern)).view(np.uint8) * step
        grey += np.uint8(self.dark_level)
        self.show_grey(grey)

    def blank(self) -> None:
        """Show the dark level everywhere."""
        self.show(np.zeros(self.slm.shape, bool))

    def expose(self, *, settling_s: float | None = None) -> NDArray[np.uint16]:
        """Return one exposure, begun once the LCD has settled. A dropped one is taken again."""
        for hook in self.before_exposure:
            hook()
        taken = self._acquirer.expose(self.wait_s if settling_s is None else settling_s)
        self.exposed_at_s, self.exposed_after_s = taken.began_s, taken.settled_s
        self.exposure_count += 1
        self.dropped_count += taken.dropped
        for watcher in self.after_exposure:
            watcher(taken.counts)
        return taken.counts

    def grab(self, pattern: ArrayLike, repeats: int = 1) -> NDArray[np.uint16]:
        """Show a mask and return `repeats` exposures of it, stacked."""
        self.show(pattern)
        return np.stack([self.expose() for _ in range(repeats)])

    def announce_frame(self, frame: int) -> None:
        """Tell the devices that asked which frame a capture has reached."""
        self._acquirer.announce_frame(frame)

    @contextmanager
    def acquiring_through(self, wrap: Callable[[Acquirer], Acquirer]) -> Iterator[None]:
        """Meanwhile, pass every request through the acquirer that `wrap` makes of the usual one."""
        usual, self._acquirer = self._acquirer, wrap(self._acquirer)
        try:
            yield
        finally:
            self._acquirer = usual

    @contextmanager
    def settling_in_full(self) -> Iterator[None]:
        """Meanwhile, let the profile's settling time lengthen the wait but not shorten it."""
        before, self._in_full = self._in_full, True
        try:
            yield
        finally:
            self._in_full = before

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


def _as_mask(pattern: NDArray) -> NDArray[np.bool_]:
    if pattern.dtype == bool:
        return pattern
    lit = pattern != 0
    if not any(np.all(pattern[lit] == level) for level in (1, 255)):
        raise ValueError(
            "This pattern holds grey levels or complex values, and `show` takes a mask of two "
            "levels. Pass grey levels, as uint8, to `show_grey`."
        )
    return lit
