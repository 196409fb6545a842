"""The child process of the screen SLM. `screen.py` starts it, and describes what is exchanged."""

import json
import signal
import sys
import time
from contextlib import ExitStack
from itertools import count
from threading import Thread
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QObject, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QBackingStore, QGuiApplication, QImage, QPainter, QScreen, QWindow

APPEAR_TIMEOUT_S = 10.0

_reply_numbers = count()


def reply(**fields: Any) -> None:
    """Send the parent one numbered line of JSON."""
    print(json.dumps({"number": next(_reply_numbers), **fields}), flush=True)


def describe(screen: QScreen) -> dict[str, Any]:
    """Return a screen's facts, as the parent's `Screen` takes them."""
    size = screen.size() * screen.devicePixelRatio()
    others = [other for other in screen.virtualSiblings() if other is not screen]
    duplicated = "|" in screen.name()  # Windows then shows one screen, named after both.
    overlaps = any(other.geometry().intersects(screen.geometry()) for other in others)
    return {
        "name": screen.name(),
        "width": size.width(),
        "height": size.height(),
        "primary": screen is QGuiApplication.primaryScreen(),
        "mirrored": duplicated or overlaps,
        "model": f"{screen.manufacturer()} {screen.model()}".strip(),
        "serial": screen.serialNumber(),
        "refresh_hz": screen.refreshRate(),
    }


class PatternWindow(QWindow):
    """Covers one screen. If that screen goes or changes, it hides and paints no more."""

    def __init__(self, screen: QScreen) -> None:
        super().__init__(screen)
        self._name, self._area = screen.name(), screen.geometry()
        pixels = screen.size() * screen.devicePixelRatio()
        self._grey = np.zeros((pixels.height(), pixels.width()), np.uint8)
        self._store = QBackingStore(self)
        self._lost = False
        self.setTitle("gaitbench SLM")
        self.setFlags(
            Qt.WindowType.Window
            | Qt.WindowType.FramelessWindowHint
            | Qt.WindowType.WindowStaysOnTopHint
            | Qt.WindowType.WindowDoesNotAcceptFocus
        )
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.setGeometry(self._area)  # Without it, full screen can mean the main screen.
        screen.geometryChanged.connect(self._give_up)
        screen.destroyed.connect(self._give_up)

    def appear(self) -> None:
        self.showFullScreen()
        deadline_s = time.monotonic() + APPEAR_TIMEOUT_S
        while self._problem() and time.monotonic() < deadline_s:
            QGuiApplication.sync()
            time.sleep(0.01)
        self.present(0, 0, self._grey)

    def present(self, left: int, top: int, grey: NDArray[np.uint8]) -> None:
        """Change part of the picture, and reply once the window system has it."""
        height, width = grey.shape
        self._grey[top : top + height, left : left + width] = grey
        ratio = self.devicePixelRatio()
        logical = QRectF(left / ratio, top / ratio, width / ratio, height / ratio)
        self._paint(logical.toAlignedRect())
        QGuiApplication.sync()
        reply(problem=self._problem())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:  # A stray Alt+F4 must not end a capture.
            event.ignore()
            return True
        if event.type() == QEvent.Type.Expose:
            self._paint(QRect(0, 0, self.width(), self.height()))
        return super().event(event)

    def _give_up(self) -> None:
        self._lost = True
        self.hide()  # Else the window system moves it to the operator's screen.

    def _problem(self) -> str | None:
        if self._lost:
            return (
                f"The SLM's screen {self._name} was unplugged or changed its mode. "
                "Check the video cable and the display settings, then start again."
            )
        if not self.isExposed() or self.geometry() != self._area:
            return (
                f"The SLM's window does not cover the screen {self._name}. "
                "Keep the desktop unlocked and the window where it is, then start again."
            )
        return None

    def _paint(self, area: QRect) -> None:
        if self._problem():
            return
        height, width = self._grey.shape
        image = QImage(self._grey.data, width, height, width, QImage.Format.Format_Grayscale8)
        image.setDevicePixelRatio(self.devicePixelRatio())  # So that drawing never scales.
        if self._store.size() != self.size():
            self._store.resize(self.size())
        self._store.beginPaint(area)
        with QPainter(self._store.paintDevice()) as painter:
            painter.setClipRect(area)
            painter.drawImage(0, 0, image)
        self._store.endPaint()
        self._store.flush(area)


class Requests(QObject):
    """Reads standard input on a thread, and hands each request to Qt's own."""

    screen_chosen = Signal(str)
    change_received = Signal(int, int, object)
    ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._window: PatternWindow | None = None
        self.screen_chosen.connect(self._open, Qt.ConnectionType.BlockingQueuedConnection)
        self.ended.connect(self._end)

    def read(self) -> None:
        requests = sys.stdin.buffer
        try:
            self.screen_chosen.emit(requests.readline().decode().removesuffix("\n"))
            while self._window and (header := requests.readline()):
                left, top, width, height = map(int, header.split())
                grey = np.frombuffer(requests.read(width * height), np.uint8)
                self.change_received.emit(left, top, grey.reshape(height, width))
        finally:
            self.ended.emit()

    def _open(self, name: str) -> None:
        for screen in QGuiApplication.screens():
            if screen.name() == name:
                self._window = PatternWindow(screen)
                self.change_received.connect(self._window.present)
                self._window.appear()

    def _end(self) -> None:
        QGuiApplication.exit()


def main() -> None:
    """List the screens, and then show the parent's pictures until its pipe closes."""
    # These reach the whole process group, and the parent has yet to blank the LCD.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    application = QGuiApplication([])
    application.setQuitOnLastWindowClosed(False)
    with ExitStack() as stack:
        awake = False
        if "--keep-awake" in sys.argv:
            from wakepy import keep

            awake = bool(stack.enter_context(keep.presenting(on_fail="pass")).active)
        reply(screens=[describe(screen) for screen in application.screens()], awake=awake)
        requests = Requests()
        Thread(target=requests.read, daemon=True).start()
        application.exec()


if __name__ == "__main__":
    main()
