"""What a run file holds, as Python values."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.masks.sources import printable
from gaitbench.analysis.moments.estimate import Box
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.modes import MODES
from gaitbench.analysis.moments.optical_modes import reconstruction
from gaitbench.analysis.moments.reading import Reading
from gaitbench.analysis.moments.table import MomentsRow
from gaitbench.bench.methods.protocol import Allocation, PanelPattern
from gaitbench.drivers.protocols import DeviceInfo, Region

SpotLabel = tuple[float, float, str]
"""A spot's column and row in an exposure, and the number of its frame or "check"."""
Rate = float | Literal["max"]
"""Frames in a bench second."""
_Text = Annotated[str, BeforeValidator(printable)]


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _without_folders(name: str) -> str:
    """A folder may name a patient, and version 1 stored the whole path."""
    path = PureWindowsPath(name)  # It knows the separators of every system.
    return path.name if path.root else name


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Labels(_Record):
    """The labels of a walk, such as its subject and condition, which its run keeps."""

    subject: _Text = ""
    view: _Text = ""
    condition: _Text = ""
    label: _Text = ""
    walk: _Text = ""
    role: _Text = ""
    notes: _Text = ""


class Header(_Record):
    """What was measured, how, and on which bench."""

    id: str = ""
    """Tells this run from any other capture of the same frames."""
    source: Annotated[str, AfterValidator(_without_folders)]
    place: str = ""
    """A short digest of where the source was, by which a batch knows its own runs."""
    crossing: int | None = None
    """In footage, the video's frame at which the walk starts."""
    moving_camera: bool = False
    fingerprint: str
    frames: int | None
    """How many frames the source has, stored or not; None until a live capture has ended."""
    live: bool = False
    fps: float | None
    method: str
    region: BodyPart
    repeats: int
    rate: Rate | None = None
    """None if each frame had its patterns to itself."""
    placement: str | None = None
    """For a run of still pictures, how they were put in the window."""
    cleaned: bool = True
    """Whether the masks were cleaned, or taken as they are."""
    labels: Labels
    captured_as: Labels | None = None
    """The labels that the capture was given, if `label` has corrected them since."""
    profile: dict[str, Any]
    devices: dict[str, DeviceInfo]
    panel_shape: tuple[int, int]
    versions: dict[str, str]
    created_at: datetime = Field(default_factory=_now)

    @property
    def options(self) -> dict[str, object]:
        """How it was measured, by the keywords of `capture`."""
        rate = {"rate": self.rate if self.rate == "max" else f"{self.rate:g}"} if self.rate else {}
        return {"method": self.method, "region": self.region, "repeats": self.repeats, **rate}

    def of_all(self, frames: int | None) -> str:
        """Such as "8 of 20 frames"."""
        return f"{frames} frames" if self.frames is None else f"{frames} of {self.frames} frames"

    @property
    def simulated(self) -> bool:
        """Whether any device was simulated."""
        return any(device.simulated for device in self.devices.values())


class ReadBacks(_Record):
    """What the devices reported when a set-up was taken."""

    angle_deg: float | None
    exposure_s: float
    settling_s: float
    region: Region
    camera_region: Region | None = None
    """What the camera read, which its grid may make larger than `region`."""
    dark_level: int
    lit_level: int
    taken_at: datetime = Field(default_factory=_now)


class Event(_Record):
    """Something that happened to a run, such as a recalibration or a stop."""

    frame: int | None = None
    message: str
    at: datetime = Field(default_factory=_now)

    def __str__(self) -> str:
        return self.message if self.frame is None else f"At frame {self.frame}: {self.message}"


class GroupContents(_Record):
    """What the exposures of one group show, and when they were taken."""

    frames: tuple[int, ...]
    checks: tuple[int, ...] = ()
    """The numbers of its check shapes."""
    slots: tuple[tuple[int, ...], ...] = ((0,),)
    """The slots of each frame, and then of each check shape."""
    turn: int | None = None
    lit: tuple[Box | None, ...] = ()
    """For still pictures that keep their place in the window, each one's `Box.lit`."""
    times_s: tuple[float, ...] = ()
    """When each exposure began, after its set-up's `taken_at`. Versions 1 and 2 kept no times."""

    @property
    def allocation(self) -> Allocation:
        """What the method was told of this group."""
        return Allocation(self.slots, self.turn)

    def spot_labels(self, spots: NDArray[np.float64]) -> tuple[SpotLabel, ...]:
        """Say what each of `Scheme.spots` shows."""
        labels = self.labels
        return tuple((col, row, labels[slot]) for slot, (col, row) in enumerate(spots.tolist()))

    @property
    def labels(self) -> dict[int, str]:
        """What each slot shows: a frame's number, or "check"."""
        names = [*map(str, self.frames), *["check"] * len(self.checks)]
        return {slot: name for name, slots in zip(names, self.slots, strict=True) for slot in slots}


class Effort(NamedTuple):
    """What measuring cost the bench, calibrations aside."""

    exposures: int = 0
    bench_seconds: float = 0
    setup_seconds: float = 0


@dataclass(frozen=True)
class FrameResult:
    """A frame's two rows of moments. The optical one holds only once the bench is `verified`."""

    optical: MomentsRow
    digital: MomentsRow
    setup: int | None = None
    """The set-up, and through it the calibration; None if there was no body to show."""
    verified: bool = False
    reading: Reading | None = None
    """The modes that the optical row was made from. Versions 1 and 2 did not keep them."""
    group: int | None = None
    """The number under which a run stores its exposures."""

    @property
    def published(self) -> MomentsRow:
        """The optical row as tables give it: without values until a check has verified them."""
        if self.verified:
            return self.optical
        return replace(self.optical, status="unverified", values=None, sd=None, bands=None)


@dataclass(frozen=True)
class CapturedFrame:
    """A frame's result, with what the LCD showed and the camera saw."""

    result: FrameResult
    body: NDArray[np.bool_] | None = None
    patterns: tuple[PanelPattern, ...] = ()
    exposures: NDArray[np.uint16] | None = None
    """`[exposure, row, col]`, pattern by pattern."""
    mask: NDArray[np.bool_] | None = None
    """The whole picture before cleaning. Version 1 did not keep it."""
    contents: GroupContents | None = None
    """What else its patterns and exposures hold."""
    weights: Picture | None = None
    """The grey levels of a still picture, from 0 to 1. Its `body` is whatever is lit at all."""

    @classmethod
    def without_body(cls, row: MomentsRow) -> "CapturedFrame":
        """Return a frame that had nothing to show, and so needs no check."""
        return cls(FrameResult(row, row, verified=True))

    @classmethod
    def skipped(cls, frame: int) -> "CapturedFrame":
        """Return a live frame that the bench did not get to."""
        return cls.without_body(MomentsRow(frame, "", "skipped"))

    @property
    def window(self) -> Picture | None:
        """The mask or the grey picture that was stretched onto the window."""
        return self.body if self.weights is None else self.weights

    @property
    def reconstruction(self) -> NDArray[np.float64] | None:
        """The picture that light makes of `window`, if the method measures more than moments."""
        reading, box = self.result.reading, self.result.optical.box
        if reading is None or box is None or len(reading.modes) < MODES:
            return None
        return reconstruction(reading.modes, (box[3], box[2]))

    @property
    def body_in_place(self) -> NDArray[np.bool_] | None:
        """The body where it lies in `mask`, or else cropped as it is."""
        if self.mask is None or self.body is None or not (box := self.result.digital.box):
            return self.body
        left, top, width, height = box
        placed = np.zeros_like(self.mask)
        placed[top : top + height, left : left + width] = self.body
        return placed

    def __repr__(self) -> str:
        row, exposures = self.result.published, 0 if self.exposures is None else len(self.exposures)
        return f"<CapturedFrame {row.frame}: {row.status}, {exposures} exposures>"
