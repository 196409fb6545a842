"""Errors against the value of a profile key."""

import csv

import numpy as np
import pytest
from PIL import Image

from gaitbench.bench import api

pytestmark = pytest.mark.slow


@pytest.fixture
def sweep(short_walk, home):
    """Sweep the calibrated bench, whose stored calibrations must stay as they are."""

    def run(key, values, *overrides, **options):
        stored = sorted(home.rglob("*.json"))
        profile = api.load_profile("sim", ["sim.noise_seed=1", *overrides])
        swept = api.sweep(key, values, short_walk, profile, **options)
        assert sorted(home.rglob("*.json")) == stored
        return swept

    return run


@pytest.mark.parametrize(
    ("key", "better", "worse"),
    [
        ("measurement.h", "15 um", "50 um"),
        ("measurement.exposure", "100 ms", "3 ms"),
        ("measurement.polarizer_offset", "0 deg", "-25 deg"),
    ],
)
def test_the_error_follows_the_knob(sweep, key, better, worse):
    low, high = sweep(key, [better, worse])["order3_error"]
    assert low < 0.06
    assert high > 1.5 * low


def test_repeats_average_the_noise_of_a_short_exposure(sweep):
    one, many = sweep("repeats", [1, 4], "measurement.exposure=10 ms", method="direct")[
        "order3_error"
    ]
    assert one > 1.3 * many


def test_another_bench_gets_its_own_calibration_or_else_a_reason(sweep):
    (own,) = sweep("sim.laser.optical_density", [0.3]).points
    (held,) = sweep("sim.laser.optical_density", [0.3], recalibrate=False).points
    assert own.area_error < 0.01
    assert np.isnan(held.area_error)
    assert "light" in held.note


def test_the_published_recipe_shows_the_errors_that_a_capture_withholds(sweep):
    striped, published = sweep("measurement.stripes", ["true", "false"]).points
    assert striped.area_error < 0.01 < 0.5 < published.area_error
    assert np.isnan(published.order3_error)
    assert "bounding box" in published.note


def test_an_open_rig_is_left_on_calibration(short_walk, finished_run):
    profile = api.load_profile("sim")
    with api.open_rig(profile) as rig:
        api.sweep("polarizer_offset", ["5 deg"], short_walk, profile, rig=rig)
        assert rig.angle_deg() == pytest.approx(api.draw_truth(profile).extinction_deg, abs=0.5)
        with pytest.raises(api.InputError, match="Close the rig"):
            api.sweep("sim.seed", [1], short_walk, profile, rig=rig)


def test_mixed_units_share_one_scale(sweep):
    swept = sweep("h", ["15um", "0,1 mm"])
    assert (swept["value"], swept.unit) == ([15e-6, 1e-4], "m")
    assert "can be from" in swept["note"][1]


@pytest.mark.parametrize(
    ("key", "values", "options", "cause"),
    [
        ("measurement.h", ["15 um"], {"method": "reference"}, "changes nothing"),
        ("measurement.exposures_per_frame", [1], {"method": "direct"}, "changes nothing"),
        ("measurement.h", ["15 um", "30"], {}, "needs a unit"),
        ("measurement.exposur", ["1 s"], {}, "nearest is exposure"),
        ("measurement.h", ["5 mm", "6 mm"], {}, "is 5000 um"),
        ("measurement.h", [], {}, "list of 1"),
        ("measurement.h", ["15 um"], {"out": "errors.txt"}, "must end in"),
    ],
)
def test_a_sweep_that_could_show_nothing_is_refused(sweep, key, values, options, cause):
    with pytest.raises((api.InputError, api.ProfileError), match=cause):
        sweep(key, values, **options)


def test_the_command_writes_a_table_and_a_plot(gaitbench, short_walk, finished_run, tmp_path):
    out = tmp_path / "offset.csv"
    key = "measurement.polarizer_offset"
    words = "sweep", key, "-2deg", "--source", short_walk, "--out", out
    gaitbench(*words)
    with out.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["value"], row["unit"]) for row in rows] == [("-2", "deg")]
    assert 0 < float(rows[0]["area_error"]) < float(rows[0]["order3_error"]) < 0.05
    with Image.open(out.with_suffix(".png")) as plot:
        assert plot.width > 500
    out.unlink()
    with pytest.raises(api.InputError, match=r"offset\.png exists"):
        api.sweep(key, ["1 deg"], short_walk, api.load_profile("sim"), out=out)


def test_two_keys_give_every_pair_with_the_uncertainty_of_its_errors(sweep):
    swept = sweep("exposure", ["3 ms", "100 ms"], key2="repeats", values2=[1, 2])
    pairs = list(zip(swept["value"], swept["value2"], strict=True))
    assert pairs == [(3, 1), (3, 2), (100, 1), (100, 2)]
    errors, sds = np.array(swept["order3_error"]), np.array(swept["order3_error_sd"])
    assert errors[0] > errors[1] > errors[2]
    # The rms of 80 independent errors is uncertain by 1/√160, which is 8%.
    assert np.all((sds / errors > 0.03) & (sds / errors < 0.25))
    assert len(swept.figure().axes) == 3
