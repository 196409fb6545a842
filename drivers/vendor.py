"""What every driver on a vendor's library needs: deadlines, errors in words, and one closing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from gaitbench.drivers.errors import DeviceError, MissingExtra
from gaitbench.drivers.watchdog import Watchdog

T = TypeVar("T")

OPEN_TIMEOUT_S = 60.0
"""Finding a camera on a network, or loading a configuration, can take tens of seconds."""
CALL_TIMEOUT_S = 5.0
"""Any other call that takes this long has hung."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Import a driver's library inside this."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"This driver needs a library ({error}): install gaitbench[{extra}]."
        ) from None


def listed(models: Mapping[str, str]) -> str:
    """Devices by what a profile calls them, each with its model."""
    return ", ".join(f"{key} ({model})" for key, model in models.items()) or "none"


class VendorDevice:
    """Every call into the library has a deadline, since calls may hang once a cable is out."""

    def __init__(self, name: str, failures: tuple[type[Exception], ...]) -> None:
        """`failures` are what the library raises."""
        self.name, self._failures, self._closed = name, failures, False
        self._watchdog = Watchdog(
            f"{name} has stopped answering. Check its cable, then start again."
        )

    def close(self) -> None:
        """Release the device, unless its library has hung. Safe to call twice."""
        if self._closed:
            return
        try:
            if not self._watchdog.hung:
                self._call(self._release)
        finally:
            self._closed = True
            self._watchdog.stop()

    def _start(self, opening: Callable[[], None]) -> None:
        try:
            self._call(opening, OPEN_TIMEOUT_S)
        except BaseException:
            self.close()
            raise

    def _call(self, call: Callable[[], T], timeout_s: float | None = None) -> T:
        if self._closed:
            raise DeviceError(f"{self.name} is closed.")

        def explained() -> T:
            try:
                return call()
            except DeviceError:
                raise
            except self._failures as error:
                raise self._explain(error) from error

        return self._watchdog.run(explained, timeout_s or CALL_TIMEOUT_S)

    def _explain(self, error: Exception) -> DeviceError:
        reason = str(error).partition(" : ")[0].strip().rstrip(".")  # The rest names C++ sources.
        return DeviceError(f"{self.name} failed: {reason}. Check its cable and power.")

    def _release(self) -> None:
        """Let go of the device, however far its opening got."""
        raise NotImplementedError
