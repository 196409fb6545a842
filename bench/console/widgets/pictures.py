"""Small pictures: what the LCD shows, and a mask before and after cleaning."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt

from gaitbench.bench.console.messages import Shown
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import Caption, Card, column, row
from gaitbench.bench.console.widgets.plots import PicturePlot

MARGIN_PX = 6
ZOOM_STEP_PX = 32


class PatternCard(Card):
    """The LCD, with lit pixels bright whichever grey level lights them."""

    def __init__(self, *, zoomed: bool = False) -> None:
        self.view, self.caption = PicturePlot(), Caption("No pattern yet")
        super().__init__("Modulator", (self.view, 1), self.caption)
        self._zoomed, self._reach = zoomed, (0, 0)
        self._shown: Shown | None = None
        self._stale = False

    def take(self, shown: Shown | None) -> None:
        self._shown, self._stale = shown, True

    def zoom_anew(self) -> None:
        self._reach = (0, 0)

    def redraw(self) -> None:
        if not self._stale:
            return
        self._stale, shown = False, self._shown
        self.view.picture.setVisible(shown is not None)
        if shown is None:
            self.caption.say("No pattern", "muted")
            return
        lit = (np.arange(256) - shown.dark_level) / ((shown.lit_level - shown.dark_level) or 1)
        tint = (200, 206, 214) if shown.purpose == "frame" else (78, 172, 225)
        colours = (np.outer(lit.clip(0, 1), tint) + 8).astype(np.uint8)
        grey = self._middle(shown) if self._zoomed else shown.grey
        self.view.put(grey, colours)
        part = "" if grey.shape == shown.grey.shape else "middle of "
        if shown.purpose == "frame":
            self.caption.say(f"{part}{shown.grey.shape[1]} × {shown.grey.shape[0]} px", "muted")
        else:
            purpose = "baseline exposure" if shown.purpose == "set-up" else shown.purpose
            self.caption.say(purpose.capitalize(), "bench")

    def _middle(self, shown: Shown) -> NDArray[np.uint8]:
        """Cut away the dark border. The cut only ever widens, so that the picture holds still."""
        rows, cols = shown.grey.shape
        left, top, width, height = cv2.boundingRect((shown.grey != shown.dark_level).view(np.uint8))
        if width:
            spans = (
                (rows // 2 - top, top + height - rows // 2),
                (cols // 2 - left, left + width - cols // 2),
            )
            down, across = ((max(span) // ZOOM_STEP_PX + 1) * ZOOM_STEP_PX for span in spans)
            self._reach = max(self._reach[0], down), max(self._reach[1], across)
        down, across = self._reach if self._reach[0] else (rows, cols)
        return shown.grey[
            max(rows // 2 - down, 0) : rows // 2 + down,
            max(cols // 2 - across, 0) : cols // 2 + across,
        ]


class MaskCard(Card):
    """Both masks of a frame, cut alike, and its picture from the light.

    What cleaning left out is amber.
    """

    def __init__(self) -> None:
        self.pictures = PicturePlot(), PicturePlot(), PicturePlot()
        self.captions = Caption(), Caption(), Caption()
        thirds = zip(self.pictures, self.captions, strict=True)
        self.left_out = Caption()
        self.left_out.setAlignment(Qt.AlignmentFlag.AlignRight)
        super().__init__(
            "Mask",
            (row(*((column((picture, 1), caption), 1) for picture, caption in thirds)), 1),
            beside=[(self.left_out, 1)],
        )
        self._colours = np.zeros((256, 3), np.uint8)
        self._colours[:3] = [theme.rgb(c) for c in (theme.FIELD, theme.TEXT, theme.AMBER)]
        self._greys = np.linspace(self._colours[0], self._colours[1], 256).astype(np.uint8)

    def show_masks(
        self,
        before: NDArray[np.bool_] | None,
        after: NDArray[np.bool_] | None,
        left_out: float | None,
        reconstruction: NDArray[np.float64] | None = None,
    ) -> None:
        """`before` is None if the run did not keep it, and both if there is no body."""
        self.left_out.say(f"{left_out:.1%} left out" if left_out else "", "doubtful")
        tones = [None, None if after is None else after.view(np.uint8)]
        if before is not None and after is not None:
            left, top, width, height = cv2.boundingRect(before.view(np.uint8))
            lit = np.s_[top : top + height, left : left + width]
            tones = [(2 * before - after)[lit].astype(np.uint8), after[lit].view(np.uint8)]
        for picture, caption, name, shown in zip(
            self.pictures[:2], self.captions[:2], ("as read", "cleaned"), tones, strict=True
        ):
            picture.picture.setVisible(shown is not None)
            caption.say("" if after is None else "not kept" if shown is None else name)
            if shown is not None:
                picture.put(np.pad(shown, MARGIN_PX), self._colours)
        self.pictures[2].picture.setVisible(reconstruction is not None)
        self.captions[2].say("" if reconstruction is None else "from light")
        if reconstruction is not None:
            greys = (255 * reconstruction.clip(0, 1)).astype(np.uint8)
            self.pictures[2].put(np.pad(greys, MARGIN_PX), self._greys)
