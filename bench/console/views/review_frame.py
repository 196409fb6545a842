"""One frame of a run under review: its masks, its pattern, its exposure and its values."""

from PySide6.QtWidgets import QWidget

from gaitbench.bench.console.file_jobs import StoredFrame
from gaitbench.bench.console.widgets.basics import Caption, Card, Text, column, row, side_panel
from gaitbench.bench.console.widgets.fourier import FourierCard
from gaitbench.bench.console.widgets.pictures import MaskCard, PatternCard
from gaitbench.bench.console.widgets.values_table import ValuesTable

LOOKS = {"ok": "good", "saturated": "bad", "swamped": "bad", "unreadable": "bad"}


class FramePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.mask_card, self.lcd = MaskCard(), PatternCard(zoomed=True)
        self.fourier, self.values = FourierCard(), ValuesTable()
        self.name, self.status = Caption(look=""), Text()
        self.card = Card("Frame", self.name, (self.values, 1), beside=(None, self.status))
        pictures = column((self.mask_card, 1), (self.lcd, 1))
        self.setLayout(row((pictures, 5), (self.fourier, 8), side_panel(self.card, characters=43)))

    def show_frame(self, stored: StoredFrame) -> None:
        self.card.title.say(f"Frame {stored.frame}")
        self.name.say(stored.name)
        self.status.say(stored.status, LOOKS.get(stored.status, "doubtful"))
        self.values.show_moments(stored.moments)
        self.mask_card.show_masks(
            stored.before, stored.after, stored.left_out, stored.reconstruction
        )
        self.lcd.take(stored.shown)
        self.fourier.take(stored.seen, spoilt=stored.status == "saturated")

    def redraw(self) -> None:
        self.lcd.redraw()
        self.fourier.redraw()
