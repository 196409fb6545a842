"""What the tabs that watch the bench have in common."""

from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.messages import Seen, Shown
from gaitbench.bench.console.widgets.basics import TabView
from gaitbench.bench.console.widgets.fourier import FourierCard
from gaitbench.bench.console.widgets.pictures import PatternCard


class BenchView(TabView):
    """Keeps a picture of the LCD and one of the camera, and says when they are no longer live."""

    def __init__(self, bench: BenchWorker, *, zoomed: bool = False) -> None:
        super().__init__()
        self.lcd, self.fourier = PatternCard(zoomed=zoomed), FourierCard()
        self._bench = bench
        bench.hear(Shown, self.lcd.take)
        bench.hear(Seen, self.fourier.take)
        bench.changed.connect(self._name_pictures)

    def redraw(self) -> None:
        self.lcd.redraw()
        self.fourier.redraw()

    def _name_pictures(self) -> None:
        resting = self._bench.activity is None or self._bench.paused
        stale = " (last)" if resting and self.fourier.seen else ""
        self.lcd.title.say(f"Modulator{stale}")
        self.fourier.title.say(f"Fourier plane{stale}")
