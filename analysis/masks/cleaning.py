"""From raw masks to the body that is measured in each. Masks are `[row, col]`.

A frame's result depends only on the raw masks within `NEIGHBOURS` frames of it. So a stream needs
little memory, and any part of a walk can be cleaned again with the same result. The
limits were chosen on contact sheets of CASIA A.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Literal, NamedTuple

import numpy as np

from gaitbench.analysis.masks.framing import Framing
from gaitbench.analysis.masks.pieces import Figure, Mask, Pieces, crop, gather
from gaitbench.analysis.masks.sources import Frame, Source

BodyPart = Literal["body", "lower"]
MaskStatus = Literal[
    "ok", "at-edge", "broken", "crowded", "other-size", "empty", "unreadable", "missing"
]

NEIGHBOURS = 8
"""On either side: together about a step, over which a walker's height is steady."""
MOST_LEFT_OUT = 0.2
"""The share of what is lit around the body that a trusted frame may lose. Crumbs do not count."""
HEIGHT_RANGE = (0.85, 1.2)
"""A trusted body's height over its neighbours'. Walking moves it by some 5%; a head is 13%."""
SECOND_FIGURE_AREA = 0.2
"""The least share of the body's area that makes another figure."""
MERGED_AREA = 1.35
"""A body that outgrows a crowded neighbour's by this factor has merged with the other figure."""


@dataclass(frozen=True)
class Body:
    """A silhouette cropped to its bounding box, and where that box lies in its frame."""

    mask: Mask
    left: int
    top: int
    at_edge: bool
    """Whether the whole body, not only the part kept, is cut by the picture's edge."""
    left_out: float = 0.0
    """The share of the picture's lit pixels that are not the whole body's."""
    raw: Mask | None = field(default=None, repr=False, compare=False)
    """The whole picture's mask, before cleaning."""

    @property
    def width(self) -> int:
        return self.mask.shape[1]

    @property
    def height(self) -> int:
        return self.mask.shape[0]


class CleanedFrame(NamedTuple):
    """A frame's index, name and number, with what cleaning made of its mask."""

    frame: int
    name: str
    number: int | None
    status: MaskStatus
    body: Body | None


def clean(mask: Mask, region: BodyPart = "body") -> Body | None:
    """Return the body in a mask that has no neighbours, or None if nothing is lit.

    Fills no holes. `lower` keeps the bounding box's rows from `height // 2` on.
    """
    return next(clean_stream([Frame(0, "", np.asarray(mask, bool))], region)).body


def clean_source(
    source: Source,
    region: BodyPart = "body",
    indices: Sequence[int] | None = None,
    *,
    as_is: bool = False,
) -> Iterator[CleanedFrame]:
    """Yield a walk's frames, or those at some rising indices, each judged by both its sides.

    With `as_is`, nothing is dropped or judged: the body is whatever is lit.
    """
    if as_is:
        frames = source if indices is None else source.frames(indices)
        return clean_stream(frames, region, as_is=True)
    if indices is None:
        return clean_stream(source, region, ahead=NEIGHBOURS)
    wanted, steps = set(indices), range(-NEIGHBOURS, NEIGHBOURS + 1)
    needed = sorted({at + step for at in wanted for step in steps if 0 <= at + step < len(source)})
    cleaned = clean_stream(source.frames(needed), region, ahead=NEIGHBOURS)
    return (one for one in cleaned if one.frame in wanted)


def clean_stream(
    frames: Iterable[Frame], region: BodyPart = "body", *, ahead: int = 0, as_is: bool = False
) -> Iterator[CleanedFrame]:
    """Yield each frame once `ahead` more have arrived: by default, judged by earlier ones alone."""
    if as_is:
        yield from (_as_it_is(frame, region) for frame in frames)
        return
    window: deque[_Seen | None] = deque([None] * ahead, NEIGHBOURS + 1 + ahead)
    for arrived in chain(map(_Seen, frames), repeat(None, ahead)):
        window.append(arrived)
        if seen := window[-1 - ahead]:
            yield _cleaned(seen, [one for one in window if one and one.is_reference], region)


class _Seen:
    """What a frame says by itself. A reference has a figure that its neighbours may go by."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.is_reference = frame, False
        self.pieces = None if frame.mask is None or not frame.mask.any() else Pieces(frame.mask)
        if self.pieces and frame.mask is not None:
            self.figure = self.pieces.figure
            self.is_reference = frame.framing.shape in (None, frame.mask.shape)
            self.is_crowded = _has_second_figure(self.pieces, self.figure)


def _as_it_is(frame: Frame, part: BodyPart) -> CleanedFrame:
    known_as = frame.index, frame.name, frame.number
    if frame.mask is None:
        return CleanedFrame(*known_as, "missing" if frame.is_missing else "unreadable", None)
    if not frame.mask.any():
        return CleanedFrame(*known_as, "empty", None)
    body = _body(*crop(frame.mask, 0, 0), frame.framing, frame.mask, part, 0.0)
    return CleanedFrame(*known_as, "at-edge" if body.at_edge else "ok", body)


def _cleaned(seen: _Seen, window: Sequence[_Seen], part: BodyPart) -> CleanedFrame:
    frame, pieces = seen.frame, seen.pieces
    if pieces is None or frame.mask is None:
        return _as_it_is(frame, part)
    window = window if seen.is_reference else [seen]
    # Pieces get lost more often than gained, so the taller frames tell the height.
    height = sorted([one.figure.height for one in window])[3 * len(window) // 4]
    figure = seen.figure if len(pieces.large) == 1 else _placed(seen, pieces, window, height)
    lit, left, top = pieces.drawn(figure)
    left_out = 0.0 if lit is pieces.lit else float(1 - np.count_nonzero(lit) / pieces.area)
    body = _body(lit, left, top, frame.framing, frame.mask, part, left_out)
    status: MaskStatus = "ok"
    if not seen.is_reference:
        status = "other-size"
    elif _has_second_figure(pieces, figure) or _has_merged(figure, window):
        status = "crowded"
    elif body.at_edge:
        status = "at-edge"
    elif not HEIGHT_RANGE[0] <= figure.height / height <= HEIGHT_RANGE[1] or (
        body.left_out > MOST_LEFT_OUT and _is_in_clutter(pieces, figure)
    ):
        status = "broken"
    return CleanedFrame(frame.index, frame.name, frame.number, status, body)


def _placed(seen: _Seen, pieces: Pieces, window: Sequence[_Seen], height: int) -> Figure:
    """The figure, gathered again where the neighbours have theirs."""
    quarter = len(window) // 4
    top = sorted(one.figure.top for one in window)[quarter]
    bottom = sorted(one.figure.bottom for one in window)[-1 - quarter]
    nearest = sorted(window, key=lambda one: abs(one.frame.index - seen.frame.index))[:5]
    axis = sorted(one.figure.axis for one in nearest)[len(nearest) // 2]
    seed = pieces.large[0]
    if abs(seed.x - axis) > 0.5 * height:  # Something larger than the walker has flared up.
        seed = next((piece for piece in pieces.large if abs(piece.x - axis) < 0.3 * height), seed)
    figure = gather(seed, pieces.large, (top, bottom))
    if figure.height <= 1.1 * height:
        return figure
    return Figure(
        [one for one in figure.pieces if top <= one.y <= bottom or one.area > 0.04 * figure.area]
    )


def _body(
    lit: Mask, left: int, top: int, framing: Framing, raw: Mask, part: BodyPart, left_out: float
) -> Body:
    at_edge = framing.cuts(left, top, lit, raw.shape)
    if part == "lower":
        lit, left, top = crop(lit[len(lit) // 2 :], left, top + len(lit) // 2)
    return Body(lit, left, top, at_edge, left_out, raw)


def _is_in_clutter(pieces: Pieces, figure: Figure) -> bool:
    """Whether what was left out is much and may be the body's, or outweighs the body."""
    others = pieces.beside(figure)
    around = sum(one.area for one in others if abs(one.x - figure.axis) < 0.4 * figure.height)
    is_outweighed = sum(one.area for one in others) > 2 * figure.area
    return around > MOST_LEFT_OUT * (around + figure.area) or is_outweighed


def _has_second_figure(pieces: Pieces, figure: Figure) -> bool:
    if len(figure.pieces) == len(pieces.large):
        return False
    others = pieces.beside(figure)
    second = gather(others[0], others)
    area, height = second.area / figure.area, second.height / figure.height
    # A person farther off keeps their build; the edge of a pole or a door is far thinner.
    return area > SECOND_FIGURE_AREA and height > 0.4 and area > 0.6 * min(height, 1.2) ** 2


def _has_merged(figure: Figure, window: Sequence[_Seen]) -> bool:
    areas = [one.figure.area for one in window if one.is_crowded]
    return len(areas) > 1 and figure.area > MERGED_AREA * max(areas)
