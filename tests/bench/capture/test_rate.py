"""A capture at a rate keeps up, and never gives a frame the light of another."""

import shutil

import cv2
import numpy as np
import pytest

from gaitbench.bench import api

pytestmark = pytest.mark.slow

BENCH = ["sim.noise_seed=1", "sim.laser.optical_density=-0.8", "sim.lcd.asymmetry=1.5"]
UNTIMELY = ["sim.timing.late_fraction=0.03", "sim.timing.lost_fraction=0.03"]
MASKS = api.synthetic_walk(2, frames=60).masks
NAMES = ("m00", "nu20", "nu11", "nu02", "nu30", "nu21", "nu12", "nu03")


def walk(frames=60):
    return api.source_from_masks(MASKS[:frames], "walk", 25)


def sds_from_opencv(run):
    """Of each moment in each `ok` frame."""
    optical = api.open_run(run).optical()
    ok = np.flatnonzero(optical.status == "ok")
    truths = [cv2.moments(MASKS[frame].astype(np.uint8), True) for frame in ok]
    errors = {name: optical[name][ok] - [truth[name] for truth in truths] for name in NAMES}
    return np.abs([errors[name] / optical[f"{name}_sd"][ok] for name in NAMES])


@pytest.fixture(scope="module")
def profile():
    return api.load_profile("sim", BENCH)


@pytest.fixture(scope="module")
def open_bench(profile):
    """It stays open, since a rig keeps the lag that it has measured."""
    with api.open_rig(profile) as rig:
        api.calibrate(rig, profile)
        yield rig


@pytest.fixture(scope="module")
def streamed(open_bench, profile, tmp_path_factory):
    out = tmp_path_factory.mktemp("rate") / "walk.run"
    return api.capture(walk(), out, open_bench, profile, rate=30)


def test_it_keeps_up_with_true_values_and_honest_error_bars(streamed):
    assert streamed.statuses == {"ok": 60}
    assert 25 < 60 / (streamed.bench_seconds - streamed.setup_seconds) < 30
    assert streamed.agreement.order2.error < 0.01
    assert streamed.agreement.order3.error < 0.1  # This walker is nearly symmetric.
    assert 0.88 < np.mean(sds_from_opencv(streamed.run) < 2) < 0.995


def test_the_stored_exposures_alone_give_the_same_values(streamed, tmp_path):
    api.reanalyse(api.open_run(streamed.run), tmp_path / "again.run")
    first, again = (api.open_run(run).optical() for run in (streamed.run, tmp_path / "again.run"))
    np.testing.assert_allclose(again.values, first.values, rtol=1e-6)
    np.testing.assert_allclose(again.sd, first.sd, rtol=1e-6)


@pytest.mark.usefixtures("open_bench")
def test_late_patterns_and_lost_exposures_cost_only_retakes(tmp_path):
    profile = api.load_profile("sim", BENCH + UNTIMELY)
    with api.open_rig(profile) as rig:
        summary = api.capture(walk(), tmp_path / "walk.run", rig, profile, rate=30)
        assert rig.dropped_count > 0
    assert summary.statuses == {"ok": 60}
    assert sds_from_opencv(summary.run).max() < 5


@pytest.fixture
def capture_losing(open_bench, profile, tmp_path, mocker):
    """Capture while the LCD ignores `losses[n]` patterns, from the first take of frame n on."""

    def run(losses, frames, rate):
        show, to_lose, takes = open_bench.slm.show, [], []

        def progress(what, done, total):
            if done not in takes:
                to_lose.extend(range(losses.get(done, 0)))
            takes.append(done)

        def lossy(grey, **options):
            return to_lose.pop() if to_lose else show(grey, **options)

        mocker.patch.object(open_bench.slm, "show", lossy)
        out = tmp_path / "walk.run"
        summary = api.capture(walk(frames), out, open_bench, profile, rate=rate, progress=progress)
        return summary, takes

    return run


@pytest.mark.usefixtures("streamed")
def test_a_pattern_that_the_lcd_never_shows_is_sent_again(capture_losing):
    summary, takes = capture_losing({5: 1, 12: 1, 13: 1}, frames=20, rate=30)
    assert summary.statuses == {"ok": 20}
    assert min(takes.count(done) for done in (5, 12, 13)) > 1
    assert sds_from_opencv(summary.run).max() < 5


def test_an_lcd_that_sticks_for_a_whole_turn_of_the_code_fools_no_frame(capture_losing):
    summary, _ = capture_losing({6: 4}, frames=12, rate=4)
    assert summary.statuses == {"ok": 12}
    assert sds_from_opencv(summary.run).max() < 5


@pytest.mark.usefixtures("streamed")
def test_a_frozen_lcd_stops_the_run_which_resumes_at_its_rate(
    open_bench, profile, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("GAITBENCH_HOME", str(shutil.copytree(home, tmp_path / "home")))
    out = tmp_path / "walk.run"
    frozen = api.load_profile("sim", [*BENCH, "sim.fault=slm-frozen", "sim.fault_at_frame=25"])
    with api.open_rig(frozen) as rig, pytest.raises(api.BenchError, match="stopped at frame"):
        api.capture(walk(40), out, rig, frozen, rate=30)
    assert 0 < api.open_run(out).optical().status_counts["ok"] <= 25
    assert api.capture(walk(40), out, open_bench, profile, resume=True).statuses == {"ok": 40}
    assert api.open_run(out).header.rate == 30
    assert sds_from_opencv(out).max() < 5


@pytest.mark.usefixtures("streamed")
def test_a_live_walk_is_measured_whole(open_bench, profile, tmp_path):
    source = api.open_live(iter(MASKS[:30]), fps=25)
    summary = api.capture(source, tmp_path / "live.run", open_bench, profile, rate=30)
    assert summary.statuses["ok"] >= 28
    assert sds_from_opencv(summary.run).max() < 5


def test_a_rate_beyond_the_lcd_is_refused_with_one_that_works(open_bench, profile, tmp_path):
    out = tmp_path / "walk.run"
    with pytest.raises(api.InputError, match="LCD shows 60 patterns") as refusal:
        api.capture(walk(10), out, open_bench, profile, rate=100)
    assert not out.exists()
    (remedy,) = api.remedies_of(refusal.value)
    summary = api.capture(walk(10), out, open_bench, profile, rate=float(remedy.value))
    assert summary.statuses == {"ok": 10}


def test_a_rate_beyond_the_light_is_refused_with_the_filter(measure, tiny_walk, tmp_path):
    with pytest.raises(api.InputError, match=r"remove OD 0\.[789] of filters"):
        measure(tiny_walk, tmp_path / "walk.run", rate=30)


@pytest.mark.parametrize("choice", [{"method": "direct"}, {"repeats": 2}])
def test_a_rate_takes_one_exposure_by_the_default_method(measure, tiny_walk, tmp_path, choice):
    with pytest.raises(api.InputError, match="one exposure"):
        measure(tiny_walk, tmp_path / "walk.run", rate=30, **choice)
