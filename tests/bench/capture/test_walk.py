import os
import shutil
import threading

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.sources import open_source, source_from_masks
from gaitbench.analysis.moments.readout import estimates_of
from gaitbench.bench.capture.control import Control, Listener, Stopped
from gaitbench.bench.capture.walk import capture
from gaitbench.bench.runs.integrity import find_damage
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.summary import summarise
from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig

pytestmark = pytest.mark.slow


class OnFrame(Listener):
    """Acts once, when a frame has been stored."""

    def __init__(self, frame, action):
        self.actions = {frame: action}

    def frame_stored(self, captured):
        self.actions.pop(captured.result.optical.frame, lambda: None)()


def press_ctrl_c():
    raise KeyboardInterrupt


@pytest.fixture(scope="module")
def interrupted_once(measure, short_walk, tmp_path_factory):
    out = tmp_path_factory.mktemp("interrupted") / "walk.run"
    with pytest.raises(KeyboardInterrupt):
        measure(short_walk, out, region="lower", listener=OnFrame(10, press_ctrl_c))
    return out


@pytest.fixture
def interrupted(interrupted_once, tmp_path):
    return shutil.copy(interrupted_once, tmp_path / "walk.run")


def test_optical_moments_agree_with_digital_ones(finished_run):
    summary = summarise(finished_run)
    assert summary.complete
    assert summary.simulated
    assert 0 < summary.agreement.area.error < 0.01
    assert summary.agreement.order2.error < 0.01
    assert summary.agreement.order3.error < 0.08
    assert 2 * 48 < summary.exposures <= 1.25 * 2 * 48 + 64


def test_bench_time_is_the_clocks_and_adds_up_over_sittings(short_walk, interrupted):
    before, profile = summarise(open_run(interrupted)), load_profile()
    with open_rig(profile) as rig:
        began_s = rig.clock.now_s()
        after = capture(short_walk, interrupted, rig, profile, resume=True)
        took_s = rig.clock.now_s() - began_s
    assert after.bench_seconds - before.bench_seconds == pytest.approx(took_s, abs=0.05)
    assert after.setup_seconds == pytest.approx(2 * before.setup_seconds, rel=0.05)
    assert after.bench_seconds - after.setup_seconds > 40 * rig.exposure_s


def test_runs_and_summaries_suit_a_notebook(finished_run):
    summary = summarise(finished_run)
    for shown in (finished_run, summary, finished_run.frame(10)):
        assert len(repr(shown)) < 80
    assert f"{summary.agreement.order2.error:.2%}" in finished_run._repr_html_()


def test_bad_frames_get_a_status_and_the_run_goes_on(finished_run):
    table = finished_run.optical()
    assert table.frames.tolist() == list(range(50))
    assert table.status[[3, 5, 7]].tolist() == ["empty", "unreadable", "at-edge"]
    assert table.status_counts["ok"] == 47
    assert np.flatnonzero(np.isnan(table.values).any(axis=1)).tolist() == [3, 5]


def test_a_finished_run_is_one_file(finished_run):
    assert [path.name for path in finished_run.path.parent.glob("walk.run*")] == ["walk.run"]
    assert find_damage(finished_run) is None


def test_repeats_are_all_stored_and_shrink_the_error_bars(measure, finished_run, tmp_path):
    source = source_from_masks(np.load(finished_run.path.with_name("=walk.npy"))[:3], "three", None)
    once, often = finished_run, open_run(measure(source, tmp_path / "4.run", repeats=4).run)
    assert len(often.exposures(0)) == 4 * len(once.exposures(0))
    assert often.optical()["nu30_sd"].mean() < once.optical()["nu30_sd"][:3].mean()


def test_the_published_recipe_on_a_leaking_lcd_is_a_bad_run(measure, tiny_walk, tmp_path):
    summary = measure(tiny_walk, tmp_path / "a.run", "measurement.stripes=false", method="direct")
    assert (summary.statuses, summary.verdict.level) == ({"swamped": 3}, "bad")
    assert "leak" in summary.verdict.text


def test_ctrl_c_leaves_frames_since_the_last_check_without_values(interrupted):
    run = open_run(interrupted)
    table = run.optical()
    assert not run.complete
    assert find_damage(run) is None
    assert table.status.tolist() == ["ok"] * 8 + ["unverified"] * 3
    assert np.isnan(table.values[8:]).all()
    assert summarise(run).verdict.level == table.verdict == "bad"
    assert "unfinished. Incomplete: 8 of 20" in run.for_analysis()[1]


def test_resume_keeps_verified_frames_and_the_runs_own_options(measure, short_walk, interrupted):
    before = open_run(interrupted).optical()
    summary = measure(
        short_walk, interrupted, "sim.elapsed=10 min", resume=True, labels=Labels(notes="later")
    )
    run = open_run(interrupted)
    np.testing.assert_array_equal(run.optical().values[:8], before.values[:8])
    assert summary.statuses == {"ok": 20}
    assert summary.region == "lower"
    assert summary.agreement.order2.error < 0.02
    assert run.header.labels.notes == "later"
    assert measure(short_walk, interrupted, resume=True).exposures == summary.exposures


@pytest.mark.parametrize(
    "overrides, options, cause",
    [
        (["sim.seed=4"], {}, "the bench's camera was"),
        (["optics.focal_length=400 mm"], {}, "optics.focal_length was"),
        ([], {"region": "body"}, "region lower"),
        ([], {"repeats": 2}, "repeats 1"),
        ([], {"force": True}, "Choose one"),
    ],
)
def test_resume_refuses_a_change(measure, short_walk, interrupted, overrides, options, cause):
    before = interrupted.read_bytes()
    with pytest.raises(InputError, match=cause):
        measure(short_walk, interrupted, *overrides, resume=True, **options)
    assert interrupted.read_bytes() == before


def test_resume_refuses_a_changed_source(measure, short_walk, interrupted, tmp_path):
    masks = np.load(short_walk)
    masks[19, 50, 50] ^= True
    np.save(tmp_path / "walk.npy", masks)
    with pytest.raises(InputError, match="source's frames differ"):
        measure(tmp_path / "walk.npy", interrupted, resume=True)


def test_only_force_replaces_an_output_and_never_the_source(measure, short_walk, run_copy):
    with pytest.raises(InputError, match=r"(?s)resume=True.*force=True"):
        measure(short_walk, run_copy)
    with pytest.raises(InputError, match="part of the source"):
        measure(short_walk, short_walk, force=True)


def test_stop_takes_no_further_exposure(short_walk, tmp_path):
    profile, control, counts = load_profile(), Control(), []
    with open_rig(profile) as rig:
        listener = OnFrame(2, lambda: (control.stop(), counts.append(rig.exposure_count)))
        with pytest.raises(Stopped):
            capture(
                short_walk, tmp_path / "a.run", rig, profile, control=control, listener=listener
            )
        assert counts == [rig.exposure_count]
        assert capture(short_walk, tmp_path / "a.run", rig, profile, resume=True).complete


def test_a_pause_takes_no_exposure_and_ends_in_a_whole_run(short_walk, tmp_path):
    profile, control, counts = load_profile(), Control(), []
    with open_rig(profile) as rig:

        def carry_on():
            counts.append(rig.exposure_count)
            control.resume()

        def pause():
            control.pause()
            counts.append(rig.exposure_count)
            threading.Timer(0.2, carry_on).start()

        summary = capture(
            short_walk,
            tmp_path / "a.run",
            rig,
            profile,
            control=control,
            listener=OnFrame(9, pause),
        )
    assert counts[0] == counts[1]
    assert summary.statuses == {"ok": 20}
    assert len(open_run(summary.run).setups()) == 2


def test_a_run_can_be_read_but_not_written_by_another_meanwhile(measure, short_walk, tmp_path):
    out, seen = tmp_path / "walk.run", []

    def look():
        seen.append((open_run(out).stored_frames, find_damage(open_run(out))))
        with pytest.raises(InputError, match="Another program is writing"):
            measure(short_walk, out, force=True)

    assert measure(open_source(short_walk), out, listener=OnFrame(12, look)).complete
    assert seen == [(13, None)]


@pytest.mark.parametrize(
    "options", [{"repeats": 0}, {"rate": 0}, {"method": "magic"}, {"region": "upper"}]
)
def test_bad_options_are_refused(measure, short_walk, tmp_path, options):
    with pytest.raises(InputError, match=f"(?i){next(iter(options))}"):
        measure(short_walk, tmp_path / "walk.run", **options)
    assert not list(tmp_path.iterdir())


def test_a_read_only_folder_is_refused_by_name(measure, short_walk, tmp_path):
    tmp_path.chmod(0o555)
    if os.access(tmp_path, os.W_OK):
        pytest.skip("this user may write anywhere")
    with pytest.raises(InputError, match=r"walk\.run cannot be written"):
        measure(short_walk, tmp_path / "walk.run")


def test_a_frame_is_estimated_while_the_next_pattern_settles(short_walk, tmp_path, mocker):
    profile, shown = load_profile(), []
    with open_rig(profile) as rig:

        def estimate_and_look(*arguments):
            shown.append(rig.shown == rig.lit_level)
            return estimates_of(*arguments)

        mocker.patch("gaitbench.bench.capture.engine.estimates_of", estimate_and_look)
        source = source_from_masks(np.load(short_walk)[:3], "three", None)
        run = open_run(capture(source, tmp_path / "a.run", rig, profile).run)
    np.testing.assert_array_equal(shown[:2], [run.frame(n).patterns[0] for n in (1, 2)])
