import io
import json
import lzma
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.bench.capture.control import Listener
from gaitbench.bench.runs.export import export
from gaitbench.bench.runs.info import inspect_run
from gaitbench.bench.runs.integrity import find_damage
from gaitbench.bench.runs.reader import is_run, open_run
from gaitbench.bench.runs.reanalysis import reanalyse
from gaitbench.bench.runs.storage import RunNotWritten, sealed
from gaitbench.bench.runs.write_ahead import sqlite_address

FORMATS = Path(__file__).parents[2] / "formats"

pytestmark = pytest.mark.slow


def unpack_sample(version, folder):
    """Two synthetic frames on `sim-ideal`."""
    path = folder / f"run-v{version}.run"
    path.write_bytes(lzma.decompress((FORMATS / f"{path.name}.xz").read_bytes()))
    return path


@pytest.fixture
def sample(tmp_path):
    return unpack_sample(1, tmp_path)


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
    captured = finished_run.frame(np.int64(10))
    left, top, width, height = captured.result.digital.box
    mask = np.load(finished_run.path.with_name("=walk.npy"))[10] > 0
    np.testing.assert_array_equal(captured.body, mask[top : top + height, left : left + width])
    np.testing.assert_array_equal(captured.mask, mask)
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
    shutil.copy(killed[1], tmp_path)  # Its own log, but from before it was closed.
    assert inspect_run(open_run(path)).frames == 20


def test_a_copy_without_its_log_never_passes_for_the_run(killed, measure, short_walk, tmp_path):
    path = shutil.copy(killed[0], tmp_path)
    for _ in range(2):  # Looking at it must not make it look whole.
        info = inspect_run(open_run(path))
        assert (info.intact, info.complete) == (False, False)
        assert "walk.run-wal is not beside it" in info.damage
    with pytest.raises(InputError, match="frames may be missing"):
        export(open_run(path), tmp_path / "walk.csv")
    assert measure(short_walk, path, resume=True).statuses == {"ok": 20}


def test_a_good_run_copied_onto_a_killed_one_is_not_harmed_by_its_log(
    killed, finished_run, measure, short_walk, tmp_path
):
    shutil.copy(killed[1], tmp_path)
    path = shutil.copy(finished_run.path, tmp_path / "walk.run")
    info = inspect_run(open_run(path))
    assert (info.header, info.frames, info.complete) == (finished_run.header, 50, True)
    assert "left from another capture" in info.notes[0]
    with pytest.raises(InputError, match="frames differ"):
        measure(short_walk, path, resume=True)
    assert path.read_bytes() == finished_run.path.read_bytes()

    assert measure(finished_run.path.with_name("=walk.npy"), path, resume=True).frames == 50
    assert list(tmp_path.iterdir()) == [path]
    assert find_damage(open_run(path)) is None


def test_an_open_run_does_not_take_the_log_of_another(killed, run_copy, tmp_path):
    execute(run_copy, "UPDATE run SET closed = 0")
    shutil.copy(killed[1], f"{run_copy}-wal")
    info = inspect_run(open_run(run_copy))
    assert (info.frames, info.intact) == (50, False)


@pytest.mark.posix
def test_a_killed_run_opens_where_no_index_can_be_written(killed, tmp_path):
    path, log = (Path(shutil.copy(file, tmp_path)) for file in killed)
    (tmp_path / "walk.run-shm").symlink_to("nowhere/index")  # Even root cannot write this one.
    info = inspect_run(open_run(path))
    assert (info.frames, info.intact) == (13, True)
    assert log.read_bytes() == killed[1].read_bytes()


@pytest.mark.posix
def test_sqlite_takes_the_address_of_a_windows_share(run_copy):
    on_share = run_copy.as_uri().replace("file:///", "file://")  # Its first folder as the host.
    with closing(sqlite3.connect(f"{sqlite_address(on_share)}?mode=ro", uri=True)) as db:
        assert db.execute("SELECT count(*) FROM frames").fetchone() == (50,)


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
        pytest.raises(RunNotWritten, match=r"(?s)has room .*resume=True"),
    ):
        measure(short_walk, tmp_path / "walk.run", listener=Note())
    run = open_run(tmp_path / "walk.run")
    assert 0 < len(stored) == run.stored_frames < 20
    assert find_damage(run) is None
    assert measure(short_walk, run.path, resume=True).statuses == {"ok": 20}


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("UPDATE exposures SET counts = zeroblob(length(counts)) WHERE id = 8", "frame 9"),
        ("UPDATE frames SET moments = digital_moments WHERE frame = 9", "frame 9"),
        ("UPDATE frames SET status = 'ok' WHERE frame = 7", "frame 7"),
        ("UPDATE frames SET left_out = 0.5 WHERE frame = 9", "frame 9"),
        ("DELETE FROM frames WHERE frame = 20", "frame 20 is missing"),
        ("DELETE FROM patterns WHERE frame = 20", "part of frame 20"),
        ("UPDATE patterns SET mask = substr(mask, 2) WHERE frame = 20", "frame 20"),
        ("DELETE FROM calibrations", "a calibration is missing"),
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
        (lambda path: execute(path, "PRAGMA user_version = 4"), "version 4.*Upgrade"),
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
    with pytest.raises(InputError, match="the file being read"):
        reanalyse(open_run(run_copy), run_copy, force=True)


@pytest.mark.parametrize("version", [1, 2])
def test_the_sample_of_each_format_opens_and_reanalyses(version, tmp_path):
    run = open_run(unpack_sample(version, tmp_path))
    assert run.complete
    assert find_damage(run) is None
    optical, digital = reanalyse(run, tmp_path / "again.run").tables()
    np.testing.assert_allclose(optical["m00"], digital["m00"], rtol=0.02)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_run_exports_the_values_that_it_did(version, tmp_path):
    run = open_run(unpack_sample(version, tmp_path))
    export(run, tmp_path / "now.h5", zernike=2 if version == 3 else None)
    then = io.BytesIO(lzma.decompress((FORMATS / f"export-v{version}.h5.xz").read_bytes()))
    with h5py.File(then) as old, h5py.File(tmp_path / "now.h5") as new:
        for group in ("moments", "digital", "exposures"):
            for name, dataset in old[group].items():
                if name.startswith("z"):  # These are computed as they are exported.
                    np.testing.assert_allclose(new[group][name], dataset, 1e-5, 1e-9)
                else:
                    np.testing.assert_array_equal(new[group][name], dataset)
        assert {**old.attrs, "version": 3}.items() <= dict(new.attrs).items()


def test_the_folder_in_a_run_of_format_1_goes_no_further(sample, tmp_path):
    with closing(sqlite3.connect(sample)) as db, db:
        header = json.loads(db.execute("SELECT header FROM run").fetchone()[0][:-4])
        header["source"] = r"C:\patients\Jane Doe\side"
        db.execute("UPDATE run SET header = ?", [sealed(json.dumps(header).encode())])
    assert open_run(sample).header.source == "side"
    for write, name in ((export, "a.h5"), (reanalyse, "a.run")):
        write(open_run(sample), tmp_path / name)
        assert b"Jane" not in (tmp_path / name).read_bytes()
