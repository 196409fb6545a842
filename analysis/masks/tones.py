"""Telling figure from ground in a walk's masks, however they were saved.

A sample of the pictures decides how all are read. One picture alone cannot tell a faint smudge
from a body, nor a shadow from a label.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.framing import Margins
from gaitbench.analysis.masks.pieces import Mask

SOFT_EDGE_PX = 5
"""Compression and resizing blur a mask's outline, but by less than this."""
MOST_LABELS = 32
FAINTEST_PROBABILITY = 0.25
SHADOW_TONE = 127
"""What OpenCV's background subtractors give a shadow."""

_USUAL_SHADOWS = (50, SHADOW_TONE, 128)  # The first is that of the CDnet benchmark.
_NO_MARGINS = (0, 0, 0, 0)
_NEARBY = np.ones((SOFT_EDGE_PX, SOFT_EDGE_PX), np.uint8)
_TOUCHING = np.ones((3, 3), np.uint8)
_SIDE_BY_SIDE = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class NotMasks(InputError):
    """Pictures have the many tones of photographs, not the few of masks."""


class _Rule(Protocol):
    @property
    def note(self) -> str: ...

    def figure(self, pixels: NDArray) -> Mask | None:
        """Return None for a picture that is no mask of this kind."""


@dataclass(frozen=True)
class ToneReading:
    """How one source's pictures become masks."""

    rule: _Rule
    margins: Margins = _NO_MARGINS

    @property
    def notes(self) -> list[str]:
        margin = "The margin around the pictures is left out." if any(self.margins) else ""
        return [note for note in (self.rule.note, margin) if note]

    def mask(self, pixels: NDArray) -> Mask | None:
        """Return the figure in `[row, col]` or `[row, col, channel]`; None if it is no mask."""
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            return None
        if not any(self.margins):
            return self.rule.figure(pixels)
        left, top, right, bottom = self.margins
        inside = _within(pixels, self.margins)
        figure = self.rule.figure(inside) if inside.size else None
        return None if figure is None else np.pad(figure, ((top, bottom), (left, right)))


def reading_of(samples: Sequence[NDArray]) -> ToneReading:
    """Decide from pictures of finite values. Raises `NotMasks` if most are photographs."""
    greys = [_grey(pixels) for pixels in samples]
    ranges = [cv2.minMaxLoc(grey)[:2] for grey in greys]
    faintest = max(high - low for low, high in ranges) / 4
    if greys[0].dtype.kind == "f":
        faintest = max(faintest, FAINTEST_PROBABILITY)
    telling = [at for at, (low, high) in enumerate(ranges) if high - low > faintest]
    if not telling:
        return ToneReading(_Cut(0, 1 if greys[0].dtype.kind == "f" else 255))
    low, high = np.median([ranges[at] for at in telling], axis=0).tolist()
    greys = [greys[at] for at in telling]
    framed = (_margins(greys, (low + high) / 2, is_light) for is_light in (True, False))
    margins = next(filter(any, framed), None) or _grey_margins(greys, low + (high - low) / 4)
    samples = [_within(samples[at], margins) for at in telling]
    greys = [_within(grey, margins) for grey in greys]
    if any(margins):
        low, high = np.median([cv2.minMaxLoc(grey)[:2] for grey in greys], axis=0).tolist()
    lights = [grey > (low + high) / 2 for grey in greys]
    cut = _Cut(high, low) if _mostly(list(map(ground_is_light, lights))) else _Cut(low, high)
    if rule := _label_rule(samples):
        return ToneReading(rule, margins)
    if _mostly([cut.is_crisp(grey) for grey in greys]):
        return ToneReading(cut, margins)
    rule = replace(cut, is_soft=True, shadow=SHADOW_TONE if _has_shadows(cut, greys) else None)
    if _mostly([rule.has_plain_ground(grey) and rule.figure(grey) is not None for grey in greys]):
        return ToneReading(rule, margins)
    raise NotMasks("it looks like a photograph, not a mask")


def to_mask(pixels: NDArray) -> Mask:
    """Return the figure in a picture that stands alone. Raises InputError if it is no mask."""
    if not np.isfinite(pixels).all():
        raise InputError("it holds values that are not numbers")
    mask = reading_of([pixels]).mask(pixels)
    if mask is None:
        raise NotMasks("it looks like a photograph, not a mask")
    return mask


def is_photograph(pixels: NDArray | None) -> bool:
    """Whether a picture has too many tones to be a mask. An unreadable one is not a photograph."""
    try:
        if pixels is not None:
            to_mask(pixels)
    except InputError as error:
        return isinstance(error, NotMasks)
    return False


@dataclass(frozen=True)
class _Cut:
    """Two tones, cut halfway. With a `shadow`, halfway between that and the figure."""

    ground: float
    body: float
    shadow: float | None = None
    is_soft: bool = False

    @property
    def level(self) -> float:
        return (self.body + (self.ground if self.shadow is None else self.shadow)) / 2

    @property
    def note(self) -> str:
        if self.shadow is not None:
            return f"The grey {self.shadow:g} is taken for shadow, and left out."
        side = "above" if self.body > self.ground else "below"
        made_binary = f"The masks have more than two tones. All {side} {self.level:.4g} is body."
        return made_binary if self.is_soft else ""

    def is_crisp(self, grey: NDArray) -> bool:
        return np.count_nonzero((grey == self.ground) | (grey == self.body)) == grey.size

    def has_plain_ground(self, grey: NDArray) -> bool:
        """Whether little is left out that differs from the ground, as dark clothes on black do."""
        middle = (self.ground + (self.body if self.shadow is None else self.shadow)) / 2
        ground = (grey > middle) != (self.body > self.ground)
        clear = grey[ground & ~_outline(ground, _NEARBY)].astype(np.float32)
        if not clear.size:
            return False
        strays = np.abs(clear - np.median(clear[::16])) > abs(self.body - self.ground) / 8
        return bool(strays.sum() <= min(0.4 * np.count_nonzero(~ground), clear.size / 10))

    def figure(self, pixels: NDArray) -> Mask | None:
        grey = _grey(pixels)
        # Comparing integers with an integer spares converting the whole picture.
        light = grey > (self.level if grey.dtype.kind == "f" else int(self.level // 1))
        figure = light if self.body > self.ground else ~light
        if figure[0, 0] and figure[0, -1] and figure[-1, 0] and _border_share(figure) > 0.99:
            figure = ~figure  # This one picture was saved the other way round, or is blank.
        return None if self._has_many_tones(grey, figure) else figure

    def _has_many_tones(self, grey: NDArray, figure: Mask) -> bool:
        """Whether other tones do more than soften the outline."""
        tolerance = abs(self.body - self.ground) / 4
        low, high = sorted((self.ground, self.body))
        other = _between(grey, low + tolerance, high - tolerance)
        if self.shadow is not None:
            other &= ~_between(grey, self.shadow - tolerance / 4, self.shadow + tolerance / 4)
        others, lit = np.count_nonzero(other), np.count_nonzero(figure)
        allowed = 0.15 * min(lit, figure.size - lit) if lit else figure.size / 10
        if others <= allowed:
            return False
        outline = cv2.morphologyEx(figure.view(np.uint8), cv2.MORPH_GRADIENT, _NEARBY).view(bool)
        if self.shadow is not None:
            outline |= _outline(grey > (self.ground + self.shadow) / 2, _NEARBY)
        is_mottled = others > min(figure.size / 3, 0.8 * lit + 100) and self.shadow is None
        return bool(is_mottled or np.count_nonzero(other & ~outline) > allowed)


def _has_shadows(cut: _Cut, greys: Sequence[NDArray]) -> bool:
    """Whether a subtractor's shadows show through compression."""
    if cut.ground != 0 or not 240 <= cut.body <= 255:
        return False
    shades = [_between(grey, SHADOW_TONE - 16, SHADOW_TONE + 16) for grey in greys]
    return _mostly(list(map(_is_flat, shades))) and _are_shadows(shades, [g > 191 for g in greys])


@dataclass(frozen=True)
class _Labels:
    """All but ground and `scenery` is body. An `undecided` band is shared with the ground."""

    ground: float
    note: str
    undecided: float | None = None
    scenery: tuple[float, ...] = ()

    def figure(self, pixels: NDArray) -> Mask | None:
        labels = _labels(pixels)
        figure = ~np.isin(labels, (self.ground, *self.scenery))
        if _border_share(figure) > 2 / 3:
            return None
        if self.undecided is None:
            return figure
        certain = figure & (labels != self.undecided)
        return figure & (_distance_px(certain) < _distance_px(~figure))


def _label_rule(samples: Sequence[NDArray]) -> _Rule | None:
    """The rule for pictures of three or more flat tones; None for any others."""
    pictures = [_labels(pixels) for pixels in samples[:: max(1, len(samples) // 3)]]
    if all(one.dtype == np.uint8 for one in pictures):
        tones = np.flatnonzero(
            sum(cv2.calcHist([one], [0], None, [256], [0, 256]) for one in pictures)
        )
    else:
        if len(np.unique(pictures[0][::8, ::8])) > MOST_LABELS:  # Spares sorting a photograph.
            return None
        tones = np.unique(np.concatenate([np.unique(one) for one in pictures]))
    if not 2 < len(tones) <= MOST_LABELS:
        return None
    borders, counts = np.unique(np.concatenate(list(map(_border, pictures))), return_counts=True)
    ground = borders[counts.argmax()].item()
    if any(_is_speckled(one, ground) for one in pictures):
        return None
    others = [tone for tone in tones.tolist() if tone != ground]
    flat = [tone for tone in others if any(_is_flat(one == tone) for one in pictures)]
    brightest = max(others, key=lambda tone: abs(tone - ground))
    is_grey = samples[0].ndim == 2 or tones.max() < 256
    shades = flat if ground in (tones[0], tones[-1]) else others
    if not flat or (is_grey and all((t - ground) / (brightest - ground) > 0.7 for t in shades)):
        return None  # Soft outlines, or near shades of one tone: the halfway cut serves.
    named = ", ".join(_name(tone, is_grey) for tone in others)
    if counts.max() < 2 / 3 * counts.sum():
        raise InputError(
            f"its labels cover the scene, not only the walker. Which of {_name(ground, is_grey)}, "
            f"{named} are the body? Save masks in which only those are lit"
        )
    if is_grey and ground == 0 and others[1:] == [255] and 32 <= others[0] <= 160:
        greys, whites = ([one == tone for one in pictures] for tone in others)
        if _are_shadows(greys, whites, is_usual=others[0] in _USUAL_SHADOWS):
            return _Cut(0, 255, shadow=others[0])
    for tone in others:
        if _mostly([_is_band(one == tone, one != ground) for one in pictures]):
            outline = f"The label {_name(tone, is_grey)} outlines the body"
            if _mostly([_covers_limbs(one == tone, one != ground) for one in pictures]):
                return _Labels(ground, f"{outline}, which ends in the middle of it.", tone)
            return _Labels(ground, f"{outline}, and is left out.", scenery=(tone,))
    if scenery := _scenery(pictures, ground, others):
        still = ", ".join(_name(tone, is_grey) for tone in scenery)
        note = f"Of the labels {named}, what stays in place is left out: {still}."
        return _Labels(ground, note, scenery=scenery)
    return _Labels(ground, f"The labels {named} all count as body.")


def _scenery(
    pictures: Sequence[NDArray], ground: float, tones: Sequence[float]
) -> tuple[float, ...]:
    """The labels that stay where they are while another travels further than a limb swings."""
    height = float(np.median([np.count_nonzero((one != ground).any(axis=1)) for one in pictures]))
    travels, still = False, []
    for tone in tones:
        boxes = [cv2.boundingRect((one == tone).view(np.uint8)) for one in pictures]
        middles = [left + width / 2 for left, _, width, _ in boxes if width]
        travel = (max(middles) - min(middles)) / height
        travels |= travel > 0.7
        if travel < 0.1 and len(middles) == len(pictures):
            still.append(tone)
    return tuple(still) if travels else ()


def _is_speckled(labels: NDArray, ground: float) -> bool:
    """Compression leaves single pixels of their own tone; labels come in patches."""
    inner = labels[1:-1, 1:-1]
    sides = labels[:-2, 1:-1], labels[2:, 1:-1], labels[1:-1, :-2], labels[1:-1, 2:]
    is_alone = np.logical_and.reduce([inner != side for side in sides])
    # A subtractor's noise is speckled too, but has no more than its own three tones.
    is_varied = len(np.unique(inner[is_alone])) > 3
    return is_varied and bool(is_alone.sum() > 0.02 * np.count_nonzero(inner != ground))


def _is_flat(region: Mask) -> bool:
    inner = np.count_nonzero(cv2.erode(region.view(np.uint8), _TOUCHING))
    return bool(inner > 0.2 * np.count_nonzero(region))


def _are_shadows(shades: Sequence[Mask], whites: Sequence[Mask], *, is_usual: bool = True) -> bool:
    """Grey beside white is a subtractor's shadow, unless it is the white's head, trunk or legs.

    A grey that is not usual for shadows is taken for the legs on less evidence.
    """

    def is_body_part(shade: Mask, white: Mask) -> bool:
        if not shade.any():
            return False
        left, top, width, height = cv2.boundingRect(white.view(np.uint8))
        y, x = np.median(np.nonzero(shade), axis=1)
        is_squat = np.count_nonzero(white) > 0.22 * height**2
        is_below = is_squat and y > top + 1.15 * height if is_usual else y > top + 1.05 * height
        rows = slice(top, top + height)
        between = shade[rows].any(axis=1) & ~white[rows].any(axis=1)
        is_trunk = np.count_nonzero(between) > 0.15 * height
        return bool(y < top or is_trunk or (is_below and left <= x <= left + width))

    return not _mostly(list(map(is_body_part, shades, whites)))


def _is_band(band: Mask, figure: Mask) -> bool:
    """Whether a label is a thin line all around the others."""
    rim = _outline(figure, _SIDE_BY_SIDE) & figure
    on_rim, area = np.count_nonzero(band & rim), np.count_nonzero(band)
    surrounds = on_rim > 0.9 * np.count_nonzero(rim)
    return bool(surrounds and area < 8 * on_rim and area < 0.75 * np.count_nonzero(figure))


def _covers_limbs(band: Mask, figure: Mask) -> bool:
    """Whether an outline lies across the body's edge, and not outside it.

    Such a one swallows fingers and toes, so in places it runs on far from any labelled pixel. One
    that is drawn around the body keeps its distance, but for a factor of √2 at corners.
    """
    body, rim = figure & ~band, _outline(figure, _TOUCHING) & band
    if not (body.any() and rim.any()):
        return False
    distances_px = _distance_px(body)[rim]
    return bool(distances_px.max() > 1.45 * np.quantile(distances_px, 0.75))


def _margins(greys: Sequence[NDArray], level: float, is_light: bool) -> Margins:
    """A plain frame on one side of `level`, around pictures whose ground is on the other."""
    others = ((grey > level) != is_light for grey in greys)
    first = next(others)
    rows, cols = first.shape
    left, top, width, height = box = cv2.boundingRect(first.view(np.uint8))
    margins = left, top, cols - left - width, rows - top - height
    if not any(margins) or width * height < 0.2 * first.size:
        return _NO_MARGINS
    if any(
        one.shape != first.shape or cv2.boundingRect(one.view(np.uint8)) != box for one in others
    ):
        return _NO_MARGINS
    insides = [_within(grey, margins) for grey in greys]
    figures = [(inside > level) == is_light for inside in insides]
    if not _mostly([_border_share(one) < 0.1 and one.mean() < 0.5 for one in figures]):
        return _NO_MARGINS
    # In a single picture, a plate with a hole looks the same. But margins are white and narrow.
    moves = any((inside != insides[0]).any() for inside in insides)
    is_narrow = is_light and width * height > 0.5 * first.size and figures[0].any()
    return margins if moves or is_narrow else _NO_MARGINS


def _grey_margins(greys: Sequence[NDArray], level: float) -> Margins:
    """Bars of one dim grey, as networks pad their input with. A floor's label is stepped on."""
    margins = _margins(greys, level, is_light=True)
    if any(margins):
        is_margin = np.ones(greys[0].shape, bool)
        _within(is_margin, margins)[:] = False
        if any(np.ptp(grey[is_margin]) for grey in greys):
            return _NO_MARGINS
    return margins


def ground_is_light(light: Mask) -> bool:
    """The ground is what lies along the border, but a letter cropped tight lies there too."""
    share = _border_share(light)
    if not 2 / 3 < share < 0.95:
        return share > 2 / 3
    return bool(light.mean() > 0.85 or cv2.connectedComponents(light.view(np.uint8))[0] > 2)


def _grey(pixels: NDArray) -> NDArray:
    """Transparency if it varies, as in a cut-out; else the colour with the most contrast."""
    if pixels.dtype == bool:
        pixels = pixels.view(np.uint8)
    elif pixels.dtype not in (np.uint8, np.uint16, np.float32):
        pixels = pixels.astype(np.float32)
    if pixels.ndim == 2:
        return pixels
    channels = list(np.ascontiguousarray(np.moveaxis(pixels, -1, 0)))
    contrasts = [float(channel.max()) - float(channel.min()) for channel in channels]
    if _is_cut_out(pixels):
        return channels[-1]
    return channels[int(np.argmax(contrasts[: 1 if len(channels) == 2 else 3]))]


def _is_cut_out(pixels: NDArray) -> bool:
    """Whether transparency draws the figure, and not just a margin around a picture of it."""
    if pixels.shape[2] not in (2, 4) or not np.ptp(alpha := pixels[..., -1]):
        return False
    opaque = alpha == alpha.max()
    left, top, width, height = cv2.boundingRect(opaque.view(np.uint8))
    if np.count_nonzero(opaque) < width * height or width * height < 0.2 * opaque.size:
        return True
    return not np.ptp(pixels[top : top + height, left : left + width, :-1], axis=(0, 1)).any()


def _labels(pixels: NDArray) -> NDArray:
    """One number for each colour. Grey keeps its level."""
    is_colour = pixels.ndim == 3 and pixels.shape[2] >= 3 and pixels.dtype == np.uint8
    if not is_colour or _is_cut_out(pixels):
        return _grey(pixels)
    red, green, blue = np.moveaxis(pixels[..., :3], -1, 0).astype(np.int32)
    if max(np.abs(red - green).max(), np.abs(blue - green).max()) < np.ptp(green) / 16:
        return _grey(pixels)  # A video's codec tints its greys a little.
    return red | (green ^ red) << 8 | (blue ^ red) << 16


def _name(label: float, is_grey: bool) -> str:
    if is_grey:
        return f"{label:g}"
    red, green, blue = int(label).to_bytes(3, "little")
    return f"#{red:02x}{green ^ red:02x}{blue ^ red:02x}"


def _between(grey: NDArray, low: float, high: float) -> Mask:
    if grey.dtype.kind != "f":
        low, high = int(-(-low // 1)), int(high // 1)
    return (grey >= low) & (grey <= high)


def _within(picture: NDArray, margins: Margins) -> NDArray:
    left, top, right, bottom = margins
    return picture[top : len(picture) - bottom, left : picture.shape[1] - right]


def _border(picture: NDArray) -> NDArray:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _border_share(mask: Mask) -> float:
    border = _border(mask)
    return np.count_nonzero(border) / border.size


def _outline(mask: Mask, kernel: NDArray) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, kernel).view(bool)


def _distance_px(mask: Mask) -> NDArray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def _mostly(facts: Sequence[bool]) -> bool:
    return 2 * sum(facts) >= len(facts)
