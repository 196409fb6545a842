"""Saving a model, and opening one of any version."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.archive import reading_archive, write_archive
from gaitbench.analysis.skeleton.classifier.band import NormalBand
from gaitbench.analysis.skeleton.classifier.decision import ABNORMAL, NORMAL
from gaitbench.analysis.skeleton.classifier.features import WindowStatistics, extractor_for
from gaitbench.analysis.skeleton.classifier.forest import Forest
from gaitbench.analysis.skeleton.classifier.model import SkeletonModel, TrainingSet
from gaitbench.analysis.skeleton.classifier.normal_gait import (
    GaitTemplates,
    NormalRange,
    NoveltyDetector,
)
from gaitbench.analysis.skeleton.classifier.proportions import (
    LEAST_SPREAD,
    LEG_BONES,
    TRAITS,
    Proportions,
    traits_from,
)
from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.joints import LEGS

KIND, VERSION = "skeleton model", 3
_PARTS = {
    "normal": NormalRange,
    "proportions": Proportions,
    "forest": Forest,
    "detector": NoveltyDetector,
    "templates": GaitTemplates,
    "band": NormalBand,
    "fine_normal": NormalRange,
}
_MAD_PER_SD = 0.6745  # Of a normal distribution.

Settings = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


def save_skeleton_model(model: SkeletonModel, out: Path | str, *, force: bool = False) -> None:
    """Save a model as a versioned archive of plain arrays, which only its owner may read."""
    arrays = {
        f"{prefix}{part}.{name}": array
        for prefix, each in (("", model), ("legs.", model.legs))
        for part in _PARTS
        if getattr(each, part, None)
        for name, array in vars(getattr(each, part)).items()
    }
    others = {"lean_deg": model.lean_deg, "training_set": asdict(model.training_set)}
    write_archive(Path(out), KIND, VERSION, model.settings | others, arrays, force=force)


def load_skeleton_model(path: Path | str) -> SkeletonModel:
    """Read a model that this or any earlier release wrote. This runs no code from the file."""
    with reading_archive(Path(path), KIND, VERSION) as content:
        settings, arrays = content.settings | {"name": Path(path).name}, content.arrays
        try:
            if content.version == 1:
                arrays = _from_version_1(settings, arrays)
            if content.version <= 2:
                settings, arrays = _from_version_2(settings, arrays)
            model = _assembled(settings, arrays)
            if legs := _within("legs", arrays):
                model = replace(model, legs=_assembled(settings | {"joints": LEGS}, legs))
        except InputError as error:
            raise ValueError(error) from None
        return model


def _within(part: str, arrays: Arrays) -> Arrays:
    return {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(f"{part}.")}


def _assembled(settings: Settings, arrays: Arrays) -> SkeletonModel:
    parts = {name: kind(**own) for name, kind in _PARTS.items() if (own := _within(name, arrays))}
    plain = {key: settings[key] for key in ("method", "window", "distance", "name")}
    joints, labels = (tuple(map(str, settings[key])) for key in ("joints", "labels"))
    learnt = settings["training_set"]
    model = SkeletonModel(
        joints=joints,
        labels=labels,
        training_set=TrainingSet(**learnt | {"faults": Faults(**learnt["faults"])}),
        lean_deg=float(settings["lean_deg"]),
        **plain,
        **parts,
    )
    _check(model)
    return model


def _check(model: SkeletonModel) -> None:
    """Raise `ValueError`, or what NumPy raises, unless the parts fit together."""
    features, labels = len(model.extractor.pair_of_feature), len(model.labels)
    ranges = filter(None, (model.normal, model.fine_normal))
    if not (
        all(each.mean.shape == each.spread.shape == (features,) for each in ranges)
        and model.proportions.mean.shape == model.proportions.spread.shape == (len(TRAITS),)
        and (labels >= 2 if model.forest else model.detector and model.labels == (NORMAL, ABNORMAL))
        and (not model.templates or model.templates.directions.shape == (2, labels - 1, features))
    ):
        raise ValueError("its arrays do not fit its settings")
    if model.forest:
        model.forest.check(features, labels)
    if model.band:
        model.band.check(len(model.extractor.pairs))
    numbers = (model.lean_deg, model.proportions.distance(model.proportions.mean))
    if not (
        np.isfinite(numbers).all() and (model.evidence(model.normal.mean[None]) < np.inf).all()
    ):
        raise ValueError("its arrays are not all numbers")


def _from_version_1(settings: Settings, arrays: Arrays) -> Arrays:
    """Version 1 had a forest or a detector, and no proportions; but its features imply them."""
    judge = "forest" if "roots" in arrays else "departure"
    named = {f"{'normal' if k in ('mean', 'spread') else judge}.{k}": v for k, v in arrays.items()}
    extractor = extractor_for(settings["method"], settings["joints"], settings["window"])
    pairs, mean, spread = extractor.pairs, arrays["mean"], LEAST_SPREAD.copy()
    if isinstance(extractor, WindowStatistics):
        sizes, spreads = (
            mean[[extractor.column(statistic, pair, "length") for pair in pairs]]
            for statistic in ("mean", "spread")
        )
        variances = (spreads / sizes) ** 2
    else:  # Distances in metres also vary with people's size, which the steadiest one shows.
        sizes = mean[: len(pairs)]
        variances = (arrays["spread"][: len(pairs)] / sizes) ** 2
        variances -= np.nanmin(variances)
        spread[-1] *= 1.5  # This estimate is rough: on the GIST set it is 8% for 5%.
    variation = _MAD_PER_SD * np.sqrt(variances[[pairs.index(bone) for bone in LEG_BONES]]).mean()
    traits = traits_from(dict(zip(pairs, sizes.tolist(), strict=True)), variation)
    return named | {"proportions.mean": traits, "proportions.spread": spread}


def _from_version_2(settings: Settings, arrays: Arrays) -> tuple[Settings, Arrays]:
    """Version 2 had other names, and held 0.6 of each label's usual cosine.

    It did not level its windows, so they are now levelled to the lean that its normal walks had.
    Its `portable` part, which passed another system's walks as normal, is not read.
    """
    renamed = {}
    for key, array in arrays.items():
        name = key.replace("departure.", "detector.").replace("signatures.", "templates.")
        if name.endswith("templates.least"):
            name, array = name.replace("least", "usual"), np.abs(array).mean() / 0.6
        renamed[name] = array
    extractor = extractor_for(settings["method"], settings["joints"], settings["window"])
    lean_deg = 0.0
    if isinstance(extractor, WindowStatistics):
        ahead, above = (
            -arrays["normal.mean"][[extractor.column("mean", b, way) for b in LEG_BONES]].sum()
            for way in ("forward", "up")
        )
        lean_deg = float(np.degrees(np.arctan2(ahead, above)))
    added = {"training_set": settings["corpus"], "distance": None, "lean_deg": lean_deg}
    return settings | added, renamed
