"""What the `gaitbench skeleton` commands print."""

import json
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from rich.box import SIMPLE_HEAD
from rich.table import Column, Table
from rich.text import Text

from gaitbench.bench.api import InputError, Stream
from gaitbench.bench.api.skeleton import (
    MAX_FRAMES,
    NOTICE,
    Account,
    Listing,
    Recording,
    SkeletonEvaluation,
    SkeletonModel,
    SkeletonVerdict,
)
from gaitbench.bench.cli.terminal import emit

if TYPE_CHECKING:
    pass


def show(as_json: bool, result: Mapping[str, object], account: Account) -> None:
    """Print the result for a script, or the account for a person."""
    emit(as_json, result, account.headline, *map(_table, account.listings), *account.notes)


def of_verdict(verdict: SkeletonVerdict) -> dict[str, object]:
    """The keys of `classify --json`."""
    return asdict(verdict) | {"notice": NOTICE}


def of_evaluation(evaluation: "SkeletonEvaluation") -> dict[str, object]:
    """The keys of `evaluate --json`."""
    return asdict(evaluation.scores) | {
        **asdict(evaluation.settings),
        "protocol": evaluation.protocol,
        "normal_only": evaluation.normal_only,
        "training_share": evaluation.training_share,
        "test_share": evaluation.test_share,
        "subjects": [{"subject": k, **asdict(v)} for k, v in evaluation.by_subject.items()],
        "speeds": [{"speed": k, **asdict(v)} for k, v in evaluation.by_speed.items()],
        "labels": evaluation.labels,
        "confusion": evaluation.confusion.tolist(),
        "faults": evaluation.faults,
        "notice": NOTICE,
    }


def follow(
    model: SkeletonModel, frames: Iterable[Recording], *, as_json: bool, lines: bool
) -> Recording:
    """Print the current verdict after each frame, and return the last `MAX_FRAMES` as one.

    With `as_json` the lines go to standard error, which leaves the output to one object.
    """
    frames = iter(frames)
    first = next(frames, None)
    if first is None:
        raise InputError("The input has a header but no frames.")
    stream = Stream(model, first.joints, unit=first.unit)
    kept: deque[Recording] = deque(maxlen=MAX_FRAMES)
    print(NOTICE, file=sys.stderr)
    for number, frame in enumerate(chain([first], frames)):
        kept.append(frame)
        current = stream.push(frame.positions[0], float(frame.times_s[0]))
        label, score = (current.label, current.abnormal_score) if current else (None, None)
        if lines:
            print(
                json.dumps({"frame": number, "label": label, "abnormal_score": score}), flush=True
            )
        else:
            line = f"{number}\t{label}\t{score:.2f}" if current else f"{number}\tno verdict"
            print(line, file=sys.stderr if as_json else sys.stdout, flush=True)
    return replace(
        first,
        positions=np.concatenate([frame.positions for frame in kept]),
        times_s=np.concatenate([frame.times_s for frame in kept]),
    )


def _table(listing: Listing) -> Table:
    columns = (
        Column(Text(name), justify="left" if i < listing.text_columns else "right", overflow="fold")
        for i, name in enumerate(listing.header)
    )
    table = Table(
        *columns, box=SIMPLE_HEAD, title=listing.title, title_justify="left", collapse_padding=True
    )
    for row in listing.rows:
        table.add_row(*map(Text, row))
    return table
