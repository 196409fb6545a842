"""Pytest fixtures that hand a test a simulated rig and its hidden values.

Pytest loads this module in every project of the environment, so it imports the rest on use.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from gaitbench.drivers.rig import Rig
    from gaitbench.sim.truth import Truth


@pytest.fixture
def open_sim() -> Iterator[Callable[..., tuple[Rig, Truth]]]:
    """`open_sim("sim.seed=3", bench="sim-rough")` returns a rig and its truth.

    Overrides are written as for `--set`. The noise is the same on every run of the test.
    """
    from gaitbench.config.loading import load_profile
    from gaitbench.drivers.opening import open_rig
    from gaitbench.sim.truth import draw_truth

    with ExitStack() as rigs:

        def open_one(*overrides: str, bench: str = "sim") -> tuple[Rig, Truth]:
            profile = load_profile(bench, ["sim.noise_seed=0", *overrides])
            return rigs.enter_context(open_rig(profile)), draw_truth(profile)

        yield open_one
