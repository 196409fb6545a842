"""Measuring one walk on the bench, into a run file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from gaitbench.analysis.errors import InputError, Remedy, with_remedies
from gaitbench.analysis.files.output import require_free
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.masks.sources import Source
from gaitbench.analysis.moments.table import digital_row
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.opening import open_walk
from gaitbench.bench.capture.control import Control, Listener, Stopped
from gaitbench.bench.capture.headers import Choices, new_header, resumed_header
from gaitbench.bench.capture.loop import Loop
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.capture.recorder import Recorder
from gaitbench.bench.runs.integrity import verify_contents
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.reader import is_run, open_run
from gaitbench.bench.runs.records import Header, Labels
from gaitbench.bench.runs.storage import RunNotWritten, log_of
from gaitbench.bench.runs.summary import RunSummary, summarise
from gaitbench.bench.runs.writer import appending, create_run
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError, DeviceError
from gaitbench.drivers.rig import Rig


def capture(
    source: Source | Path | str,
    out: Path | str,
    rig: Rig,
    profile: Profile,
    *,
    method: str | None = None,
    region: BodyPart | None = None,
    repeats: int | None = None,
    labels: Labels | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    listener: Listener | None = None,
    control: Control | None = None,
) -> RunSummary:
    """Measure a walk, calibrating first if the bench has no calibration.

    `method`, `region` and `repeats` default to `reference`, `body` and 1, or with `resume` to the
    run's own. Raises `BenchError` with the cause if the bench fails beyond what recalibration
    mends, and `Stopped` if `control` says so. Either way the run can be resumed.
    """
    out, choices = Path(out), Choices(method, region, repeats)
    if not isinstance(source, Source):
        source = open_walk(Path(source), progress=progress)
    require_usable_output(out, source, resume=resume, force=force)
    control = control or Control()
    # The matrices are small: threads would only spin, and take the core that stores the frames.
    with sole_writer(out), _obeying(rig, control), threadpool_limits(1, "blas"):
        header = new_header(source, rig, profile, choices, labels or Labels())
        job = _Job(source, out, rig, profile, progress, listener or Listener(), control)
        if resume and out.exists():
            job.resume(header, choices)
        else:
            job.begin(header, force=force)
        return replace(summarise(open_run(out)), calibration_exposures=job.calibration_exposures)


def require_usable_output(out: Path, source: Source, *, resume: bool, force: bool) -> None:
    """Refuse an output that a capture may not write, before the bench is touched."""
    if resume and force:
        raise InputError("A run is either resumed or replaced by force. Choose one.")
    if out.exists() and any(file.exists() and out.samefile(file) for file in source.files):
        raise InputError(f"{out} is part of the source. Give the run another name.")
    if is_run(out) and not (resume or force):
        raise InputError(
            f"{out} exists. Choose another name.",
            Remedy("carry it on", "resume", True),
            Remedy("replace it", "force", True),
        )
    require_free(out, force=resume or force)


@contextmanager
def _obeying(rig: Rig, control: Control) -> Iterator[None]:
    """Let `control` stop any exposure, and leave the LCD dark however the capture ends."""
    rig.before_exposure.append(control.raise_if_stopped)
    try:
        yield
    finally:
        rig.before_exposure.remove(control.raise_if_stopped)
        with suppress(DeviceError):  # The first failure is the one to report.
            rig.blank()


class _Job:
    """One sitting at the bench: readies it, opens the run, and records how the sitting ended."""

    def __init__(
        self,
        source: Source,
        out: Path,
        rig: Rig,
        profile: Profile,
        progress: Progress | None,
        listener: Listener,
        control: Control,
    ) -> None:
        self._source, self._out, self._rig, self._profile = source, out, rig, profile
        self._progress, self._listener, self._control = progress, listener, control
        self._frame = 0
        self._untold: list[str] = []
        self._recorder: Recorder | None = None
        self.calibration_exposures = 0

    def begin(self, header: Header, *, force: bool) -> None:
        self._measure(header, list(range(header.frames)), create=True, force=force)

    def resume(self, asked: Header, choices: Choices) -> None:
        run = open_run(self._out)
        header = resumed_header(run, asked, choices)
        verify_contents(run)
        if frames := run.frames_to_measure():
            self._frame = frames[0]
            self._tell("Resumed.")
            self._measure(header, frames)
        elif header != run.header or not run.closed or log_of(self._out).exists():
            with appending(self._out) as writer:
                writer.set_header(header)

    def _measure(
        self, header: Header, frames: list[int], *, create: bool = False, force: bool = False
    ) -> None:
        rig, first_exposure = self._rig, self._rig.exposure_count
        recalibration = Recalibration(rig, self._profile, header.method, self._progress, self._tell)
        recalibration.take_setup()
        if create:  # Only now, so that a bench which cannot measure replaces no older run.
            create_run(self._out, header, force=force)
        with ExitStack() as stack:
            stack.enter_context(self._saying_what_is_kept())
            writer = stack.enter_context(appending(self._out))
            writer.set_header(header)
            self._listener.run_started(self._out, header)
            self._recorder = recorder = Recorder(
                writer,
                self._listener,
                lambda: rig.exposure_count - first_exposure - recalibration.calibration_exposures,
            )
            stack.callback(recorder.close)
            stack.enter_context(self._recording_the_end(recorder))
            for message in self._untold:
                self._tell(message)
            prepared = (digital_row(frame, header.region) for frame in self._source.frames(frames))
            loop = Loop(
                prepared, header.repeats, rig, recalibration, recorder, self._control, self._reach
            )
            loop.run()
        self.calibration_exposures = recalibration.calibration_exposures

    def _reach(self, frame: int) -> None:
        self._frame = frame
        if self._progress:
            self._progress(f"Measuring {self._out.name}", frame + 1, len(self._source))

    def _tell(self, message: str) -> None:
        if self._recorder:
            self._recorder.log(self._frame, message)
        else:
            self._untold.append(message)

    @contextmanager
    def _recording_the_end(self, recorder: Recorder) -> Iterator[None]:
        try:
            yield
        except (BenchError, Stopped, KeyboardInterrupt) as cause:
            with suppress(RunNotWritten):  # The first failure is the one to report.
                recorder.commit()
                self._tell(f"Stopped: {cause}" if isinstance(cause, BenchError) else "Interrupted.")
            raise

    @contextmanager
    def _saying_what_is_kept(self) -> Iterator[None]:
        try:
            yield
        except BenchError as failure:
            failure.args = (
                f"{failure} The capture stopped at frame {self._frame} of {len(self._source)}, and "
                f"{self._out} keeps what was verified.",
            )
            resume = Remedy("carry on after the repair", "resume", True)
            with_remedies(failure, resume)
            raise
