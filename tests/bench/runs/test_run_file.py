import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.bench.capture.control import Listener
from gaitbench.bench.runs.export import export
from gaitbench.bench.runs.info import inspect_run
from gaitbench.bench.runs.integrity import find_damage
from gaitbench.bench.runs.reader import is_run, open_run
from gaitbench.bench.runs.reanalysis import reanalyse
from gaitbench.bench.runs.storage import RunNotWritten

FORMATS = Path(__file__).parents[2] / "formats"


@pytest.fixture
def sample(tmp_path):
    """Two synthetic frames on `sim-ideal`, as format 1 stores them."""
    path = tmp_path / "run-v1.run"
    path.write_bytes(lzma.decompress((FORMATS / "run-v1.run.xz").read_bytes()))
    return path


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


@pytest.fixture(scope="module")
def killed(measure, short_walk, tmp_path_factory):
    """A run and its log, as a kill after frame 12 leaves them."""
    folder = tmp_path_factory.mktemp("killed")
    (folder / "live").mkdir()

    class Snapshot(Listener):
        def frame_stored(self, captured):
            if captured.result.optical.frame == 12:
                for name in ("walk.run", "walk.run-wal"):
                    shutil.copy(folder / "live" / name, folder / name)

    measure(short_walk, folder / "live/walk.run", listener=Snapshot())
    return folder / "walk.run", folder / "walk.run-wal"


def test_a_frame_comes_back_with_its_silhouette_patterns_and_calibration(finished_run):
    captured = finished_run.frame(10)
    left, top, width, height = captured.result.digital.box
    mask = np.load(finished_run.header.source)[10] > 0
    np.testing.assert_array_equal(captured.body, mask[top : top + height, left : left + width])
    assert [pattern.shape for pattern in captured.patterns] == [(600, 800)] * len(
        captured.exposures
    )
    setup = captured.result.setup
    assert finished_run.calibration(finished_run.setups()[setup]).simulated
    assert finished_run.read_backs(setup).region.width == captured.exposures.shape[2]
    assert finished_run.frame(3).exposures is None


def test_a_killed_run_is_intact_with_its_log(killed, measure, short_walk, tmp_path):
    path, _ = (shutil.copy(file, tmp_path) for file in killed)
    info = inspect_run(open_run(path))
    assert (info.frames, info.intact, info.complete, info.being_written) == (13, True, False, False)
    assert measure(short_walk, path, resume=True).complete
    assert [file.name for file in tmp_path.iterdir()] == ["walk.run"]


def test_a_copy_without_its_log_never_passes_for_the_run(killed, measure, short_walk, tmp_path):
    path = shutil.copy(killed[0], tmp_path)
    for _ in range(2):  # Looking at it must not make it look whole.
        info = inspect_run(open_run(path))
        assert (info.intact, info.complete) == (False, False)
        assert "walk.run-wal is not beside it" in info.damage
    with pytest.raises(InputError, match="frames may be missing"):
        export(open_run(path), tmp_path / "walk.csv")
    assert measure(short_walk, path, resume=True).statuses == {"ok": 20}


def test_a_stale_log_does_not_leak_into_a_new_run(killed, finished_run, tmp_path):
    shutil.copy(killed[1], tmp_path)
    again = reanalyse(finished_run, tmp_path / "walk.run")
    assert (again.stored_frames, find_damage(again)) == (50, None)


def test_a_full_disk_loses_no_committed_frame(killed, measure, short_walk, tmp_path, full_disk):
    stored = []

    class Note(Listener):
        def frame_stored(self, captured):
            stored.append(captured.result.optical.frame)

    with (
        full_disk(killed[1].stat().st_size),
        pytest.raises(RunNotWritten, match=r"has room .* --resume"),
    ):
        measure(short_walk, tmp_path / "walk.run", listener=Note())
    run = open_run(tmp_path / "walk.run")
    assert 0 < len(stored) == run.stored_frames < 20
    assert find_damage(run) is None
    assert measure(short_walk, run.path, resume=True).statuses == {"ok": 20}


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("UPDATE exposures SET counts = zeroblob(length(counts)) WHERE frame = 9", "frame 9"),
        ("UPDATE frames SET moments = digital_moments WHERE frame = 9", "frame 9"),
        ("UPDATE frames SET status = 'ok' WHERE frame = 7", "frame 7"),
        ("DELETE FROM frames WHERE frame = 20", "frame 20 is missing"),
        ("DELETE FROM patterns WHERE frame = 20", "part of frame 20"),
        ("DELETE FROM calibrations", "a record is missing"),
        ("UPDATE setups SET exposures = substr(exposures, 2)", "checksum"),
    ],
)
def test_damage_is_found_and_named(run_copy, statement, cause):
    execute(run_copy, statement)
    info = inspect_run(open_run(run_copy))
    assert not info.complete
    assert cause in info.damage


def test_a_flipped_byte_is_noticed_or_changes_no_result(sample, tmp_path):
    good, expected = sample.read_bytes(), open_run(sample).optical()
    random, path, noticed = np.random.default_rng(0), tmp_path / "flipped.run", 0
    for place in [*random.integers(0, len(good), 40), *range(16, 100, 4)]:
        path.write_bytes(good[:place] + bytes([good[place] ^ 0x55]) + good[place + 1 :])
        try:
            damage = find_damage(open_run(path))
        except InputError as refusal:
            damage = str(refusal)
        if damage:
            noticed += 1
        else:
            np.testing.assert_array_equal(open_run(path).optical().values, expected.values)
    assert noticed > 25


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (lambda path: path.write_bytes(path.read_bytes()[:1_000_000]), "damaged or cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:90]), "damaged or cut short"),
        (lambda path: path.write_bytes(b""), "not a gaitbench run"),
        (lambda path: execute(path, "PRAGMA application_id = 7"), "not a gaitbench run"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "version 2.*Upgrade"),
        (lambda path: execute(path, "CREATE VIEW extra AS SELECT 1"), "not those of a run"),
        (lambda path: path.unlink(), "does not exist"),
    ],
)
def test_an_unusable_file_is_refused_by_name(run_copy, spoil, cause):
    spoil(run_copy)
    with pytest.raises(InputError, match=cause) as refusal:
        open_run(run_copy)
    assert run_copy.name in str(refusal.value)


def test_a_run_is_known_by_its_contents(run_copy, short_walk):
    assert is_run(run_copy.rename(run_copy.with_suffix(".bak")))
    assert not is_run(short_walk)


def test_reanalyse_never_replaces_the_run_that_it_reads(run_copy):
    with pytest.raises(InputError, match="the run being read"):
        reanalyse(open_run(run_copy), run_copy, force=True)


def test_the_sample_of_format_1_opens_and_reanalyses(sample, tmp_path):
    run = open_run(sample)
    assert run.complete
    assert find_damage(run) is None
    optical, digital = reanalyse(run, tmp_path / "again.run").tables()
    np.testing.assert_allclose(optical["m00"], digital["m00"], rtol=0.02)
