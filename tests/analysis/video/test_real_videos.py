"""The real networks, whose folder GAITBENCH_TEST_POSE_MODEL names."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

from gaitbench.analysis.video.live import live_frames
from gaitbench.analysis.video.networks import PoseNetworks
from gaitbench.analysis.video.pose_model import find_weights
from gaitbench.bench import api

pytestmark = pytest.mark.slow


@pytest.fixture
def model(monkeypatch):
    if not (folder := os.environ.get("GAITBENCH_TEST_POSE_MODEL")):
        pytest.skip("needs the pose model: set GAITBENCH_TEST_POSE_MODEL")
    monkeypatch.setenv("GAITBENCH_POSE_MODEL", folder)
    return Path(folder)


@pytest.fixture
def videos(data):
    return data / "silhouette/videos"


def cadence(path, fps=None):
    return 60 / api.find_cycle(api.read_history(path, fps=fps)).step_period_s


def first_pictures(path, count):
    video = cv2.VideoCapture(str(path))
    return [cv2.resize(video.read()[1], None, fx=0.5, fy=0.5) for _ in range(count)]


def film(path, pictures):
    video = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, pictures[0].shape[1::-1]
    )
    for picture in pictures:
        video.write(picture)
    video.release()
    return path


def test_an_empty_scene_has_no_walker(model, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    with pytest.raises(api.InputError, match="Nobody walks"):
        api.open_walks(film(tmp_path / "empty.avi", [cv2.resize(noise, (160, 120))] * 10))


def test_joints_need_the_model(tmp_path):
    video = film(tmp_path / "walk.avi", [np.zeros((64, 64, 3), np.uint8)] * 2)
    with pytest.raises(api.InputError, match="without the pose model"):
        api.extract_skeleton(video, tmp_path / "walk.csv")


def test_the_wrong_network_is_refused(model, tmp_path, monkeypatch):
    for name in ("pose_detection.tflite", "pose_landmark_full.tflite"):
        shutil.copy(model / "pose_detection.tflite", tmp_path / name)
    monkeypatch.setenv("GAITBENCH_POSE_MODEL", str(tmp_path))
    with pytest.raises(api.InputError, match="another network"):
        PoseNetworks(find_weights())


def test_two_walkers_in_turn_are_two_people(model, videos, tmp_path):
    walks = api.write_silhouettes(videos / "two-in-turn.mp4", tmp_path, subject="pair")
    assert [(one.subject, one.moving_camera) for one in walks] == [
        ("pair-1", False),
        ("pair-2", False),
    ]
    assert [cadence(one.path, one.fps) for one in walks] == pytest.approx([118, 106], rel=0.03)


def test_masks_from_a_following_camera_keep_saying_so(model, videos, tmp_path):
    video = film(tmp_path / "short.avi", first_pictures(videos / "tracking-camera.mp4", 50))
    (walk,) = api.write_silhouettes(video, tmp_path / "masks")
    assert api.digital_table(api.open_source(walk.path)).moving_camera


def test_a_task_file_gives_joints_with_the_cadence_of_the_masks(
    model, videos, tmp_path, monkeypatch, gaitbench
):
    with zipfile.ZipFile(tmp_path / "pose.task", "w") as task:
        task.write(model / "pose_detection.tflite", "pose_detector.tflite")
        task.write(model / "pose_landmark_full.tflite", "pose_landmarks_detector.tflite")
    monkeypatch.setenv("GAITBENCH_POSE_MODEL", str(tmp_path / "pose.task"))
    out = tmp_path / "joints.csv"
    done = gaitbench("skeleton", "extract", videos / "wall-shadow.mp4", "--out", out, "--json")
    assert json.loads(done.stdout)["crossings"] == 1
    measures = json.loads(gaitbench("skeleton", "measures", out, "--json").stdout)
    assert measures["cadence_per_min"] == pytest.approx(104, rel=0.03)
    assert 0.8 < measures["speed_m_s"] < 1.6


def test_a_stream_of_real_pictures_gives_masks_at_once(model, videos):
    feed = [
        (n / 30, one) for n, one in enumerate(first_pictures(videos / "tracking-camera.mp4", 15))
    ]
    masks = [frame.mask for frame in live_frames(PoseNetworks(find_weights()), feed, "camera")]
    for mask in masks[-5:]:
        assert mask.sum() / mask.any(axis=1).sum() ** 2 == pytest.approx(0.16, abs=0.04)
