import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

# Small matrices gain nothing from threads, and test workers would fight over the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["PYTHONIOENCODING"] = "utf-8"
os.environ.pop("GAITBENCH_POSE_MODEL", None)
os.environ.pop("GAITBENCH_BENCH", None)

import pytest
from hypothesis import settings

from gaitbench.calibration.calibrating import calibrate
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.runner import run_routines
from gaitbench.config.loading import load_profile
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.truth import draw_truth

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]
SLOW_FIXTURES = {"data", "gaitbench", "measure", "qtbot", "run_until"}


def pytest_configure():
    """A background job ignores these, and so would every program that a test interrupts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if sys.platform == "win32":  # Off screen, Qt would find no fonts there.
        os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))
    else:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever calibrates, reads real recordings or starts a program is slow."""
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if sys.platform == "win32" and item.get_closest_marker("posix"):
            item.add_marker(pytest.mark.skip("needs POSIX"))


@pytest.fixture(autouse=True, scope="session")
def new_home(tmp_path_factory):
    """Keep calibrations and locks out of the user's data folder.

    Within `with new_home(calibrated=True)`, `sim` has a calibration that is the same every time.
    """

    @contextmanager
    def use(folder=None, *, calibrated=False):
        folder = folder or tmp_path_factory.mktemp("home")
        if calibrated:
            shutil.copytree(with_calibration(), folder, dirs_exist_ok=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GAITBENCH_HOME", str(folder))
            yield folder

    @cache
    def with_calibration():
        profile = load_profile("sim", ["sim.noise_seed=1"])
        with use() as folder, open_rig(profile) as rig:
            calibrate(rig, profile)
        return folder

    with use():
        yield use


@pytest.fixture(autouse=True, scope="module")
def home(request, new_home):
    """Each file has a folder of its own, so that no result depends on which files ran before it."""
    own = (item for item in request.session.items if item.path == request.path)
    with new_home(calibrated=any(item.get_closest_marker("slow") for item in own)) as folder:
        yield folder


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which may not be redistributed."""
    folder = Path(os.environ.get("GAITBENCH_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real recordings: set GAITBENCH_DATA")
    return folder


@pytest.fixture(scope="session")
def gaitbench():
    """Run the command as a user would. It must never end in a traceback."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "gaitbench.bench.cli", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def run_until():
    """Run the routines up to the one named on a rig, and return the calibration."""

    def run(last, rig, optics):
        routines = installed_routines(rig.kind)
        count = [routine.name for routine in routines].index(last) + 1
        return run_routines(rig, optics, Measurement(), routines=routines[:count]).calibration

    return run


@pytest.fixture(scope="session")
def calibrated_until(run_until):
    """Do that on a new simulated bench, once per session. Return the calibration and the truth."""

    @cache
    def run(last, *overrides, bench="sim"):
        profile = load_profile(bench, ["sim.noise_seed=0", *overrides])
        with open_rig(profile) as rig:
            return run_until(last, rig, profile.known_optics), draw_truth(profile)

    return run
