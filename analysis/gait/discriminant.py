"""The `bands` method's matcher. Energy images rank the subjects, whatever they wear or carry.

To do so they ignore much of the build, so the signature gives a second opinion of the first
name. The weights were chosen on CASIA B's subjects 001-074, and on CASIA A.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.gait.energy import PARTS, SHAPE, energy_images
from gaitbench.analysis.gait.history import Array, History
from gaitbench.analysis.gait.painting import painted_changes
from gaitbench.analysis.gait.signature import FEATURES, MIRROR, nuisance_covariance, signature
from gaitbench.analysis.gait.templates import Templates, mean_walks, unit

# How much each kind of change counts, beside that between a person's own walks.
PAINTED_WEIGHTS = 0.6, 0.6, 0.8  # A bag, a coat, another camera.
WITHIN_WALK_WEIGHT = 0.5 / PARTS
IMAGE_SHRINKAGE, SIGNATURE_SHRINKAGE = 0.03, 0.02
IMAGE_DAMPING, SIGNATURE_DAMPING = 0.1, 0.3
PRIOR_PEOPLE = 50  # Fewer say little of how images differ, and must not change the scores' scale.

_WINDOWS = 16
LIKENESS = np.dtype(
    [("images", np.float32, (1 + PARTS, *SHAPE)), ("signature", float, (1 + _WINDOWS, FEATURES))]
)
"""One crossing. Each field describes the whole of it, and then stretches along it."""
Likenesses = NDArray[np.void]


def likeness(history: History, *, cosines: bool) -> Likenesses:
    windows = signature(history, turned=False)
    some = windows[np.linspace(0, len(windows) - 1, _WINDOWS).astype(int)]
    fields = energy_images(history, cosines=cosines), [windows.mean(axis=0), *some]
    return np.array([fields], LIKENESS)


def mirrored(crossings: Likenesses) -> Likenesses:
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
    images: Templates
    signatures: Templates

    @classmethod
    def fit(cls, samples: Sequence[Likenesses], people: NDArray[np.intp], subjects: int) -> Self:
        """People are numbered from 0. The first `subjects` are enrolled; the rest only teach."""
        people = np.repeat(people, list(map(len, samples)))
        walks = facing_one_way(np.concatenate(samples), people)
        return cls(
            _image_templates(walks["images"], people, subjects),
            _signature_templates(walks["signature"], people, subjects),
        )

    def scores(self, samples: Likenesses) -> Array:
        """Nothing tells which way a walker faces, so each crossing is tried both ways round."""
        ways = samples, mirrored(samples)
        by_image, by_signature = (
            np.max([list(map(known.similarities, way[field][:, 0])) for way in ways], 0).mean(0)
            for known, field in ((self.images, "images"), (self.signatures, "signature"))
        )
        return by_image * (1 + by_signature[by_image.argmax()]) / 2

    def distance(self, samples: Likenesses, images: Array) -> float:
        """From some energy images, beside what may change in one person."""
        ways = np.array([way["images"][:, 0] for way in (samples, mirrored(samples))])
        whitened = (ways - images).reshape(2, len(samples), -1) @ self.images.projection
        return float(np.linalg.norm(whitened, axis=-1).min(axis=0).sum())


def facing_one_way(walks: Likenesses, people: NDArray[np.intp]) -> Likenesses:
    """Mirror the walks that look more like the others so. A person's own are compared first."""
    turned = mirrored(walks)
    lopsided = unit((walks["images"][:, 0] - turned["images"][:, 0]).reshape(len(walks), -1))
    signs = np.ones(len(walks))
    each = [people == one for one in range(people.max() + 1)]
    for own in each:
        signs[own] = _agreeing_signs(lopsided[own])
    signs *= _agreeing_signs(np.array([signs[own] @ lopsided[own] for own in each]))[people]
    return np.where(signs < 0, turned, walks)


def _agreeing_signs(vectors: Array) -> Array:
    """The signs that make the vectors point one way."""
    shares = np.linalg.eigh(vectors @ vectors.T)[1][:, -1]
    return np.where((shares < 0) == (shares.sum() < 0), 1, -1)


def _image_templates(images: Array, people: NDArray[np.intp], subjects: int) -> Templates:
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


def _signature_templates(signatures: Array, people: NDArray[np.intp], subjects: int) -> Templates:
    from sklearn.covariance import shrunk_covariance

    walks = signatures[:, 0]
    changes = np.concatenate(signatures[:, 1:] - mean_walks(walks, people)[people, None])
    within = shrunk_covariance(changes.T @ changes / len(changes), SIGNATURE_SHRINKAGE)
    damping = SIGNATURE_DAMPING / (people.max() + 1)
    return Templates.fit(walks, people, subjects, within + nuisance_covariance(), damping)
