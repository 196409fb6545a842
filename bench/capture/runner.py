"""Working through a queue of walks, for the command line, scripts and the console alike."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.bench.capture.folder import free_run_path
from gaitbench.bench.capture.queue import QueuedWalk, WalkReader, WalkState
from gaitbench.bench.capture.walk import CaptureSession
from gaitbench.bench.runs.labelling import restate_labels
from gaitbench.bench.runs.listing import keeping_listed, list_runs, require_listable
from gaitbench.bench.runs.lock import sole_writer
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.replacement import newest_run
from gaitbench.bench.runs.summary import RunSummary


class QueuePass:
    """One pass over a queue, in which each walk that is due gets one turn.

    A bad source is passed over. A stop or a failed bench halts the pass, ready to resume. The
    caller does the capturing, in this process or another, and may edit the queue between turns.
    """

    def __init__(self, walks: list[QueuedWalk]) -> None:
        self._walks = walks
        self._tried: dict[int, QueuedWalk] = {}
        self.halted = False

    @property
    def tried(self) -> list[QueuedWalk]:
        """The walks that have had their turn, or are having it."""
        return list(self._tried.values())

    def waiting(self) -> Iterator[QueuedWalk]:
        """The walks whose turn is still to come."""
        return (walk for walk in self._walks if walk.due and id(walk) not in self._tried)

    def take_next(self) -> QueuedWalk | None:
        """Begin the next walk's turn; None if there is none, or the pass has halted."""
        if walk := None if self.halted else next(self.waiting(), None):
            self._tried[id(walk)] = walk
            walk.enter("measuring")
        return walk

    def end_early(
        self, walk: QueuedWalk, state: WalkState, why: str = "", remedies: Iterable[Remedy] = ()
    ) -> None:
        """End a walk's turn without a complete run."""
        walk.enter(state, why, remedies)
        self.halted |= state != "refused"


def capture_queued(
    walk: QueuedWalk, folder: Path, session: CaptureSession, reader: WalkReader
) -> RunSummary:
    """Capture a walk, or the rest of it, with the computer kept awake, and list its run."""
    from wakepy import keep

    out, source = walk.run or free_run_path(folder, walk), reader.open(walk)
    if walk.run is None:
        require_listable(folder, {out.name: walk.run_labels})
    # A run that exists keeps its labels until the capture has accepted it as this walk's.
    carried_on = not walk.force and newest_run(out) is not None
    labels = Labels() if carried_on else walk.run_labels
    with keep.running(on_fail="pass" if session.rig.simulated else "warn"):
        summary = session.capture(
            source, out, walk.choices, labels, resume=not walk.force, force=walk.force
        )
    if carried_on:
        with keeping_listed(out), sole_writer(out):
            restate_labels(open_run(out), walk.stated_labels)
    try:
        if out.parent == folder:
            list_runs(folder)
    except InputError as refusal:
        raise InputError(f"{out} is complete, but could not be listed: {refusal}") from refusal
    return summary
