"""What the tabs that watch the bench have in common."""

from gaitbench.bench.console.link import Link
from gaitbench.bench.console.messages import Seen, Shown
from gaitbench.bench.console.widgets.basics import View
from gaitbench.bench.console.widgets.pictures import FourierCard, PatternCard


class BenchView(View):
    """Keeps a picture of the LCD and one of the camera, and says when they are no longer live."""

    def __init__(self, link: Link, *, zoomed: bool = False) -> None:
        super().__init__()
        self.lcd, self.fourier = PatternCard(zoomed=zoomed), FourierCard()
        self._link = link
        link.hear(Shown, self.lcd.take)
        link.hear(Seen, self.fourier.take)
        link.changed.connect(self._name_pictures)

    def redraw(self) -> None:
        self.lcd.redraw()
        self.fourier.redraw()

    def _name_pictures(self) -> None:
        resting = self._link.activity is None or self._link.paused
        stale = " (last)" if resting and self.fourier.seen else ""
        self.lcd.title.say(f"LCD{stale}")
        self.fourier.title.say(f"Fourier plane{stale}")
