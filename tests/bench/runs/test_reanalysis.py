"""Moments again, from stored exposures."""

import lzma
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gaitbench.analysis.moments.reading import Cause, Reading
from gaitbench.bench import api
from gaitbench.bench.runs import storage

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parents[2] / "formats"


@pytest.fixture(scope="module")
def direct_run(measure, short_walk, tmp_path_factory):
    out = tmp_path_factory.mktemp("direct") / "walk.run"
    return api.open_run(measure(short_walk, out, method="direct").run)


def test_another_h_needs_no_new_capture(direct_run, tmp_path):
    wide = api.reanalyse(direct_run, tmp_path / "wide.run", overrides=["measurement.h=50 um"])
    usual, widened = (api.agreement(*run.tables()).order3.error for run in (direct_run, wide))
    assert widened > 2 * usual
    assert wide.header.profile["measurement"]["h"] == "5e-05 m"
    again = api.reanalyse(wide, tmp_path / "again.run")
    np.testing.assert_allclose(again.optical().values, wide.optical().values)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("measurement.stripes=false", "Only measurement.h"),
        ("measurement.h=30", "needs a unit"),
        ("measurement.h=1 mm", "can be from"),
    ],
)
def test_what_would_need_a_new_capture_is_refused(direct_run, tmp_path, override, cause):
    with pytest.raises((api.InputError, api.ProfileError), match=cause):
        api.reanalyse(direct_run, tmp_path / "new.run", overrides=[override])
    assert not (tmp_path / "new.run").exists()


def test_the_reference_method_has_no_h(finished_run, tmp_path):
    with pytest.raises(api.InputError, match="no samples spaced h"):
        api.reanalyse(finished_run, tmp_path / "new.run", overrides=["measurement.h=30 um"])


def test_reanalysis_vouches_for_no_frame_that_a_check_did_not(finished_run, run_copy, tmp_path):
    unchecked = replace(finished_run.results()[10], verified=False)
    dimmed = storage.counts_cell(finished_run.exposures(11) // 2)
    with closing(sqlite3.connect(run_copy)) as db, db:
        db.execute(storage.PUT_FRAME, storage.frame_cells(unchecked))
        db.execute(
            "UPDATE exposures SET counts = ? WHERE id = ?",
            [dimmed, finished_run.results()[11].group],
        )
    again = api.reanalyse(api.open_run(run_copy), tmp_path / "again.run")
    assert again.frames_to_measure() == [10, 11]
    assert np.isnan(again.optical()["m00"][[10, 11]]).all()


def stored_sample(name, folder):
    path = folder / "old.run"
    path.write_bytes(lzma.decompress((FORMATS / name).read_bytes()))
    return api.open_run(path)


@pytest.mark.parametrize("name", sorted(path.name for path in FORMATS.glob("run-*")))
def test_every_stored_sample_reanalyses_to_the_values_that_it_holds(name, tmp_path):
    old = stored_sample(name, tmp_path)
    again = api.reanalyse(old, tmp_path / "again.run")
    before, after = old.optical(), again.optical()
    assert after.status.tolist() == before.status.tolist()
    assert np.array_equal(np.isnan(after.values), np.isnan(before.values))
    assert np.nanmax(np.abs(after.values - before.values) / before.sd) < 0.01
    np.testing.assert_allclose(after.sd, before.sd, rtol=0.01)
    assert api.inspect_run(old).intact
    assert api.inspect_run(again).intact


def test_a_stored_frame_at_a_rate_is_rejected_if_its_neighbours_cannot_be_taken_out(tmp_path):
    old = stored_sample("run-rate-v2.run.xz", tmp_path)
    scheme, (contents, exposures) = old.scheme(1), old.group(1)
    (sound,) = scheme.decode(exposures, contents.allocation)
    assert isinstance(sound, Reading)
    own = old.setup(1).settings["lag"]["before"]
    exposures[np.arange(len(exposures)) != own] //= 4  # Too dim to be of any use.
    (contaminated,) = scheme.decode(exposures, contents.allocation)
    assert contaminated.cause is Cause.WRONG_PATTERN


def test_a_direct_run_of_version_1_takes_another_h(tmp_path):
    old = stored_sample("run-direct-v1.run.xz", tmp_path)
    wide = api.reanalyse(old, tmp_path / "wide.run", overrides=["measurement.h=30 um"])
    usual, widened = (api.agreement(*run.tables()).order2.error for run in (old, wide))
    assert usual < 0.01 < 0.03 < widened


def test_an_older_run_gets_its_higher_moments_by_reanalysis(tmp_path):
    old = stored_sample("run-v2.run.xz", tmp_path)
    with pytest.raises(api.InputError, match="earlier version"):
        api.export(old, tmp_path / "old.csv", zernike=4)
    optical, digital = api.reanalyse(old, tmp_path / "again.run").tables(zernike=4)
    np.testing.assert_allclose(optical["z4_0"], digital["z4_0"], rtol=0.03)


def test_what_direct_does_not_resolve_is_missing(direct_run):
    table = direct_run.optical(order=4, zernike=4)
    assert np.isfinite(table["z3_1"]).all()
    assert np.isnan([table["nu40"], table["z4_0"], table["z4_0_sd"]]).all()
