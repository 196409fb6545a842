import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from gaitbench.bench import api
from gaitbench.calibration.store import KEPT_REFUSALS

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).parents[1] / "formats" / "refusal-v1.zip"


def refused(*overrides):
    profile = api.load_profile("sim", overrides)
    with api.open_rig(profile) as rig, pytest.raises(api.CalibrationRefused) as refusal:
        api.calibrate(rig, profile)
    return refusal.value


def test_a_replay_comes_to_the_same_fits_and_the_same_refusal(tmp_path):
    by_hand = "polarizer.driver=manual", "sim.hand.unattended=true", "sim.noise_seed=0"
    refusal = refused("sim.beam.stop_diameter=7 mm", "measurement.h=15 um", *by_hand)
    recorded = api.calibration.read_refusal(refusal.evidence).account
    replayed = api.calibration.replay_refusal(str(refusal.evidence)).account
    assert "a stop or a mount" in recorded.message
    assert (replayed.message, replayed.causes) == (recorded.message, refusal.causes)
    assert [entry.routine for entry in replayed.so_far.entries][-2:] == ["axis", "lcd"]
    assert [e.values for e in replayed.so_far.entries] == [
        e.values for e in recorded.so_far.entries
    ]

    page = api.calibration.report_refusal(refusal, tmp_path / "page.html")["report"]
    assert page.read_text("utf-8").count("<img") == 4


def test_a_refusal_of_known_shapes_replays_with_its_survey():
    refusal = refused("sim.beam.speckle=0.5", "sim.laser.optical_density=-0.8", "sim.noise_seed=0")
    replayed = api.calibration.replay_refusal(refusal.evidence).account
    assert "speckle" in replayed.causes
    assert replayed.so_far.entries[-1].values == refusal.survey.values


def test_a_replay_follows_the_pictures_and_not_the_stored_words(tmp_path):
    recorded = api.calibration.read_refusal(SAMPLE)
    assert "No laser light" in api.calibration.replay_refusal(SAMPLE).account.message
    flooded = [picture + 4000 for picture in recorded.tape.pictures]
    replace(recorded, tape=replace(recorded.tape, pictures=flooded)).save(
        path := tmp_path / "a.zip"
    )
    assert "floods" in api.calibration.replay_refusal(path).account.message


def test_pictures_of_other_patterns_are_not_replayed(tmp_path):
    recorded = api.calibration.read_refusal(SAMPLE)
    inverted = [~pattern for pattern in recorded.tape.patterns]
    replace(recorded, tape=replace(recorded.tape, patterns=inverted)).save(
        path := tmp_path / "a.zip"
    )
    with pytest.raises(api.InputError, match=r"other pictures.*which said: .*No laser light"):
        api.calibration.replay_refusal(path)


@pytest.mark.parametrize(
    "spoil", [lambda whole: whole[:-100], lambda whole: b"", lambda whole: b"{}"]
)
def test_a_damaged_file_is_refused_by_name(tmp_path, spoil):
    (path := tmp_path / "sent.zip").write_bytes(spoil(SAMPLE.read_bytes()))
    with pytest.raises(api.InputError, match=r"sent\.zip"):
        api.calibration.replay_refusal(path)


def test_the_command_leaves_a_page_and_a_file_that_name_no_folder(gaitbench, home):
    sets = "--set", "sim.fault=laser-off", "--set", "camera.width=32"
    told = json.loads(gaitbench("calibrate", "--json", *sets, status=1).stdout)
    page = Path(told["report"]).read_text("utf-8")
    assert told["causes"][0] == "no-light"
    assert "No laser light" in page
    with zipfile.ZipFile(told["evidence"]) as archive:
        assert home.name not in page + told["error"] + archive.read("header.json").decode()
    again = json.loads(
        gaitbench("calibrate", "--replay", told["evidence"], "--json", status=1).stdout
    )
    assert told["error"].startswith(again["error"])


def test_only_the_last_few_refusals_are_kept():
    last = [refused("sim.fault=laser-off", "camera.width=32") for _ in range(KEPT_REFUSALS + 2)][-1]
    assert last.evidence.exists()
    assert len(list(last.evidence.parent.glob("refused-*"))) == KEPT_REFUSALS
