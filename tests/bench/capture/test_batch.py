import lzma
import shutil
from pathlib import Path

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest, write_manifest
from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.bench.capture.batch import capture_batch
from gaitbench.bench.capture.forced_batch import due_replacements
from gaitbench.bench.capture.queue import WalkReader
from gaitbench.bench.runs.listing import list_runs
from gaitbench.bench.runs.reader import open_run
from gaitbench.config.loading import load_profile
from gaitbench.drivers.errors import BenchError
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.walker import synthetic_walk

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("own_calibrations")]


@pytest.fixture(autouse=True)
def keep_awake(mocker):
    return mocker.patch("wakepy.keep.running")


def walk(path, frames):
    path.parent.mkdir(exist_ok=True)
    np.save(path, synthetic_walk(frames=frames).masks)
    return path


def run_batch(entries, out, *overrides, **options):
    profile = load_profile("sim", ["sim.noise_seed=1", *overrides])
    with open_rig(profile) as rig:
        return capture_batch(entries, out, rig, profile, **options)


def test_a_batch_goes_on_past_a_bad_source_and_resumes_as_a_whole(tmp_path, keep_awake):
    entries = [
        ManifestEntry(
            walk(tmp_path / "a/w.npy", 4), "../ann", "limp", "side", "coat", "", 30, "probe"
        ),
        ManifestEntry(tmp_path / "b/w.npy", "bo"),
        ManifestEntry(walk(tmp_path / "c/w.npy", 5), "bo"),
    ]
    out = tmp_path / "runs"
    batch = run_batch(entries, out)
    assert [walk.summary is not None for walk in batch.walks] == [True, False, True]
    assert "does not exist" in batch.walks[1].problem
    assert keep_awake.return_value.__exit__.call_count == 2
    first, _ = read_manifest(batch.manifest)
    assert first == ManifestEntry(
        out / "ann_w.run", "../ann", "limp", "side", "coat", "", 30, "probe"
    )
    assert open_run(first.path).header.labels.condition == "coat"

    with pytest.raises(InputError, match="already holds runs"):
        run_batch(entries, out)
    done = first.path.read_bytes()
    walk(entries[1].path, 3)
    batch = run_batch(entries, out, resume=True)
    assert [open_run(row.path).stored_frames for row in read_manifest(batch.manifest)] == [4, 5, 3]
    assert first.path.read_bytes() == done
    assert len(list(out.iterdir())) == 4


def test_namesakes_keep_their_runs_through_later_batches(tmp_path):
    monday, tuesday = (ManifestEntry(walk(tmp_path / f"{n}/w.npy", n), "ann") for n in (2, 3))
    out = tmp_path / "runs"
    run_batch([monday], out)
    first = (out / "ann_w.run").read_bytes()
    run_batch([tuesday], out)

    moved = ManifestEntry(monday.path.rename(tmp_path / "w.npy"), "ann")
    batch = run_batch([tuesday, moved], out, resume=True)
    assert [walk.run.name for walk in batch.walks] == ["ann_w-2.run", "ann_w.run"]
    assert (out / "ann_w.run").read_bytes() == first
    assert [open_run(row.path).stored_frames for row in read_manifest(batch.manifest)] == [2, 3]


def test_an_interrupted_forced_batch_does_not_take_old_runs_for_done(tmp_path):
    entries = [ManifestEntry(walk(tmp_path / f"{n}.npy", n), "ann") for n in (2, 3)]
    first, second = (walk.summary for walk in run_batch(entries, tmp_path, notes="old").walks)
    assert second.setup_seconds < first.setup_seconds / 3  # The first's set-up served again.

    def interrupt(what, done, total):
        raise KeyboardInterrupt

    walk(entries[1].path, 4)
    with pytest.raises(KeyboardInterrupt):
        run_batch(entries, tmp_path, force=True, progress=interrupt)
    assert [open_run(old.run).header.labels.notes for old in (first, second)] == ["old"] * 2
    runs = [open_run(walk.run) for walk in run_batch(entries, tmp_path, resume=True).walks]
    assert [(run.stored_frames, run.header.labels.notes) for run in runs] == [(2, ""), (4, "")]
    assert sorted(tmp_path.glob("*.run*")) == [first.run, second.run]


def test_a_stored_note_of_runs_to_replace_still_names_its_run(tmp_path):
    formats = Path(__file__).parents[2] / "formats"
    shutil.copy(formats / "to-replace-v1.json", tmp_path / "to-replace.json")
    (tmp_path / "ann.run").write_bytes(lzma.decompress((formats / "run-v3.run.xz").read_bytes()))
    due = due_replacements(tmp_path)["ann.run"]
    assert (due.choices.rate, due.labels.subject, due.fps) == (30, "ann", 25)


def test_a_failed_bench_ends_the_batch_and_lists_only_whole_runs(tmp_path):
    entries = [ManifestEntry(walk(tmp_path / f"{n}.npy", n), "ann") for n in (3, 12, 4)]
    fault = "sim.fault=camera-unplugged", "sim.fault_at_frame=10"
    batch = run_batch(entries, tmp_path / "runs", *fault)
    assert [walk.problem for walk in batch.walks[1:]] == [batch.failure, "Not started."]
    assert [row.path.name for row in read_manifest(batch.manifest)] == ["ann_3.run"]


def test_a_row_corrected_by_hand_stays_and_a_run_put_there_is_listed(run_copy, tmp_path):
    manifest = list_runs(tmp_path)
    manifest.write_text(manifest.read_text("utf-8").replace("Zoë", "Zoe"), "utf-8")
    shutil.copy(run_copy, tmp_path / "later.run")
    assert [row.subject for row in read_manifest(list_runs(tmp_path))] == ["Zoe", "Zoë"]


def test_a_bad_run_outweighs_a_refused_source(tmp_path):
    np.save(tmp_path / "nobody.npy", np.zeros((2, 20, 20), bool))
    entries = [ManifestEntry(tmp_path / name, "ann") for name in ("gone.npy", "nobody.npy")]
    with pytest.raises(BenchError, match="1 of 2 runs are bad"):
        raise run_batch(entries, tmp_path / "runs").error()


def test_the_list_of_runs_never_replaces_a_list_of_sources(tmp_path):
    entries = [ManifestEntry(walk(tmp_path / "w.npy", 3), "ann")]
    write_manifest(entries, tmp_path / "manifest.csv")
    with pytest.raises(InputError, match="lists sources"):
        run_batch(entries, tmp_path, force=True)


def test_each_crossing_gets_a_run_and_a_walk_of_its_own(tmp_path, mocker):
    masks = synthetic_walk(frames=5).masks
    crossings = [source_from_masks(part, "hall.avi", 30) for part in (masks[:2], masks[2:])]
    entries = [ManifestEntry(tmp_path / "hall.avi", "ann")]
    for first, source in zip((0, 2), crossings, strict=True):
        source.path, source.crossing = entries[0].path, first
    find = mocker.patch("gaitbench.bench.capture.queue.open_walks", return_value=crossings)
    batch = run_batch(entries, tmp_path / "runs")
    assert find.call_count == 1
    rows = [(open_run(r.path).stored_frames, r.walk, r.fps) for r in read_manifest(batch.manifest)]
    assert rows == [(2, "hall.1", 30), (3, "hall.2", 30)]


def test_people_seen_together_are_not_one_subject(tmp_path, mocker):
    crossings = [source_from_masks(synthetic_walk(frames=2).masks, "hall.avi", 30) for _ in "12"]
    crossings[0].person, crossings[1].person = 1, 2
    mocker.patch("gaitbench.bench.capture.queue.open_walks", return_value=crossings)
    walks = WalkReader().list_entries([ManifestEntry(str(tmp_path / "hall.avi"), "ann")])
    assert [walk.labels.subject for walk in walks] == ["ann-1", "ann-2"]
