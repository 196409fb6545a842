"""The subjects as one camera sees them, and the score below which a walker is a stranger."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.gait.discriminant import Discriminant, facing_one_way, halves
from gaitbench.analysis.gait.history import Array
from gaitbench.analysis.gait.hmh import Network
from gaitbench.analysis.gait.methods import Descriptor, Matcher
from gaitbench.analysis.gait.roles import TrainingSet, in_view

# Chosen on galleries of 2 to 50 of CASIA B's subjects 001-074, and on CASIA A, so that about one
# stranger in a hundred is named.
STRANGER_SDS = 2.5
SHARE_OF_OWN_SCORE, SHARE_OF_HALVES = 0.6, 0.85
LEAST_SCORE, LEAST_SCORE_PER_DOUBLING = 0.24, 0.036  # For two subjects, and as they grow.
_FOLDS = 10


@dataclass(frozen=True, repr=False)
class Gallery:
    """One view of the enrolled subjects, with the matcher that scores a walk against them."""

    view: str
    descriptor: Descriptor
    subjects: tuple[str, ...]
    matcher: Matcher
    threshold: float  # A walk whose best score is lower is a stranger's.
    typical: Array  # The mean description, by which a walk's view is recognised.

    @classmethod
    def learn(cls, training: TrainingSet, descriptor: Descriptor) -> Self:
        seen = replace(training, enrolled=in_view(training.walks, training.view), background=[])
        samples = np.concatenate([one.samples for one in seen.walks])
        if descriptor != "steps":
            samples = facing_one_way(samples, seen.walkers, seen.cameras)["images"][:, 0]
        matcher, threshold = (
            fit_matcher(training, descriptor),
            stranger_threshold(training, descriptor),
        )
        subjects = tuple(training.subjects)
        return cls(training.view, descriptor, subjects, matcher, threshold, samples.mean(axis=0))

    def unlikeness(self, samples: NDArray) -> float:
        """How far a walk is from those that this camera sees."""
        if isinstance(self.matcher, Discriminant):
            return self.matcher.distance(samples, self.typical)
        return float(np.abs(self.typical - samples.mean(axis=0)).sum())


def fit_matcher(training: TrainingSet, descriptor: Descriptor) -> Discriminant | Network:
    """Train the descriptor's matcher. Its scores are in the order of `training.subjects`."""
    samples = [one.samples for one in training.walks]
    if descriptor == "steps":
        return Network.fit(samples, training.walkers)
    return Discriminant.fit(samples, training.walkers, training.cameras, len(training.subjects))


def stranger_threshold(training: TrainingSet, descriptor: Descriptor) -> float:
    """Choose the least score at which a walker is identified.

    It is well above what people score when they are left out, and near the subjects' own scores.
    The second rule matters where the people are few, and so are poor stand-ins for strangers.
    The least score is for masks so ragged that both kinds of score are low.
    """
    strangers, own = _held_out_scores(training, descriptor)
    limits = [LEAST_SCORE + LEAST_SCORE_PER_DOUBLING * np.log2(len(training.subjects) / 2)]
    if strangers:
        limits.append(np.mean(strangers) + STRANGER_SDS * np.std(strangers))
    if own:
        limits.append(SHARE_OF_OWN_SCORE * np.median(own))
    elif len(training.enrolled) == len(training.subjects) and not training.background:
        limits.append(SHARE_OF_HALVES * np.median(_scores_of_halves(training, descriptor)))
    return float(max(limits))


def _held_out_scores(
    training: TrainingSet, descriptor: Descriptor
) -> tuple[list[float], list[float]]:
    """Each fold leaves out some people, and one walk of each subject who has another."""
    people, seen = training.people, in_view(training.walks, training.view) or training.enrolled
    by_subject = [
        [one for one in training.enrolled if one.first.subject == name]
        for name in training.subjects
    ]
    strangers, own = [], []
    for fold in range(min(len(people), _FOLDS)):
        absent = set(people[fold::_FOLDS])
        if len(people) == 2 or absent >= set(training.subjects):
            absent = set()
        present = [walks for walks in by_subject if walks[0].first.subject not in absent]
        held = {at: walks[fold % len(walks)] for at, walks in enumerate(present) if len(walks) > 1}
        enrolled = [one for walks in present for one in walks if one not in held.values()]
        background = [one for one in training.background if one.first.subject not in absent]
        matcher = fit_matcher(TrainingSet(training.view, enrolled, background), descriptor)
        strangers += [matcher.scores(w.samples).max() for w in seen if w.first.subject in absent]
        if seen[0] in training.enrolled:  # Scores within a view say nothing of those across views.
            own += [matcher.scores(one.samples)[subject] for subject, one in held.items()]
    return strangers, own


def _scores_of_halves(training: TrainingSet, descriptor: Descriptor) -> list[float]:
    """Where each subject has one walk: what its second half scores, with the first enrolled."""
    parts: list[list[NDArray]] = [
        np.array_split(one.samples, 2) if descriptor == "steps" else halves(one.samples)
        for one in training.enrolled
    ]
    firsts = [
        replace(one, samples=two[0]) for one, two in zip(training.enrolled, parts, strict=True)
    ]
    matcher = fit_matcher(replace(training, enrolled=firsts), descriptor)
    return [matcher.scores(two[1])[who] for two, who in zip(parts, training.walkers, strict=True)]
