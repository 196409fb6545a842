import shutil
import sys

import numpy as np
import pytest

from gaitbench.analysis.masks.sources import open_source
from gaitbench.bench.capture.walk import capture
from gaitbench.bench.cli.main import main
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Labels
from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.walker import synthetic_walk


@pytest.fixture(scope="session")
def measure():
    """Capture on a newly opened simulated bench, whose noise is the same every time."""

    def run(source, out, *overrides, bench="sim", **options):
        profile = load_profile(bench, ["sim.noise_seed=1", *overrides])
        with open_rig(profile) as rig:
            return capture(source, out, rig, profile, **options)

    return run


@pytest.fixture(scope="session")
def short_walk(tmp_path_factory):
    """A stack of 20 masks."""
    path = tmp_path_factory.mktemp("short") / "walk.npy"
    np.save(path, synthetic_walk(1, frames=20).masks)
    return path


@pytest.fixture(scope="session")
def tiny_walk(short_walk):
    """Its first three."""
    np.save(path := short_walk.with_name("tiny.npy"), np.load(short_walk)[:3])
    return path


@pytest.fixture(scope="session")
def finished_run(measure, new_home, tmp_path_factory):
    """A run of 50 frames, of which 3 is empty, 5 unreadable and 7 at the edge. Do not change it."""
    folder = tmp_path_factory.mktemp("finished")
    masks = synthetic_walk(frames=50).masks.astype(np.float16)
    masks[3], masks[5] = 0, np.nan
    masks[30, 2:4, 2:4] = 1  # A far speck.
    masks[7] = np.roll(masks[7], -masks[7].any(axis=1).argmax(), axis=0)
    np.save(folder / "=walk.npy", masks)
    labels = Labels(subject="Zoë", notes="<script>alert(1)</script> $x^$")
    with new_home(calibrated=True):
        measure(open_source(folder / "=walk.npy", fps=25), folder / "walk.run", labels=labels)
    return open_run(folder / "walk.run")


@pytest.fixture
def run_copy(finished_run, tmp_path):
    """The path of a copy of `finished_run` that may be changed."""
    return shutil.copy(finished_run.path, tmp_path / "copy ü #1 %3F.run")


@pytest.fixture
def own_calibrations(new_home, tmp_path):
    """Let a test recalibrate the calibrated bench without upsetting the other tests."""
    with new_home(tmp_path / "home", calibrated=True):
        yield


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command in this process, and return its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gaitbench.drivers.doctor.list_screens", lambda display: [])

    def run_one(*words):
        monkeypatch.setattr(sys, "argv", ["gaitbench", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    return run_one
