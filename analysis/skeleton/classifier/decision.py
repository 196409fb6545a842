"""From the evidence of a window, or the mean evidence of a recording, to a label."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NORMAL, ABNORMAL = "normal", "abnormal"
# Below this likeness to every trained gait, a walk is plain `abnormal`. A higher limit misnames
# fewer untrained gaits, and names fewer trained ones. It is the highest that costs two points of
# accuracy, by nested cross-validation over the GIST subjects (tests/benchmarks/skeleton_naming.py).
LEAST_LIKENESS = 0.6


class Evidence(NamedTuple):
    """What a model's parts say of a window. A part that the model lacks says zero.

    `noise` is the tracker's, beyond the training set's and in units of `LEAST_SPREAD`. `excess` is
    the novelty detector's, or minus infinity if there is none, and `allowance` is the most of it
    that such noise might cause. `votes` are the forest's shares for each label, and `similarities`
    each label's cosine over the usual cosine.
    """

    noise: float
    excess: float
    allowance: float
    votes: NDArray[np.floating]
    similarities: NDArray[np.floating]

    @classmethod
    def of(cls, row: NDArray[np.floating]) -> "Evidence":
        """Split a row of `SkeletonModel.evidence`, or a mean of such rows."""
        return cls(*row[:3].tolist(), *row[3:].reshape(2, -1))


class Decision(NamedTuple):
    """A label. The `runner_up` is the next likeliest.

    `abnormal_score` is above 0.5 just when the label is not `normal`. A model that knows no normal
    gait has none.
    """

    label: str
    abnormal_score: float | None
    runner_up: str | None = None


def decide(
    labels: Sequence[str], evidence: Evidence, least_likeness: float = LEAST_LIKENESS
) -> Decision | None:
    """Choose one of a model's labels or `abnormal`, or None if the evidence is inconclusive.

    A walk is `normal` only if neither the forest nor the novelty detector objects. It is
    inconclusive if a poor recording of a normal walk could have raised the same objection.

    Any other walk gets the name of the gait that it is most like. Its likeness is its similarity
    to the gait's template, plus the forest's votes for that gait beyond those for the average one.
    The templates are the more accurate, and the forest is less upset by a walker's habits, such as
    hands on hips.
    """
    noise, excess, allowance, votes, similarities = evidence
    if labels[0] != NORMAL:
        best, second = np.argsort(-votes)[:2]
        return Decision(labels[best], None, labels[second])
    for_normal, *for_gaits = votes.tolist()
    has_forest = for_normal + max(for_gaits) > 0
    forest_score = max(for_gaits) / (max(for_gaits) + for_normal) if has_forest else 0.0
    score = max(forest_score, (1 + math.tanh(excess)) / 2)
    likeness = similarities[1:] + votes[1:] - sum(for_gaits) / len(for_gaits)
    ranked = 1 + np.argsort(-likeness)
    nearest = labels[ranked[0]] if has_forest else None
    if score <= 0.5:
        return Decision(NORMAL, score, nearest)
    # The forest stands up to more noise than the detector does: to about 1 cm on the GIST set.
    if excess <= allowance and (forest_score <= 0.5 or noise > 1):
        return None
    if not has_forest or (similarities.any() and likeness.max() < least_likeness):
        return Decision(ABNORMAL, score, nearest)
    second = ranked[1] if len(ranked) > 1 and votes[ranked[1]] > for_normal else 0
    return Decision(labels[ranked[0]], score, labels[second])
