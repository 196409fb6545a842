"""What the headings of a table's columns say: a point and its axis, a time, a frame number."""

import re
from collections import Counter
from collections.abc import Sequence

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.readers.formats.layout import ClockColumns, NamedColumns
from gaitbench.analysis.skeleton.readers.formats.points import length_unit

_UNIT = re.compile(r"[\s_]*(?:[(\[]\s*(\w+)\s*[)\]]|[\s_](m|cm|mm|px))$")
_AXIS_LAST = re.compile(r"(.*?)[\W_]*(?:pos(?:ition)?)?[\W_]*([xyz])", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"([xyz])(?:[\W_]+(.+)|(\d+))", re.IGNORECASE)
_COMPONENT = re.compile(r"(.+)_(\d)")
_FRAME = re.compile(r"frames?(no|nr|num|number|index|idx|id|count)?")
_TIME = re.compile(
    r"t|p?ts|unix|epoch|utc|zeit|temps|tiempo|tempo|tijd|tid|czas|время|时间|時間|시간"
    r"|(?!.*(delta|code|zone))\w*(time|elapsed|stamp|clock)\w*?|"
)
_SECONDS = {
    1e-3: "ms|msecs?|millis(ec(ond)?s?)?",
    1e-6: "[uμ]s|[uμ]secs?|micros(ec(ond)?s?)?",
    1e-9: "ns|nsecs?|nanos(ec(ond)?s?)?",
    1.0: "s|secs?|seconds?",
}


def is_header(cells: list[str]) -> bool:
    """Whether a row names the axes of three points at least."""
    if sum(cell[-1:].isalpha() or cell[-1:] in ")]" or cell[:1].isalpha() for cell in cells) < 9:
        return False
    axes = Counter(axis[1] for axis in map(axis_of, _with_letters(cells)) if axis)
    return min(axes["x"], axes["y"], axes["z"]) >= 3


def axis_of(heading: str) -> tuple[str, str] | None:
    """The point and the axis that a heading such as `KneeLeft_x` or `X12` names."""
    name = _without_unit(heading)[0]
    if match := _AXIS_FIRST.fullmatch(name):
        return match[2] or match[3], match[1].lower()
    match = _AXIS_LAST.fullmatch(name)
    # "Frame index" ends as an x column does.
    return (match[1], match[2].lower()) if match and not _is_frame(name) else None


def named_columns(source: str, header: list[str]) -> NamedColumns:
    """The points of a header in which each heading names its point and its axis."""
    axes: dict[str, dict[str, int]] = {}
    for column, heading in enumerate(_with_letters(header)):
        axis = axis_of(heading)
        if axis and axes.setdefault(axis[0], {}).setdefault(axis[1], column) != column:
            raise InputError(f"{source} has two columns named {heading!r}.")
    return [(name, [at[a] for a in "xyz"]) for name, at in axes.items() if len(at) == 3]


def stated_unit(source: str, header: list[str]) -> str | None:
    """The unit of length in headings such as `Knee_x (mm)`."""
    units = {length_unit(_without_unit(heading)[1]) for heading in header if axis_of(heading)}
    stated = sorted(filter(None, units))
    if len(stated) > 1:
        raise InputError(
            f"{source} mixes the units {' and '.join(stated)}. Use one for all joints."
        )
    return stated[0] if stated else None


def clock_columns(header: Sequence[str]) -> ClockColumns:
    """The first column of frame numbers, and the first of times: with a unit, if one has any."""
    numbers = next((i for i, heading in enumerate(header) if _is_frame(heading)), None)
    times = [(i, time[0]) for i, heading in enumerate(header) if (time := _time_unit(heading))]
    stamps, stamp_s = min(times, key=lambda time: time[1] is None, default=(None, None))
    return ClockColumns(stamps, stamp_s, numbers)


def _words(heading: str) -> list[str]:
    """The words of a heading such as `elapsedMs` or `Time (Seconds)`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200])
    return re.findall(r"[^\W_]+", parted.casefold())


def _is_frame(heading: str) -> bool:
    return bool(_FRAME.fullmatch("".join(_words(heading))))


def _time_unit(heading: str) -> tuple[float | None] | None:
    """None if this is no heading of times; else the seconds in its unit, if it names one."""
    words = _words(heading)
    if not words or axis_of(heading):
        return None
    unit_s = next((s for s, units in _SECONDS.items() if re.fullmatch(units, words[-1])), None)
    return (unit_s,) if _TIME.fullmatch("".join(words[:-1] if unit_s else words)) else None


def _without_unit(heading: str) -> tuple[str, str]:
    heading = heading[:200]
    match = _UNIT.search(heading)
    return (heading[: match.start()], match[1] or match[2]) if match else (heading, "")


def _with_letters(header: list[str]) -> list[str]:
    """`LFEP_1, LFEP_2, LFEP_3`, as MATLAB heads a matrix, with x, y and z for the digits."""
    parts = [_COMPONENT.fullmatch(heading) for heading in header]
    if sum(map(bool, parts)) < len(header) - 2:
        return header
    digits: dict[str, str] = {}
    for part in filter(None, parts):
        digits[part[1]] = "".join(sorted(digits.get(part[1], "") + part[2]))
    return [
        f"{part[1]}_{'xyz'[digits[part[1]].index(part[2])]}"
        if part and digits[part[1]] in ("123", "012")
        else heading
        for part, heading in zip(parts, header, strict=True)
    ]
