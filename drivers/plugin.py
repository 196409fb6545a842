"""What an entry point in the group `gaitbench.drivers` provides, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from gaitbench.config.profile import Profile
from gaitbench.drivers.protocols import Camera, Clock, Polarizer, Slm

DeviceT = TypeVar("DeviceT", covariant=True)

Ask = Callable[[str], None]
"""Shows the operator a request, and returns once they have done it."""


@dataclass(frozen=True)
class Context:
    """What the devices of one bench have in common."""

    profile: Profile
    clock: Clock
    ask: Ask
    shared: dict[str, Any] = field(default_factory=dict)
    """Objects that several devices use, such as the simulated bench under `"sim"`."""
    on_frame: list[Callable[[int], None]] = field(default_factory=list)
    """Called with each frame's number as a capture reaches it."""


@dataclass(frozen=True)
class Factory(Generic[DeviceT]):
    """Opens a device from its section's own keys, which `options` checks first."""

    options: type[BaseModel]
    open: Callable[[Any, Context], DeviceT]


@dataclass(frozen=True)
class Driver:
    """A factory for each kind of device that the driver can be."""

    slm: Factory[Slm] | None = None
    polarizer: Factory[Polarizer] | None = None
    camera: Factory[Camera] | None = None
    clock: Callable[[Profile], Clock] | None = None
    """A virtual clock, used only when no device of the bench needs the real one."""
    connected: bool = True
    """False if the driver talks to nothing, so that it needs no lock and suits any clock."""
