import lzma
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gaitbench.calibration.logbook import LogEntry, enter, read_entries, read_logbook
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.store import Store
from gaitbench.config.loading import load_profile

FORMATS = Path(__file__).parents[1] / "formats"
PROFILE = load_profile()


@pytest.fixture
def rig(open_sim, tmp_path, monkeypatch):
    monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path))
    return open_sim()[0]


def note(rig, message):
    enter(LogEntry(kind="check", ok=True, message=message, simulated=True), rig, PROFILE)


def messages(rig=None):
    return [entry.message for entry in read_logbook(PROFILE, rig)]


def test_a_line_that_a_kill_cut_short_costs_no_other(rig, tmp_path):
    note(rig, "first")
    note(rig, "cut")
    (book,) = tmp_path.rglob("logbook.jsonl")
    book.write_bytes(book.read_bytes()[:-30])
    note(rig, "after")
    assert messages(rig) == ["first", "after"]


def test_writers_side_by_side_lose_nothing(rig):
    sent = [str(number) * 3000 for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda message: note(rig, message), sent))
    assert sorted(messages(rig)) == sorted(sent)


def test_it_is_read_without_opening_a_device(rig, mocker):
    note(rig, "kept")
    mocker.patch("gaitbench.calibration.logbook.open_rig", side_effect=AssertionError)
    assert messages() == ["kept"]


def test_calibrations_of_earlier_releases_appear_once(rig):
    note(rig, "today")
    store, stored = Store(rig, PROFILE.known_optics), []
    second = lzma.decompress((FORMATS / "calibration-v2.json.xz").read_bytes())
    for text in ((FORMATS / "calibration-v1.json").read_bytes(), second):
        stored.append(Calibration.from_json(text))
        store.save(stored[-1])
    for _ in range(2):
        *earlier, today = read_logbook(PROFILE, rig)
        assert ([e.calibration for e in earlier], today.message) == (
            [c.id for c in stored],
            "today",
        )
    contrast = stored[1].entry("lcd").readings[2]
    assert (contrast.name, earlier[1].figures["contrast"]) == ("Contrast", contrast.value)


def test_a_logbook_of_version_1_opens_whole(tmp_path):
    shutil.copy(FORMATS / "logbook-v1.jsonl", tmp_path / "logbook.jsonl")
    entries = {entry.kind: entry for entry in read_entries(tmp_path)}
    assert {kind: entry.ok for kind, entry in entries.items()} == {
        "calibration": True,
        "check": True,
        "capture": True,
        "refusal": False,
    }
    assert entries["capture"].figures["frames"] == 10
    assert entries["check"].limits["area_error_percent"] == (None, pytest.approx(0.68, abs=0.01))
