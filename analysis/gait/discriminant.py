"""The `bands` method's matcher. Energy images rank the subjects, whatever they wear or carry.

To do so they ignore much of the build, so the signature gives a second opinion of the first
name. The weights were chosen on CASIA B's subjects 001-074, and on CASIA A.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise, product
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.gait.energy import PARTS, SHAPE, energy_images
from gaitbench.analysis.gait.history import Array, History
from gaitbench.analysis.gait.painting import painted_changes
from gaitbench.analysis.gait.signature import FEATURES, MIRROR, nuisance_covariance, signature
from gaitbench.analysis.gait.templates import Templates, mean_walks, unit

# How much each kind of change counts, beside that between a person's own walks.
PAINTED_WEIGHTS = 0.4, 0.4, 0.3  # A bag, a coat, another camera.
WITHIN_WALK_WEIGHT = 0.3
IMAGE_SHRINKAGE, SIGNATURE_SHRINKAGE = 0.03, 0.02
IMAGE_DAMPING, SIGNATURE_DAMPING = 0.06, 0.3
PRIOR_PEOPLE = 50  # Fewer say little of how images differ, and must not change the scores' scale.
WRONG_WAY = 1.5  # Times as far from the known walks as its mirror image.

_WINDOWS = 16
LIKENESS = np.dtype(
    [("images", np.float32, (1 + PARTS, *SHAPE)), ("signature", float, (1 + _WINDOWS, FEATURES))]
)
"""One crossing. Each field describes the whole of it, and then stretches along it."""
Likenesses = NDArray[np.void]
Numbers = NDArray[np.intp]
"""For each walk, its person or its view, from 0."""


def likeness(history: History, *, cosines: bool) -> Likenesses:
    """Describe one crossing by its energy images and its signature."""
    windows = signature(history, turned=False)
    some = windows[np.linspace(0, len(windows) - 1, _WINDOWS).astype(int)]
    fields = energy_images(history, cosines=cosines), [windows.mean(axis=0), *some]
    return np.array([fields], LIKENESS)


def mirrored(crossings: Likenesses) -> Likenesses:
    """Return the descriptions that the same walks would have, going the other way."""
    turned = crossings.copy()
    turned["images"] = crossings["images"][..., ::-1]
    turned["signature"] *= MIRROR
    return turned


def halves(crossings: Likenesses) -> list[Likenesses]:
    """The first and the second half of each, as if they were two walks."""
    both = [crossings.copy(), crossings.copy()]
    for field in ("images", "signature"):
        for half, own in zip(both, np.split(crossings[field][:, 1:], 2, axis=1), strict=True):
            half[field] = np.concatenate([own.mean(axis=1, keepdims=True), own, own], axis=1)
    return both


@dataclass(frozen=True)
class Discriminant:
    """Scores a walk against each subject, by its energy images and then by its signature."""

    images: Templates
    signatures: Templates

    @classmethod
    def fit(
        cls, samples: Sequence[Likenesses], people: Numbers, views: Numbers, subjects: int
    ) -> Self:
        """The first `subjects` people are enrolled; the rest only teach. Probes are in view 0."""
        people, views = (np.repeat(each, list(map(len, samples))) for each in (people, views))
        walks = facing_one_way(np.concatenate(samples), people, views)
        _bring_into_view(walks, views, people >= subjects)
        return cls(
            _image_templates(walks["images"], people, subjects),
            _signature_templates(walks["signature"], people, subjects),
        )

    def scores(self, samples: Likenesses) -> Array:
        """Each crossing is tried both ways round, unless one is clearly unlike the known walks."""
        ways = np.stack([samples, mirrored(samples)])
        distances = self._distances(ways, self.images.centre)
        unlikely = (distances > WRONG_WAY * distances.min(axis=0))[..., None]

        def best_way(known: Templates, field: str) -> Array:
            each = [list(map(known.similarities, way[field][:, 0])) for way in ways]
            return np.where(unlikely, -1, each).max(axis=0).mean(axis=0)

        by_image = best_way(self.images, "images")
        return by_image * (1 + best_way(self.signatures, "signature")[by_image.argmax()]) / 2

    def distance(self, samples: Likenesses, images: Array) -> float:
        """From some energy images, beside what may change in one person."""
        ways = np.stack([samples, mirrored(samples)])
        return float(self._distances(ways, images).min(axis=0).sum())

    def _distances(self, ways: Likenesses, images: Array) -> Array:
        flat = ways["images"][:, :, 0].reshape(*ways.shape, -1)
        return np.linalg.norm((flat - images.ravel()) @ self.images.projection, axis=-1)


def facing_one_way(walks: Likenesses, people: Numbers, views: Numbers) -> Likenesses:
    """Mirror the walks that look more like the others so. Travel is not always there to tell.

    A person's walks in a view are made to agree first, then the people in it, and then the views.
    """
    turned = mirrored(walks)
    lopsided = unit((walks["images"][:, 0] - turned["images"][:, 0]).reshape(len(walks), -1))
    signs = np.ones(len(walks))
    levels = np.arange(len(walks)), people * (views.max() + 1) + views, views, 0 * views
    for parts, wholes in pairwise(levels):
        for whole in np.unique(wholes):
            each = [parts == part for part in np.unique(parts[wholes == whole])]
            sums = np.array([signs[part] @ lopsided[part] for part in each])
            shares = np.linalg.eigh(sums @ sums.T)[1][:, -1]
            for part in compress(each, shares * np.copysign(1, shares.sum()) < 0):
                signs[part] *= -1
    return np.where(signs < 0, turned, walks)


def _bring_into_view(walks: Likenesses, views: Numbers, background: NDArray[np.bool_]) -> None:
    """Add to the walks of each other view what the background shows view 0 to differ by."""
    taught = set(views[background])
    for view, field in product(taught - {0} if 0 in taught else (), ("images", "signature")):
        here, there = (walks[field][background & (views == one), 0].mean(0) for one in (0, view))
        walks[field][views == view] += here - there


def _image_templates(images: Array, people: Numbers, subjects: int) -> Templates:
    from sklearn.covariance import shrunk_covariance

    flat = images.reshape(*images.shape[:2], -1)
    walks = flat[:, 0]
    changes = [
        (1.0, walks - mean_walks(walks, people)[people]),
        (WITHIN_WALK_WEIGHT, np.concatenate(flat[:, 1:] - flat[:, :1])),
        *zip(PAINTED_WEIGHTS, painted_changes(images[people < subjects, 0]), strict=True),
    ]
    rows = np.vstack(
        [(weight / len(one)) ** 0.5 * one.reshape(len(one), -1) for weight, one in changes],
        dtype=np.float32,
    )
    within = shrunk_covariance(rows.T @ rows, IMAGE_SHRINKAGE)
    damping = IMAGE_DAMPING / (people.max() + 1 + PRIOR_PEOPLE)
    return Templates.fit(walks, people, subjects, within, damping)


def _signature_templates(signatures: Array, people: Numbers, subjects: int) -> Templates:
    from sklearn.covariance import shrunk_covariance

    walks = signatures[:, 0]
    changes = np.concatenate(signatures[:, 1:] - mean_walks(walks, people)[people, None])
    within = shrunk_covariance(changes.T @ changes / len(changes), SIGNATURE_SHRINKAGE)
    damping = SIGNATURE_DAMPING / (people.max() + 1)
    return Templates.fit(walks, people, subjects, within + nuisance_covariance(), damping)
