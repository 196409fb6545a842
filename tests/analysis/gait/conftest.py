from functools import cache

import pytest

from gaitbench.analysis.gait.history import Walk, history_of
from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.analysis.moments.table import digital_table
from gaitbench.sim.walker import synthetic_walk


@pytest.fixture(scope="session")
def history_from():
    def measure(masks, name="walk", fps=25.0, region="body"):
        table = digital_table(source_from_masks(masks, name, fps), region, order=8, zernike=10)
        return history_of(table, name, region)

    return measure


@pytest.fixture(scope="session")
def walk_of(history_from):
    """Synthetic person "p<seed>", who goes right on even takes and left on odd ones."""

    @cache
    def make(seed, take=0, *, region="body", frames=50, view_deg=0, **gait):
        gait |= {"direction": "left" if take % 2 else "right", "view_deg": view_deg}
        masks = synthetic_walk(seed, take=take, frames=frames, height_px=120, **gait).masks
        history = history_from(masks, f"p{seed}/{view_deg}_{take}", region=region)
        return Walk(history, f"p{seed}", view=str(view_deg), take=str(take))

    return make
