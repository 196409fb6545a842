"""The header of a new run, and what must be unchanged for an old one to be resumed."""

import hashlib
import math
import os
import platform
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args
from uuid import uuid4

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.masks.sources import Source, printable
from gaitbench.bench.capture.live import LiveSource
from gaitbench.bench.methods.table import BUILT_IN, choose_method, method_named, method_names
from gaitbench.bench.runs.reader import Run
from gaitbench.bench.runs.records import Header, Labels, Rate
from gaitbench.config.measurement import MAX_REPEATS
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig


@dataclass(frozen=True)
class Choices:
    """How to measure. None stands for the run's own choice when resuming, else the default."""

    method: str | None = None
    region: BodyPart | None = None
    repeats: int | None = None
    rate: Rate | None = None
    """Frames to measure in a bench second, by putting several in each pattern."""
    cleaned: bool | None = None
    """Whether each mask is reduced to one body, or taken as it is."""

    def __post_init__(self) -> None:
        for name, allowed in (("method", method_names()), ("region", get_args(BodyPart))):
            if (chosen := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"The {name} is {' or '.join(allowed)}, not {chosen!r}.")
        if self.repeats is not None and not 1 <= self.repeats <= MAX_REPEATS:
            raise InputError(f"Repeats must be from 1 to {MAX_REPEATS}, not {self.repeats}.")
        object.__setattr__(self, "rate", as_rate(self.rate))


def as_rate(given: Rate | str | None) -> Rate | None:
    """Read a rate as it was typed: a number of frames a second, or "max"."""
    if given is None:
        return None
    text = str(given).strip().lower()
    with suppress(ValueError):
        if text == "max" or 0 < float(text) < math.inf:
            return "max" if text == "max" else float(text)
    raise InputError(f"The rate is a number of frames a second above zero, or max, not {given}.")


def new_header(
    source: Source | LiveSource, rig: Rig, profile: Profile, choices: Choices, labels: Labels
) -> Header:
    """Describe a capture that is about to begin."""
    name = printable(source.path.resolve().name) if source.path else source.name
    known = _known_of(source)
    return header_for(rig, profile, choices, source=name, fps=source.fps, labels=labels, **known)


def header_for(rig: Rig, profile: Profile, choices: Choices, **of_source: Any) -> Header:
    """Describe the bench and how it will measure. The keywords are the other fields."""
    versions = {name: version(name) for name in ("gaitbench", "numpy", "scipy")}
    # An iterator with no frame rate waits for the bench, and so needs no fast method.
    live = bool(of_source.get("live") and of_source["fps"])
    return Header(
        id=uuid4().hex,
        **of_source,
        method=choose_method(choices.method, rig.kind, at_a_rate=bool(choices.rate), live=live),
        region=choices.region or "body",
        repeats=choices.repeats or profile.measurement.repeats or 1,
        rate=choices.rate,
        cleaned=choices.cleaned is not False,
        profile=profile.model_dump(mode="json", exclude_none=True),
        devices=rig.devices,
        panel_shape=rig.slm.shape,
        versions={**versions, "python": platform.python_version(), "system": platform.system()},
    )


def _known_of(source: Source | LiveSource) -> dict[str, Any]:
    if isinstance(source, LiveSource):
        return {
            "live": True,
            "frames": None,
            "fingerprint": "",
            "moving_camera": source.camera_moves(),
        }
    return {
        "place": place_of(source.path, source.crossing),
        "crossing": source.crossing,
        "moving_camera": source.moving_camera,
        "fingerprint": source.fingerprint,
        "frames": len(source),
    }


def place_of(path: Path | None, crossing: int | None) -> str:
    """Enough to tell a source from its namesakes, and too short to lead back to its folder."""
    where = os.fsencode(f"{path and path.resolve()}\n{crossing}")
    return hashlib.sha256(where).hexdigest()[:8]


def resumed_header(run: Run, asked: Header, choices: Choices) -> Header:
    """Return the run's header with any labels given since, or refuse to mix two measurements."""
    old = run.header
    if old.live and asked.live:
        return old
    if changes := list(_changes(old, asked, choices)):
        raise InputError(
            f"{run.path} cannot be resumed: {'; '.join(changes)}. It is unchanged. "
            "Put that back, or capture to a new run."
        )
    labels = old.labels.model_copy(update=asked.labels.model_dump(exclude_defaults=True))
    return old.model_copy(update={"labels": labels, "fps": old.fps or asked.fps})


def _changes(old: Header, new: Header, choices: Choices) -> Iterator[str]:
    if old.rate and old.method == "reference":
        yield "it was begun without waiting for the LCD, which this version no longer does"
    if choices.cleaned not in (None, old.cleaned):
        yield f"its masks were {'cleaned' if old.cleaned else 'taken as they are'}"
    if (old.fingerprint, old.frames) != (new.fingerprint, new.frames):
        yield f"the source's frames differ from those of {old.source} when the run began"
    if None not in (old.fps, new.fps) and old.fps != new.fps:
        yield f"its frame rate is {old.fps:g}, not {new.fps:g}"
    for name, chosen in vars(choices).items():
        if name != "cleaned" and chosen not in (None, getattr(old, name)):
            yield f"it was captured with the {name} {getattr(old, name)}, not {chosen}"
    before, now = _bench(old), _bench(new)
    of_others = {key for name in BUILT_IN for key in method_named(name).keys}
    unread = {f"measurement.{key}" for key in of_others - {*method_named(old.method).keys}}
    for key in sorted((before.keys() | now.keys()) - unread):
        if before.get(key) != now.get(key):
            was, became = (bench.get(key, "unset") for bench in (before, now))
            yield f"the bench's {key} was {was}, and is now {became}"


def _bench(header: Header) -> dict[str, object]:
    """What makes a bench the same one. Ports, waits, faults and the time of day do not."""
    profile = header.profile
    return {
        "measurement.stripes": False,  # Version 1 had none.
        **{role: device.serial for role, device in header.devices.items()},
        **{f"{role}.pitch": profile[role]["pitch"] for role in ("slm", "camera")},
        **{
            f"{section}.{key}": value
            for section in ("optics", "measurement")
            for key, value in profile.get(section, {}).items()
        },
    }
