"""Opening a bench for one program at a time, and leaving it dark and closed on every exit."""

import atexit
import hashlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from gaitbench.config.profile import Profile
from gaitbench.drivers.acquirer import Devices
from gaitbench.drivers.clock import RealClock
from gaitbench.drivers.errors import BenchError, DeviceError
from gaitbench.drivers.lookup import Choice, choose_drivers
from gaitbench.drivers.plugin import Ask, Context
from gaitbench.drivers.rig import Rig
from gaitbench.drivers.signals import stopping_gently, uninterrupted

ADDRESS_KEYS = ("port", "serial", "screen", "display", "address", "configuration")
"""The options that tell one device from another of the same driver."""

TYPED_AHEAD_S = 0.2
"""Nobody turns a mount this fast, so an earlier Enter was typed before the request."""


def ask_on_terminal(request: str) -> None:
    """Print a request to standard error and wait for Enter."""
    print(f"{request} Then press Enter.", file=sys.stderr, flush=True)
    asked_s = time.monotonic()
    while sys.stdin.readline():
        # An Enter that was typed ahead would record a turn that nobody made.
        if not sys.stdin.isatty() or time.monotonic() - asked_s > TYPED_AHEAD_S:
            return
    raise DeviceError(f'Nobody is there to answer "{request}" Run this in a terminal.')


class OpenRig(Rig):
    """A rig that owns its devices. Closing it, or leaving its `with`, blanks the LCD first."""

    def __init__(self, profile: Profile, ask: Ask) -> None:
        choices = choose_drivers(profile)
        context = make_context(profile, choices, ask)
        self._devices, self._signals = ExitStack(), ExitStack()
        atexit.register(self.close)
        try:
            with stopping_gently():
                for choice in choices:
                    self._devices.enter_context(claim(choice))
                by_role = {
                    choice.role: self._devices.enter_context(opened(choice, context))
                    for choice in choices
                }
                devices = Devices(
                    by_role["slm"],
                    by_role["camera"],
                    context.clock,
                    by_role.get("polarizer"),
                    context.on_frame,
                )
                super().__init__(devices, profile.slm.kind, profile.slm.settling_s)
                self._devices.callback(_quietly, self.blank)
        except BaseException:
            self.close()
            raise

    def __repr__(self) -> str:
        return f"<Rig: {', '.join(device.model for device in self.devices.values())}>"

    def __enter__(self) -> Self:
        self._signals.enter_context(stopping_gently())
        return self

    def __exit__(self, *failure: object) -> None:
        with self._signals:
            self.close()

    def close(self) -> None:
        atexit.unregister(self.close)
        with (
            uninterrupted()
        ):  # A second Ctrl-C must not leave it half closed. Each step is bounded.
            self._devices.close()


def open_rig(profile: Profile, *, ask: Ask = ask_on_terminal) -> OpenRig:
    """Open the profile's devices, for a `with` block or until `close`.

    `ask` passes requests to the operator, such as to turn a polarizer by hand. Raises
    `ProfileError` for a driver's bad keys, and `BenchError` if a device is missing or in use.
    """
    return OpenRig(profile, ask)


def make_context(profile: Profile, choices: Sequence[Choice], ask: Ask) -> Context:
    """Return the devices' context, whose clock is virtual only if none of them is hardware."""
    virtual_clocks = [choice.driver.clock for choice in choices if choice.driver.clock]
    if virtual_clocks and not any(choice.is_hardware for choice in choices):
        return Context(profile, virtual_clocks[0](profile), ask)
    return Context(profile, RealClock(), ask)


@contextmanager
def opened(choice: Choice, context: Context) -> Iterator[Any]:
    """Open one device, and close it afterwards even if it has failed."""
    device = choice.open(context)
    try:
        yield device
    finally:
        _quietly(device.close)


@contextmanager
def claim(choice: Choice) -> Iterator[None]:
    """Keep other programs off a device. The system frees the lock if this one is killed."""
    if not choice.is_hardware:
        yield
        return
    address = [getattr(choice.options, key, None) for key in ADDRESS_KEYS]
    # Not under GAITBENCH_HOME, which two programs may set differently.
    folder = Path(tempfile.gettempdir(), f"gaitbench-locks-{Path.home().name}")
    digest = hashlib.sha256(repr((choice.role, choice.name, address)).lower().encode()).hexdigest()
    lock = FileLock(folder / digest[:16], thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise BenchError(
            f"Another gaitbench program is using this bench's {choice.role} ({choice.name}). "
            "Let it finish, or stop it."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _quietly(step: Callable[[], None]) -> None:
    """Tidy up after a device that may be gone, without hiding the error that ended the work."""
    with suppress(DeviceError):
        step()
