"""Make console.png, beside this file: the console in mid-capture of the synthetic walker."""

import os
import tempfile
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

import numpy as np
from PIL import Image
from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

from gaitbench.bench.api import synthetic_walk

FRAMES, PICTURED_FRAME = 125, 96


def until(condition):
    while not condition():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def photograph(folder):
    from gaitbench.bench.console.launch import open_window

    os.environ["GAITBENCH_HOME"] = str(folder)
    np.save(folder / "walker.npy", synthetic_walk(frames=FRAMES).masks)
    window = open_window("sim", ["sim.noise_seed=1"])
    window.resize(1366, 768)
    window.capture.folder.setText(str(folder))
    window.capture.fields["view"].setText("side")
    window.capture.fps.setValue(25)
    window.capture.add([folder / "walker.npy"])
    until(window.capture.start.isEnabled)
    window.calibrate.run_all.click()
    until(lambda: window.bench.activity is None)
    window.capture.start.click()
    walk = window.queue.walks[0]
    until(lambda: walk.done > PICTURED_FRAME and window.live.lcd.caption.text() != "Check shape")
    picture = Image.fromqpixmap(window.grab()).convert("RGB")
    window.close()
    until(window.isHidden)
    return picture


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        few_colours = photograph(Path(scratch)).quantize(256, Image.Quantize.FASTOCTREE)
    few_colours.save(Path(__file__).with_name("console.png"), optimize=True)
