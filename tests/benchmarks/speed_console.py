"""The console on `sim` at 1920 x 1080: redraws, stalls, Stop, and what it costs a capture.

It needs two idle cores. Each figure also stands in CPU time, which a busy machine upsets less.
Set QT_QPA_PLATFORM to measure on a real screen.
"""

import argparse
import io
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from statistics import median

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer
from PySide6.QtWidgets import QFileDialog

from gaitbench.sim.walker import synthetic_walk

WALK_FRAMES = 100
BLOCK_EXPOSURES = 72
LAPS_S = []
"""In the process that holds the rig: the time and its CPU time as each exposure began."""


def lap():
    LAPS_S.append((time.monotonic(), time.process_time()))


def watch_exposures(bench):
    bench.rig.before_exposure.append(lap)


def take_laps(bench):
    laps, LAPS_S[:] = np.array(LAPS_S), []
    return laps


def laps_of_command(*arguments):
    """Run a command of the command line in this process, and watch its exposures."""
    from gaitbench.bench.cli.main import app
    from gaitbench.drivers.rig import Rig

    expose = Rig.expose
    Rig.expose = lambda rig, **options: lap() or expose(rig, **options)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(list(arguments), standalone_mode=False)
    return np.array(LAPS_S)


class Pulse(QObject):
    """Notes the longest time for which the window's thread took no event, and counts paints."""

    def __init__(self):
        super().__init__()
        self.timer = QTimer(self, interval=4, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.beat)
        self.timer.start()
        self.reset()

    def reset(self):
        self.began = self.last = np.array([time.perf_counter(), time.thread_time()])
        self.longest, self.paints = np.zeros(2), 0

    def beat(self):
        now = np.array([time.perf_counter(), time.thread_time()])
        self.longest, self.last = np.maximum(self.longest, now - self.last), now

    def eventFilter(self, watched, event):
        self.paints += event.type() == QEvent.Type.Paint
        return False

    def report(self, what):
        (wall_s, cpu_s), (stall_ms, stall_cpu_ms) = self.last - self.began, 1e3 * self.longest
        line = f"{what}: longest stall {stall_ms:.0f} ms ({stall_cpu_ms:.0f} ms of CPU)"
        if self.paints:
            each_ms = 1e3 * cpu_s / self.paints
            line += f"; {self.paints / wall_s:.0f} redraws a second ({each_ms:.0f} ms of CPU each)"
        print(line, flush=True)
        self.reset()


def wait(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1e3 * seconds), loop.quit)
    loop.exec()


def until(condition):
    while not condition():
        wait(0.005)


def ask_bench(window, job):
    answers = []
    window.bench.start("checking", job, answers.append)
    until(lambda: answers)
    return answers[0]


def start_capture(window, walk):
    window.capture.table.remove(window.queue.walks)
    window.capture.add([walk])
    until(window.capture.start.isEnabled)
    window.capture.start.click()


def idle(window):
    until(lambda: window.bench.activity is None and not window.file_worker.working)


def tour(window, walk, folder):
    pulse = Pulse()
    window.tabs.setCurrentWidget(window.calibrate)
    window.calibrate.run_all.click()
    idle(window)
    pulse.report("Calibrating")

    window.tabs.setCurrentWidget(window.align)
    window.align.start.click()
    until(lambda: window.align.contrast.text() != "–")
    pulse.report("Starting the camera")
    window.align.fourier.view.viewport().installEventFilter(pulse)
    wait(5)
    pulse.report("Aligning at 640 x 480")
    window.align.fourier.view.viewport().removeEventFilter(pulse)

    start_capture(window, walk)
    until(lambda: window.queue.walks[0].done)
    pulse.report("Starting a capture")
    window.live.fourier.view.viewport().installEventFilter(pulse)
    idle(window)
    pulse.report("Capturing")

    window.open_run(window.queue.walks[0].run)
    until(lambda: window.review.frame.fourier.seen)
    QFileDialog.getSaveFileName = lambda *_: (str(folder / "report.html"), "")
    window.review.exports["Report"].click()
    window.review.player.play.click()
    idle(window)
    window.review.player.halt()
    pulse.report("Playing a run while its report is drawn")
    pulse.timer.stop()


def stopping(window, walk, trials=6):
    late, took_s = [], []
    for trial in range(trials):
        start_capture(window, walk)
        until(lambda least=10 + trial: window.queue.walks[0].done > least)
        window.activity_bar.stop.click()
        clicked_s = time.monotonic()
        idle(window)
        took_s.append(time.monotonic() - clicked_s)
        late.append(sum(ask_bench(window, take_laps)[:, 0] > clicked_s))
    print(
        f"Stop: at most {max(late)} more exposures began in {trials} trials; the run was closed "
        f"and the window ready after {1e3 * median(took_s):.0f} ms (median)"
    )


def in_console(window, walk):
    start_capture(window, walk)
    idle(window)
    return ask_bench(window, take_laps)


def on_command_line(walk):
    arguments = ("capture", str(walk), "--force", "--out", str(walk.with_name("command.run")))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(laps_of_command, *arguments).result()


def against_command_line(window, walk, rounds):
    """Medians over blocks of exposures leave out starting up, which the console saves."""
    blocks = [[], []]
    for _ in range(rounds):
        both = in_console(window, walk), on_command_line(walk)
        for kept, laps in zip(blocks, both, strict=True):
            kept.extend(np.diff(laps[::BLOCK_EXPOSURES], axis=0))
    console, command = (1e3 * np.median(kept, axis=0) / BLOCK_EXPOSURES for kept in blocks)
    print(
        f"An exposure takes {console[0]:.1f} ms in the console and {command[0]:.1f} ms on the "
        f"command line: {console[0] / command[0]:.2f}x. In the bench's CPU time, {console[1]:.1f} "
        f"and {command[1]:.1f} ms: {console[1] / command[1]:.2f}x"
    )


def main():
    from gaitbench.bench.console.launch import open_window

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["GAITBENCH_HOME"] = name
        masks, walk = synthetic_walk(frames=WALK_FRAMES, treadmill=True).masks, folder / "walk.npy"
        np.save(walk, masks[np.arange(asked.frames) % WALK_FRAMES])
        window = open_window()
        window.resize(1920, 1080)
        window.capture.folder.setText(name)
        idle(window)
        tour(window, walk, folder)
        ask_bench(window, watch_exposures)
        stopping(window, walk)
        against_command_line(window, walk, asked.rounds)
        window.close()
        until(window.isHidden)


if __name__ == "__main__":
    main()
