"""The one loop that measures: encode a group of frames, acquire its exposures, decode them.

Captures, still pictures and sweeps differ only in where the frames come from, and in the `Sink`
that takes the results. While one group's pattern settles, the last group is decoded and the next
is encoded, so that computing costs no bench time.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Self

from gaitbench.analysis.masks.cleaning import Body
from gaitbench.analysis.moments.estimate import Box
from gaitbench.analysis.moments.layout import Pattern, Picture
from gaitbench.analysis.moments.readout import Estimate, estimates_of
from gaitbench.analysis.moments.table import MomentsRow
from gaitbench.bench.capture.control import Control
from gaitbench.bench.capture.measurer import TAKES, Group, Measurer, Take
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.runs.records import GroupContents, Rate
from gaitbench.calibration.errors import BenchChanged

CHECK_EVERY_FRAMES = 8
"""For methods whose groups hold no check shape. Checks then cost an eighth of the bench time."""
MOST_FRAMES_HELD = 256
"""In one group, with those that have no body, so that a long empty stretch is stored as it goes."""


class Frame(NamedTuple):
    """Something to measure. The engine uses its row only for its number and its bounding box."""

    row: MomentsRow
    picture: Picture | None = None
    """What fills the window; None if there is nothing to show."""
    mask: Pattern | None = None
    """The whole picture before cleaning, for the record."""
    lit: Box | None = None
    """As in `Box`."""

    @classmethod
    def of(cls, row: MomentsRow, body: Body | None) -> Self:
        """Return the frame that shows a cleaned body."""
        return cls(row, body.mask, body.raw) if body else cls(row)

    @property
    def box(self) -> Box:
        """Where the window lies in the source frame."""
        assert self.row.box is not None
        return Box(*self.row.box, self.lit)


@dataclass(frozen=True)
class Measured:
    """Successive frames, and the group that those with a picture were shown in."""

    frames: Sequence[Frame]
    estimates: dict[int, Estimate]
    """By the frame's number."""
    group: Group | None = None
    contents: GroupContents | None = None
    take: Take | None = None
    verified: bool = True


class Sink:
    """Takes what the engine measures. This one keeps each frame's latest estimate."""

    def __init__(self) -> None:
        self.estimates: dict[int, Estimate] = {}

    def set_up(self, measurer: Measurer) -> None:
        """The frames that follow are measured with these baselines."""

    def reached(self, frame: int) -> None:
        """This frame is about to be exposed, with those before it in its group."""

    def exposing(self, contents: GroupContents) -> None:
        """The exposures that follow are of this group."""

    def measured(self, measured: Measured) -> None:
        """These frames have results, which replace any earlier ones."""
        self.estimates |= measured.estimates

    def verified(self, frames: list[int]) -> None:
        """A check shape has come out right since these frames were measured."""

    def wait(self) -> None:
        """Return once everything that was handed over has been dealt with."""


class _Paused(Exception):
    """The operator paused the capture."""


class _Encoded(NamedTuple):
    frames: list[Frame]
    group: Group | None

    @property
    def shown(self) -> list[Frame]:
        return [frame for frame in self.frames if frame.picture is not None]


class Engine:
    """Measures frames until each is verified, and recovers whenever the bench changes.

    `arrivals` gives frames in lists. A `live` list is whatever came while the bench was busy. It is
    measured at once, without waiting for a group to fill.
    """

    def __init__(
        self,
        arrivals: Iterator[Sequence[Frame]],
        bench: Recalibration,
        sink: Sink,
        *,
        repeats: int = 1,
        rate: Rate | None = None,
        live: bool = False,
        control: Control | None = None,
    ) -> None:
        self._arrivals, self._bench, self._rig, self._sink = arrivals, bench, bench.rig, sink
        self._repeats, self._live, self._control = repeats, live, control or Control()
        self._rate = math.inf if rate == "max" else rate
        self._waiting: deque[Frame] = deque()
        self._encoded: deque[_Encoded] = deque()
        self._unverified: list[Frame] = []
        self._walker_has_left = False

    def run(self) -> None:
        """Measure every frame. Raises `BenchError` if the bench fails beyond recovery."""
        self._begin()
        self._tell_if_too_slow()
        while True:
            try:
                if not self._check_is_due() and (self._encoded or self._encode_next()):
                    self._measure_next()
                elif self._unverified:
                    self._check()
                else:
                    break
                self._follow_drift()
            except BenchChanged as change:
                self._take_back()
                self._bench.recover(change)
                self._begin()
            except _Paused:
                # The bench drifts meanwhile, so no later check could verify earlier frames.
                self._take_back()
                self._control.wait_while_paused()
                self._bench.take_setup()
                self._begin()
        self._sink.wait()

    @property
    def _measurer(self) -> Measurer:
        """It is not kept here, or new baselines could not free its large stencils first."""
        return self._bench.measurer

    @property
    def _verifies_later(self) -> bool:
        return self._bench.monitored and not self._measurer.scheme.checks_per_group

    def _begin(self) -> None:
        self._sink.set_up(self._measurer)
        self._groups, self._began_s, self._spent_s = 0, self._rig.clock.now_s(), 0.0

    def _group_size(self) -> int:
        """Retakes count towards the time that a group takes, so that the rate is kept overall."""
        if self._rate is None:
            return 1
        group_s = max((self._spent_s + self._measurer.group_s) / (self._groups + 1), 1e-6)
        return self._measurer.scheme.frames_per_group(self._rate, group_s)

    def _tell_if_too_slow(self) -> None:
        size, group_s = self._group_size(), self._measurer.group_s
        if self._rate and size < self._rate * group_s < math.inf:
            self._bench.tell(
                f"This bench fits {size} frames in a pattern, which gives about "
                f"{size / group_s:.0f} a second and not {self._rate:g}."
            )

    def _has_frames(self) -> bool:
        if not self._waiting:
            self._waiting.extend(next(self._arrivals, ()))
        return bool(self._waiting)

    def _encode_next(self) -> bool:
        """Make the next group ready, and return whether there is one."""
        size, frames, pictures = self._group_size(), list[Frame](), list[Picture]()
        while len(pictures) < size and len(frames) < MOST_FRAMES_HELD:
            if (self._live and frames and not self._waiting) or not self._has_frames():
                break
            frames.append(frame := self._waiting.popleft())
            if frame.picture is not None:
                pictures.append(frame.picture)
        if frames:
            group = self._measurer.encode(pictures) if pictures else None
            self._encoded.append(_Encoded(frames, group))
        return bool(frames)

    def _encode_ahead(self) -> None:
        """Not if a check comes first, nor live, where a frame would only grow old meanwhile."""
        unverified = len(self._unverified) + len(self._encoded[0].shown)
        check_is_next = self._verifies_later and unverified >= CHECK_EVERY_FRAMES
        if len(self._encoded) == 1 and not (self._live or check_is_next):
            self._encode_next()

    def _measure_next(self) -> None:
        frames, group = encoded = self._encoded[0]
        self._control.raise_if_stopped()
        self._rig.announce_frame(frames[-1].row.frame)
        self._sink.reached(frames[-1].row.frame)
        measured = self._measure(encoded, group) if group else Measured(frames, {})
        self._encoded.popleft()
        self._walker_has_left = frames[-1].picture is None
        if not measured.verified:
            self._unverified += encoded.shown
        self._sink.measured(measured)

    def _measure(self, encoded: _Encoded, group: Group) -> Measured:
        """Take a group until it is not rejected, or raise `BenchChanged`."""
        measurer, shown = self._measurer, encoded.shown
        for attempt in count(1):
            if self._control.paused:
                raise _Paused
            contents = GroupContents(
                frames=tuple(frame.row.frame for frame in shown),
                checks=group.checks,
                slots=group.allocation.slots,
                turn=group.allocation.turn,
                lit=tuple(frame.lit for frame in shown) if shown[0].lit else (),
            )
            self._sink.exposing(contents)
            take = measurer.acquire(group, self._repeats, self._encode_ahead)
            if len(self._encoded) > 1 and (upcoming := self._encoded[1].group):
                measurer.send(upcoming.patterns[0])
            outcomes = measurer.decode(group, take)
            rejection = measurer.judge(group, outcomes) if self._bench.monitored else None
            if rejection is None:
                break
            if attempt == TAKES:
                raise BenchChanged(rejection.message)
            group = measurer.again(group, attempt)
        self._groups, self._spent_s = self._groups + 1, self._rig.clock.now_s() - self._began_s
        if group.checks:
            self._bench.confirm()
        boxes, bias = [frame.box for frame in shown], measurer.scheme.regularisation_bias
        estimates = estimates_of(outcomes[: len(shown)], boxes, bias)
        by_frame = dict(zip(contents.frames, estimates, strict=True))
        return Measured(encoded.frames, by_frame, group, contents, take, not self._verifies_later)

    def _check_is_due(self) -> bool:
        """Live, the walker's last frames do not wait for the next walker."""
        has_left = self._live and self._walker_has_left and bool(self._unverified)
        return has_left or len(self._unverified) >= CHECK_EVERY_FRAMES

    def _check(self) -> None:
        if self._live:
            self._sink.wait()  # The listener hears of the last frame now, not after the check.
        self._bench.check()
        self._sink.verified([frame.row.frame for frame in self._unverified])
        self._unverified.clear()

    def _follow_drift(self) -> None:
        drifted = self._measurer.drifted and not self._unverified
        if drifted and (self._live or self._encoded or self._has_frames()):
            self._take_back()
            self._bench.take_setup()
            self._begin()

    def _take_back(self) -> None:
        """Put every frame that is not verified back in line, to be encoded afresh."""
        self._sink.wait()
        held = [*self._unverified, *(frame for one in self._encoded for frame in one.frames)]
        self._waiting.extendleft(reversed(held))
        self._unverified.clear()
        self._encoded.clear()
