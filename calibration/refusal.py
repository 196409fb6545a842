"""A refused calibration as one file: what the devices answered, and the fits so far.

It is a zip of a JSON header and plain arrays, so reading it runs no code. It names no path, and its
pictures are of test patterns only.
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gaitbench.analysis.files.archive import reading_archive, write_archive
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Frozen, RigSettings
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.acquirer import Acquirer, Motion, TimedExposure
from gaitbench.drivers.protocols import Region, Sensor
from gaitbench.drivers.rig import Rig

KIND = "refused calibration"
FORMAT_VERSION = 1
THUMBNAIL_STEP = 8
"""Every so many pixels of a pattern are kept: enough to tell it from others, in a small file."""


class RigAtStart(Frozen):
    """All that a routine can learn of a rig without asking its devices."""

    models: dict[str, str]
    panel: tuple[int, int]
    sensor: Sensor
    motion: Motion
    stage_scale: str | None
    settings: RigSettings
    settling_override_s: float | None

    @classmethod
    def of(cls, rig: Rig) -> "RigAtStart":
        return cls(
            models={role: info.model for role, info in rig.devices.items()},
            panel=rig.slm.shape,
            sensor=rig.camera.sensor,
            motion=rig.motion,
            stage_scale=rig.polarizer.info.details.get("scale") if rig.polarizer else None,
            settings=RigSettings(
                dark_level=rig.dark_level,
                lit_level=rig.lit_level,
                settling_s=rig.settling_s,
                region=rig.region,
                exposure_s=rig.exposure_s,
            ),
            settling_override_s=rig.settling_override_s,
        )


class Shot(Frozen):
    """How one exposure was taken."""

    routine: str
    region: Region
    exposure_s: float
    exposed_after_s: float
    ended_s: float
    """Since the calibration began."""


@dataclass
class Tape:
    """A rig's answers, in the order in which it gave them."""

    shots: list[Shot] = field(default_factory=list)
    pictures: list[NDArray[np.uint16]] = field(default_factory=list)
    patterns: list[NDArray[np.uint8]] = field(default_factory=list)
    """Every `THUMBNAIL_STEP`-th pixel of what the LCD showed for each."""
    answers: list[tuple[str, float]] = field(default_factory=list)
    """The exposure times and angles that the devices reported."""
    routine: str = ""
    """The one that is running."""

    def recording(self, rig: Rig) -> AbstractContextManager[None]:
        """Meanwhile, add all that the rig answers to this tape."""
        return rig.acquiring_through(lambda source: _Recording(source, self, rig))


class _Recording:
    """An acquirer that passes each request on, and notes the answer on a tape."""

    def __init__(self, source: Acquirer, tape: Tape, rig: Rig) -> None:
        self.slm, self.polarizer, self.camera = source.slm, source.polarizer, source.camera
        self.clock, self._start_s = source.clock, source.clock.now_s()
        self._source, self._tape, self._rig = source, tape, rig

    def show(self, grey: NDArray[np.uint8]) -> None:
        self._source.show(grey)

    def set_region(self, region: Region) -> Region:
        return self._source.set_region(region)

    def set_exposure(self, exposure_s: float) -> float:
        return self._noted("exposure_s", self._source.set_exposure(exposure_s))

    def expose(self, settling_s: float) -> TimedExposure:
        taken, tape, rig = self._source.expose(settling_s), self._tape, self._rig
        shot = Shot(
            routine=tape.routine,
            region=rig.region,
            exposure_s=rig.exposure_s,
            exposed_after_s=taken.settled_s,
            ended_s=self.clock.now_s() - self._start_s,
        )
        tape.shots.append(shot)
        tape.pictures.append(taken.counts.copy())
        tape.patterns.append(thumbnail(rig.shown))
        return taken

    def angle_deg(self) -> float:
        return self._noted("angle_deg", self._source.angle_deg())

    def rotate_to(self, angle_deg: float) -> float:
        return self._noted("reached_deg", self._source.rotate_to(angle_deg))

    def turn_back(self, angle_deg: float) -> float:
        return self._noted("reached_deg", self._source.turn_back(angle_deg))

    def announce_frame(self, frame: int) -> None:
        self._source.announce_frame(frame)

    def _noted(self, what: str, answer: float) -> float:
        self._tape.answers.append((what, answer))
        return answer


def thumbnail(pattern: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return enough of a pattern to tell it from the others."""
    return pattern[::THUMBNAIL_STEP, ::THUMBNAIL_STEP].copy()


class RefusalAccount(Frozen):
    """What was asked, of which rig, and how far it got."""

    software: str = Field(default_factory=lambda: version("gaitbench"))
    message: str
    causes: tuple[str, ...]
    names: tuple[str, ...]
    routines: tuple[str, ...]
    """All that were installed."""
    measurement: Measurement
    rig: RigAtStart
    so_far: Calibration
    previous: Calibration | None


@dataclass(frozen=True, repr=False)
class RefusedCalibration:
    """Why a calibration was refused, and everything that its rig answered."""

    account: RefusalAccount
    tape: Tape

    def __repr__(self) -> str:
        return f"<Refused calibration of {len(self.tape.shots)} exposures: {self.account.message}>"

    def save(self, path: Path) -> None:
        """Write the file that `read_refusal` reads."""
        tape = self.tape
        counts = np.concatenate([np.empty(0, np.uint16), *(each.ravel() for each in tape.pictures)])
        settings = {
            "account": self.account.model_dump(mode="json"),
            "shots": [shot.model_dump(mode="json") for shot in tape.shots],
            "asked": [what for what, _ in tape.answers],
        }
        arrays = {
            # Apart, the high bytes pack to almost nothing.
            "high": (counts >> 8).astype(np.uint8),
            "low": counts.astype(np.uint8),
            "patterns": np.array(tape.patterns, np.uint8),
            "answers": np.array([answer for _, answer in tape.answers], float),
        }
        write_archive(path, KIND, FORMAT_VERSION, settings, arrays)


def read_refusal(path: str | Path) -> RefusedCalibration:
    """Read what a refused calibration left. A damaged or foreign file raises `InputError`."""
    with reading_archive(Path(path), KIND, FORMAT_VERSION) as archive:
        settings, arrays = archive.settings, archive.arrays
        account = RefusalAccount.model_validate(settings["account"])
        shots = [Shot.model_validate(shot) for shot in settings["shots"]]
        shapes = [(shot.region.height, shot.region.width) for shot in shots]
        counts = arrays["high"].astype(np.uint16) << 8 | arrays["low"]
        parts = np.split(counts, np.cumsum([rows * cols for rows, cols in shapes], dtype=int))
        pictures = [part.reshape(shape) for part, shape in zip(parts[:-1], shapes, strict=True)]
        patterns = [pattern for pattern, _ in zip(arrays["patterns"], shots, strict=True)]
        wanted = tuple(-(-size // THUMBNAIL_STEP) for size in account.rig.panel)
        if not patterns or patterns[0].shape != wanted:
            raise ValueError("it holds no patterns of its panel's size")
        answers = list(zip(settings["asked"], arrays["answers"].tolist(), strict=True))
        return RefusedCalibration(
            account, Tape(shots, pictures, patterns, answers, shots[-1].routine)
        )
