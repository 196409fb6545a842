"""The score below which a walker is a stranger, set from the enrolled walks alone."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.gait.history import Array
from gaitbench.analysis.gait.methods import Matcher

STRANGERS_REFUSED = 0.9
SHARE_OF_OWN_SCORE = 0.7
_STRANGER_FOLDS = 10
_OWN_FOLDS = 3


def stranger_threshold(
    matcher: type[Matcher], samples: Sequence[Array], subjects: NDArray[np.intp]
) -> float:
    """High enough to refuse most subjects when they are left out, and to lie near their own scores.

    The second rule matters where the subjects are few, and so are poor stand-ins for strangers.
    """
    threshold = SHARE_OF_OWN_SCORE * np.median(_own_scores(matcher, samples, subjects))
    if subjects.max() >= 2:
        strangers = _scores_as_strangers(matcher, samples, subjects)
        threshold = max(threshold, np.quantile(strangers, STRANGERS_REFUSED))
    return float(threshold)


def _scores_as_strangers(
    matcher: type[Matcher], samples: Sequence[Array], subjects: NDArray[np.intp]
) -> list[float]:
    best = []
    for fold in range(min(subjects.max() + 1, _STRANGER_FOLDS)):
        stranger = subjects % _STRANGER_FOLDS == fold
        _, others = np.unique(subjects[~stranger], return_inverse=True)
        fitted = matcher.fit(list(compress(samples, ~stranger)), others)
        best += [fitted.scores(walk).max() for walk in compress(samples, stranger)]
    return best


def _own_scores(
    matcher: type[Matcher], samples: Sequence[Array], subjects: NDArray[np.intp]
) -> list[float]:
    """Each subject's score for a walk held out, or for half of their only walk."""
    pieces = []
    for subject in range(subjects.max() + 1):
        own = list(compress(samples, subjects == subject))
        if len(own) == 1:
            half = (len(own[0]) + 1) // 2
            own = [own[0][:half], own[0][-half:]]
        pieces.append(own)
    others = np.repeat(np.arange(len(pieces)), [len(own) - 1 for own in pieces])
    scores = []
    for fold in range(min(max(map(len, pieces)), _OWN_FOLDS)):
        kept = [piece for own in pieces for k, piece in enumerate(own) if k != fold % len(own)]
        fitted = matcher.fit(kept, others)
        scores += [fitted.scores(own[fold % len(own)])[who] for who, own in enumerate(pieces)]
    return scores
