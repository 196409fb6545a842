"""One stretch of work on a run: opening it, measuring what it lacks, and noting how that ended."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path

from gaitbench.analysis.errors import Remedy, with_remedies
from gaitbench.analysis.masks.sources import Frame as SourceFrame, Source
from gaitbench.analysis.moments.table import digital_rows, stream_rows
from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.control import Control, Listener, Stopped
from gaitbench.bench.capture.engine import Engine, Frame
from gaitbench.bench.capture.live import LiveSource
from gaitbench.bench.capture.pacing import backlog
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.capture.recorder import Recorder
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Event, Header, Rate
from gaitbench.bench.runs.storage import RunNotWritten
from gaitbench.bench.runs.writer import appending, create_run
from gaitbench.drivers.errors import BenchError


class RunSession:
    """Measures into one run file, from opening it until the capture ends or is interrupted."""

    def __init__(
        self,
        source: Source | LiveSource,
        path: Path,
        header: Header,
        frames: list[int],
        progress: Progress | None,
        listener: Listener,
    ) -> None:
        self._source, self._path, self._header, self._frames = source, path, header, frames
        self._progress, self._listener = progress, listener
        self._frame = min(frames, default=0)
        self._recorder: Recorder | None = None
        self._unstored: list[Event] = []
        if path.exists() and open_run(path).setups():
            self.tell("Resumed.")
        else:
            for note in source.notes:
                self._log(Event(message=note))

    def tell(self, message: str) -> None:
        """The listener hears at once, and the run as soon as it is open."""
        self._log(Event(frame=self._frame, message=message))

    def measure(self, bench: Recalibration, control: Control) -> None:
        """Run the engine on the frames that the run lacks."""
        path, header = self._path, self._header
        if not path.exists():  # Only now, so that a bench which cannot measure leaves no file.
            create_run(path, header, force=False)
        with (
            self._saying_what_is_kept(),
            appending(path, header) as writer,
            closing(
                Recorder(writer, bench, self._listener, self._reach, live=header.live)
            ) as recorder,
            self._recording_the_end(recorder),
        ):
            for event in self._unstored:
                recorder.log(event)
            self._listener.run_started(path, header)
            with closing(self._arrivals(bench, recorder)) as arrivals:
                Engine(
                    arrivals,
                    bench,
                    recorder,
                    repeats=header.repeats,
                    rate=self._rate,
                    live=header.live,
                    control=control,
                ).run()

    @property
    def _rate(self) -> Rate | None:
        """Frames that do not wait share a pattern with as many as have come meanwhile."""
        return "max" if self._header.live and self._header.fps else self._header.rate

    def _arrivals(
        self, bench: Recalibration, recorder: Recorder
    ) -> Generator[list[Frame], None, None]:
        region, clean = self._header.region, self._header.cleaned
        if isinstance(self._source, Source):
            rows = digital_rows(self._source, region, self._frames, clean=clean)
            yield from ([Frame.of(*row)] for row in rows)
            return
        fit = bench.measurer.scheme.frames_per_group(math.inf, 1) if self._rate else 1
        arrived: deque[SourceFrame] = deque()
        rows = stream_rows(iter(arrived.popleft, None), region, clean=clean)
        with closing(self._source.frames(bench.rig.clock, backlog(fit))) as batches:
            for batch in batches:
                arrived += batch
                yield [Frame.of(*row) for row in islice(rows, len(batch))]
                recorder.wait()  # The listener hears of them now, not once the next have come.

    def _log(self, event: Event) -> None:
        if self._recorder:
            self._recorder.log(event)
        else:
            self._unstored.append(event)
        self._listener.event(event)

    def _reach(self, frame: int) -> None:
        self._frame = frame
        self._listener.showing("frame")
        if self._progress:
            self._progress(f"Measuring {self._path.name}", frame + 1, self._header.frames or 0)

    @contextmanager
    def _recording_the_end(self, recorder: Recorder) -> Iterator[None]:
        self._recorder = recorder
        try:
            yield
        except (BenchError, Stopped, KeyboardInterrupt) as cause:
            with suppress(RunNotWritten):  # The first failure is the one to report.
                recorder.commit()
                by_hand = "Stopped." if self._header.live else "Interrupted."
                told = f"Stopped: {cause}" if isinstance(cause, BenchError) else by_hand
                self.tell(told.replace(str(self._path), self._path.name))  # Runs are shared.
            raise
        finally:
            self._recorder = None  # It leads back here, which would keep the bench in memory.

    @contextmanager
    def _saying_what_is_kept(self) -> Iterator[None]:
        try:
            yield
        except BenchError as failure:
            of_all = f" of {self._header.frames}" * (not self._header.live)
            failure.args = (
                f"{failure} The capture stopped at frame {self._frame}{of_all}, "
                f"and {self._path} keeps what was verified.",
            )
            if not self._header.live:
                with_remedies(failure, Remedy("carry on after the repair", "resume", True))
            raise
