from functools import cache

import pytest

from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.runner import run_routines
from gaitbench.config.loading import load_profile
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.truth import draw_truth


@pytest.fixture(scope="session")
def run_until():
    """Run the routines up to the one named on a rig, and return the calibration."""

    def run(last, rig, optics):
        routines = installed_routines()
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


@pytest.fixture(
    params=[("sim", 2), ("sim-rough", 3), ("sim-green", 5)],
    ids=lambda bench: f"{bench[0]}-{bench[1]}",
)
def noisy_bench(request, calibrated_until):
    """Each noisy bench's calibration as far as the camera, and its truth."""
    bench, seed = request.param
    return calibrated_until("camera", f"sim.seed={seed}", bench=bench)
