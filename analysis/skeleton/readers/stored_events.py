"""The foot strikes and foot-offs that a laboratory stored, by the names that its program uses."""

import math
import re

import numpy as np

from gaitbench.analysis.skeleton.readers.formats.points import Points
from gaitbench.analysis.skeleton.recording import StoredEvent

# Vicon writes `Left` and `Foot Strike`, Visual3D and Qualisys `LHS` or `LON`, and BTS `eLHS`.
# After the side, `mFS` is a strike that a force plate measured, and `eFS` one that was estimated.
_SIDE = r"(?:general)?e?(?P<side>left|right|l|r)(?:left|right|l|r)??"
_KIND = (
    r"(?:(?P<strike>(?:foot|heel|initial)(?:strike|contact)|hs|fs|ic|fc|on)"
    r"|(?:foot|toe)off|to|fo|off)(?:gs)?\d*"
)
_NAMES = [
    re.compile(_SIDE + "(?P<how>[me])?" + _KIND),
    re.compile("(?P<how>[me])?" + _KIND + _SIDE),
]
_SAME_EVENT_S = 0.1  # A force plate and the markers may each have placed it.


def stored_events(points: Points) -> tuple[StoredEvent, ...]:
    """The known events that fall within a file's frames, in order and each once."""
    events: list[StoredEvent] = []
    latest: dict[tuple[int, bool], tuple[float, StoredEvent]] = {}
    for label, time_s in sorted(points.events, key=lambda event: event[1]):
        letters = re.sub(r"[\W_]", "", label).casefold()
        match = next(filter(None, (name.fullmatch(letters) for name in _NAMES)), None)
        frame = (time_s - points.start_s) * (points.rate_hz or math.nan)
        if points.numbers is not None and len(points.numbers):  # Rows may be missing.
            counted = points.numbers - points.numbers[0]
            frame = float(np.interp(frame, counted, np.arange(len(counted)), -1, -1))
        if match and -0.5 < frame < len(points.xyz) - 0.5:
            kind = int(match["side"].startswith("r")), bool(match["strike"])
            if kind in latest and time_s - latest[kind][0] <= _SAME_EVENT_S:
                if match["how"] != "m":
                    continue
                events.remove(latest[kind][1])
            events.append(StoredEvent(*kind, frame))
            latest[kind] = time_s, events[-1]
    return tuple(events)
