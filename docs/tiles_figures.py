"""Make tiles.png and overview.png, beside this file, from a synthetic walk on `sim-lab`."""

import os
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from gaitbench.bench import api
from gaitbench.bench.report.page import plot_style

SLID = "sim.camera.offset_y_px=-330"
SPOT_PX = 70


def captured(folder):
    os.environ["GAITBENCH_HOME"] = str(folder)
    walk = api.source_from_masks(api.synthetic_walk(frames=60).masks, "synthetic", 25)
    profile = api.load_profile("sim-lab", ["sim.noise_seed=1", SLID])
    with api.open_rig(profile) as rig:
        api.capture(walk, folder / "walk.run", rig, profile, rate="max")
    return api.open_run(folder / "walk.run")


def draw_tiles(frame):
    figure = Figure(figsize=(11, 4.3))
    panel, camera = figure.subplots(1, 2, width_ratios=(1, 1.2))
    greys = frame.patterns[0].astype(float)
    panel.imshow(abs(greys - greys[0, 0]), "gray", norm=PowerNorm(0.6, vmax=70))
    panel.set(title="One pattern, as the swing of its stripes", xlabel="modulator pixels")
    camera.imshow(frame.exposures[0], "magma", norm=PowerNorm(0.5))
    camera.set(title="Its exposure", xlabel="camera pixels")
    figure.savefig(Path(__file__).with_name("tiles.png"), dpi=100)


def draw_overview(run, number):
    frame = run.frame(number)
    contents, _ = run.group(frame.result.group)
    slot = contents.slots[contents.frames.index(number)][0]
    col, row = run.scheme(frame.result.setup).spots()[slot].astype(int)
    figure = Figure(figsize=(9, 2.5))
    body, spot, curve = figure.subplots(1, 3, width_ratios=(0.6, 1, 2.2))
    body.imshow(np.pad(run.window(number), 8), "gray")
    around = np.s_[row - SPOT_PX : row + SPOT_PX, col - SPOT_PX : col + SPOT_PX]
    spot.imshow(frame.exposures[0][around], "magma", norm=PowerNorm(0.5))
    body.set(title="A silhouette", xticks=[], yticks=[])
    spot.set(title="Its Fourier plane", xticks=[], yticks=[])
    optical, digital = run.tables()
    curve.plot(digital["nu20"], color="0.5", label="computed")
    frames = np.arange(len(optical["nu20"]))
    curve.plot(frames, optical["nu20"], ".", label="measured with light")
    curve.set(title="One moment through a walk", xlabel="frame", ylabel="nu20", ymargin=0.35)
    curve.legend(ncols=2, loc="upper center")
    figure.savefig(Path(__file__).with_name("overview.png"), dpi=100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, plot_style():
        walk_run = captured(Path(scratch))
        draw_tiles(walk_run.frame(0))
        draw_overview(walk_run, 8)
