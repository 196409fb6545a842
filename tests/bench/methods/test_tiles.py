import shutil

import cv2
import numpy as np
import pytest

from gaitbench.analysis.moments.shapes import check_shape
from gaitbench.bench import api
from gaitbench.bench.methods.protocol import Allocation
from gaitbench.calibration.routines.tiles import Tiles
from gaitbench.calibration.tiling.modulator import plane_of
from gaitbench.sim.walker import synthetic_walk

pytestmark = pytest.mark.slow

BRIGHTER = "sim.laser.optical_density=-0.8"
ORDERS = ["m00"], ["nu20", "nu11", "nu02"], ["nu30", "nu21", "nu12", "nu03"]
MASKS = synthetic_walk(2, frames=36).masks


@pytest.fixture(scope="module")
def calibrated_home(tmp_path_factory):
    """The bench that the manual shows, with its tiles calibrated."""
    folder = tmp_path_factory.mktemp("tiles")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAITBENCH_HOME", str(folder))
        profile = api.load_profile("sim", ["sim.noise_seed=0", BRIGHTER])
        with api.open_rig(profile) as rig:
            api.calibrate(rig, profile)
            return folder, api.calibrate(rig, profile, ["tiles"]).calibration.result(Tiles)


@pytest.fixture
def capture(calibrated_home, measure, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "GAITBENCH_HOME", str(shutil.copytree(calibrated_home[0], tmp_path / "home"))
    )

    def run(frames, *overrides, **options):
        source = api.source_from_masks(MASKS[:frames], "walk", 25)
        return measure(source, tmp_path / "a.run", BRIGHTER, *overrides, **options)

    return run


def against_opencv(path):
    """Return each order's error, and every value's miss in its standard deviations."""
    optical = api.open_run(path).optical()
    frames = np.flatnonzero(np.isfinite(optical["m00"]))
    known = [cv2.moments(MASKS[frame].astype(np.uint8), True) for frame in frames]
    errors, in_sds = [], []
    for names in ORDERS:
        true = np.array([[row[name] for row in known] for name in names])
        misses = np.array([optical[name][frames] for name in names]) - true
        errors.append(np.linalg.norm(misses) / np.linalg.norm(true))
        in_sds += list(abs(misses) / [optical[f"{name}_sd"][frames] for name in names])
    return np.array(errors), np.array(in_sds)


def test_thirty_frames_a_second_with_honest_error_bars(capture, tmp_path):
    summary = capture(36, rate=30)
    errors, in_sds = against_opencv(tmp_path / "a.run")
    assert summary.statuses == {"ok": 36}
    assert 36 / (summary.bench_seconds - summary.setup_seconds) >= 25
    assert np.all(errors[:2] < 0.012)
    assert np.mean(in_sds < 2) >= 0.9 and 0.5 < np.sqrt(np.mean(in_sds**2)) < 1.2

    run = api.open_run(tmp_path / "a.run")
    groups = [run.group(number)[0] for number in sorted({r.group for r in run.results()})]
    assert len({group.checks for group in groups}) == len(groups)
    assert len({group.slots[-1] for group in groups}) > len(groups) / 2

    api.reanalyse(run, tmp_path / "b.run")
    assert api.open_run(tmp_path / "b.run").optical().values == pytest.approx(
        run.optical().values, rel=1e-4
    )


def test_without_its_light_a_frame_has_no_values(capture, tmp_path):
    capture(3, rate=30)
    run = api.open_run(tmp_path / "a.run")
    scheme, (contents, exposures) = (
        run.scheme(run.results()[0].setup),
        run.group(run.results()[0].group),
    )
    blank = np.full_like(exposures, np.median(exposures))
    assert all(hasattr(one, "modes") for one in scheme.decode(exposures, contents.allocation))
    assert not any(hasattr(one, "modes") for one in scheme.decode(blank, contents.allocation))
    (window,) = scheme.decode(run.setup(run.results()[0].setup).exposures[:1], Allocation())
    assert abs(window.modes[0]) < 0.002  # A dark window reads nothing, whatever its box.


def test_a_frame_in_every_tile_has_less_error(capture, tmp_path):
    capture(10, method="tiles")
    assert np.all(against_opencv(tmp_path / "a.run")[0][:2] < [0.004, 0.005])


def test_a_rate_out_of_reach_gives_all_that_fit_and_says_so(capture, calibrated_home):
    summary = capture(12, rate=500)
    assert f"fits {calibrated_home[1].usable.sum() - 1} frames" in summary.events[0].message


@pytest.mark.parametrize(
    "trouble",
    [
        ["sim.fault=table-knocked", "sim.knocks.size_px=3"],
        ["sim.fault=room-light-switched"],
        ["sim.fault=camera-bumped", "sim.bump_px=2"],
        ["sim.timing.late_fraction=0.3", "sim.timing.lost_fraction=0.2"],
    ],
)
def test_trouble_spoils_no_frame(capture, tmp_path, trouble):
    assert capture(24, *trouble, "sim.fault_at_frame=12", rate=30).statuses == {"ok": 24}
    assert against_opencv(tmp_path / "a.run")[1].max() < 4


@pytest.mark.parametrize("slip_deg", [3, -3])
def test_a_slipped_polarizer_shows_in_the_exposure_it_spoils(capture, measurer_on, slip_deg):
    profile = api.load_profile("sim", ["sim.noise_seed=0", BRIGHTER])
    with api.open_rig(profile) as rig:
        measurer = measurer_on(rig, api.apply_calibration(rig, profile), "tiles")

        def rejected():
            group = measurer.encode([check_shape(number) for number in range(20, 26)])
            return measurer.judge(group, measurer.decode(group, measurer.acquire(group)))

        assert not any(rejected() for _ in range(7))
        rig.rotate_to(rig.angle_deg() + slip_deg)
        assert all(rejected() for _ in range(3))


def test_a_frozen_panel_passes_off_no_frame_as_another(capture, tmp_path):
    with pytest.raises(api.BenchError):
        capture(36, "sim.fault=slm-frozen", "sim.fault_at_frame=14", rate=30)
    in_sds = against_opencv(tmp_path / "a.run")[1]
    assert 6 <= in_sds.shape[1] < 36 and in_sds.max() < 4


def test_a_small_camera_is_told_which_way_to_slide(calibrated_home):
    tiles = calibrated_home[1]
    assert tiles.slide.more_tiles >= 2
    assert f"towards the {tiles.slide.towards} of the picture" in tiles.summary()


def test_a_tile_behind_dirt_is_left_out(capture, calibrated_home, mocker):
    """Dirt that trembles over one spot cannot be calibrated away."""
    profile = api.load_profile("sim", ["sim.noise_seed=0", BRIGHTER])
    before, rng = calibrated_home[1], np.random.default_rng(0)
    with api.open_rig(profile) as rig:
        calibration = api.apply_calibration(rig, profile)
        plane = plane_of(calibration, before.region)
        col, row = plane.pixels(before.carriers[2]).astype(int)
        expose = rig.expose

        def dirty(**options):
            counts = expose(**options).copy()
            if rig.region == before.region:
                patch = counts[row - 15 : row + 15, col - 15 : col + 15]
                patch[:] = patch * rng.uniform(0.4, 1, patch.shape)
            return counts

        mocker.patch.object(rig, "expose", dirty)
        after = api.calibrate(rig, profile, ["tiles"]).calibration.result(Tiles)
    assert np.flatnonzero(~after.usable).tolist() == [2]
    assert "1 left out" in after.summary()
