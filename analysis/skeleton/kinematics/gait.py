"""A recording's walking: its passages, its events and its strides."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.skeleton.cleaning import RATE_HZ, Faults, clock_froze, elapsed
from gaitbench.analysis.skeleton.joints import LEGS
from gaitbench.analysis.skeleton.kinematics.events import Event, detect_events
from gaitbench.analysis.skeleton.kinematics.passages import Passage
from gaitbench.analysis.skeleton.kinematics.strides import Cycle, LeftOut, sort_strides
from gaitbench.analysis.skeleton.kinematics.walking import (
    SHORTEST,
    WALKING,
    Activity,
    other_than_walking,
)
from gaitbench.analysis.skeleton.recording import Recording, clean
from gaitbench.analysis.skeleton.walkers import keep_to_one_walker

EventSource = Literal["detected", "stored"]
MARGIN_S = 0.7  # Around a chosen range: an event at its edge is found from the swing before it.


@dataclass(frozen=True)
class Selection:
    """Which part of a recording is measured, in seconds from its first frame, by whose events."""

    start_s: float | None = None
    end_s: float | None = None
    events: EventSource = "detected"

    def __post_init__(self) -> None:
        if self.events not in ("detected", "stored"):
            raise InputError(f"The events must be 'detected' or 'stored', not {self.events!r}.")
        if not 0 <= self.range_s[0] < self.range_s[1]:
            raise InputError("The time range must start at 0 s or later, and end after it starts.")

    @property
    def range_s(self) -> tuple[float, float]:
        """Both ends, with infinity for an open one."""
        return self.start_s or 0.0, math.inf if self.end_s is None else self.end_s


@dataclass(frozen=True, repr=False)
class Gait:
    """What is found in a recording. If nothing can be measured, `obstacle` says why.

    `events` are those of straight walking, and `stored_events` all that the laboratory marked.
    """

    recording: Recording
    selection: Selection
    passages: list[Passage]
    events: list[Event]
    stored_events: list[Event]
    cycles: list[Cycle]
    left_out: list[LeftOut]
    leg_length: float
    faults: Faults
    obstacle: str | None

    @classmethod
    def of(cls, recording: Recording, selection: Selection | None = None) -> "Gait":
        """Find the events and strides. Times count from the recording's first frame.

        Raises `InputError` if the recording lacks a leg, or what the selection asks for.
        """
        selection = selection or Selection()
        _require_measurable(recording, selection)
        (start_s, end_s), is_stored = selection.range_s, selection.events == "stored"
        cleaned = clean(recording, LEGS)
        cleaned, notes = keep_to_one_walker(recording, cleaned, LEGS, selection.range_s)
        is_sound = np.array(cleaned.status) == "ok"
        times_s = elapsed(recording.times_s, cleaned.status) if is_sound.any() else 0.0 * is_sound
        if is_sound.any() and start_s > times_s[-1]:
            raise InputError(
                f"{recording.name} lasts {times_s[-1]:.2f} s, and so holds nothing from "
                f"{start_s:g} s on. Times count from its first frame."
            )
        chosen = (times_s >= start_s - MARGIN_S) & (times_s <= end_s + MARGIN_S)
        sound = np.flatnonzero(is_sound & chosen)
        activities, passages = [], []
        for stretch in cleaned.stretches:
            frames = sound[slice(*np.searchsorted(sound, (stretch.frames[0], stretch.stop)))]
            if len(legs := stretch.poses[chosen[stretch.frames]]):
                activities.append(activity := Activity.of(legs))
                if len(legs) >= SHORTEST and len(frames) > 1:
                    known = frames, times_s[frames]
                    passages.append(Passage.of(recording, *known, activity, cleaned.leg_length))
        frame_numbers = np.arange(len(times_s))
        stored = [
            Event(float(np.interp(event.frame, frame_numbers, times_s)), *event[:2])
            for event in recording.stored_events
        ]
        froze = clock_froze([cleaned.status[frame] for frame in np.flatnonzero(chosen)])
        # A laboratory that marked the steps has settled that this is walking.
        obstacle = _obstacle(activities, passages, froze=froze, must_walk=not is_stored)
        found, walking = _events(passages, stored if is_stored else None, obstacle)
        found, walking = (
            [e for e in es if start_s <= e.time_s <= end_s] for es in (found, walking)
        )
        cycles, left_out = sort_strides(passages, found, only_walking=not is_stored)
        return cls(
            replace(recording, notes=recording.notes + notes),
            selection,
            passages,
            walking,
            stored,
            cycles,
            left_out,
            cleaned.leg_length,
            cleaned.faults,
            obstacle,
        )


def _require_measurable(recording: Recording, selection: Selection) -> None:
    if lacking := [joint for joint in LEGS if joint not in recording.joints]:
        raise InputError(
            f"{recording.name} has no {', '.join(lacking)}. Measures need both legs.",
            Remedy("name them in a table", "joint_map"),
        )
    if selection.events == "stored" and not any(e.is_strike for e in recording.stored_events):
        raise InputError(
            f"{recording.name} stores no foot strikes under a known name, such as `Foot Strike` "
            "or `LHS`.",
            Remedy("find them from the motion", "events", "detected"),
        )


def _obstacle(
    activities: list[Activity], passages: list[Passage], *, froze: bool, must_walk: bool
) -> str | None:
    if not activities:
        return "no frame holds both legs"
    if froze:
        return "the clock stands still"
    if not passages:
        return f"no unbroken stretch lasts {SHORTEST / RATE_HZ:g} s"
    doing = other_than_walking(activities) if must_walk else None
    return doing and f"the subject mostly {doing}"


def _events(
    passages: list[Passage], stored: list[Event] | None, obstacle: str | None
) -> tuple[list[Event], list[Event]]:
    """All events in order, and those among them that can be relied on."""
    if obstacle:
        return [], []
    if stored is not None:
        return stored, stored
    found = sorted(
        (event, passage.doing[passage.sample_at(event.time_s)] == WALKING)
        for passage in passages
        for event in detect_events(passage)
    )
    return [event for event, _ in found], [event for event, is_walking in found if is_walking]
