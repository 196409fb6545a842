"""Messages waiting between two threads."""

import threading

from gaitbench.bench.console.messages import Fleeting


class Mailbox:
    """Keeps messages in order, but of each fleeting kind only the newest. `put` never waits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[object, object] = {}

    def put(self, message: object) -> None:
        key = type(message) if isinstance(message, Fleeting) else object()
        with self._lock:
            self._waiting.pop(key, None)
            self._waiting[key] = message

    def take_all(self) -> list[object]:
        with self._lock:
            waiting, self._waiting = self._waiting, {}
        return list(waiting.values())
