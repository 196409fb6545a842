"""The parts of the console that need no window."""

import json
from pathlib import Path

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.bench.console.mailbox import Mailbox
from gaitbench.bench.console.messages import Progressed, Seen, Verified
from gaitbench.bench.console.walk_queue import QueuedWalk, load_queue
from gaitbench.bench.runs.records import Labels
from gaitbench.drivers.protocols import Region

SAMPLE = Path(__file__).parents[2] / "formats" / "queue-v1.json"


def test_a_slow_reader_misses_only_fleeting_messages():
    mailbox = Mailbox()
    for frame in range(3):
        mailbox.put(Progressed("", frame, 3))
        mailbox.put(Verified([frame]))
    assert mailbox.take_all() == [Verified([0]), Verified([1]), Progressed("", 2, 3), Verified([2])]
    assert mailbox.take_all() == []


def test_the_first_queue_format_opens():
    (walk,) = load_queue(SAMPLE)
    assert (walk.labels.subject, walk.run, walk.state) == ("Zoë", Path("runs/walk.run"), "stopped")


@pytest.mark.parametrize("change", [{"version": 2}, {"format": "other"}, {"walks": [{}]}])
def test_another_queue_file_is_refused_by_name(tmp_path, change):
    (tmp_path / "queue.json").write_text(json.dumps(json.loads(SAMPLE.read_bytes()) | change))
    with pytest.raises(InputError, match=r"queue\.json"):
        load_queue(tmp_path / "queue.json")


def test_labels_cannot_lead_a_run_out_of_its_folder(tmp_path):
    walk = QueuedWalk(source="/films/hall.avi#120", labels=Labels(subject="../a:b"))
    assert walk.free_run_path(tmp_path) == tmp_path / "a-b_hall_120.run"


@pytest.mark.parametrize("log", [False, True])
def test_only_saturated_pixels_get_the_last_colour(log):
    pytest.importorskip("PySide6", reason="needs the extra `gui`")
    from gaitbench.bench.console.widgets.pictures import colour_indices

    counts = np.array([[100, 100, 200, 2100, 3999, 4000, 4095]], np.uint16)
    seen = Seen(counts, Region(0, 0, 7, 1), 0.01, 4000, np.empty((0, 2)))
    indices = colour_indices(seen, log=log)[0]
    assert (indices == 255).tolist() == [False] * 5 + [True] * 2
    assert indices[0] == 0
    assert (indices[3] > 200) if log else (indices[3] == pytest.approx(130, abs=2))
