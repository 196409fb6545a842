"""Measuring one walk on the bench, into a run file."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.masks.sources import Source
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.opening import open_walk
from gaitbench.bench.capture.control import Control, Listener, Stopped
from gaitbench.bench.capture.headers import Choices, new_header, resumed_header
from gaitbench.bench.capture.live import LiveSource, open_live
from gaitbench.bench.capture.log_entries import entering_capture
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.capture.run_session import RunSession
from gaitbench.bench.methods.overrides import keeping_exposure
from gaitbench.bench.runs.integrity import verify_contents
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Header, Labels, Rate
from gaitbench.bench.runs.replacement import require_permission, writing_run
from gaitbench.bench.runs.summary import RunSummary, summarise
from gaitbench.bench.runs.write_ahead import log_of
from gaitbench.bench.runs.writer import appending, close_live_run, create_run
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError, DeviceError
from gaitbench.drivers.rig import Rig


def capture(
    source: Source | LiveSource | Path | str | Iterable[ArrayLike],
    out: Path | str,
    rig: Rig,
    profile: Profile,
    *,
    method: str | None = None,
    region: BodyPart | None = None,
    repeats: int | None = None,
    rate: Rate | None = None,
    clean: bool | None = None,
    labels: Labels | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    listener: Listener | None = None,
    control: Control | None = None,
) -> RunSummary:
    """Measure a walk with light into the run file `out`, calibrating first if need be.

    `method`, `region` and `repeats` default to `reference`, `body` and 1, or with `resume` to the
    run's own. `rate` is in frames a bench second, or "max". With a rate, a source that does not
    wait or a phase modulator, the default method is `tiles`. With `clean=False`, every lit pixel
    of a mask is measured, and not only those of one body.

    With `force`, an older run stays until the new one is whole. Raises `BenchError`
    with the cause if the bench fails beyond what recalibration cures, and `Stopped` if `control`
    says so. Either way the run can be resumed.

    An iterator of masks, or what `open_live` gives, is measured as it arrives, until it ends or is
    stopped by `control` or Ctrl-C. Such a run is then complete.
    """
    choices = Choices(method, region, repeats, rate, clean)
    if isinstance(source, Path | str):
        source = open_walk(Path(source), progress=progress)
    elif not isinstance(source, Source | LiveSource):
        source = open_live(source)
    bench = CaptureSession(rig, profile, progress, listener or Listener(), control or Control())
    return bench.capture(source, Path(out), choices, labels or Labels(), resume=resume, force=force)


def require_usable_output(
    out: Path, source: Source | LiveSource, *, resume: bool, force: bool
) -> None:
    """Refuse an output that a capture may not write, before the bench is touched."""
    files = source.files if isinstance(source, Source) else filter(None, [source.path])
    if out.exists() and any(file.exists() and out.samefile(file) for file in files):
        raise InputError(f"{out} is part of the source. Give the run another name.")
    require_permission(out, resume=resume, force=force)


@contextmanager
def _ending_live_run(path: Path, source: LiveSource) -> Iterator[None]:
    """Stopping is how a live capture ends, and a failure leaves nothing to resume either."""
    try:
        with suppress(Stopped, KeyboardInterrupt):
            yield
    except (BenchError, InputError):
        with suppress(BenchError, InputError):  # The first failure is the one to report.
            close_live_run(path, moving_camera=source.camera_moves())
        raise
    close_live_run(path, moving_camera=source.camera_moves())


@dataclass
class CaptureSession:
    """Captures walks one after another on a rig that nothing else touches in between.

    So each walk can start from the set-up of the last.
    """

    rig: Rig
    profile: Profile
    progress: Progress | None = None
    listener: Listener = field(default_factory=Listener)
    control: Control = field(default_factory=Control)
    _last_walk: Recalibration | None = None

    def capture(
        self,
        source: Source | LiveSource,
        out: Path,
        choices: Choices,
        labels: Labels,
        *,
        resume: bool,
        force: bool,
    ) -> RunSummary:
        """Measure one walk into the run `out`, as the function `capture` does."""
        require_usable_output(out, source, resume=resume, force=force)
        with ExitStack() as stack:
            path = stack.enter_context(writing_run(out, resume=resume, force=force))
            stack.enter_context(self._holding_the_rig())
            profile = stack.enter_context(keeping_exposure(self.rig, self.profile))
            header = new_header(source, self.rig, profile, choices, labels)
            if path.exists():
                header = resumed_header(open_run(path), header, choices)
            elif path != out and not header.live:  # Or `resume` would take the old run for done.
                create_run(path, header, force=False)
            spent = self._measure(source, path, header, profile)
        summary = summarise(open_run(out))
        return replace(summary, calibration_exposures=spent[0], calibration_seconds=spent[1])

    def _measure(
        self, source: Source | LiveSource, path: Path, header: Header, profile: Profile
    ) -> tuple[int, float]:
        """Measure what the run lacks. Return the exposures and seconds spent on calibrating."""
        frames = list(range(header.frames or 0))
        if path.exists():
            verify_contents(run := open_run(path))
            if header.live and run.stored_frames:  # What it missed is gone.
                close_live_run(path)
                return 0, 0
            if not (header.live or (frames := run.frames_to_measure())):
                if header != run.header or not run.closed or log_of(path).exists():
                    with appending(path, header):
                        pass  # It stores new labels, and leaves the run as one file.
                return 0, 0
        session = RunSession(source, path, header, frames, self.progress, self.listener)
        recalibration = Recalibration(
            self.rig,
            profile,
            header.method,
            self.progress,
            self.listener,
            session.tell,
        )
        last_walk, self._last_walk = self._last_walk, None
        with entering_capture(path, self.rig, self.profile):
            recalibration.begin(last_walk)
            with (
                _ending_live_run(path, source) if isinstance(source, LiveSource) else nullcontext()
            ):
                session.measure(recalibration, self.control)
                self._last_walk = recalibration
        return recalibration.calibration_exposures, recalibration.calibration_seconds

    @contextmanager
    def _holding_the_rig(self) -> Iterator[None]:
        """Let `control` stop any exposure, and leave the LCD dark however the capture ends."""
        heed_stop = self.control.raise_if_stopped
        self.rig.before_exposure.append(heed_stop)
        try:
            # The matrices are small: threads would only spin, and take the core that stores frames.
            with threadpool_limits(1, "blas"):
                yield
        finally:
            self.rig.before_exposure.remove(heed_stop)
            with suppress(DeviceError):  # The first failure is the one to report.
                self.rig.blank()
