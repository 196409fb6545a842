"""What the firmware of every emulated stage controller has in common."""

from abc import ABC, abstractmethod

from gaitbench.sim.emulators.motor import Motor


class Firmware(ABC):
    """Bytes in, replies out. It shares no code and no constant with the drivers."""

    baud: int
    profile_keys: dict[str, str]
    """The `polarizer` section that drives it, without the port."""
    unasked: bytes
    """A well-formed message that answers no request."""

    def __init__(self, motor: Motor) -> None:
        self.motor = motor
        self.time_s = 0.0
        self.power_up()

    def power_up(self) -> None:
        self.motor.reset()
        self.pending = b""
        self.restore_defaults()

    def advance(self, seconds: float) -> list[bytes]:
        """Let time pass, and return what the controller says of its own accord."""
        self.time_s += seconds
        return self.on_move_ended() if self.motor.advance(seconds) else []

    def receive(self, data: bytes) -> list[bytes]:
        """Take bytes in any pieces, and return the replies to the requests they complete."""
        self.pending += data
        replies = []
        while (request := self.take_request()) is not None:
            replies += self.answer(request)
        return replies

    def take_request(self) -> bytes | None:
        """Remove one whole request from `pending`: a line, unless the protocol differs."""
        line, ended, rest = self.pending.partition(b"\r")
        if not ended:
            return None
        self.pending = rest
        return line.strip()

    @abstractmethod
    def restore_defaults(self) -> None: ...

    @abstractmethod
    def answer(self, request: bytes) -> list[bytes]: ...

    @abstractmethod
    def on_move_ended(self) -> list[bytes]: ...
