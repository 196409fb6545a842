"""Enrolling subjects and naming a walker. A model is biometric data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.archive import reading_archive, write_archive
from gaitbench.analysis.gait.history import Array, History, Walk
from gaitbench.analysis.gait.methods import (
    BANDS,
    Described,
    GaitMethod,
    Matcher,
    describe_walks,
)
from gaitbench.analysis.gait.threshold import stranger_threshold
from gaitbench.analysis.progress import Progress

FORMAT, VERSION = "gait model", 1


@dataclass(frozen=True)
class Gallery:
    """The subjects as one camera sees them."""

    view: str
    subjects: tuple[str, ...]
    matcher: Matcher
    threshold: float  # A walk whose best score is lower is a stranger's.
    typical: Array  # The mean description, by which a walk's view is recognised.


@dataclass(frozen=True)
class GaitModel:
    method: GaitMethod
    galleries: tuple[Gallery, ...]

    @property
    def subjects(self) -> list[str]:
        return sorted({subject for gallery in self.galleries for subject in gallery.subjects})


@dataclass(frozen=True)
class Identification:
    """`subject` is None for a stranger. `ranking` and `scores` are best first."""

    subject: str | None
    ranking: tuple[str, ...]
    scores: tuple[float, ...]
    threshold: float
    view: str


def enroll(
    walks: Sequence[Walk], method: GaitMethod = BANDS, progress: Progress | None = None
) -> GaitModel:
    """Learn two or more subjects, from one or more walks each. Each view is learnt apart."""
    described = describe_walks(walks, method, progress)
    return GaitModel(method, tuple(_gallery(group, method) for group in by_view(described)))


def identify(
    model: GaitModel, walk: History | Sequence[History], view: str | None = None
) -> Identification:
    """Rank the subjects for a walk, or for several crossings of one person.

    The view is the enrolled one that the walk looks most like, unless it is given.
    """
    crossings = [walk] if isinstance(walk, History) else walk
    galleries = [gallery for gallery in model.galleries if view in (None, gallery.view)]
    if not galleries:
        known = ", ".join(repr(gallery.view) for gallery in model.galleries)
        raise InputError(f"The model has no view {view!r}. It has {known}.")
    if len(galleries) > 1 and model.method.name == "hmh":
        raise InputError(
            "The model has several views, which hmh cannot tell apart.",
            Remedy("choose one", "view"),
        )
    samples = model.method.describe(crossings)
    gallery = min(galleries, key=lambda one: np.abs(one.typical - samples.mean(axis=0)).sum())
    if len(crossings) > 1 and model.method.name == "bands":
        _require_one_person(model, crossings, gallery.view)
    scores = gallery.matcher.scores(samples)
    order = np.argsort(-scores)
    ranking = tuple(gallery.subjects[index] for index in order)
    subject = ranking[0] if scores.max() >= gallery.threshold else None
    return Identification(
        subject, ranking, tuple(scores[order].tolist()), gallery.threshold, gallery.view
    )


def by_view(described: Sequence[Described]) -> list[list[Described]]:
    """Group walks by view. Raises InputError for a view with fewer than two subjects."""
    groups: dict[str, list[Described]] = {}
    for one in described:
        groups.setdefault(one.first.view, []).append(one)
    if not groups:
        raise InputError("There are no walks.")
    for view, group in groups.items():
        if len({one.first.subject for one in group}) < 2:
            where = f" in view {view}" if view else ""
            raise InputError(
                f"{group[0].first.subject} is the only subject{where}. A walker is known by how "
                "they differ from others, so list at least two."
            )
    return list(groups.values())


def save_gait_model(model: GaitModel, out: Path | str, *, force: bool = False) -> None:
    """Write a versioned archive of plain arrays, which only its owner may read."""
    galleries = []
    arrays: dict[str, Array] = {}
    for index, one in enumerate(model.galleries):
        galleries.append({"view": one.view, "subjects": one.subjects, "threshold": one.threshold})
        named = asdict(one.matcher) | {"typical": one.typical}
        arrays |= {f"{index}/{name}": array for name, array in named.items()}
    settings = {"method": asdict(model.method), "galleries": galleries}
    write_archive(Path(out), FORMAT, VERSION, settings, arrays, force=force)


def load_gait_model(path: Path | str) -> GaitModel:
    """Runs no code from the file. Raises InputError for a damaged, foreign or newer one."""
    with reading_archive(Path(path), FORMAT, VERSION) as archive:
        method, galleries = GaitMethod(**archive.settings["method"]), []
        for index, stored in enumerate(archive.settings["galleries"]):
            arrays = (archive.arrays[f"{index}/{field.name}"] for field in fields(method.matcher))
            matcher, subjects = method.matcher(*arrays), tuple(map(str, stored["subjects"]))
            typical = archive.arrays[f"{index}/typical"].reshape(method.features)
            trial = matcher.scores(typical[None])
            if trial.shape != (len(subjects),) or not np.isfinite(trial).all():
                raise ValueError("its arrays do not fit its subjects")
            view, threshold = str(stored["view"]), float(stored["threshold"])
            galleries.append(Gallery(view, subjects, matcher, threshold, typical))
        if not galleries:
            raise ValueError("it has no subjects")
        return GaitModel(method, tuple(galleries))


def _gallery(described: Sequence[Described], method: GaitMethod) -> Gallery:
    names, subjects = np.unique([one.first.subject for one in described], return_inverse=True)
    samples = [one.samples for one in described]
    return Gallery(
        view=described[0].first.view,
        subjects=tuple(names.tolist()),
        matcher=method.matcher.fit(samples, subjects),
        threshold=stranger_threshold(method.matcher, samples, subjects),
        typical=np.mean([one.mean(axis=0) for one in samples], axis=0),
    )


def _require_one_person(model: GaitModel, crossings: Sequence[History], view: str) -> None:
    named = {history.name: identify(model, history, view).subject for history in crossings}
    if len(set(named.values()) - {None}) > 1:
        verdicts = "; ".join(f"{name} is {who or 'unknown'}" for name, who in named.items())
        raise InputError(
            f"These crossings seem to be of different people: {verdicts}. "
            "Identify them one at a time.",
            Remedy("take one crossing of a video", "crossing"),
        )
