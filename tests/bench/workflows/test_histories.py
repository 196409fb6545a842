import json
import lzma
from pathlib import Path

import cv2
import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry
from gaitbench.analysis.gait.cycle import find_cycle
from gaitbench.analysis.gait.evaluation import evaluate_gait
from gaitbench.analysis.gait.history import Walk
from gaitbench.analysis.gait.methods import GaitMethod
from gaitbench.analysis.gait.model import enroll, identify
from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.bench.api import open_live, open_run
from gaitbench.bench.workflows.histories import read_history, read_walks
from gaitbench.sim.walker import synthetic_walk


def test_a_run_gives_its_optical_moments_and_only_the_frames_that_are_ok(finished_run):
    history = read_history(finished_run.path)
    assert history.origin == "simulated optical"
    assert np.flatnonzero(~history.usable).tolist() == [3, 5, 7]
    assert history["hu5"][9] == finished_run.optical()["hu5"][9] != finished_run.digital()["hu5"][9]
    assert find_cycle(history).step_period_s == pytest.approx(synthetic_walk().step_period_s, 0.03)


def test_a_run_is_named_by_a_model_enrolled_digitally(finished_run, tmp_path):
    walks = []
    for seed in range(4):
        np.save(tmp_path / "walk.npy", synthetic_walk(seed, take=1, frames=40).masks)
        walks.append(Walk(read_history(tmp_path / "walk.npy", fps=25), f"p{seed}"))
    assert identify(enroll(walks), read_history(finished_run.path)).subject == "p0"


def test_a_run_may_not_probe_the_masks_that_it_was_made_from(finished_run, tmp_path):
    rows = [ManifestEntry(finished_run.path, "p0", role="probe")]
    for seed in range(2):
        np.save(tmp_path / f"{seed}.npy", synthetic_walk(seed, frames=50).masks)
        rows.append(ManifestEntry(tmp_path / f"{seed}.npy", f"p{seed}", role="gallery"))
    with pytest.raises(InputError, match=r"0\.npy and walk\.run are the same walk"):
        evaluate_gait(read_walks(rows, fps=25))


def test_a_run_of_version_1_is_read_with_the_bands_that_it_has(tmp_path):
    packed = Path(__file__).parents[2] / "formats" / "run-v1.run.xz"
    (tmp_path / "old.run").write_bytes(lzma.decompress(packed.read_bytes()))
    assert GaitMethod().descriptors([read_history(tmp_path / "old.run")]) == ("bands",)


def test_gaps_in_the_numbers_of_files_are_missing_time(tmp_path):
    walk = synthetic_walk(frames=60, height_px=100)
    for number, mask in enumerate(walk.masks):
        if number % 5 != 4:
            cv2.imwrite(str(tmp_path / f"f{number:03}.png"), mask * np.uint8(255))
    cycle = find_cycle(read_history(tmp_path, fps=25))
    assert cycle.step_period_s == pytest.approx(walk.step_period_s, rel=0.02)
    assert cycle.speed_heights_s == pytest.approx(walk.speed_heights_s, rel=0.05)


def test_a_row_s_own_frame_rate_wins(short_walk):
    entries = [ManifestEntry(short_walk, "a", fps=50), ManifestEntry(short_walk, "b")]
    assert [walk.history.fps for walk in read_walks(entries, fps=25)] == [50, 25]


def test_every_unreadable_row_is_named(short_walk, tmp_path):
    (tmp_path / "bare").mkdir()
    (tmp_path / "cut.npy").write_bytes(short_walk.read_bytes()[:40])
    with pytest.raises(InputError, match=r"(?s)bare holds no images.*cut.npy is damaged"):
        read_walks([ManifestEntry(tmp_path / name, "a") for name in ("bare", "cut.npy")])


def test_a_walk_is_named_by_no_more_of_its_path_than_it_needs(short_walk, tmp_path):
    names = ["a/1/w.npy", "b/1/w.npy", "Jane Doe/x.npy"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(short_walk.read_bytes())
    walks = read_walks([ManifestEntry(tmp_path / name, "a") for name in names])
    assert [walk.history.name for walk in walks] == [*names[:2], "x.npy"]


def test_a_walk_written_from_a_video_keeps_its_frame_rate(tmp_path):
    (walk := tmp_path / "walk-02").mkdir()
    for number, mask in enumerate(synthetic_walk(frames=3, height_px=40).masks):
        cv2.imwrite(str(walk / f"frame-{number:06}.png"), mask * np.uint8(255))
    (tmp_path / "manifest.csv").write_text("path,subject,fps\nwalk-01,a,30\nwalk-02,a,24")
    assert (read_history(walk).fps, read_history(walk, fps=50).fps) == (24, 50)


def test_two_walkers_in_one_run_keep_their_own_cadences(measure, gaitbench, tmp_path):
    slow, quick = (
        synthetic_walk(frames=36, height_px=60, cadence_per_min=cadence, treadmill=True).masks
        for cadence in (100, 135)
    )
    masks = [*slow, *np.zeros_like(slow[:12]), *quick]
    measure(source_from_masks(masks, "hall", 25), tmp_path / "hall.run")
    found = json.loads(gaitbench("gait", "cycle", tmp_path / "hall.run", "--json").stdout)
    assert [one["cadence_per_min"] for one in found["walks"]] == pytest.approx([100, 135], rel=0.03)
    assert found["cadence_per_min"] is None


def test_a_run_gives_its_higher_moments_from_light(finished_run):
    optical = read_history(finished_run.path)["z6_2"]
    digital = finished_run.digital(zernike=6)["z6_2"]
    assert 0 < np.nanmax(np.abs(optical / digital - 1)) < 0.1


def test_without_cleaning_a_double_slit_stays_whole(measure, tmp_path):
    slits = np.zeros((2, 80, 100), bool)
    slits[:, 20:60, 25:35] = slits[:, 20:60, 65:75] = True
    measure(source_from_masks(slits, "slits", 25), tmp_path / "slits.run", clean=False)
    table = open_run(tmp_path / "slits.run").optical()
    assert table.status_counts == {"ok": 2}
    assert table["m00"] == pytest.approx(800, rel=0.03)
    assert table["mu20"] == pytest.approx(800 * (20**2 + 99 / 12), rel=0.03)


@pytest.mark.parametrize("moves", [False, True])
def test_a_live_run_remembers_whether_the_camera_moves(measure, tmp_path, moves):
    for number, mask in enumerate(synthetic_walk(frames=2, height_px=60).masks):
        cv2.imwrite(str(tmp_path / f"f{number}.png"), mask * np.uint8(255))
    if moves:
        (tmp_path / "moving-camera.txt").touch()
    measure(open_live(tmp_path, 25), tmp_path / "live.run")
    assert open_run(tmp_path / "live.run").optical().moving_camera == moves
