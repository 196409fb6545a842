"""A script's own patterns, and plots for a paper."""

import csv

import numpy as np
import pytest

from gaitbench.bench import api

pytestmark = pytest.mark.slow


@pytest.fixture
def bench(finished_run):
    profile = api.load_profile("sim", ["sim.noise_seed=1"])
    with api.open_rig(profile) as rig:
        yield rig, api.apply_calibration(rig, profile)


def test_on_a_calibrated_rig_dark_is_dark(bench):
    rig, calibration = bench
    square = np.zeros(rig.slm.shape, bool)
    square[100:140, 100:140] = True

    def off_the_axis(pattern):
        rig.show(pattern)
        seen = api.expose_spectrum(rig, calibration)
        return np.nanmean(seen.counts[(np.minimum(abs(seen.fx), abs(seen.fy)) > 0.003)])

    assert off_the_axis(square) > 5 * abs(off_the_axis(square & False))
    assert rig.angle_deg() == pytest.approx(calibration.settings.angle_deg, abs=0.3)


def test_a_complex_field_has_its_transform_at_the_carrier(bench):
    rig, calibration = bench
    rig.set_region(rig.camera.sensor.whole)
    y, x = np.mgrid[-64:64, -64:64]
    carrier, tilt = (0.035, 0.028), 0.01

    def spot(field):
        api.show_field(rig, field, carrier)
        seen = api.expose_spectrum(rig, calibration, repeats=2)
        near = np.hypot(seen.fx - carrier[0], seen.fy - carrier[1]) < 0.02
        counts = np.nan_to_num(seen.counts[near])
        peak = counts * (counts > 0.3 * counts.max())
        return counts.max(), *(np.average(f[near], weights=peak) for f in (seen.fx, seen.fy))

    rig.set_exposure(0.3)
    bell = np.exp(-(x**2 + y**2) / 40**2)
    bright, *centred = spot(bell)
    dim, *moved = spot(0.6 * bell * np.exp(2j * np.pi * tilt * x))
    assert centred == pytest.approx(carrier, abs=5e-4)
    assert moved == pytest.approx((carrier[0] + tilt, carrier[1]), abs=5e-4)
    assert dim / bright == pytest.approx(0.6**2, rel=0.2)


@pytest.mark.parametrize("field", [np.full((9, 9), 2), np.full((9, 9), np.nan), np.ones(9)])
def test_a_field_that_cannot_be_shown_is_refused(bench, field):
    with pytest.raises(api.InputError, match="field"):
        api.show_field(bench[0], field)


def test_a_reports_plots_are_saved_with_the_numbers_that_they_show(
    gaitbench, finished_run, tmp_path
):
    folder = tmp_path / "plots"
    words = "report", finished_run.path, "--plots", folder, "--plot-format", "pdf"
    gaitbench(*words, "--out", tmp_path / "walk.html")
    plots = sorted(folder.glob("*.pdf"))
    assert len(plots) == (tmp_path / "walk.html").read_text("utf-8").count("<img")
    assert all(plot.read_bytes().startswith(b"%PDF") for plot in plots)
    with next(folder.glob("*m00*.csv")).open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["panel"] == "1"]
    areas = [float(row["y"] or "nan") for row in rows if row["series"] == "optical"]
    np.testing.assert_allclose(areas, finished_run.optical()["m00"])
    with pytest.raises(api.InputError, match="not empty"), api.saving_plots(folder):
        pass
