"""Turning an error into something that the operator can act on."""

import re
import traceback

from gaitbench.analysis.errors import InputError
from gaitbench.bench.capture.control import Stopped
from gaitbench.bench.console.messages import Failure
from gaitbench.config.errors import ProfileError
from gaitbench.drivers.errors import BenchError, DeviceError

CONTROLS_FOR_OPTIONS = {
    r"add --resume": "press Resume",
    r"(?i)capture (again )?with --resume": "Press Resume",
    r"Run `gaitbench calibrate`": "Calibrate again",
    r"Run `gaitbench check`": "Press Check",
    r"Give (it|the frame rate) with --fps": "Set the frame rate before capturing",
    r"with --fps": "under Frame rate",
    r",? or add --force to replace it": "",
    r"--(repeats|unit|method)\b": r"\1",
}


def for_console(text: str) -> str:
    """Name the window's controls where a message names the command line's options."""
    for option, control in CONTROLS_FOR_OPTIONS.items():
        text = re.sub(option, control, text)
    return text


def failure_of(error: BaseException) -> Failure:
    text = for_console(str(error))
    match error:
        case Stopped():
            return Failure("stopped", text)
        case DeviceError():
            return Failure("device", text)
        case BenchError():
            return Failure("bench", text)
        case InputError() | ProfileError() | OSError():
            return Failure("input", text)
    traceback.print_exception(error)
    return Failure("bug", f"Something unforeseen went wrong: {type(error).__name__}: {error}")
