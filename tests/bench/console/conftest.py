"""One window serves most tests, since its processes take seconds to start."""

import numpy as np
import pytest

from gaitbench.config.loading import shipped_profiles
from gaitbench.sim.walker import synthetic_walk

PATIENCE_MS = 180_000


class Operator:
    """Works a window with mouse and keyboard."""

    def __init__(self, window, qtbot, monkeypatch, folder):
        self.window, self.qtbot, self.monkeypatch, self.folder = window, qtbot, monkeypatch, folder

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def wait_idle(self):
        self.until(
            lambda: self.window.bench.activity is None and not self.window.file_worker.working
        )

    def go(self, view):
        self.window.tabs.setCurrentWidget(view)
        return view

    def click(self, button):
        from PySide6.QtCore import Qt

        assert button.isVisible(), button.text()
        assert button.isEnabled(), button.text()
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def type(self, field, text):
        field.selectAll()
        self.qtbot.keyClicks(field, text)

    def enter(self, box, text):
        self.type(box, text)
        self.qtbot.keyClick(box, "\r")

    def choose(self, button, path):
        """Click a button that opens a file dialog, and answer that with `path`."""
        from PySide6.QtWidgets import QFileDialog

        for dialog, answer in {
            "getOpenFileName": (str(path), ""),
            "getSaveFileName": (str(path), ""),
            "getOpenFileNames": ([str(path)], ""),
        }.items():
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *_, answer=answer: answer)
        self.click(button)

    def drop(self, *paths):
        from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
        from PySide6.QtGui import QDragEnterEvent, QDropEvent
        from PySide6.QtWidgets import QApplication

        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        held = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(QPoint(200, 200), Qt.DropAction.CopyAction, data, *held)
            QApplication.sendEvent(self.window, event)

    def write_profile(self, extra="", replace=("", "")):
        """Write the profile of `sim` with more keys in its last section, which is `sim`."""
        text = shipped_profiles()["sim"].read_text(encoding="utf-8").replace(*replace, 1)
        path = self.folder / "bench.yaml"
        path.write_text(f"{text}  noise_seed: 1\n{extra}", encoding="utf-8")
        return path

    def open_bench(self, bench):
        self.window.bench.open_profile(str(bench))
        self.wait_idle()

    def calibrate(self):
        self.click(self.go(self.window.calibrate).run_all)
        self.wait_idle()

    def start_capture(self, *paths):
        self.go(self.window.capture)
        self.drop(*paths)
        self.wait_idle()
        self.click(self.window.capture.start)
        return self.window.queue.walks[0]

    def next_step(self, name):
        self.click(self.window.banner.next_steps[name])

    @property
    def message(self):
        banner = self.window.banner
        return banner.message.text() if banner.isVisible() else ""

    def cut_off(self):
        """The texts in sight that do not fit their room."""
        from PySide6.QtWidgets import QAbstractButton, QLabel, QTableView

        def wanted(widget):
            if isinstance(widget, QLabel) and widget.wordWrap():
                return 0, widget.heightForWidth(widget.width())
            return widget.fontMetrics().horizontalAdvance(widget.text()), 0

        self.qtbot.wait(60)
        window, cut = self.window, []
        for widget in (*window.findChildren(QLabel), *window.findChildren(QAbstractButton)):
            room = widget.visibleRegion().boundingRect()
            if widget.isVisible() and widget.text():
                width, height = wanted(widget)
                cut += [widget.text()] * (width > room.width() or height > room.height())
        tables = (table for table in window.findChildren(QTableView) if table.isVisible())
        return cut + [table for table in tables if table.horizontalScrollBar().maximum()]

    def close(self):
        self.window.close()
        self.until(lambda: not self.window.isVisible())


@pytest.fixture(scope="session")
def console_home(tmp_path_factory):
    return tmp_path_factory.mktemp("console-home")


@pytest.fixture(scope="session")
def windows(console_home):
    """Holds the shared window. A test that closes it costs the next one a new window."""
    pytest.importorskip("PySide6", reason="needs the extra `gui`")
    from PySide6.QtWidgets import QApplication

    yield (opened := [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAITBENCH_HOME", str(console_home))
        while opened and not opened[-1].close():
            opened[-1].bench.process.join(0.05)
            QApplication.processEvents()


@pytest.fixture
def operator(windows, console_home, qtbot, monkeypatch, tmp_path):
    """An operator at an idle `sim` bench, which may be uncalibrated, with an empty queue."""
    from gaitbench.bench.console.window import ConsoleWindow

    monkeypatch.setenv("GAITBENCH_HOME", str(console_home))
    if not (windows and windows[-1].isVisible()):
        windows.append(ConsoleWindow())
        windows[-1].resize(1366, 768)
        windows[-1].show()
    window = windows[-1]
    operator = Operator(window, qtbot, monkeypatch, tmp_path)
    operator.open_bench(operator.write_profile())
    window.capture.table.remove(window.queue.walks)
    for field in (*window.capture.fields.values(), window.capture.notes):
        field.clear()
    for box in (window.capture.fps, window.capture.rate):
        box.setValue(0)
    window.capture.method.setCurrentIndex(0)
    window.capture.folder.setText(str(tmp_path / "runs"))
    window.banner.hide()
    return operator


@pytest.fixture
def calibrated(operator, console_home):
    """An operator at a calibrated bench."""
    if not any(console_home.glob("calibrations/*/*.json")):
        operator.calibrate()
    return operator


@pytest.fixture(scope="session")
def long_walk(tmp_path_factory):
    """Long enough to be interrupted."""
    path = tmp_path_factory.mktemp("long") / "long walk é.npy"
    masks = synthetic_walk(frames=50, treadmill=True, cadence_per_min=120).masks
    np.save(path, np.tile(masks, (4, 1, 1)))
    return path
