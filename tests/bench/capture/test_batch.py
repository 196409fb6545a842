import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest, write_manifest
from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.bench.capture.batch import capture_batch
from gaitbench.bench.runs.reader import open_run
from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.walker import synthetic_walk

pytestmark = pytest.mark.usefixtures("own_calibrations")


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
        ManifestEntry(walk(tmp_path / "a/w.npy", 4), "../ann", "limp", "side", "coat", fps=30),
        ManifestEntry(tmp_path / "b/w.npy", "bo"),
        ManifestEntry(walk(tmp_path / "c/w.npy", 5), "bo"),
    ]
    out = tmp_path / "runs"
    batch = run_batch(entries, out)
    assert [walk.summary is not None for walk in batch.walks] == [True, False, True]
    assert "does not exist" in batch.walks[1].problem
    assert keep_awake.return_value.__exit__.call_count == 1
    first, _ = read_manifest(batch.manifest)
    assert first == ManifestEntry(out / "ann_w.run", "../ann", "limp", "side", "coat", fps=30)
    assert open_run(first.path).header.labels.condition == "coat"

    with pytest.raises(InputError, match="already holds runs"):
        run_batch(entries, out)
    done = first.path.read_bytes()
    walk(entries[1].path, 3)
    batch = run_batch(entries, out, resume=True)
    assert [open_run(row.path).stored_frames for row in read_manifest(batch.manifest)] == [4, 3, 5]
    assert first.path.read_bytes() == done
    assert len(list(out.iterdir())) == 4


def test_a_failed_bench_ends_the_batch_and_lists_only_whole_runs(tmp_path):
    entries = [ManifestEntry(walk(tmp_path / f"{n}.npy", n), "ann") for n in (3, 12, 4)]
    fault = "sim.fault=camera-unplugged", "sim.fault_at_frame=10"
    batch = run_batch(entries, tmp_path / "runs", *fault)
    assert [walk.problem for walk in batch.walks[1:]] == [batch.failure, "Not started."]
    assert [row.path.name for row in read_manifest(batch.manifest)] == ["ann_3.run"]


def test_the_list_of_runs_never_replaces_a_list_of_sources(tmp_path):
    entries = [ManifestEntry(walk(tmp_path / "w.npy", 3), "ann")]
    write_manifest(entries, tmp_path / "manifest.csv")
    with pytest.raises(InputError, match="lists sources"):
        run_batch(entries, tmp_path, force=True)


def test_each_crossing_gets_a_run_and_a_walk_of_its_own(tmp_path):
    masks = synthetic_walk(frames=5).masks
    crossings = [source_from_masks(part, "hall.avi", 30) for part in (masks[:2], masks[2:])]
    entries = [ManifestEntry(tmp_path / "hall.avi", "ann")]
    batch = run_batch(entries, tmp_path / "runs", open_entry=lambda *_: crossings)
    rows = [(open_run(r.path).stored_frames, r.walk, r.fps) for r in read_manifest(batch.manifest)]
    assert rows == [(2, "hall.1", 30), (3, "hall.2", 30)]
