import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry
from gaitbench.analysis.gait.cycle import find_cycle
from gaitbench.analysis.gait.history import Walk
from gaitbench.analysis.gait.model import enroll, identify
from gaitbench.bench.workflows.histories import read_history, read_walks
from gaitbench.sim.walker import synthetic_walk


def test_a_run_gives_its_optical_moments_and_only_the_frames_that_are_ok(finished_run):
    history = read_history(finished_run.path)
    assert history.origin == "simulated optical"
    assert np.flatnonzero(~history.usable).tolist() == [3, 5, 7]
    assert history["hu5"][9] == finished_run.optical()["hu5"][9] != finished_run.digital()["hu5"][9]
    assert find_cycle(history).step_period_s == pytest.approx(synthetic_walk().step_period_s, 0.03)


def test_a_run_is_named_by_a_model_enrolled_digitally(finished_run, tmp_path):
    walks = []
    for seed in range(4):
        np.save(tmp_path / "walk.npy", synthetic_walk(seed, take=1, frames=40).masks)
        walks.append(Walk(read_history(tmp_path / "walk.npy", fps=25), f"p{seed}"))
    assert identify(enroll(walks), read_history(finished_run.path)).subject == "p0"


def test_a_row_s_own_frame_rate_wins(short_walk):
    entries = [ManifestEntry(short_walk, "a", fps=50), ManifestEntry(short_walk, "b")]
    assert [walk.history.fps for walk in read_walks(entries, fps=25)] == [50, 25]


def test_every_unreadable_row_is_named(short_walk, tmp_path):
    (tmp_path / "bare").mkdir()
    (tmp_path / "cut.npy").write_bytes(short_walk.read_bytes()[:40])
    with pytest.raises(InputError, match=r"(?s)bare holds no images.*cut.npy is damaged"):
        read_walks([ManifestEntry(tmp_path / name, "a") for name in ("bare", "cut.npy")])
