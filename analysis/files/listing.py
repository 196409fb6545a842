"""Listing a data set whose names say who walks, and how."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from natsort import natsorted

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import MAX_FPS, MAX_ROWS, NAME_COLUMNS, ManifestEntry

Fields = dict[str, str]

_FIELD = re.compile(r"\{(\w*)(:d)?\}")
_CLUTTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
_MAX_WILDCARDS = 6  # In one name. The work of splitting a name grows as a power of this.


def find_walks(
    folder: Path | str, pattern: str, *, fps: float | None = None
) -> list[ManifestEntry]:
    """List the walks in `folder` whose paths match a pattern such as `{subject}/{view}_{walk}`.

    A field or `*` stands for part of one name. `{walk:d}` takes digits only, as does a field that
    directly follows another. A name that can be split in several ways is split as the other names
    suggest; if they suggest nothing, InputError is raised.
    """
    folder, parts = Path(folder), _parts(pattern)
    if fps is not None and not 0 < fps <= MAX_FPS:
        raise InputError(f"The frame rate must be above 0 and up to {MAX_FPS}, not {fps}.")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    found = list(islice(_matches(folder.absolute(), parts, [{}]), MAX_ROWS + 1))
    if not found:
        examples = islice(folder.glob("/".join("*" * len(parts))), 3)
        seen = ", ".join(path.relative_to(folder).as_posix() for path in examples) or "nothing"
        raise InputError(f"Nothing in {folder} matches {pattern!r}. At that depth it has: {seen}.")
    if len(found) > MAX_ROWS:
        raise InputError(f"{pattern!r} matches more than the limit of {MAX_ROWS:,} walks.")
    certain = {item for _, splits in found if len(splits) == 1 for item in splits[0].items()}
    return [
        ManifestEntry(path, fps=fps, **_likeliest(path, splits, certain)) for path, splits in found
    ]


def _parts(pattern: str) -> list[list[str]]:
    """For each level of folders, its fields, stars and literal texts."""
    names = {name for name, _ in _FIELD.findall(pattern)}
    if "subject" not in names or names - set(NAME_COLUMNS):
        allowed = ", ".join(f"{{{name}}}" for name in NAME_COLUMNS[1:])
        raise InputError(f"The pattern {pattern!r} needs {{subject}}, and may also use {allowed}.")
    explicit = re.sub(r"\}\{(\w+)(?=\})", r"}{\1:d", pattern)
    levels = filter(None, re.split(r"[/\\]", explicit))
    parts = [list(filter(None, re.split(r"(\{[\w:]*\}|\*)", level))) for level in levels]
    if any(sum(token[0] in "{*" for token in tokens) > _MAX_WILDCARDS for tokens in parts):
        raise InputError(f"{pattern!r} has more than {_MAX_WILDCARDS} fields in one name.")
    return parts


def _matches(
    path: Path, parts: Sequence[Sequence[str]], splits: list[Fields]
) -> Iterator[tuple[Path, list[Fields]]]:
    if not parts:
        yield path, splits
    elif path.is_dir():
        for child in natsorted(path.iterdir()):
            if not child.name.startswith(_CLUTTER):
                ways = {
                    tuple(way.items()): way
                    for known in splits
                    for way in _splits(child.name, parts[0], known)
                }
                if ways:
                    yield from _matches(child, parts[1:], list(ways.values()))


def _splits(name: str, tokens: Sequence[str], known: Fields) -> Iterator[Fields]:
    """Every way to read a name. No number is cut in two, and a repeated field has one value."""
    if not tokens:
        if not name:
            yield known
        return
    token, *rest = tokens
    field = _FIELD.fullmatch(token)
    if not field and token != "*":
        if name.startswith(token):
            yield from _splits(name[len(token) :], rest, known)
        return
    for end in range(1 if field else 0, len(name) + 1):
        value, left = name[:end], name[end:]
        if not field:
            yield from _splits(left, rest, known)
        elif (
            known.get(field[1], value) == value
            and (value.isdecimal() or not field[2])
            and not (value[-1].isdecimal() and left[:1].isdecimal())
        ):
            yield from _splits(left, rest, known | {field[1]: value})


def _likeliest(path: Path, splits: list[Fields], certain: set[tuple[str, str]]) -> Fields:
    support = [len(certain & split.items()) for split in splits]
    best = [split for split, count in zip(splits, support, strict=True) if count == max(support)]
    if len(best) > 1:
        raise InputError(
            f"{path} can be read as {best[0]} or as {best[1]}. Spell out more of the pattern; "
            "a field such as {walk:d} takes digits only."
        )
    return best[0]
