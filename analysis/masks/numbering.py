"""Which of a folder's images are one walk's frames, and when each was taken, from their names."""

import filecmp
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from gaitbench.analysis.errors import InputError

MAX_GAP_FRAMES = 100
"""Four seconds or so. After a longer gap, it is another walk."""

_NUMBER = re.compile(r"[0-9]+")
_DECIMAL = re.compile(r"([0-9]+\.[0-9]+)\D*$")
_CLOCK = re.compile(r"(\d\d)\D(\d\d)\D(\d\d)\D(\d{3,9})\D*$")
_DATE = r"(?<!\d)20\d\d\D?[01]\d\D?[0-3]\d"
_PACKED_CLOCK = re.compile(
    rf"(?:{_DATE}\D?|(?<!\d))([012]\d)([0-5]\d)([0-5]\d)\D?(\d{{3}}|\d{{6}})\D*$"
)
_DAY_S = 86_400
_COUNTER_BELOW = 10**16  # A larger number may be a date and a time, run together.
_RESAMPLED = re.compile(r"frame-\d{6}\.\d+")


@dataclass(frozen=True)
class Numbering:
    """Files in order of time, each with its place among the frames and the number in its name."""

    files: list[Path]
    places: Sequence[int]
    numbers: Sequence[int | None]
    notes: tuple[str, ...] = ()


def number_frames(images: Sequence[Path], is_photograph: Callable[[Path], bool]) -> Numbering:
    """Pass over copies, photographs and strays. Raises InputError for more than one walk."""
    images = natsorted(images, key=lambda file: (file.stem, file.suffix), alg=ns.IGNORECASE)
    if any(_RESAMPLED.fullmatch(file.stem) for file in images):
        # Masks stored by version 0.1 from a video of varying rate are evenly spaced as they are.
        return _in_order(images)
    series = _series(images)
    if len(series) > 1:
        masks = [
            files
            for files in series
            if len(files) == 1 or not is_photograph(files[len(files) // 2])
        ]
        if not masks or (len(masks[0]) == 1 < len(series[0])):  # Photographs, with stray pictures.
            masks = series[:1]
        series = _series(_without_copies(list(chain(*masks))), by_format=False)
    frames, *others = series
    if _take_turns(frames[len(frames) // 2 :][:4], is_photograph):
        frames = [file for file in frames if not is_photograph(file)]
    if len(frames) <= len(others):  # Pictures with names of their own, not a sequence.
        return _in_order(natsorted(chain(*series), key=_stem, alg=ns.IGNORECASE))
    if others and len(others[0]) > max(1, len(frames) // 20):
        raise _several_walks(frames[0], others[0][0])
    frames = natsorted(frames, key=_stem, alg=ns.IGNORECASE)
    stem, formats = Counter(file.stem for file in frames).most_common(1)[0]
    if formats > 1:
        raise InputError(f"{frames[0].parent} holds frame {stem} in {formats} formats. Keep one.")
    kept = set(frames)
    passed = [file.name for file in images if file not in kept]
    note = f"Not frames of this walk: {passed[0]}" if passed else ""
    note += f" and {len(passed) - 1} more." if len(passed) > 1 else "."
    return _timed(frames, (note,) if passed else ())


def places_of(times: Sequence[float]) -> tuple[list[int], float]:
    """Return the frame that each of these rising times falls on, and the time between frames."""
    steps = np.diff(times)
    if not len(steps):
        return [0], 1
    usual = np.quantile(steps, 0.35, method="lower")  # Even if most steps span a gap.
    step = float(steps[np.abs(steps / usual - 1) < 0.25].mean())
    # A clock that only jitters needs its step exactly, or frames would be lost that never were.
    exact = float(steps[(usual / 2 < steps) & (steps <= 1.5 * usual)].mean())
    for _ in range(2):
        counted = np.cumsum([0, *np.maximum(np.round(steps / exact), 1)]).astype(int)
        exact = float(np.polyfit(counted, times, 1)[0])
    if np.ptp(times - exact * counted) < 0.75 * exact:
        return counted.tolist(), exact
    places = np.floor((np.asarray(times) - times[0]) / step + 0.5).astype(int)
    counted = np.arange(len(places))
    return (np.maximum.accumulate(places - counted) + counted).tolist(), step


def _stem(file: Path) -> str:
    return file.stem


def _series(files: Sequence[Path], *, by_format: bool = True) -> list[list[Path]]:
    """Groups of files whose names differ only in their numbers, the largest first."""
    groups = defaultdict(list)
    for file in files:
        groups[_NUMBER.sub("0", file.name if by_format else file.stem).casefold()].append(file)
    return sorted(groups.values(), key=len, reverse=True)


def _take_turns(files: Sequence[Path], is_photograph: Callable[[Path], bool]) -> bool:
    """Whether photographs and their masks share one sequence of numbers."""
    kinds = pairwise(map(is_photograph, files))
    return len(files) > 2 and all(one != other for one, other in kinds)


def _without_copies(files: Sequence[Path]) -> list[Path]:
    """A copy has its original's bytes, and its name with words or a bracket added."""
    by_name = {file.name: file for file in files}

    def is_copy(file: Path) -> bool:
        cuts = [match.start() for match in re.finditer(r"[\W_]", file.stem)]
        stems = [part for cut in cuts for part in (file.stem[:cut], file.stem[cut + 1 :])]
        originals = (by_name.get(stem + file.suffix) for stem in stems)
        return any(one and filecmp.cmp(one, file, shallow=False) for one in originals)

    return [file for file in files if not is_copy(file)]


def _timed(files: list[Path], notes: tuple[str, ...]) -> Numbering:
    stamps = _stamps(files)
    if stamps is None:
        return _in_order(files, notes)
    times, files = map(list, zip(*sorted(zip(stamps, files, strict=True)), strict=True))
    if len(set(times)) < len(times):
        twin = int(np.diff(times).argmin())
        raise _several_walks(files[twin], files[twin + 1])
    places, _ = places_of([time - times[0] for time in times])
    if places[-1] and (gaps := np.diff(places)).max() > MAX_GAP_FRAMES:
        raise _several_walks(files[gaps.argmax()], files[gaps.argmax() + 1])
    numbers = [time if isinstance(time, int) and time < 2**53 else None for time in times]
    return Numbering(files, places, numbers, notes)


def _stamps(files: Sequence[Path]) -> Sequence[float] | None:
    """The number in each name that tells the time; None if the names have none."""
    fields = list(zip(*(map(int, _NUMBER.findall(file.stem)) for file in files), strict=True))
    varying = [field for field in fields if len(set(field)) > 1] or fields[-1:]
    if not varying:
        return None
    clocks = [_CLOCK.search(file.stem) or _PACKED_CLOCK.search(file.stem) for file in files]
    if all(clocks) and (len(varying) > 1 or varying[0][0] >= _COUNTER_BELOW):
        return _times_of_day([clock.groups() for clock in clocks if clock])
    if len(varying) == 1:
        return varying[0]
    counts = [len(set(field)) for field in varying]
    if counts[0] == len(files) or min(counts) > len(files) / 2:  # A counter beside a time stamp.
        return varying[counts.index(max(counts))]
    decimals = [float(match[1]) for file in files if (match := _DECIMAL.search(file.stem))]
    if len(decimals) == len(files) and np.diff(sorted(decimals)).max() < 0.5:
        return decimals
    walks = varying[counts.index(min(counts))]
    raise _several_walks(files[0], files[next(n for n, one in enumerate(walks) if one != walks[0])])


def _times_of_day(clocks: Sequence[Sequence[str]]) -> list[float]:
    """Seconds from (hours, minutes, seconds, decimals). They count on past midnight."""
    times = [3600 * int(h) + 60 * int(m) + float(f"{s}.{part}") for h, m, s, part in clocks]
    # A clock of 12 hours goes back to 1 after 12:59. No walk spans half a period.
    period = _DAY_S if max(times) >= 13 * 3600 else _DAY_S / 2
    latest = max(times)
    return [time + period * (latest - time > period / 2) for time in times]


def _in_order(files: list[Path], notes: tuple[str, ...] = ()) -> Numbering:
    return Numbering(files, range(len(files)), [None] * len(files), notes)


def _several_walks(one: Path, other: Path) -> InputError:
    return InputError(
        f"{one.parent} holds more than one sequence of frames: {one.name} and {other.name} are "
        "not of the same. Give each walk a folder of its own."
    )
