"""Turning an error into something that the operator can act on."""

import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gaitbench.bench import api
from gaitbench.bench.api import (
    BenchError,
    DeviceError,
    InputError,
    ProfileError,
    Remedy,
    remedies_of,
)
from gaitbench.bench.api.capturing import Stopped
from gaitbench.bench.console.messages import Failure

CONTROLS = {
    "calibrate": "press Calibrate",
    "check": "press Check",
    "resume": "press Resume",
    "fps": "set Frame rate",
    "method": "set Method",
    "rate": "set Rate",
    "region": "set Region",
    "repeats": "set Repeats",
    "leg_length_m": "set Leg length",
    "unit": "set Unit",
}
"""What stands for an option or a command in the window."""


def advising(cause: str, remedies: Iterable[Remedy]) -> str:
    """The cause, and then each remedy that the window has a control for."""
    sentences = [cause]
    for remedy in remedies:
        if control := CONTROLS.get(remedy.option or remedy.command or ""):
            value = f" to {remedy.value}" if isinstance(remedy.value, str) else ""
            sentences.append(f"To {remedy.goal}, {control}{value}.")
    return " ".join(sentences)


def explained(error: BaseException) -> str:
    return advising(str(error), remedies_of(error))


def _of_bench(error: BenchError, text: str) -> Failure:
    with suppress(InputError, OSError):  # The refusal matters more than its page.
        if left := api.calibration.report_refusal(error):
            return Failure(
                "bench",
                f"{text} To ask for help, send {left['evidence']}.",
                Path(str(left["report"])),
            )
    return Failure("bench", text)


def failure_of(error: BaseException) -> Failure:
    text = explained(error)
    match error:
        case Stopped():
            return Failure("stopped", text)
        case DeviceError():
            return Failure("device", text)
        case BenchError():
            return _of_bench(error, text)
        case InputError() | ProfileError() | OSError():
            return Failure("input", text)
    traceback.print_exception(error)
    return Failure("bug", f"Something unforeseen went wrong: {type(error).__name__}: {error}")
