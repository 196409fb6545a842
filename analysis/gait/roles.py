"""What each walk of a manifest is for: to be enrolled, to probe with, or only to teach."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry
from gaitbench.analysis.gait.history import Walk
from gaitbench.analysis.gait.methods import Described

GALLERY, PROBE, BACKGROUND = ROLES = "gallery", "probe", "background"


def require_roles(rows: Sequence[Walk] | Sequence[ManifestEntry]) -> None:
    """Refuse roles that are unknown, contradict each other or leave nobody to enrol.

    A walk with no role is in the gallery. Beside rows that say `gallery` it is refused, since its
    role may have been forgotten.
    """
    people: dict[str, set[str]] = {}
    for row in rows:
        people.setdefault(row.role, set()).add(row.subject)
    if odd := sorted(people.keys() - {"", *ROLES}):
        raise InputError(f"{odd[0]!r} is not a role. Choose from {', '.join(ROLES)}.")
    if "" in people and GALLERY in people:
        raise InputError(f"A walk of {min(people[''])} has no role. Give every row one.")
    background = people.pop(BACKGROUND, set())
    if both := sorted(background & set().union(*people.values())):
        raise InputError(
            f"Background people only teach, and are never named, but {', '.join(both)} would also "
            "be enrolled or probed. Keep each person in the background or out of it."
        )
    if not people.keys() - {PROBE}:
        raise InputError("There is no walk to enrol. Give some the role gallery.")


def with_role(described: Sequence[Described], role: str) -> list[Described]:
    """Select the walks of one role. A walk with none is in the gallery."""
    return [one for one in described if (one.first.role or GALLERY) == role]


def in_view(described: Sequence[Described], *views: str) -> list[Described]:
    """Select the walks that are seen in any of these views."""
    return [one for one in described if one.first.view in views]


def views_of(described: Sequence[Described]) -> list[str]:
    """List the views that occur, in order of first appearance."""
    return list(dict.fromkeys(one.first.view for one in described))


@dataclass(frozen=True)
class TrainingSet:
    """The walks from which a matcher learns to know walkers who are seen in `view`."""

    view: str
    enrolled: Sequence[Described]
    background: Sequence[Described]

    @classmethod
    def of(cls, view: str, gallery: Sequence[Described], background: Sequence[Described]) -> Self:
        """Walks in that view serve if there are any. The background bridges it to other views."""
        enrolled = in_view(gallery, view) or gallery
        training = cls(view, enrolled, in_view(background, view, *views_of(enrolled)) or background)
        if len(training.people) < 2:
            raise InputError(
                f"{training.subjects[0]} is the only subject{f' in view {view}' if view else ''}. "
                "A walker is known by how they differ from others, so list at least two."
            )
        return training

    @property
    def walks(self) -> list[Described]:
        return [*self.enrolled, *self.background]

    @property
    def subjects(self) -> list[str]:
        return sorted({one.first.subject for one in self.enrolled})

    @property
    def people(self) -> list[str]:
        """The subjects, and then the background."""
        return self.subjects + sorted({one.first.subject for one in self.background})

    @property
    def walkers(self) -> NDArray[np.intp]:
        """For each of `walks`, whose it is among `people`."""
        numbers = {name: number for number, name in enumerate(self.people)}
        return np.array([numbers[one.first.subject] for one in self.walks], np.intp)

    @property
    def cameras(self) -> NDArray[np.intp]:
        """For each of `walks`, a number for its view. That of `view` is 0."""
        views = [self.view, *views_of(self.walks)]
        return np.array([views.index(one.first.view) for one in self.walks], np.intp)
