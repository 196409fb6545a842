import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.methods import GaitMethod
from gaitbench.analysis.gait.model import enroll, identify, load_gait_model, save_gait_model

FORMATS = Path(__file__).parents[2] / "formats"
HMH = GaitMethod("hmh")


@pytest.fixture(scope="module")
def model(walk_of):
    """Six people, from one walk to the right."""
    return enroll([walk_of(seed) for seed in range(6)])


@pytest.mark.parametrize("take", [1, 2])
def test_one_enrolled_walk_names_the_walker_in_either_direction(model, walk_of, take):
    for seed in range(6):
        found = identify(model, walk_of(seed, take).history)
        assert found.subject == found.ranking[0] == f"p{seed}"
        assert sorted(found.ranking) == model.subjects


def test_most_strangers_are_unknown(model, walk_of):
    names = [identify(model, walk_of(seed).history).subject for seed in range(6, 16)]
    assert names.count(None) >= 8


def test_two_subjects_are_enough_to_refuse_strangers(walk_of):
    pair = enroll([walk_of(seed, take) for seed in (0, 1) for take in (0, 1)])
    assert identify(pair, walk_of(1, 2).history).subject == "p1"
    assert [identify(pair, walk_of(seed).history).subject for seed in range(6, 16)].count(None) >= 8


@pytest.mark.parametrize("take", [2, 3])
def test_on_a_treadmill_the_knees_tell_the_direction(model, walk_of, take):
    for seed in range(3):
        assert identify(model, walk_of(seed, take, treadmill=True).history).ranking[0] == f"p{seed}"


def test_a_walk_is_compared_within_its_own_view(walk_of):
    model = enroll([walk_of(seed, view_deg=view) for seed in range(3) for view in (0, 90)])
    for view in (0, 90):
        found = identify(model, walk_of(2, 2, view_deg=view).history)
        assert (found.view, found.ranking[0]) == (str(view), "p2")
    with pytest.raises(InputError, match="no view '45'"):
        identify(model, walk_of(2).history, view="45")


def test_crossings_of_different_people_are_not_blended(model, walk_of):
    assert identify(model, [walk_of(1, 1).history, walk_of(1, 2).history]).subject == "p1"
    with pytest.raises(InputError, match="different people"):
        identify(model, [walk_of(1, 2).history, walk_of(2, 2).history])


def test_every_walk_that_is_too_short_is_named(walk_of):
    with pytest.raises(InputError, match=r"(?s)p1/0_0 is too short.*p2/0_0 is too short"):
        enroll([walk_of(0), walk_of(1, frames=8), walk_of(2, frames=1)])


def test_what_a_method_cannot_use_is_refused(model, walk_of):
    history = walk_of(0).history
    with pytest.raises(InputError, match="p0 is the only subject"):
        enroll([walk_of(0), walk_of(0, 1)])
    with pytest.raises(InputError, match="--region body"):
        identify(model, walk_of(0, region="lower").history)
    with pytest.raises(InputError, match="--region lower"):
        enroll([walk_of(0), walk_of(1)], HMH)
    with pytest.raises(InputError, match="--method reference"):
        identify(model, replace(history, bands=history.bands * np.nan))
    with pytest.raises(InputError, match="'phi5' is not a moment"):
        GaitMethod("hmh", "phi5")


@pytest.mark.parametrize("subjects", [2, 3])
def test_the_hmh_network_fits_the_walks_it_was_trained_on(walk_of, subjects):
    walks = [walk_of(seed, take, region="lower") for seed in range(subjects) for take in (0, 1)]
    model = enroll(walks, HMH)
    for seed in range(subjects):
        found = identify(model, walk_of(seed, 1, region="lower").history)
        assert found.ranking[0] == f"p{seed}"
        assert sum(found.scores) == pytest.approx(1)


def test_hmh_pools_crossings_too_short_for_three_steps(walk_of):
    short = [walk_of(1, take, region="lower", frames=28) for take in (0, 1)]
    with pytest.raises(InputError, match="p1/0_0 is too short for the hmh"):
        enroll([walk_of(0, region="lower"), short[0]], HMH)
    assert enroll([walk_of(0, region="lower"), *short], HMH).subjects == ["p0", "p1"]


def test_a_saved_model_gives_the_same_answer(model, walk_of, tmp_path):
    save_gait_model(model, tmp_path / "model")
    history = walk_of(3, 1).history
    assert identify(load_gait_model(tmp_path / "model"), history) == identify(model, history)


@pytest.mark.parametrize(("method", "region"), [("bands", "body"), ("hmh", "lower")])
def test_models_of_version_1_still_open(walk_of, method, region):
    model = load_gait_model(FORMATS / f"gait-{method}-v1.model")
    assert identify(model, walk_of(1, 1, region=region).history).ranking[0] == "p1"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(version=2), "newer gaitbench"),
        (lambda header: header.update(format="gaitbench skeleton model"), "not a gait model"),
        (lambda header: header["settings"]["galleries"][0]["subjects"].pop(), "damaged"),
    ],
)
def test_a_newer_foreign_or_inconsistent_model_is_refused(tmp_path, change, message):
    with (
        zipfile.ZipFile(FORMATS / "gait-bands-v1.model") as good,
        zipfile.ZipFile(tmp_path / "odd.model", "w") as odd,
    ):
        header = json.loads(good.read("header.json"))
        change(header)
        for name in good.namelist():
            odd.writestr(name, json.dumps(header) if name == "header.json" else good.read(name))
    with pytest.raises(InputError, match=f"odd.model.*{message}"):
        load_gait_model(tmp_path / "odd.model")
