"""A trained model, and its file."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.archive import reading_archive, write_archive
from gaitbench.analysis.skeleton.classifier.band import NormalBand
from gaitbench.analysis.skeleton.classifier.departure import (
    Departure,
    NormalRange,
    PortableRange,
    Signatures,
)
from gaitbench.analysis.skeleton.classifier.features import (
    DIRECTIONS,
    Describer,
    Features,
    SkeletonMethod,
    WindowStatistics,
    describer_for,
)
from gaitbench.analysis.skeleton.classifier.forest import Forest
from gaitbench.analysis.skeleton.classifier.proportions import (
    TRAITS,
    USUAL_SPREAD,
    Proportions,
    traits_from,
)
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.joints import LEGS

NORMAL, ABNORMAL = "normal", "abnormal"
KIND, VERSION = "skeleton model", 2
NEAR_BEST = 0.8  # The forest chooses among the labels whose cosine is this near the best.
_PARTS = {
    "normal": NormalRange,
    "proportions": Proportions,
    "forest": Forest,
    "departure": Departure,
    "signatures": Signatures,
    "portable": PortableRange,
    "band": NormalBand,
}


@dataclass(frozen=True)
class Corpus:
    """What a model learnt from. `unused` recordings held no whole window of walking.

    A model of version 1 does not know its `source` or its number of `subjects`.
    """

    recordings: int
    unused: int
    windows_used: int
    windows_available: int
    faults: Faults
    subjects: int | None = None
    source: str | None = None


class Decision(NamedTuple):
    """`abnormal_score` is above 0.5 just when the label is not `normal`.

    A model that knows no normal gait has none. The `runner_up` is the next likeliest label.
    """

    label: str
    abnormal_score: float | None
    runner_up: str | None = None


@dataclass(frozen=True, eq=False)
class SkeletonModel:
    """`labels` begin with `normal`, if it was trained on. Otherwise `normal` spans them all.

    It has a `forest`, a `departure` or both. `legs` is the same model for hips, knees and ankles
    alone. The parts that may be None are those that its data, method or version could not give.
    """

    method: SkeletonMethod
    window: int
    joints: tuple[str, ...]
    labels: tuple[str, ...]
    corpus: Corpus
    normal: NormalRange
    proportions: Proportions
    forest: Forest | None = None
    departure: Departure | None = None
    signatures: Signatures | None = None
    portable: PortableRange | None = None
    band: NormalBand | None = None
    legs: "SkeletonModel | None" = None
    name: str | None = None

    def __repr__(self) -> str:
        return (
            f"SkeletonModel({self.method}, window {self.window}, {len(self.joints)} joints, "
            f"{self.corpus.recordings} recordings: {', '.join(self.labels)})"
        )

    @property
    def settings(self) -> dict[str, object]:
        """What a user needs to know to apply it."""
        return {name: getattr(self, name) for name in ("method", "window", "joints", "labels")}

    @property
    def knows_normal(self) -> bool:
        """Whether it can say that a gait is abnormal, and not only which label is nearest."""
        return self.labels[0] == NORMAL

    @cached_property
    def describer(self) -> Describer:
        """What turns a window into this model's features."""
        return describer_for(self.method, self.joints, self.window)

    def evidence(self, rows: Features) -> NDArray[np.floating]:
        """A row for each window. Any weighted mean of such rows can be given to `decide`.

        It holds the departure's excess, the forest's share for each label, and each cosine.
        """
        count = len(self.labels)
        evidence = np.zeros((len(rows), 1 + 2 * count))
        if self.departure:
            evidence[:, 0] = self.departure.excess(self.normal.standardise(rows))
        if self.forest:
            evidence[:, 1 : 1 + count] = self.forest.probabilities(rows)
        if self.signatures:
            evidence[:, 2 + count :] = self.signatures.cosines(rows - self.normal.mean)
        return evidence

    def decide(self, evidence: NDArray[np.floating]) -> Decision:
        """A gait is `normal` only if neither the forest nor the departure objects."""
        shares, cosines = evidence[1:].reshape(2, -1)
        if not self.knows_normal:
            best, second = np.argsort(-shares)[:2]
            return Decision(self.labels[best], None, self.labels[second])
        score = score_of(evidence[0]) if self.departure else 0.0
        if not self.forest:
            return Decision(self.labels[score > 0.5], score)
        likeliest = shares[1:].max()
        score = max(score, float(likeliest / (likeliest + shares[0])))
        fitting = cosines >= NEAR_BEST * cosines[1:].max()
        ranked = 1 + np.lexsort((cosines[1:], shares[1:], fitting[1:]))[::-1]
        best = ranked[0]
        if score <= 0.5:
            return Decision(NORMAL, score, self.labels[best])
        if self.signatures and cosines[best] < self.signatures.least[best - 1]:
            return Decision(ABNORMAL, score, self.labels[best])
        second = ranked[1] if len(ranked) > 1 and shares[ranked[1]] > shares[0] else 0
        return Decision(self.labels[best], score, self.labels[second])

    def carried_excess(self, rows: Features) -> NDArray[np.floating]:
        """For a model with a `portable` range: above zero for the rows that lie outside it."""
        assert self.portable
        assert isinstance(self.describer, WindowStatistics)
        return self.portable.excess(rows, self.normal, self.describer)

    def contributions(self, rows: Features, label: str) -> NDArray[np.floating]:
        """How much each feature spoke for the label, over these windows."""
        if self.forest and label in self.labels:
            return self.forest.contributions(rows, self.labels.index(label))
        standardised = self.normal.standardise(rows)
        return (self.departure.terms(standardised) if self.departure else standardised**2).sum(0)


def score_of(excess: float) -> float:
    """From 0 to 1, and above 0.5 where the excess is above zero."""
    return float(1 + np.tanh(excess)) / 2


def save_skeleton_model(model: SkeletonModel, out: Path | str, *, force: bool = False) -> None:
    """Write a versioned archive of plain arrays, which only its owner may read."""
    arrays = {
        f"{prefix}{part}.{name}": array
        for prefix, each in (("", model), ("legs.", model.legs))
        for part in _PARTS
        if getattr(each, part, None)
        for name, array in vars(getattr(each, part)).items()
    }
    settings = model.settings | {"corpus": asdict(model.corpus)}
    write_archive(Path(out), KIND, VERSION, settings, arrays, force=force)


def load_skeleton_model(path: Path | str) -> SkeletonModel:
    """Read a model. This runs no code from the file."""
    with reading_archive(Path(path), KIND, VERSION) as content:
        settings, arrays = content.settings | {"name": Path(path).name}, content.arrays
        try:
            if content.version == 1:
                arrays = _from_version_1(settings, arrays)
            model = _assembled(settings, arrays)
            if legs := _within("legs", arrays):
                model = replace(model, legs=_assembled(settings | {"joints": LEGS}, legs))
        except InputError as error:
            raise ValueError(error) from None
        return model


def _within(part: str, arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(f"{part}.")}


def _assembled(settings: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> SkeletonModel:
    parts = {name: kind(**own) for name, kind in _PARTS.items() if (own := _within(name, arrays))}
    joints, labels = (tuple(map(str, settings[key])) for key in ("joints", "labels"))
    corpus = Corpus(**settings["corpus"] | {"faults": Faults(**settings["corpus"]["faults"])})
    method, window, name = (settings[key] for key in ("method", "window", "name"))
    model = SkeletonModel(method, window, joints, labels, corpus, name=name, **parts)
    _check(model)
    return model


def _check(model: SkeletonModel) -> None:
    """Raise `ValueError`, or what NumPy raises, unless the parts fit together."""
    features, labels = len(model.describer.pair_of_feature), len(model.labels)
    if not (
        model.normal.mean.shape == model.normal.spread.shape == (features,)
        and model.proportions.mean.shape == model.proportions.spread.shape == (len(TRAITS),)
        and (
            labels >= 2 if model.forest else model.departure and model.labels == (NORMAL, ABNORMAL)
        )
        and (not model.signatures or model.signatures.least.shape == (labels - 1,))
        and (not model.portable or model.method == "summary")
    ):
        raise ValueError("its arrays do not fit its settings")
    if model.forest:
        model.forest.check(features, labels)
    if model.band:
        model.band.check(len(model.describer.pairs))
    trial = model.normal.mean[None]
    if model.portable:
        model.carried_excess(trial)
    if not np.isfinite(model.evidence(trial)).all():
        raise ValueError("its arrays are not all numbers")


def _from_version_1(
    settings: dict[str, Any], arrays: dict[str, NDArray[Any]]
) -> dict[str, NDArray[Any]]:
    """It had one judge, and no proportions; but its mean features hold the bones' lengths."""
    judge = "forest" if "roots" in arrays else "departure"
    named = {f"{'normal' if k in ('mean', 'spread') else judge}.{k}": v for k, v in arrays.items()}
    describer = describer_for(settings["method"], settings["joints"], settings["window"])
    is_length = describer.direction_of_feature == DIRECTIONS.index("length")
    usual = dict(zip(describer.pairs, arrays["mean"][is_length].tolist(), strict=False))
    return named | {"proportions.mean": traits_from(usual), "proportions.spread": USUAL_SPREAD}
