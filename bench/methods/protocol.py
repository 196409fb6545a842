"""What a measuring method offers the engine.

    windows ──encode──▶ patterns ──acquire──▶ exposures ──decode──▶ readings or rejections
              Scheme               the rig                Scheme

A `Method` takes its baseline exposures once, as a calibration routine would. From those and the
calibration alone it builds a `Scheme`, which never touches the bench. That is why a stored run can
be decoded again. Retakes, check shapes and recalibration are the engine's business.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.reading import Reading, Rejection
from gaitbench.calibration.record import Calibration
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import ModulatorKind
from gaitbench.drivers.rig import Rig

PanelPattern = NDArray[np.uint8] | NDArray[np.bool_]
"""The whole panel: grey levels, or a mask to show in the calibrated dark and lit levels."""
Exposures = NDArray[np.uint16]
"""Camera counts, `[exposure, row, col]`."""


@dataclass(frozen=True, repr=False)
class Setup:
    """A method's baseline exposures and settings. A run stores both, beside the calibration.

    `settings` are plain JSON. A method whose samples are spaced h keeps that under `h_px`, where a
    reanalysis may change it.
    """

    settings: dict[str, Any]
    exposures: Exposures

    def __repr__(self) -> str:
        return f"<Setup of {len(self.exposures)} exposures>"


@dataclass(frozen=True)
class Allocation:
    """Where the windows of one group go. A group is the windows that share their patterns."""

    slots: tuple[tuple[int, ...], ...] = ((0,),)
    """For each window, the slots that show it. Every slot shows exactly one window."""
    turn: int | None = None
    """How many groups came before this one since the baseline exposures. Older runs do not say."""


class Scheme(ABC):
    """Takes a group of windows to patterns, and their exposures back to readings.

    A subclass needs only `encode` and `decode`. It cannot tell a frame from a check shape.
    """

    slots: int = 1
    """How many windows a pattern has room for."""
    checks_per_group: int = 0
    """How many check shapes every group holds. Frames are then verified at once, and a
    group whose check fails is taken again in other slots. With none, a check shape gets a group to
    itself after every few frames, and verifies those."""
    restless_px: float = 0.0
    """The scatter of `Reading.shift_px` that is usual on this bench."""
    shaken: bool = False
    """Whether the baseline exposures look spoilt by a knock, and are worth taking again."""
    mode_covariance: Floats | None = None
    """`[MODES, MODES]`: that of a typical reading's errors. Its size does not matter, since each
    reading's own covariance sets the scale. Without it, moments stop at order 3."""
    regularisation_bias: Floats | None = None
    """`[MODES, MODES]`: takes a picture's modes to the part of them that decoding gives up for less
    noise. With it, a small still picture is read better."""
    landmarks: Sequence[PanelPattern] = ()
    """For a method too inaccurate for check shapes to show a fault: patterns whose pictures must
    stay as they were at the start."""

    @abstractmethod
    def encode(self, windows: Sequence[Picture], allocation: Allocation) -> list[PanelPattern]:
        """Return the patterns that show these windows, in the order in which to expose them.

        Each window is a mask, or weights from 0 to 1, of any size: stretch it onto its slots. An
        array that is listed twice in a row is exposed twice and sent once.
        """

    @abstractmethod
    def decode(self, exposures: Exposures, allocation: Allocation) -> list[Reading | Rejection]:
        """Return what the exposures say of each window, pooled over its slots.

        The exposures come pattern by pattern, with the same number of repeats of each.
        """

    def frames_per_group(self, rate: float, group_s: float) -> int:
        """Return the fewest frames in a group that give `rate` frames a second, or all that fit.

        `group_s` is the bench time that a group was seen to take. `rate` may be infinite.
        """
        return math.ceil(min(rate * group_s, self.slots - self.checks_per_group))

    def spots(self) -> Floats:
        """Return (col, row) in an exposure of each slot's spot, if there are several slots."""
        return np.empty((0, 2))

    def samples(self) -> Floats:
        """Return (col, row) in an exposure of each sample spaced h, if the method takes any."""
        return np.empty((0, 2))


@dataclass(frozen=True)
class Method:
    """A way of measuring. The entry point `gaitbench.methods` names one of these."""

    set_up: Callable[[Rig, Calibration, Measurement], Setup]
    """Takes the baseline exposures, on a rig that has the calibration's settings. It leaves the
    region and the exposure time that frames need. It may raise `BenchChanged`."""
    scheme: Callable[[Calibration, Setup], Scheme]
    """Builds the scheme. It raises `BenchChanged` if the baselines contradict the calibration."""
    usual_errors: Mapping[str, float]
    """The relative errors within which a good run stays: `area`, `order2` and `order3`."""
    keys: tuple[str, ...] = ()
    """The keys under `measurement` that it reads and other methods do not."""
    routines: tuple[str, ...] = ()
    """The calibration routines marked `on_demand` that it needs. They run when it is first used
    with a calibration, and their results are stored in that calibration."""
    kinds: tuple[ModulatorKind, ...] = ("amplitude",)
    """The kinds of modulator that it works on."""
    serves_rates: bool = False
    """Whether a group can hold several frames."""
