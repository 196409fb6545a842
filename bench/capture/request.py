"""A capture of whatever a path holds, checked before the bench is touched."""

from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy, with_remedies
from gaitbench.analysis.files.manifest import is_manifest
from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.batch import Batch, work_through
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.planning import plan_batch
from gaitbench.bench.capture.queue import QueuedWalk, WalkReader
from gaitbench.bench.capture.walk import CaptureSession, require_usable_output
from gaitbench.bench.runs.listing import is_listing, require_listable
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.summary import RunSummary
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig


class CaptureRequest:
    """One walk goes to the run `out`. Several, or a manifest's, go to the folder `out`."""

    def __init__(
        self,
        source: Path,
        out: Path,
        choices: Choices,
        labels: Labels,
        *,
        live: bool,
        fps: float | None,
        resume: bool,
        force: bool,
        progress: Progress | None,
    ) -> None:
        self._out, self._resume, self._force, self._progress = out, resume, force, progress
        self._choices = choices
        self._reader = reader = WalkReader(progress)
        if is_manifest(source) and labels.subject:
            raise InputError("A manifest names its own subjects. Give no other.")
        self._walks = walks = (
            [QueuedWalk(path=source, live=True)] if live else reader.list_path(source, fps)
        )
        self.is_batch = not live and (is_manifest(source) or len(walks) > 1)
        for walk in walks:
            walk.fill_in(labels, fps)
        if not self.is_batch:
            self._source = reader.open(walks[0])
            require_usable_output(out, self._source, resume=resume, force=force)
            if is_listing(out.parent):
                require_listable(out.parent, {out.name: walks[0].labels})
        elif out.suffix.lower() == ".run":
            raise InputError(
                f"{source} holds several walks, and each gets a run.",
                Remedy("give them a folder", "out", "DIR"),
            )
        else:
            plan_batch(walks, out, choices, resume=resume, force=force)

    def carry_out(self, rig: Rig, profile: Profile) -> RunSummary | Batch:
        session = CaptureSession(rig, profile, self._progress)
        resume, force = self._resume, self._force
        try:
            if self.is_batch:
                return work_through(self._walks, self._out, session, self._reader)
            (walk,) = self._walks
            return session.capture(
                self._source, self._out, self._choices, walk.labels, resume=resume, force=force
            )
        except KeyboardInterrupt as interruption:
            with_remedies(interruption, Remedy("carry on", "resume", True))
            raise
