"""A capture off calibration, on purpose."""

import pytest

from gaitbench.bench import api

pytestmark = pytest.mark.slow

WALK = api.source_from_masks(api.synthetic_walk(1, frames=4).masks, "walk", None)


@pytest.mark.parametrize("method", ["reference", "direct"])
def test_capture_keeps_an_exposure_that_a_script_set_and_no_other(finished_run, tmp_path, method):
    profile = api.load_profile("sim", ["sim.noise_seed=1"])

    def exposure_s(name, method):
        summary = api.capture(WALK, tmp_path / name, rig, profile, method=method)
        assert summary.agreement.area.error < 0.03
        run = api.open_run(summary.run)
        return run.read_backs(max(run.setups())).exposure_s

    with api.open_rig(profile) as rig:
        exposure_s("first.run", method)
        calibrated_s = finished_run.read_backs(1).exposure_s
        assert exposure_s("usual.run", "reference") == calibrated_s
        chosen_s = rig.set_exposure(calibrated_s / 2)
        assert exposure_s("chosen.run", method) == chosen_s == rig.exposure_s
        assert rig.exposure_chosen
