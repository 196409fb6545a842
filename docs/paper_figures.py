"""Make paper-*.png, beside this file: the paper's optical figures, by `direct` on `sim`."""

import io
import os
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from PIL import Image

from gaitbench.analysis.moments.differences.central import GRID
from gaitbench.bench import api
from gaitbench.bench.report.page import plot_style
from gaitbench.bench.report.stills import still_figure

FRAMES = 60
REACH_H = 6


def samples_figure(run, frame):
    captured = run.frame(frame)
    figure = Figure(figsize=(10, 3))
    lcd, order, field = figure.subplots(1, 3, width_ratios=(1.5, 1, 1))
    rows, cols = np.nonzero(captured.patterns[0])
    lcd.imshow(captured.patterns[0], "gray", interpolation="nearest")
    lcd.set(xlim=(cols.min() - 15, cols.max() + 15), ylim=(rows.max() + 15, rows.min() - 15))
    lcd.set(title="One of four patterns", xlabel="LCD pixels")
    picture = order.imshow(captured.exposures[0], "magma", norm=PowerNorm(0.5))
    order.set(title="The stripes' first order", xlabel="camera pixels")
    figure.colorbar(picture, ax=order, label="counts", shrink=0.7)

    differences = run.scheme(captured.result.setup).estimator.differences
    reader, h = differences.field, differences.offsets.max() / 3
    steps = np.linspace(-REACH_H, REACH_H, 25)
    sampler = reader.sampler(h * np.reshape(np.meshgrid(steps, steps), (2, -1)))
    amplitude = np.abs(sampler @ (reader.fringes(captured.exposures).stepped * reader.waves[0]))
    field.pcolormesh(steps, steps, amplitude.reshape(25, 25), cmap="magma", shading="gouraud")
    x, y = GRID
    style = {"color": "#00b8d4", "markeredgecolor": "black", "markeredgewidth": 0.4}
    for where, marker, size, label in [
        ((x == 0) & (y == 0), "*", 10, "m00"),
        ((x != 0) & (y == 0), "o", 5, "m10, m20, m30"),
        ((x == 0) & (y != 0), "s", 5, "m01, m02, m03"),
        ((x != 0) & (y != 0), ".", 6, "m11, m21, m12"),
    ]:
        field.plot(x[where], y[where], marker, markersize=size, label=label, **style)
    field.set(title="|F|, and its samples", xlabel="steps of h", ylim=(REACH_H, -REACH_H), aspect=1)
    field.legend(title="Added for", loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0)
    return figure


def history_figure(run):
    optical, digital = run.tables()
    figure = Figure(figsize=(10, 2.7))
    names = {
        "nu20": "η20, the legs' spread",
        "nu21": "η21, their splay",
        "hu5": "φ5, the gait signature",
    }
    for axes, (name, title) in zip(figure.subplots(1, 3), names.items(), strict=True):
        axes.plot(digital.time_s, digital[name], color="black", linewidth=0.9, label="digital")
        bars = 2 * optical[f"{name}_sd"]
        axes.errorbar(optical.time_s, optical[name], bars, fmt=".", label="optical ± 2 sd")
        axes.set(title=title, xlabel="time (s)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def save(figure, name):
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=100)
    small = Image.open(drawn).convert("RGB").quantize(255, Image.Quantize.MAXCOVERAGE)
    small.save(Path(__file__).with_name(f"paper-{name}.png"), optimize=True)


@plot_style()
def draw(folder):
    os.environ["GAITBENCH_HOME"] = str(folder)
    masks = api.synthetic_walk(frames=FRAMES).masks
    walk = api.source_from_masks(masks, "synthetic", 25)
    profile = api.load_profile("sim", ["sim.noise_seed=1"])
    with api.open_rig(profile) as rig:
        api.capture(walk, folder / "body.run", rig, profile, method="direct")
        api.capture(walk, folder / "legs.run", rig, profile, method="direct", region="lower")
        body, legs = (api.open_run(folder / name) for name in ("body.run", "legs.run"))
        widest = int(body.optical()["nu20"].argmax())
        (still,) = api.measure(body.frame(widest).body, rig, profile, method="direct")
    save(still_figure(still), "transform")
    save(samples_figure(body, widest), "samples")
    save(history_figure(legs), "history")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
