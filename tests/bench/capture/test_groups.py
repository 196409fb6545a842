"""Several frames to a group, with a check shape among them. The method is the tests' own."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from importlib.metadata import EntryPoint
from types import SimpleNamespace

import numpy as np
import pytest

from gaitbench.bench import api
from gaitbench.bench.capture.measurer import deal_slots
from gaitbench.bench.methods import reference, table
from gaitbench.bench.methods.protocol import Allocation, Method, Scheme
from gaitbench.calibration import routine
from gaitbench.calibration.result import Result

pytestmark = pytest.mark.slow

SLOTS = 5


class InTurn(Scheme):
    """Each slot is a grey pattern of the `reference` method. A frame is read in its first slot."""

    slots, checks_per_group = SLOTS, 1

    def __init__(self, calibration, setup):
        self._one, levels = reference.ReferenceScheme(calibration, setup), calibration.settings
        self._levels = np.uint8([levels.dark_level, levels.lit_level])

    def encode(self, windows, allocation):
        shown = {s: w for w, slots in zip(windows, allocation.slots, strict=True) for s in slots}
        masks = (self._one.encode([shown[slot]], Allocation())[0] for slot in range(SLOTS))
        return [np.where(mask, *self._levels[::-1]) for mask in masks]

    def decode(self, exposures, allocation):
        return [self._one.decode(exposures[[own[0]]], Allocation())[0] for own in allocation.slots]


def set_up(rig, calibration, measurement):
    one_side = measurement.model_copy(update={"exposures_per_frame": 1})
    return reference.set_up(rig, calibration, one_side)


class Extra(Result):
    routine = "extra"

    def summary(self):
        return "done"


METHOD = Method(
    set_up, InTurn, reference.METHOD.usual_errors, routines=("extra",), serves_rates=True
)
ROUTINE = SimpleNamespace(name="extra", needs=("beam",), on_demand=True, run=lambda *_: Extra())


@pytest.fixture(autouse=True)
def installed(mocker, own_calibrations):
    for module, name, offered in ((table, "in-turn", METHOD), (routine, "extra", ROUTINE)):
        point = mocker.Mock(EntryPoint, value=name, load=lambda offered=offered: offered)
        point.name = name
        mocker.patch.object(module, "entry_points", return_value=[point])
    for cached in (table.method_names, table.method_named):
        cached.cache_clear()
    yield
    for cached in (table.method_names, table.method_named):
        cached.cache_clear()


def assert_each_frame_has_its_own_area(run):
    optical, digital = run.tables()
    np.testing.assert_allclose(optical["m00"], digital["m00"], rtol=0.025)


@pytest.mark.parametrize(("slots", "frames"), [(1, 1), (12, 1), (12, 5), (48, 47), (12, 0)])
def test_every_slot_shows_one_window_and_the_check_visits_each(slots, frames):
    deals = [deal_slots(slots, frames, int(slots > 1), turn) for turn in range(slots)]
    for deal in deals:
        assert sorted(slot for own in deal for slot in own) == list(range(slots))
        assert all(deal)
    assert len({slot for deal in deals for slot in deal[-1]}) == slots
    if frames and slots > 1:
        assert len(deals[0][-1]) == min(slots // 4, len(deals[0][-2]))


def test_a_run_holds_each_exposure_once_and_reanalyses_and_resumes(measure, short_walk, tmp_path):
    masks, out, control = np.load(short_walk)[:11], tmp_path / "a.run", api.Control()
    masks[2] = False
    source = api.source_from_masks(masks, "walk", 25)

    class Operator(api.Listener):
        def frames_verified(self, frames):
            control.stop()

    with pytest.raises(api.capturing.Stopped):
        measure(source, out, method="in-turn", rate="max", control=control, listener=Operator())
    assert api.open_run(out).frames_to_measure() == [9, 10]  # None waits to be verified.
    summary = measure(source, out, resume=True)
    assert (summary.statuses, summary.verdict.level) == ({"ok": 10, "empty": 1}, "good")
    assert sum("`extra`" in event.message for event in summary.events) == 1

    run = api.open_run(out)
    assert_each_frame_has_its_own_area(run)
    assert Counter(result.group for result in run.results()) == {1: 4, None: 1, 2: 4, 3: 2}
    captured = run.frame(3)
    assert sorted(captured.contents.labels.values()) == ["0", "1", "3", "4", "check"]
    assert np.all(np.diff(captured.contents.times_s) > 0.01)
    assert [pattern.dtype for pattern in captured.patterns] == [np.uint8] * SLOTS
    assert api.inspect_run(run).intact
    again = api.reanalyse(run, tmp_path / "again.run")
    np.testing.assert_allclose(again.optical().values, run.optical().values, rtol=1e-9)

    mixed_up = api.open_run(shutil.copy(out, tmp_path / "b.run"))
    with closing(sqlite3.connect(mixed_up.path)) as db, db:
        db.execute("UPDATE exposures SET counts = (SELECT counts FROM exposures WHERE id = 2)")
    assert api.reanalyse(mixed_up, tmp_path / "c.run").frames_to_measure() == [0, 1, 3, 4, 9, 10]


def test_a_group_that_the_lcd_missed_is_taken_again_in_other_slots(short_walk, tmp_path, mocker):
    profile = api.load_profile("sim", ["sim.noise_seed=1"])
    with api.open_rig(profile) as rig:
        show, frozen_until = rig.slm.show, [0]

        def show_unless_frozen(grey, **deadline):
            if rig.exposure_count >= frozen_until[0]:
                show(grey, **deadline)

        def progress(what, done, total):
            if done == 8:
                frozen_until[0] = rig.exposure_count + SLOTS

        mocker.patch.object(rig.slm, "show", show_unless_frozen)
        options = {"method": "in-turn", "rate": "max", "progress": progress}
        run = api.open_run(api.capture(short_walk, tmp_path / "a.run", rig, profile, **options).run)
    assert_each_frame_has_its_own_area(run)
    assert len(run.setups()) == 1
    assert [run.group(number)[0].turn for number in (1, 2, 3)] == [1, 4, 3]


def test_a_rate_takes_as_few_frames_to_a_group_as_give_it(measure, short_walk, tmp_path):
    summary = measure(short_walk, tmp_path / "a.run", method="in-turn", rate=1.5)
    groups = Counter(result.group for result in api.open_run(summary.run).results())
    assert 1 < max(groups.values()) < SLOTS - 1
    assert 20 / (summary.bench_seconds - summary.setup_seconds) >= 1.45


def test_a_live_walk_that_groups_keep_up_with_loses_no_frame(measure, short_walk, tmp_path, mocker):
    mocker.patch("time.sleep")
    source = api.open_live(iter(np.load(short_walk)), fps=3)
    assert measure(source, tmp_path / "a.run", method="in-turn").statuses == {"ok": 20}


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "direct", "rate": 30}, "one frame at a time"), ({"rate": "fast"}, "or max")],
)
def test_a_rate_that_cannot_be_kept_is_refused(measure, short_walk, tmp_path, options, cause):
    with pytest.raises(api.InputError, match=cause):
        measure(short_walk, tmp_path / "a.run", **options)
    assert not list(tmp_path.glob("a.run*"))
