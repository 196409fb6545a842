"""Failures of the bench. Each message says what was seen and what to do next."""


class BenchError(RuntimeError):
    """The bench, or a measurement on it, failed."""


class DeviceError(BenchError):
    """One device failed. The message names it."""


class DeviceTimeout(DeviceError):
    """A device did not finish by its deadline."""


class DeviceReplyError(DeviceError):
    """A device sent something that is not a valid reply."""


class ExposureDropped(DeviceError):
    """One exposure was lost. The camera is still there, and ready for another."""


class MissingExtra(DeviceError):
    """A driver needs a library that is not installed. The message names the extra."""
