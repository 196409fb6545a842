"""Enrolling subjects and identifying a walker. A model is biometric data."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.archive import Archive, reading_archive, write_archive
from gaitbench.analysis.gait.discriminant import LIKENESS, Discriminant
from gaitbench.analysis.gait.gallery import Gallery
from gaitbench.analysis.gait.history import Array, History, TooShort, Walk, are_several_people
from gaitbench.analysis.gait.methods import BANDS, MATCHERS, GaitMethod, describe_walks
from gaitbench.analysis.gait.roles import (
    BACKGROUND,
    GALLERY,
    PROBE,
    TrainingSet,
    require_roles,
    views_of,
    with_role,
)
from gaitbench.analysis.gait.splits import require_one_subject_each
from gaitbench.analysis.progress import Progress

FORMAT, VERSION = "gait model", 2
_ONE_CROSSING = Remedy("take one of the walks", "crossing")


class SeveralPeople(InputError):
    """Crossings that were given as one person's are identified as different people."""


@dataclass(frozen=True, repr=False)
class GaitModel:
    """The enrolled subjects, as one method knows them. Made by `enroll`."""

    method: GaitMethod
    galleries: tuple[Gallery, ...]  # For each view and descriptor, the richest descriptor first.
    too_short: tuple[str, ...] = ()  # A sentence on each walk that was passed over. Not stored.

    @property
    def subjects(self) -> list[str]:
        return sorted({subject for gallery in self.galleries for subject in gallery.subjects})

    @property
    def thresholds(self) -> dict[str, float]:
        """By view, for the richest descriptor."""
        richest = self.galleries[0].descriptor
        return {one.view: one.threshold for one in self.galleries if one.descriptor == richest}

    def __repr__(self) -> str:
        views = f", in views {', '.join(self.thresholds)}" if any(self.thresholds) else ""
        return f"<GaitModel by {self.method}: {len(self.subjects)} subjects{views}>"


@dataclass(frozen=True, repr=False)
class Identification:
    """Who a walker is. `subject` is None for a stranger; `ranking` and `scores` are best first."""

    subject: str | None
    ranking: tuple[str, ...]
    scores: tuple[float, ...]
    threshold: float
    view: str
    crossings: dict[str, str | None] = field(default_factory=dict)
    """If several were given, whom each is taken for alone, by its name."""

    def __repr__(self) -> str:
        return (
            f"<Identification: {self.subject or 'unknown'}; {self.ranking[0]} scores "
            f"{self.scores[0]:.2f}, and a name needs {self.threshold:.2f}>"
        )


def enroll(
    walks: Sequence[Walk], method: GaitMethod = BANDS, progress: Progress | None = None
) -> GaitModel:
    """Build a model that identifies the subjects of some walks, for each view apart.

    Probes and short walks are passed over.

    Raises TooShort if that would leave a subject with no walk.
    """
    require_roles(walks)
    require_one_subject_each(walks)
    walks = [walk for walk in walks if method.learns_from(walk.role) and walk.role != PROBE]
    galleries = []
    for descriptor in method.descriptors(walk.history for walk in walks):
        described, too_short = describe_walks(walks, method, descriptor, progress)
        gallery, background = (with_role(described, role) for role in (GALLERY, BACKGROUND))
        wanted = {walk.subject for walk in walks if walk.role != BACKGROUND}
        if lost := sorted(wanted - {one.first.subject for one in gallery}):
            raise TooShort("\n".join([f"No walk of {', '.join(lost)} can be used.", *too_short]))
        views = views_of(gallery)
        if set(views) & set(views_of(background)):  # It then shows how other cameras differ.
            views = views_of(gallery + background)
        for done, view in enumerate(views, start=1):
            galleries.append(Gallery.learn(TrainingSet.of(view, gallery, background), descriptor))
            if progress:
                progress("Learning", done, len(views))
    return GaitModel(method, tuple(galleries), tuple(too_short))


def identify(
    model: GaitModel, walk: History | Sequence[History], view: str | None = None
) -> Identification:
    """Rank the subjects for a walk, or for several crossings of one person.

    The view is the model's that the walk looks most like, unless it is given.
    """
    crossings = [walk] if isinstance(walk, History) else walk
    if are_several_people(crossings):
        raise SeveralPeople(
            f"{crossings[0].name} is of a video in which several people walk.", _ONE_CROSSING
        )
    galleries = [gallery for gallery in model.galleries if view in (None, gallery.view)]
    if not galleries:
        known = ", ".join(map(repr, model.thresholds))
        raise InputError(f"The model has no view {view!r}. It has {known}.")
    if len(galleries) > 1 and model.method.name == "hmh":
        raise InputError(
            "The model has several views, which hmh cannot tell apart.",
            Remedy("choose one", "view"),
        )
    descriptor = galleries[0].descriptor
    if descriptor == "cosines":
        descriptor = model.method.descriptors(crossings)[0]
    samples = model.method.describe(crossings, descriptor)
    gallery = min(
        (one for one in galleries if one.descriptor == descriptor),
        key=lambda one: one.unlikeness(samples),
    )
    alone = {}
    if len(crossings) > 1 and not model.method.takes_three_steps:
        alone = _each_alone(model, crossings, gallery.view)
    scores = gallery.matcher.scores(samples)
    order = np.argsort(-scores)
    ranking = tuple(gallery.subjects[index] for index in order)
    subject = ranking[0] if scores.max() >= gallery.threshold else None
    return Identification(
        subject, ranking, tuple(scores[order].tolist()), gallery.threshold, gallery.view, alone
    )


def save_gait_model(model: GaitModel, out: Path | str, *, force: bool = False) -> None:
    """Save a model as a versioned archive of plain arrays, which only its owner may read."""
    galleries = []
    arrays: dict[str, Array] = {}
    for index, one in enumerate(model.galleries):
        keys = "view", "descriptor", "subjects", "threshold"
        galleries.append({key: getattr(one, key) for key in keys})
        arrays |= _flattened(one.matcher, str(index)) | {f"{index}/typical": one.typical}
    settings = {"method": asdict(model.method), "galleries": galleries}
    write_archive(Path(out), FORMAT, VERSION, settings, arrays, force=force)


def load_gait_model(path: Path | str) -> GaitModel:
    """Open a model that any release of gaitbench has saved. No code in the file is run.

    Raises InputError for a damaged, foreign or newer one.
    """
    with reading_archive(Path(path), FORMAT, VERSION) as archive:
        method, stored = GaitMethod(**archive.settings["method"]), archive.settings["galleries"]
        if archive.version == 1:
            descriptor = "signature" if method.name == "bands" else "steps"
            stored = [one | {"descriptor": descriptor} for one in stored]
        if not stored:
            raise ValueError("it has no subjects")
        return GaitModel(method, tuple(_gallery(archive, *one) for one in enumerate(stored)))


def _gallery(archive: Archive, index: int, stored: dict[str, Any]) -> Gallery:
    descriptor, subjects = stored["descriptor"], tuple(map(str, stored["subjects"]))
    matcher = _rebuilt(MATCHERS[descriptor], str(index), archive.arrays)
    typical = archive.arrays[f"{index}/typical"]
    samples: NDArray = typical.reshape(1, -1)
    if isinstance(matcher, Discriminant):
        samples = np.zeros(1, LIKENESS)
        samples["images"] = typical
    trial = matcher.scores(samples)
    if trial.shape != (len(subjects),) or not np.isfinite(trial).all():
        raise ValueError("its arrays do not fit its subjects")
    view, threshold = str(stored["view"]), float(stored["threshold"])
    return Gallery(view, descriptor, subjects, matcher, threshold, typical)


def _flattened(part: Any, name: str) -> dict[str, Array]:
    if not is_dataclass(part):
        return {name: part}
    inner = (_flattened(value, f"{name}/{key}") for key, value in vars(part).items())
    return {key: array for arrays in inner for key, array in arrays.items()}


def _rebuilt(kind: Any, name: str, arrays: Mapping[str, Array]) -> Any:
    if not is_dataclass(kind):
        return arrays[name]
    return kind(*(_rebuilt(one.type, f"{name}/{one.name}", arrays) for one in fields(kind)))  # type: ignore[operator]


def _each_alone(model: GaitModel, crossings: Sequence[History], view: str) -> dict[str, str | None]:
    """Identify the crossings one by one. Raises SeveralPeople if they get different names."""
    named = []
    for history in crossings:
        with suppress(TooShort):
            named.append((history.name, identify(model, history, view).subject))
    if len({who for _, who in named} - {None}) > 1:
        verdicts = "; ".join(f"{name} is {who or 'unknown'}" for name, who in named)
        raise SeveralPeople(
            f"These crossings seem to be of different people: {verdicts}. "
            "Identify them one at a time.",
            _ONE_CROSSING,
        )
    return dict(named)
