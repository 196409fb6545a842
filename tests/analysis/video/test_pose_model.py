import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.video import pose_model
from gaitbench.analysis.video.networks import PoseNetworks
from gaitbench.analysis.video.pose_model import fetch_pose_model, find_weights


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server with a stand-in for the published file, which also stands in for its maker."""
    with zipfile.ZipFile(tmp_path / "pose.task", "w") as task:
        task.writestr("pose_detector.tflite", b"detector")
        task.writestr("pose_landmarks_detector.tflite", b"landmarker")
    published = (tmp_path / "pose.task").read_bytes()
    (tmp_path / "short.task").write_bytes(published[:-1])
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(pose_model, "ADDRESS", f"{address}/pose.task")
        monkeypatch.setattr(pose_model, "SHA256", hashlib.sha256(published).hexdigest())
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield address
        server.shutdown()


def test_a_fetched_model_is_found_and_not_fetched_again(mirror):
    assert find_weights() is None
    path = fetch_pose_model()
    assert (find_weights().detector, find_weights().landmarker) == (b"detector", b"landmarker")
    assert fetch_pose_model(f"{mirror}/gone") == path
    path.write_bytes(b"damaged")
    fetch_pose_model(f"{mirror}/pose.task")
    assert find_weights().path == path


@pytest.mark.parametrize("name, cause", [("short.task", "not the published"), ("gone", "404")])
def test_a_failed_fetch_keeps_nothing(mirror, name, cause):
    with pytest.raises(InputError, match=cause):
        fetch_pose_model(f"{mirror}/{name}")
    assert find_weights() is None


@pytest.mark.parametrize("name", ["absent", "short.task", "."])
def test_a_named_model_that_is_none_is_refused_and_never_passed_over(
    mirror, tmp_path, monkeypatch, name
):
    (tmp_path / "short.task").write_bytes(b"PK")
    monkeypatch.setenv("GAITBENCH_POSE_MODEL", str(tmp_path / name))
    with pytest.raises(InputError, match="is not the pose model"):
        find_weights()


def test_damaged_networks_are_refused(mirror):
    pytest.importorskip("ai_edge_litert")
    fetch_pose_model()
    with pytest.raises(InputError, match="is damaged"):
        PoseNetworks(find_weights())
