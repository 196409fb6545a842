"""What stays in sight on every tab: the bench and its calibration, and the work in hand."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QProgressBar, QPushButton, QWidget

from gaitbench.bench.api import Calibration, shipped_profiles
from gaitbench.bench.console.bench_worker import BenchWorker
from gaitbench.bench.console.file_worker import FileWorker
from gaitbench.bench.console.messages import Ended, Health, InForce, Progressed
from gaitbench.bench.console.queue_runner import QueueRunner
from gaitbench.bench.console.widgets.basics import Caption, Text, button, row, tip
from gaitbench.bench.console.widgets.files import ask_file, file_kinds
from gaitbench.bench.console.wording import ago, duration

MAX_NAME_CHARACTERS = 24


class BenchBar(QWidget):
    """Which bench is open, how old its calibration is, and what the last check of it found."""

    def __init__(self, bench: BenchWorker) -> None:
        super().__init__()
        self._bench = bench
        self._calibration: Calibration | None = None
        self._health = Health()
        self.age, self.health, self.simulated = Text(), Text(), Text(look="doubtful")
        self.bench, menu = QPushButton(), QMenu(self)
        menu.addAction("Reconnect", bench.open_profile)
        menu.addAction("Open a profile…", self.choose_profile)
        menu.addSeparator()
        for name in sorted(name for name in shipped_profiles() if name.startswith("sim")):
            menu.addAction(name, partial(bench.open_profile, name))
        self.bench.setMenu(menu)
        layout = row(self.age, self.health, self.simulated, self.bench)
        layout.setSpacing(18)
        layout.setContentsMargins(0, 0, 0, 6)
        self.setLayout(layout)
        bench.hear(InForce, self._note_calibration)
        bench.hear(Health, self._note_health)
        bench.changed.connect(self._show_bench)

    def choose_profile(self) -> None:
        if path := ask_file(self, "Open a profile", file_kinds("Profiles", (".yaml", ".yml"))):
            self._bench.open_profile(str(path))

    def redraw(self) -> None:
        now, calibration, health = datetime.now(UTC), self._calibration, self._health
        if self._bench.connected is None:
            connecting = self._bench.activity == "connecting"
            self.age.say(*(("Connecting…", "muted") if connecting else ("● Not connected", "bad")))
        elif calibration is None:
            self.age.say("● Not calibrated", "doubtful")
        else:  # One routine run again does not make the others younger.
            oldest = min(entry.taken_at for entry in calibration.entries)
            self.age.say(f"Calibrated {ago((now - oldest).total_seconds())}", "")
        if self._bench.connected is None or calibration is None:
            self.health.say("")
        elif health.ok is None:
            self.health.say("● Not checked", "doubtful")
        else:
            found, look = ("passed", "good") if health.ok else ("failed", "bad")
            when = ago((now - health.at).total_seconds()) if health.at else "earlier"
            self.health.say(f"● Check {found} {when}", look)

    def _note_calibration(self, in_force: InForce) -> None:
        self._calibration = in_force.calibration

    def _note_health(self, health: Health) -> None:
        self._health = health

    def _show_bench(self) -> None:
        bench = self._bench
        name = Path(bench.profile_name).name[:MAX_NAME_CHARACTERS].replace("&", "&&")
        self.bench.setText(f"Bench: {name}  ")
        self.bench.setEnabled(bench.activity in (None, "aligning"))
        devices = bench.connected.devices if bench.connected else {}
        self.simulated.say("SIMULATED" * any(info.simulated for info in devices.values()))
        listed = (tip(f"{role}: {info.model}, {info.serial}") for role, info in devices.items())
        self.bench.setToolTip("".join(listed))


class ActivityBar(QWidget):
    """What the bench is doing and how long it will take, with Pause and Stop."""

    def __init__(self, bench: BenchWorker, file_worker: FileWorker, queue: QueueRunner) -> None:
        super().__init__()
        self._bench, self._file_worker, self._queue = bench, file_worker, queue
        self._progressed: Progressed | None = None
        self.doing, self.left = Caption(look=""), Caption()
        self.bar = QProgressBar(textVisible=False)
        self.pause = button("Pause", lambda: bench.steer("resume" if bench.paused else "pause"))
        self.stop = button("Stop", lambda: bench.steer("stop"))
        self.stop.setShortcut("Esc")
        self.stop.setToolTip("Esc")
        for control in (self.pause, self.stop):
            control.setFixedWidth(12 * self.fontMetrics().horizontalAdvance("0"))
        self.setLayout(row((self.doing, 4), (self.bar, 3), (self.left, 2), self.pause, self.stop))
        bench.hear(Progressed, self._note_progress)
        bench.hear(Ended, lambda _: self._note_progress(None))
        bench.changed.connect(self._enable)

    def redraw(self) -> None:
        bench, progressed = self._bench, self._progressed
        if bench.stopping:
            doing = "Stopping…"
        elif bench.paused:
            doing = "Paused"
        elif progressed:
            of_all = f" of {progressed.total}" if progressed.total else ""
            doing = f"{progressed.what}  ({progressed.done}{of_all})"
        elif bench.activity:
            doing = f"{bench.activity.capitalize()}…"
        else:
            doing = "Working on files…" if self._file_worker.working else "Ready" * bench.free
        self.doing.say(doing)
        self.bar.setVisible(bool(progressed and progressed.total))
        if progressed:
            self.bar.setMaximum(max(progressed.total, 1))
            self.bar.setValue(progressed.done)
        left_s = self._queue.seconds_left
        self.left.say("" if left_s is None else f"about {duration(max(left_s, 1))} left")

    def _note_progress(self, progressed: Progressed | None) -> None:
        self._progressed = progressed

    def _enable(self) -> None:
        bench = self._bench
        self.pause.setText("Resume" if bench.paused else "Pause")
        self.pause.setEnabled(bench.activity == "capturing" and not bench.stopping)
        self.stop.setEnabled(bench.activity not in (None, "connecting") and not bench.stopping)
