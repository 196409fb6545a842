"""Listing walks, naming their runs and saving the queue, with no bench."""

import json
from pathlib import Path

import numpy as np
import pytest

from gaitbench.bench import api
from gaitbench.bench.api.capturing import Choices, QueuedWalk, WalkReader, load_queue, save_queue
from gaitbench.bench.capture.folder import free_run_path

FORMATS = Path(__file__).parents[2] / "formats"


@pytest.mark.parametrize("version", [1, 2])
def test_the_sample_of_each_format_opens(version):
    (walk,) = load_queue(FORMATS / f"queue-v{version}.json")
    assert (walk.labels.subject, walk.run, walk.state) == ("Zoë", Path("runs/walk.run"), "stopped")
    assert (walk.path, walk.done, walk.choices) == (None, 40, Choices("reference", "body", 1))


def test_a_crossing_of_version_1_is_kept_through_version_2(tmp_path):
    stored, path = json.loads((FORMATS / "queue-v1.json").read_bytes()), tmp_path / "queue.json"
    stored["walks"][0]["source"] = "/films/hall #2.avi#120"
    path.write_text(json.dumps(stored))
    save_queue(load_queue(path), path)
    (walk,) = load_queue(path)
    assert (walk.path, walk.crossing) == (Path("/films/hall #2.avi"), 120)


@pytest.mark.parametrize("change", [{"version": 3}, {"format": "other"}, {"walks": [{}]}])
def test_another_queue_file_is_refused_by_name(tmp_path, change):
    stored = json.loads((FORMATS / "queue-v1.json").read_bytes())
    (tmp_path / "queue.json").write_text(json.dumps(stored | change))
    with pytest.raises(api.InputError, match=r"queue\.json"):
        load_queue(tmp_path / "queue.json")


def test_labels_cannot_lead_a_run_out_of_its_folder_or_onto_a_file(tmp_path):
    walk = QueuedWalk(path="/films/hall.avi", number=2, labels=api.Labels(subject="../a:b"))
    assert free_run_path(tmp_path, walk) == tmp_path / "a-b_hall.2.run"
    (tmp_path / "A-B_hall.2.run").touch()
    assert free_run_path(tmp_path, walk) == tmp_path / "a-b_hall-2.2.run"


def test_a_folder_of_walks_lists_each_under_a_name_of_its_own(tmp_path):
    for frames, subject in enumerate(("ann", "bo"), 2):
        (tmp_path / subject).mkdir()
        np.save(tmp_path / subject / "side.npy", api.synthetic_walk(frames=frames).masks)
    (tmp_path / "cut.npy").write_text("cut short")
    listed = [(w.labels.walk, w.frames, w.state) for w in WalkReader().list_path(tmp_path)]
    assert listed == [("ann_side", 2, "waiting"), ("bo_side", 3, "waiting"), ("cut", 0, "refused")]
