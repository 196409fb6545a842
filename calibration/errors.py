"""The errors for a bench that cannot be calibrated as it stands, or has changed since."""

from collections.abc import Sequence
from pathlib import Path

from gaitbench.calibration.record import RoutineRecord
from gaitbench.drivers.errors import BenchError


class CalibrationRefused(BenchError):
    """The bench cannot be calibrated as it is. The message gives what it saw, and what to do."""

    def __init__(self, message: str, causes: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.causes = tuple(causes)
        """The flaws that the message blames, likeliest first, by names such as `wedge`."""
        self.survey: RoutineRecord | None = None
        """The size of every flaw, if the bench was surveyed for the cause."""
        self.evidence: Path | None = None
        """The file that holds the calibration's pictures and fits so far, once it is written."""

    def amend(self, before: str = "", after: str = "") -> None:
        """Add sentences to the message."""
        self.args = (f"{before} {self} {after}".strip(),)


class Unexplained(CalibrationRefused):
    """A routine saw only that its result is wrong. The runner surveys the bench for the cause."""


class BenchChanged(BenchError):
    """The bench no longer behaves as it was calibrated. The message gives what was seen."""
