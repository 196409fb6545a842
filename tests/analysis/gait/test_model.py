import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.gait.methods import GaitMethod
from gaitbench.analysis.gait.model import enroll, identify, load_gait_model, save_gait_model
from gaitbench.sim.walker import synthetic_walk

FORMATS = Path(__file__).parents[2] / "formats"
HMH = GaitMethod("hmh")
pytestmark = pytest.mark.slow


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


def test_a_walker_in_place_is_known_whichever_way_the_picture_faces(model, history_from):
    masks = synthetic_walk(2, take=2, frames=50, height_px=120, treadmill=True).masks
    found, mirrored = (identify(model, history_from(one)) for one in (masks, masks[..., ::-1]))
    assert found.subject == "p2"
    assert mirrored.scores == pytest.approx(found.scores, abs=1e-3)


def test_walks_that_face_both_ways_teach_as_if_they_faced_one(model, walk_of, history_from):
    walks = [walk_of(seed) for seed in range(6)]
    for seed in (1, 4):
        masks = synthetic_walk(seed, frames=50, height_px=120).masks[..., ::-1]
        walks[seed] = replace(walks[seed], history=history_from(masks))
    probe = walk_of(4, 2).history
    expected = identify(model, probe).scores
    assert identify(enroll(walks), probe).scores == pytest.approx(expected, abs=0.02)


def test_a_bag_that_no_enrolled_walk_showed_does_not_hide_the_walker(model, history_from):
    for seed in range(6):
        masks = synthetic_walk(seed, take=2, frames=50, height_px=120, treadmill=True).masks.copy()
        for mask in masks:
            hip = round(np.flatnonzero(mask[72]).mean())
            mask[62:86, hip - 20 : hip] = True
        assert identify(model, history_from(masks)).ranking[0] == f"p{seed}"


def test_background_people_and_probes_are_never_named(walk_of):
    roles = "gallery", "gallery", "background", "background", "probe"
    model = enroll([replace(walk_of(seed), role=role) for seed, role in enumerate(roles)])
    assert model.subjects == ["p0", "p1"]
    assert identify(model, walk_of(1, 1).history).subject == "p1"
    assert identify(model, walk_of(2, 1).history).subject is None


def test_background_people_in_two_views_let_a_subject_be_known_in_the_other(walk_of):
    background = [walk_of(seed, view_deg=view) for seed in range(3, 8) for view in (0, 30)]
    model = enroll([*map(walk_of, range(3)), *(replace(w, role="background") for w in background)])
    for seed in range(3):
        found = identify(model, walk_of(seed, 2, view_deg=30).history)
        assert (found.view, found.ranking[0]) == ("30", f"p{seed}")


def test_a_walk_with_only_the_bands_of_an_old_run_is_named_and_enrolled(model, walk_of):
    old = replace(walk_of(3, 1).history, bands=walk_of(3, 1).history.bands[:, :36])
    assert identify(model, old).subject == "p3"
    mixed = enroll([walk_of(0), walk_of(1), replace(walk_of(3, 1), history=old)])
    assert identify(mixed, walk_of(3, 3).history).subject == "p3"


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


def test_a_stranger_who_follows_a_subject_is_shown_as_unknown(model, walk_of):
    found = identify(model, [walk_of(1, 1).history, walk_of(9, 2).history])
    assert found.crossings == {"p1/0_1": "p1", "p9/0_2": None}


def test_a_short_walk_is_passed_over_unless_it_is_a_subject_s_only_one(walk_of):
    (short,) = enroll([walk_of(0), walk_of(1), walk_of(1, 1, frames=12)]).too_short
    assert "p1/0_1 is too short" in short
    with pytest.raises(InputError, match=r"(?s)of p1, p2 .*p1/0_0 is too short.*p2/0_0 is too"):
        enroll([walk_of(0), walk_of(1, frames=8), walk_of(2, frames=1)])


def test_what_a_method_cannot_use_is_refused(model, walk_of):
    history = walk_of(0).history
    with pytest.raises(InputError, match="p0 is the only subject"):
        enroll([walk_of(0), walk_of(0, 1)])
    with pytest.raises(InputError, match="only the lower body"):
        identify(model, walk_of(0, region="lower").history)
    with pytest.raises(InputError, match="needs its lower half"):
        enroll([walk_of(0), walk_of(1)], HMH)
    with pytest.raises(InputError, match="has no band moments"):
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


def test_hmh_on_a_set_of_moments_knows_new_walks_and_is_stored(walk_of, tmp_path):
    walks = [walk_of(seed, take, region="lower") for seed in range(3) for take in (0, 1)]
    save_gait_model(enroll(walks, GaitMethod("hmh", "Zernike6, hu1")), tmp_path / "model")
    model = load_gait_model(tmp_path / "model")
    assert len(model.method.moments) == 16
    for seed in range(3):
        assert identify(model, walk_of(seed, 2, region="lower").history).ranking[0] == f"p{seed}"
    with pytest.raises(InputError, match="too short"):
        identify(model, walk_of(0, region="lower", frames=8).history)


@pytest.mark.parametrize("choice", ["", "z1_1", "hu1,z3_2", "zernike11", "central9", "central1"])
def test_a_choice_that_names_no_moment_is_refused(choice):
    with pytest.raises(InputError, match=r"moment|zero|order"):
        GaitMethod("hmh", choice)


def test_a_walk_is_enrolled_under_exactly_one_name(walk_of):
    with pytest.raises(InputError, match="both p0's and twin's"):
        enroll([walk_of(0), walk_of(1), replace(walk_of(0), subject="twin")])
    with pytest.raises(InputError, match="has no subject"):
        enroll([walk_of(0), replace(walk_of(1), subject="")])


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


def test_a_model_of_version_1_gives_the_scores_that_it_gave(walk_of):
    found = identify(load_gait_model(FORMATS / "gait-bands-v1.model"), walk_of(1, 1).history)
    assert found.scores == pytest.approx((0.98168, -0.42878, -0.45381), abs=1e-4)


def test_a_model_of_version_2_gives_the_scores_that_it_gave(walk_of):
    """To be small, the sample keeps only the few directions that its walks span."""
    model = load_gait_model(FORMATS / "gait-bands-v2.model")
    scores = identify(model, walk_of(1, 1).history).scores
    assert scores == pytest.approx((0.9324, -0.2029, -0.3017), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(version=3), "newer gaitbench"),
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


def test_a_stranger_beside_a_subject_does_not_get_their_name(model, walk_of):
    pair = [replace(walk_of(seed, 1).history, person=n) for n, seed in enumerate((0, 9), start=1)]
    with pytest.raises(InputError, match="several people walk"):
        identify(model, pair)
    assert identify(model, pair[0]).subject == "p0"
