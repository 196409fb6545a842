"""Watching a capture: the pattern, the Fourier plane, and the histories as they grow."""

from functools import partial
from itertools import count

from gaitbench.bench.api.gait import Cycle
from gaitbench.bench.api.runs import Event, FrameResult
from gaitbench.bench.console import file_jobs
from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.messages import Ended, RunBegun, Verified
from gaitbench.bench.console.views.bench_view import BenchView
from gaitbench.bench.console.widgets.basics import Caption, Paragraph, column, row
from gaitbench.bench.console.widgets.histories import PAGE_FRAMES, HistoriesCard

REDRAWS_PER_HISTORY = 3
"""The histories still keep up with any real bench, and leave the processor to the capture."""
LIVE_CADENCE_S = 6
"""A live cadence is that of these last seconds, since the next walker has another."""


class LiveView(BenchView):
    def __init__(self, bench: BenchWorker, file_worker: FileWorker) -> None:
        super().__init__(bench, zoomed=True)
        self._file_worker = file_worker
        self._cycle_due = False
        self._has_news = False
        self._redraws = count()
        self.heading = Caption("No capture yet. Queue a walk under Capture.", "", scale=1.15)
        self.latest_event = Paragraph(look="doubtful")
        self.histories = HistoriesCard()
        pictures = column((self.lcd, 1), (self.fourier, 2))
        self.setLayout(
            column(
                self.heading,
                self.latest_event,
                (row((pictures, 1), (self.histories, 2)), 1),
            )
        )
        self.latest_event.hide()
        bench.hear(Ended, self._end)
        bench.hear(RunBegun, self._begin)
        bench.hear(FrameResult, self._add)
        bench.hear(Verified, self._verify)
        bench.hear(Event, self._tell)

    def redraw(self) -> None:
        super().redraw()
        if next(self._redraws) % REDRAWS_PER_HISTORY:
            return
        self.histories.redraw()
        if self._cycle_due and (traces := self.histories.traces):
            self._cycle_due = False
            header = traces.header
            span = (
                round(LIVE_CADENCE_S * header.fps)
                if header.live and header.fps
                else 2 * PAGE_FRAMES
            )
            first = max(0, traces.reached - span)
            job = partial(file_jobs.cycle_of, traces.history(first))
            self._file_worker.submit_quick("live cycle", job, partial(self._mark, first))

    def _mark(self, first: int, cycle: Cycle | str) -> None:
        traces = self.histories.traces
        still_growing = traces is not None and (traces.header.live or not traces.verified.all())
        if isinstance(cycle, str) and still_growing:
            cycle = "The gait's phases appear after about two regular steps."
        self.histories.mark_cycle(cycle, first)

    def _begin(self, begun: RunBegun) -> None:
        header, labels = begun.traces.header, begun.traces.header.labels
        rate = f"rate {header.options['rate']} frames/s" if header.rate else ""
        about = (labels.subject, labels.view, labels.condition, f"{header.method} method", rate)
        self.heading.say("  ·  ".join(filter(None, (begun.path.name, *about))))
        self.latest_event.setVisible(self._has_news)
        self._file_worker.forget("live cycle")
        self.lcd.zoom_anew()
        self.histories.begin(begun.traces)

    def _end(self, _: Ended) -> None:
        self._has_news = False

    def _add(self, result: FrameResult) -> None:
        assert self.histories.traces is not None
        self.histories.traces.add(result)
        self.histories.follow(result.optical.frame)
        if result.optical.status == "saturated":
            self._say(f"Frame {result.optical.frame} saturated the camera.", "bad")

    def _verify(self, verified: Verified) -> None:
        assert self.histories.traces is not None
        self.histories.traces.verified[verified.frames] = True
        self.histories.follow(self.histories.traces.reached - 1)
        self._cycle_due = True

    def _tell(self, event: Event) -> None:
        self._say(str(event))

    def _say(self, text: str, look: str = "doubtful") -> None:
        self._has_news = True
        self.latest_event.say(text, look)
        self.latest_event.show()
