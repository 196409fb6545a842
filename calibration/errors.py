"""The error for a bench that cannot be calibrated as it stands."""

from gaitbench.drivers.errors import BenchError


class CalibrationRefused(BenchError):
    """A routine would not return a result. The message gives what it saw, and what to do."""


class BenchChanged(BenchError):
    """The bench no longer behaves as it was calibrated. The message gives what was seen."""
