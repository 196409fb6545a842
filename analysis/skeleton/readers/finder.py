"""Looking up a file's points by the names in `marker_sets`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.skeleton.readers.names import plain

SIDES = ("Left", "Right")
# A worse recipe is preferred only if the better is seen in less than this share of its frames.
_SEEN_ENOUGH = 0.75
# A word that begins this many names is no part of them, unless it gives the side.
_LEAST_SHARING = 6
_MOST_PREFIXES = 4  # Words taken off, as in `Skeleton 1 Bip01 L Thigh`.
_SIDE = re.compile(r"l|r|left|right", re.IGNORECASE)


class Finder:
    """`seen[frame, point]` tells which points are ever there. A recipe gives their indices."""

    def __init__(self, source: str, names: Sequence[str], seen: NDArray[np.bool]) -> None:
        self._source, self._names, self._seen = source, names, seen
        self._indices = defaultdict(list)
        for i, name in enumerate(_without_prefixes(names)):
            self._indices[plain(name).removesuffix("4x4")].append(i)

    def has(self, recipes: str) -> bool:
        """Whether the file has one of these names, on either side."""
        spellings = (s for name in recipes.split() for side in SIDES for s in _sided(name, side))
        return any(spelling in self._indices for spelling in spellings)

    def given(self, name: str, joint: str) -> int:
        """The point that a joint map names, with or without its person's name."""
        whole = [i for i, own in enumerate(self._names) if own.casefold() == name.casefold()]
        found = whole or [i for i, own in enumerate(self._names) if plain(own) == plain(name)]
        found = found or self._indices.get(plain(name), [])
        if len(found) != 1:
            raise InputError(
                f"{self._source} has {len(found) or 'no'} points named {name!r}; {joint} needs one."
            )
        return found[0]

    def central(self, recipes: str) -> list[int]:
        """The points of the best recipe, or none."""
        return self._best(recipes, [""]).get("", [])

    def sided(self, recipes: str, sides: Sequence[str] = SIDES) -> dict[str, list[int]]:
        """The points for each side that has any: by one recipe if possible, lest it seem lame."""
        found = self._best(recipes, sides)
        for side in sides:
            if side not in found:
                found |= self._best(recipes, [side])
        return found

    def matching(self, stems: str, side: str) -> list[int]:
        """The points named by a side and then the pattern `stems`, the most often seen first."""
        pattern = re.compile(f"(?:{side.lower()}|{side[0].lower()})(?:{stems})")
        found = (at for name, at in self._indices.items() if pattern.fullmatch(name))
        frames = Counter({at[0]: self.frames_with(at) for at in found if len(at) == 1})
        return [point for point, count in frames.most_common() if count]

    def frames_with(self, points: Sequence[int]) -> int:
        """In how many frames all of these points are seen."""
        return int(self._seen[:, points].all(axis=1).sum())

    def _best(self, recipes: str, sides: Sequence[str]) -> dict[str, list[int]]:
        options = []
        for recipe in recipes.split():
            named = {s: [self._named(name, s) for name in recipe.split("+")] for s in sides}
            named = {side: parts for side, parts in named.items() if all(parts)}
            frames = sum(self.frames_with([at[0] for at in parts]) for parts in named.values())
            if frames:
                options.append((frames, named))
            if frames >= _SEEN_ENOUGH * len(sides) * len(self._seen):  # No later one can win.
                break
        most = max((frames for frames, _ in options), default=0)
        best = next((named for frames, named in options if frames >= _SEEN_ENOUGH * most), {})
        return {side: [self._only(at) for at in parts] for side, parts in best.items()}

    def _named(self, name: str, side: str) -> list[int]:
        for spelling in _sided(name, side) if side else [name]:
            if found := [i for i in self._indices.get(spelling, ()) if self._seen[:, i].any()]:
                return found
        return []

    def _only(self, found: list[int]) -> int:
        if len(found) > 1:
            raise InputError(
                f"{self._source} has {len(found)} points that could be the same joint: "
                f"{', '.join(self._names[i] for i in found)}. Keep one person to a file.",
                Remedy("choose among them, by their whole names", "joint_map"),
            )
        return found[0]


def _sided(name: str, side: str) -> list[str]:
    """`V_` begins Cortex's virtual markers."""
    word, letter = side.lower(), side[0].lower()
    if "#" in name:
        return [name.replace("#", word), name.replace("#", letter)]
    return [name + word, word + name, letter + name, name + letter, f"v{letter}{name}"]


def _without_prefixes(names: Sequence[str]) -> list[str]:
    """Names without a rig's or a person's, as in `Bip01 L Thigh` and `Skeleton 1_LThigh`."""
    names = [re.sub(r"^mixamorig\d*", "", name.rpartition(":")[2]) for name in names]
    for _ in range(_MOST_PREFIXES):
        parted = [re.split(r"[ _]", name, maxsplit=1) for name in names]
        counts = Counter(parts[0] for parts in parted if len(parts) == 2)
        shared = {w for w, n in counts.items() if n >= _LEAST_SHARING and not _SIDE.fullmatch(w)}
        names = [p[-1] if p[0] in shared else name for p, name in zip(parted, names, strict=True)]
    return names
