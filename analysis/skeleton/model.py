"""A trained model, and its file."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.archive import reading_archive, write_archive
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.departure import Departure, NormalRange
from gaitbench.analysis.skeleton.features import Describer, Features, SkeletonMethod, describer_for
from gaitbench.analysis.skeleton.forest import Forest

NORMAL, ABNORMAL = "normal", "abnormal"
KIND, VERSION = "skeleton model", 1


@dataclass(frozen=True)
class Corpus:
    """What a model learnt from. `unused` recordings held no whole window of walking."""

    recordings: int
    unused: int
    windows_used: int
    windows_available: int
    faults: Faults


@dataclass(frozen=True)
class SkeletonModel:
    """`labels` begin with `normal`."""

    method: SkeletonMethod
    window: int
    joints: tuple[str, ...]
    labels: tuple[str, ...]
    corpus: Corpus
    normal: NormalRange
    judge: Forest | Departure

    @property
    def settings(self) -> dict[str, object]:
        """What a user needs to know to apply it."""
        return {name: getattr(self, name) for name in ("method", "window", "joints", "labels")}

    @cached_property
    def describer(self) -> Describer:
        """What turns a window into this model's features."""
        return describer_for(self.method, self.joints, self.window)

    def evidence(self, rows: Features) -> NDArray[np.floating]:
        """A row for each window. Any weighted mean of such rows can be given to `decide`."""
        if isinstance(self.judge, Forest):
            return self.judge.probabilities(rows)
        distances = self.judge.log_distances(self.normal.standardise(rows))
        return (distances - self.judge.threshold)[:, None]

    def decide(self, evidence: NDArray[np.floating]) -> tuple[str, float]:
        """The label, and a score from 0 to 1 that is above 0.5 just when it is not `normal`."""
        if isinstance(self.judge, Forest):
            best = 1 + int(evidence[1:].argmax())
            score = float(evidence[best] / (evidence[best] + evidence[0]))
        else:
            best, score = 1, float(1 + np.tanh(evidence[0])) / 2
        return self.labels[best if score > 0.5 else 0], score

    def contributions(self, rows: Features, label: str) -> NDArray[np.floating]:
        """How much each feature spoke for the label, over these windows."""
        if isinstance(self.judge, Forest):
            return self.judge.contributions(rows, self.labels.index(label))
        return self.judge.terms(self.normal.standardise(rows)).sum(axis=0)


def save_skeleton_model(model: SkeletonModel, out: Path | str, *, force: bool = False) -> None:
    """Write a versioned archive of plain arrays, which only its owner may read."""
    settings = model.settings | {"corpus": asdict(model.corpus)}
    arrays = vars(model.normal) | vars(model.judge)
    write_archive(Path(out), KIND, VERSION, settings, arrays, force=force)


def load_skeleton_model(path: Path | str) -> SkeletonModel:
    """Read a model. This runs no code from the file."""
    with reading_archive(Path(path), KIND, VERSION) as content:
        settings, arrays = content.settings, content.arrays
        normal = NormalRange(arrays.pop("mean"), arrays.pop("spread"))
        judge = Forest(**arrays) if "roots" in arrays else Departure(**arrays)
        joints, labels = (tuple(map(str, settings[key])) for key in ("joints", "labels"))
        corpus = Corpus(**settings["corpus"] | {"faults": Faults(**settings["corpus"]["faults"])})
        model = SkeletonModel(
            settings["method"], settings["window"], joints, labels, corpus, normal, judge
        )
        try:
            features = len(model.describer.pair_of_feature)
        except InputError as error:
            raise ValueError(error) from None
        judge.check(features, len(model.labels))
        if not normal.mean.shape == normal.spread.shape == (features,) or len(model.labels) < 2:
            raise ValueError("its arrays do not fit its settings")
        return model
