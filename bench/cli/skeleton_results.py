"""What the `gaitbench skeleton` commands print."""

from __future__ import annotations

import json
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaitbench.bench import api
from gaitbench.bench.cli.terminal import emit, harmless, progress_bar

if TYPE_CHECKING:
    from rich.table import Table

    from gaitbench.bench.api.skeleton import (
        Account,
        Listing,
        Recording,
        SkeletonEvaluation,
        SkeletonModel,
        SkeletonVerdict,
    )

KEPT_FRAMES = 100_000  # Of a stream, for its last verdict: nearly an hour at 30 a second.


def show(
    as_json: bool, result: Mapping[str, object], account: Account, failure: Exception | None = None
) -> None:
    """Print the result for a script, or the account for a person."""
    tables = map(_table, account.listings)
    emit(as_json, result, account.headline, *tables, *account.notes, failure=failure)


def show_each(
    as_json: bool, model: SkeletonModel, files: Sequence[Path], reading: Mapping[str, Any]
) -> None:
    """Print a verdict for each file. One that cannot be read fails the command, but only last."""
    recordings, rows, notes, unread = [], [], [], 0
    with progress_bar() as progress:
        for done, file in enumerate(files, start=1):
            try:
                verdict = api.classify(model, api.read_recording(file, **reading))
            except (api.InputError, OSError) as error:
                unread += 1
                found: dict[str, object] = {
                    "label": None,
                    "reason": "unreadable",
                    "error": str(error),
                }
                rows.append((str(file), "Not read", "-"))
                notes.append(api.files.advising(str(error), api.remedies_of(error)))
            else:
                found, score = of_verdict(verdict), verdict.abnormal_score
                shown = "-" if score is None else f"{score:.2f}"
                rows.append((str(file), api.skeleton.in_brief(verdict), shown))
                if remarks := [*filter(None, [verdict.explanation]), *verdict.notes]:
                    notes.append(f"{file}: {' '.join(remarks)}")
            recordings.append({"file": str(file), **found})
            progress("Judging the recordings", done, len(files))
    judged = sum(each["label"] is not None for each in recordings)
    account = api.skeleton.Account(
        f"{judged} of {len(files)} recordings got a verdict.",
        [api.skeleton.Listing("Verdicts", ("File", "Verdict", "Abnormal score"), rows, 2)],
        [*notes, *api.skeleton.closed_set_note(model), api.skeleton.NOTICE],
    )
    failure = api.InputError(f"{unread} of {len(files)} files could not be read.")
    show(as_json, {"recordings": recordings}, account, failure if unread else None)


def of_verdict(verdict: SkeletonVerdict) -> dict[str, object]:
    """Give the keys of `classify --json`."""
    return asdict(verdict) | {"notice": api.skeleton.NOTICE}


def of_evaluation(evaluation: SkeletonEvaluation) -> dict[str, object]:
    """Give the keys of `evaluate --json`."""
    return asdict(evaluation.scores) | {
        "intervals": evaluation.intervals,
        **asdict(evaluation.settings),
        "protocol": evaluation.protocol,
        "folds": evaluation.folds,
        "normal_only": evaluation.normal_only,
        "training_share": evaluation.training_share,
        "test_share": evaluation.test_share,
        "subjects": [{"subject": k, **asdict(v)} for k, v in evaluation.by_subject.items()],
        "speeds": [{"speed": k, **asdict(v)} for k, v in evaluation.by_speed.items()],
        "labels": evaluation.labels,
        "by_label": [
            {"label": label, "accuracy": share, "interval": ends}
            for label, (share, *ends) in evaluation.by_label.items()
        ],
        "confusion": evaluation.confusion.tolist(),
        "faults": evaluation.faults,
        "notice": api.skeleton.NOTICE,
    }


def follow(
    model: SkeletonModel, frames: Iterable[Recording], *, as_json: bool, lines: bool
) -> Recording:
    """Print the current verdict after each frame, and return the last `KEPT_FRAMES` as one.

    With `as_json` the lines go to standard error, which leaves the output to one object.
    """
    frames = iter(frames)
    first = next(frames, None)
    if first is None:
        raise api.InputError("The input has a header but no frames.")
    stream = api.Stream(model, first.joints, unit=first.unit)
    kept: deque[Recording] = deque(maxlen=KEPT_FRAMES)
    print(*map(harmless, first.notes), api.skeleton.NOTICE, sep="\n", file=sys.stderr)
    for number, frame in enumerate(chain([first], frames)):
        kept.append(frame)
        current = stream.push(frame.positions[0], float(frame.times_s[0]))
        label, score = (current.label, current.abnormal_score) if current else (None, None)
        if lines:
            answer = {"label": label, "abnormal_score": score, "reason": stream.reason}
            print(json.dumps({"frame": number, **answer}), flush=True)
        else:
            detail = stream.reason or ("" if score is None else f"{score:.2f}")
            line = f"{number}\t{harmless(label or 'no verdict')}\t{detail}"
            print(line, file=sys.stderr if as_json else sys.stdout, flush=True)
    return api.skeleton.Recording.joined(list(kept))


def _table(listing: Listing) -> Table:
    from rich.box import SIMPLE_HEAD
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(
            Text(harmless(name)),
            justify="left" if i < listing.text_columns else "right",
            overflow="fold",
        )
        for i, name in enumerate(listing.header)
    )
    table = Table(
        *columns, box=SIMPLE_HEAD, title=listing.title, title_justify="left", collapse_padding=True
    )
    for row in listing.rows:
        table.add_row(*(Text(harmless(cell)) for cell in row))
    return table
