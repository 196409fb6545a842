import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.photometry import show_uniform
from gaitbench.calibration.result import Result, RigSettings
from gaitbench.calibration.routine import BUILT_IN, installed_routines
from gaitbench.calibration.runner import run_routines
from gaitbench.config.measurement import Measurement
from gaitbench.drivers.protocols import Region


def routine(name, *needs, failure=None, **settings):
    """A routine that upsets the rig, takes one exposure, and asks for some settings."""

    class Found(Result):
        routine = name
        lit_level: int

        def summary(self):
            return name

        def settings(self):
            return RigSettings(**settings)

    def run(rig, optics, measurement, earlier):
        found = Found(lit_level=rig.lit_level)
        rig.set_region(Region(0, 0, 16, 16))
        rig.set_exposure(0.5)
        show_uniform(rig, 128)
        rig.expose()
        if failure:
            raise failure
        return found

    return SimpleNamespace(name=name, needs=needs, run=run)


@pytest.fixture
def bench(open_sim):
    rig, truth = open_sim("slm.width=128", "slm.height=128")

    def run(routines, *names, **options):
        return run_routines(rig, truth.optics, Measurement(), names, routines=routines, **options)

    return SimpleNamespace(rig=rig, run=run)


def test_runs_in_order_of_need_and_hands_settings_on(bench):
    heard = []
    routines = [routine("b", "a", exposure_s=0.02), routine("a", lit_level=200, angle_deg=30)]
    outcome = bench.run(routines, on_result=lambda entry: heard.append(entry.routine))
    assert heard == ["a", "b"]
    assert outcome.calibration.entry("b").values == {"lit_level": 200}
    assert outcome.exposures == 2
    assert outcome.bench_seconds == pytest.approx(bench.rig.clock.now_s())
    rig = bench.rig
    assert (rig.lit_level, rig.exposure_s, rig.angle_deg()) == (200, 0.02, 30)


def test_a_named_routine_brings_its_dependants_and_what_is_missing(bench):
    routines = [routine("a"), routine("b", "a"), routine("c", "b"), routine("d", "a")]
    first = bench.run(routines).calibration
    second = bench.run([*routines, routine("new")], "b", previous=first)
    assert second.ran == ("b", "c", "new")
    assert second.calibration.entry("d") == first.entry("d")
    assert second.calibration.id != first.id


def test_an_uninstalled_routines_result_stays_until_its_basis_changes(bench):
    routines = [routine("a"), routine("b")]
    first = bench.run([*routines, routine("lab", "a")]).calibration
    assert bench.run(routines, "b", previous=first).calibration.entry("lab") == first.entry("lab")
    assert bench.run(routines, "a", previous=first).calibration.entry("lab") is None


@pytest.mark.parametrize("failure", [CalibrationRefused("No."), KeyboardInterrupt()])
def test_a_failure_leaves_the_devices_as_they_were_and_the_lcd_blank(bench, mocker, failure):
    rig = bench.rig
    rig.rotate_to(10)
    shown = mocker.spy(rig.slm, "show")
    before = rig.region, rig.exposure_s, rig.dark_level, rig.angle_deg()
    with pytest.raises(type(failure)):
        bench.run([routine("a", dark_level=9, angle_deg=70), routine("b", failure=failure)])
    assert (rig.region, rig.exposure_s, rig.dark_level, rig.angle_deg()) == before
    assert (shown.call_args.args[0] == rig.dark_level).all()


@pytest.mark.parametrize(
    ("routines", "names", "cause"),
    [
        ([routine("a")], ["b"], "no routine `b`. Choose from: a"),
        ([routine("a", "gone")], [], "`a` needs gone"),
        ([routine("a", "b"), routine("b", "a")], [], "needs it in turn"),
        ([routine("a"), routine("a")], [], "Two calibration routines"),
    ],
)
def test_a_plan_that_cannot_run_is_refused_before_any_exposure(bench, routines, names, cause):
    with pytest.raises(InputError, match=cause):
        bench.run(routines, *names)
    assert bench.rig.exposure_count == 0


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a lab's package, as pip would, whose module holds some source."""

    def put(source):
        (tmp_path / "room_light.py").write_text(source)
        (record := tmp_path / "lab-1.dist-info").mkdir()
        (record / "METADATA").write_text("Name: lab\nVersion: 1\n")
        (record / "entry_points.txt").write_text("[gaitbench.routines]\nlab = room_light\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield put
    sys.modules.pop("room_light", None)


def test_a_labs_routine_comes_through_the_entry_point(install):
    install("name = 'lab'\nneeds = ('lcd',)\ndef run(rig, optics, measurement, earlier): ...")
    assert [found.name for found in installed_routines()] == [*BUILT_IN["amplitude"], "lab"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [("import no_such_package", "`lab` cannot be loaded"), ("", "name, needs and run")],
)
def test_a_broken_plug_in_is_named(install, source, cause):
    install(source)
    with pytest.raises(InputError, match=cause):
        installed_routines()


def test_the_manuals_routine_passes_the_manuals_test(install, open_sim):
    manual = (Path(__file__).parents[2] / "docs" / "calibration.md").read_text("utf-8")
    source, test = re.findall(r"```py\n(.*?)```", manual, re.DOTALL)
    install(source)
    exec(test, names := {})
    names["test_recovers_the_room_light"](open_sim)
