"""The parts of the console that need no window."""

import numpy as np
import pytest

from gaitbench.bench.console.mailbox import Mailbox
from gaitbench.bench.console.messages import Progressed, Seen, Verified


def test_a_slow_reader_misses_only_fleeting_messages():
    mailbox = Mailbox()
    for frame in range(3):
        mailbox.put(Progressed("", frame, 3))
        mailbox.put(Verified([frame]))
    assert mailbox.take_all() == [Verified([0]), Verified([1]), Progressed("", 2, 3), Verified([2])]
    assert mailbox.take_all() == []


@pytest.mark.parametrize("log", [False, True])
def test_only_saturated_pixels_get_the_last_colour(log):
    pytest.importorskip("PySide6", reason="needs the extra `gui`")
    from gaitbench.bench.console.widgets.fourier import colour_indices

    counts = np.array([[100, 100, 200, 2100, 3999, 4000, 4095]], np.uint16)
    seen = Seen(counts, 0.01, 4000)
    indices = colour_indices(seen, log=log)[0]
    assert (indices == 255).tolist() == [False] * 5 + [True] * 2
    assert indices[0] == 0
    assert (indices[3] > 200) if log else (indices[3] == pytest.approx(130, abs=2))
