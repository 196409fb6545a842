import base64
import io
import json
import lzma
import math
from pathlib import Path

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.bench import api
from gaitbench.calibration.record import Calibration, RoutineRecord
from gaitbench.calibration.result import Array, Result
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.routines.axis import Axis
from gaitbench.calibration.routines.focus import Focus
from gaitbench.calibration.routines.lcd import GreyCurve
from gaitbench.calibration.routines.verification import Verification, measure_check_shapes
from gaitbench.calibration.runner import run_routines
from gaitbench.calibration.store import Store, read_calibration
from gaitbench.config.measurement import Measurement

SAMPLE = Path(__file__).parents[1] / "formats" / "calibration-v1.json"


class Oddities(Result):
    routine = "oddities"
    field: Array
    unknown: float
    endless: float

    def summary(self):
        return "odd"


def test_arrays_and_missing_numbers_survive_json_and_stay_frozen():
    field = np.array([[1 + 2j, np.nan]], np.complex64)
    entry = RoutineRecord.of(Oddities(field=field, unknown=math.nan, endless=math.inf))
    text = read_calibration(SAMPLE).with_entry(entry).to_json()
    json.loads(text, parse_constant=pytest.fail)

    assert Calibration.from_json(text) == Calibration.from_json(text) != read_calibration(SAMPLE)
    back = Calibration.from_json(text).result(Oddities)
    np.testing.assert_array_equal(back.field, field, strict=True)
    assert math.isnan(back.unknown)
    assert back.endless == math.inf
    with pytest.raises(ValueError, match="read-only"):
        back.field[0, 0] = 0


def test_a_version_1_record_opens_and_sets_up_a_rig(open_sim):
    calibration = read_calibration(SAMPLE)
    rig, truth = open_sim("sim.seed=2")
    calibration.apply(rig)
    assert calibration.result(GreyCurve).contrast == pytest.approx(truth.contrast, rel=0.05)
    assert (rig.dark_level, rig.lit_level) == (255, 0)
    assert rig.angle_deg() % 180 == pytest.approx(truth.extinction_deg, abs=0.1)


@pytest.mark.slow
def test_a_version_2_record_opens_whole_and_serves(open_sim):
    text = lzma.decompress(SAMPLE.with_name("calibration-v2.json.xz").read_bytes())
    calibration = Calibration.from_json(text)
    assert json.loads(calibration.to_json()) == json.loads(text)
    rig, _ = open_sim("sim.seed=2", "sim.laser.optical_density=-0.8")
    calibration.apply(rig)
    before = calibration.result(Verification).errors
    assert measure_check_shapes(rig, calibration).errors == pytest.approx(before, rel=0.5)


@pytest.mark.slow
def test_a_version_3_record_opens_whole_and_serves_its_tiles(open_sim, tmp_path, monkeypatch):
    text = lzma.decompress(SAMPLE.with_name("calibration-v3.json.xz").read_bytes())
    calibration = Calibration.from_json(text)
    assert json.loads(calibration.to_json()) == json.loads(text)
    assert 0 < calibration.result(Focus).astigmatism_m < 2e-3

    monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path))
    keys = "sim.seed=2", "sim.laser.optical_density=-1.5"
    (rig, truth), profile = open_sim(*keys), api.load_profile("sim", keys)
    (store := Store(rig, truth.optics)).save(calibration)
    (still,) = api.measure(np.ones((30, 20)), rig, profile, method="tiles")
    assert still.optical["m00"] == pytest.approx(600, rel=0.03)
    assert len(store.history()) == 1  # Nothing had to be calibrated again.


def test_a_version_1_record_keeps_its_angle_when_the_axis_is_found_again(open_sim):
    previous, (rig, truth) = read_calibration(SAMPLE), open_sim("sim.seed=2")
    routines = installed_routines()[1:3]
    outcome = run_routines(
        rig, truth.optics, Measurement(), ["axis"], previous=previous, routines=routines
    )
    assert outcome.ran == ("axis",)
    assert outcome.calibration.entry("polarizer") == previous.entry("polarizer")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: b"", "damaged"),
        (lambda text: b"\xff\xd8\xff", "not a gaitbench calibration"),
        (lambda text: b'{"version": 1}', "not a gaitbench calibration"),
        (lambda text: b"[" * 100_000, "not a gaitbench calibration"),
        (lambda text: text.replace(b'"version":1', b'"version":4'), "version 4.*Upgrade"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, spoil, cause):
    (path := tmp_path / "bad.json").write_bytes(spoil(SAMPLE.read_bytes()))
    with pytest.raises(InputError, match=f"bad.json.*{cause}"):
        read_calibration(path)


def test_a_pickled_array_is_never_loaded():
    np.save(npy := io.BytesIO(), np.array([print], object))
    record = json.loads(SAMPLE.read_bytes())
    record["entries"][0]["values"]["image"] = base64.b64encode(npy.getvalue()).decode()
    with pytest.raises(InputError, match=r"`axis` result.*damaged"):
        Calibration.from_json(json.dumps(record)).result(Axis)


def test_a_missing_result_names_the_command():
    with pytest.raises(InputError, match="run calibrate oddities"):
        read_calibration(SAMPLE).result(Oddities)


def test_a_calibration_shows_briefly_at_a_prompt_and_as_a_table_in_a_notebook():
    calibration = read_calibration(str(SAMPLE))
    axis = calibration.result(Axis)
    for shown in (calibration, calibration.entries[0], axis, axis.plots()[0]):
        assert len(repr(shown)) < 300
    assert axis.summary() in str(calibration)
    hostile = calibration.entries[0].model_copy(update={"summary": "<script>"})
    table = calibration.with_entry(hostile)._repr_html_()
    assert table.count("<tr>") == len(calibration.entries) + 1
    assert "<script>" not in table
