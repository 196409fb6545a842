"""What the window and the bench's process say to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.bench.api import Calibration, Region
from gaitbench.bench.api.calibration import CameraResponse, Mounts, PanelPattern, plane_of
from gaitbench.bench.api.capturing import KnownOptics, Purpose, StillPlacement
from gaitbench.bench.api.devices import DeviceInfo, Sensor
from gaitbench.bench.console.traces import Traces


class Fleeting:
    """A message that a newer one of its kind makes worthless, so it may be dropped."""


@dataclass(frozen=True)
class Connected:
    devices: dict[str, DeviceInfo]
    sensor: Sensor
    can_turn: bool
    routines: tuple[str, ...]
    has_mounts: bool
    """Whether the bench is simulated in this program, so that Align can turn its knobs."""
    calibrations: Path
    """The folder that holds the bench's calibrations and its logbook."""


@dataclass(frozen=True)
class InForce:
    calibration: Calibration | None


@dataclass(frozen=True)
class Health(Fleeting):
    """What the last check found, and when. `ok` is None if no check still counts."""

    ok: bool | None = None
    at: datetime | None = None


@dataclass(frozen=True)
class Shown(Fleeting):
    """The LCD's grey levels."""

    grey: NDArray[np.uint8]
    dark_level: int
    lit_level: int
    purpose: Purpose = "frame"


@dataclass(frozen=True)
class Calibrating:
    """A calibration that nobody asked for is starting."""

    cause: str


@dataclass(frozen=True)
class Seen(Fleeting):
    """An exposure. `axis` and `samples` are (col, row) in it."""

    counts: NDArray[np.uint16]
    exposure_s: float
    saturation_counts: float
    cycles_per_mm: float = 0
    """The spatial frequency on the LCD that one camera pixel spans."""
    axis: tuple[float, float] | None = None
    samples: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 2)))
    spots: Sequence[tuple[float, float, str]] = ()
    """Where each of several spots is, and which frame it shows."""

    @classmethod
    def on(
        cls, calibration: Calibration, counts: NDArray[np.uint16], region: Region, exposure_s: float
    ) -> Self:
        """An exposure on a calibrated bench."""
        (col, row), top = plane_of(calibration, region).axis, calibration.result(CameraResponse)
        axis = (col, row) if 0 <= col < region.width and 0 <= row < region.height else None
        return cls(
            counts, exposure_s, top.saturation_counts, cycles_per_mm(calibration.optics), axis
        )


def cycles_per_mm(optics: KnownOptics) -> float:
    return 1e-3 * optics.frequency_step / optics.slm_pitch_m


@dataclass(frozen=True)
class Progressed(Fleeting):
    what: str
    done: int
    total: int


Subject = PanelPattern | int | NDArray[np.float32]
"""What to show: a test pattern, a grey level, or a picture."""


@dataclass(frozen=True)
class Knobs:
    """What the operator asks for while aligning. None leaves a setting as it is."""

    subject: Subject
    placement: StillPlacement
    measuring: bool
    exposure_s: float | None = None
    angle_deg: float | None = None
    auto_expose: bool = False
    mounts: Mounts | None = None


@dataclass(frozen=True)
class Adjusted:
    """What the devices read back. The angle of a hand-turned polarizer may be NaN."""

    exposure_s: float
    angle_deg: float


@dataclass(frozen=True)
class RoutineBegun:
    name: str


@dataclass(frozen=True)
class RunBegun:
    """A capture has opened its run. `traces` hold what an earlier sitting stored."""

    path: Path
    traces: Traces


@dataclass(frozen=True)
class Verified:
    frames: list[int]


@dataclass(frozen=True)
class Request:
    """Something that the operator must do by hand before the work goes on."""

    text: str


@dataclass(frozen=True)
class Failure:
    """Why a job ended early. The cause decides which way on the window offers."""

    cause: Literal["stopped", "input", "device", "bench", "bug"]
    text: str
    report: Path | None = None
    """The page on a calibration that was refused."""


Steer = Literal["pause", "resume", "stop", "done"]
"""`done` answers a `Request`."""


@dataclass(frozen=True)
class Ended:
    """A job is over: `outcome` is what it returned, or a `Failure`."""

    outcome: object
