"""The console on `sim` at 1920 x 1080: redraws, stalls, Stop, and what it costs a capture.

It needs two idle cores. Each figure also stands in CPU time, which a busy machine upsets less.
Set QT_QPA_PLATFORM to measure on a real screen.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer
from PySide6.QtWidgets import QFileDialog

from gaitbench.sim.walker import synthetic_walk

SHORT_FRAMES = 100
BEGUN_S = []
"""In the bench's process: when each exposure began."""


def watch_exposures(station):
    station.rig.before_exposure.append(lambda: BEGUN_S.append(time.monotonic()))


def latest_exposures(station):
    return BEGUN_S[-50:]


def bench_cpu_s(station):
    return time.process_time()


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
    window.link.start("checking", job, answers.append)
    until(lambda: answers)
    return answers[0]


def start_capture(window, walk):
    window.capture.table.remove(window.capturing.walks)
    window.capture.add([walk])
    until(window.capture.start.isEnabled)
    window.capture.start.click()


def idle(window):
    until(lambda: window.link.activity is None and not window.desk.working)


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
    until(lambda: window.capturing.walks[0].done)
    pulse.report("Starting a capture")
    window.live.fourier.view.viewport().installEventFilter(pulse)
    idle(window)
    pulse.report("Capturing")

    window.open_run(window.capturing.walks[0].run)
    until(lambda: window.review.fourier.seen)
    QFileDialog.getSaveFileName = lambda *_: (str(folder / "report.html"), "")
    window.review.exports["Report"].click()
    window.review.player.play.click()
    idle(window)
    window.review.player.halt()
    pulse.report("Playing a run while its report is drawn")
    pulse.timer.stop()


def stopping(window, walk, trials=6):
    ask_bench(window, watch_exposures)
    late, took_s = [], []
    for trial in range(trials):
        start_capture(window, walk)
        until(lambda least=10 + trial: window.capturing.walks[0].done > least)
        window.activity_bar.stop.click()
        clicked_s = time.monotonic()
        idle(window)
        took_s.append(time.monotonic() - clicked_s)
        late.append(sum(at_s > clicked_s for at_s in ask_bench(window, latest_exposures)))
    print(
        f"Stop: at most {max(late)} more exposures began in {trials} trials; the run was closed "
        f"and the window ready after {1e3 * median(took_s):.0f} ms (median)"
    )


def in_console(window, walk):
    cpu_s = ask_bench(window, bench_cpu_s)
    start_capture(window, walk)
    began_s = time.perf_counter()
    idle(window)
    return np.array([time.perf_counter() - began_s, ask_bench(window, bench_cpu_s) - cpu_s])


def on_command_line(window, walk):
    command = [Path(sys.executable).with_name("gaitbench"), "capture", walk, "--force", "--out"]
    before = np.array([time.perf_counter(), sum(os.times()[2:4])])
    subprocess.run([*command, walk.with_suffix(".run")], check=True, capture_output=True)
    return np.array([time.perf_counter(), sum(os.times()[2:4])]) - before


def against_command_line(window, short, long, frames, rounds=3):
    """The difference of a long and a short walk leaves out starting up, which the console saves."""
    times = np.array(
        [
            [[way(window, walk) for walk in (short, long)] for way in (in_console, on_command_line)]
            for _ in range(rounds)
        ]
    ).min(axis=0)
    console, command = 1e3 * (times[:, 1] - times[:, 0]) / (frames - SHORT_FRAMES)
    print(
        f"A frame takes {console[0]:.1f} ms in the console and {command[0]:.1f} ms on the command "
        f"line: {console[0] / command[0]:.2f}x ({console[1] / command[1]:.2f}x in the bench's CPU)"
    )


def main():
    from gaitbench.bench.console.launch import open_window

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1000)
    frames = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["GAITBENCH_HOME"] = name
        masks = synthetic_walk(frames=SHORT_FRAMES, treadmill=True).masks
        short, long = folder / "short.npy", folder / "long.npy"
        np.save(short, masks)
        np.save(long, masks[np.arange(frames) % SHORT_FRAMES])
        window = open_window()
        window.resize(1920, 1080)
        window.capture.folder.setText(name)
        idle(window)
        tour(window, long, folder)
        stopping(window, long)
        against_command_line(window, short, long, frames)
        window.close()
        until(window.isHidden)


if __name__ == "__main__":
    main()
