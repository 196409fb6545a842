"""A run that is replaced by force stays until the new one is whole."""

import stat

import pytest

from gaitbench.bench import api

pytestmark = pytest.mark.slow


def interrupt_at(frame):
    def progress(what, done, total):
        if done == frame + 1:
            raise KeyboardInterrupt

    return progress


def test_the_old_run_outlasts_a_fault_and_the_new_one_resumes(measure, short_walk, run_copy):
    before = run_copy.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        measure(short_walk, run_copy, force=True, region="lower", progress=interrupt_at(10))
    assert run_copy.read_bytes() == before
    assert "is to replace it" in api.inspect_run(api.open_run(run_copy)).notes[0]
    kept = api.open_run(f"{run_copy}-new").optical()["m00"][:8]

    with pytest.raises(api.InputError, match="frames differ"):
        measure(
            api.source_from_masks(api.synthetic_walk(frames=2).masks, "", 1), run_copy, resume=True
        )
    summary = measure(short_walk, run_copy, force=True, resume=True)  # The same command, resumed.
    assert (summary.run, summary.frames, summary.region) == (run_copy, 20, "lower")
    assert (api.open_run(run_copy).optical()["m00"][:8] == kept).all()
    assert list(run_copy.parent.iterdir()) == [run_copy]


@pytest.mark.usefixtures("own_calibrations")
def test_a_bench_that_is_dead_from_the_start_replaces_nothing(measure, tiny_walk, run_copy):
    before = run_copy.read_bytes()
    with pytest.raises(api.BenchError):
        measure(tiny_walk, run_copy, "sim.fault=laser-off", force=True)
    assert run_copy.read_bytes() == before
    assert measure(tiny_walk, run_copy, resume=True).frames == 3


@pytest.mark.posix
def test_a_link_is_followed_and_the_run_is_private(measure, tiny_walk, run_copy, tmp_path):
    run_copy.chmod(0o644)
    (tmp_path / "link.run").symlink_to(run_copy)
    measure(tiny_walk, tmp_path / "link.run", force=True)
    assert (tmp_path / "link.run").is_symlink()
    assert api.open_run(run_copy).stored_frames == 3
    assert stat.S_IMODE(run_copy.stat().st_mode) == 0o600
