"""Make paper-*.png, beside this file: the paper's optical figures, by `direct` on `sim`."""

import io
import os
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from PIL import Image

from gaitbench.bench import api
from gaitbench.bench.report.page import plot_style
from gaitbench.bench.report.stills import still_figure

FRAMES = 60
CLOSE_UP_PX = 22


def samples_figure(run, frame):
    captured = run.frame(frame)
    samples = api.runs.stored_estimator(run, captured.result.setup).samples().reshape(7, 7, 2)
    figure = Figure(figsize=(10, 3.3))
    lcd, order, close_up = figure.subplots(1, 3, width_ratios=(1.5, 1, 1))
    rows, cols = np.nonzero(captured.patterns[0])
    lcd.imshow(captured.patterns[0], "gray", interpolation="nearest")
    lcd.set(xlim=(cols.min() - 15, cols.max() + 15), ylim=(rows.max() + 15, rows.min() - 15))
    lcd.set(title="One of four patterns", xlabel="LCD pixels")
    for axes in (order, close_up):
        picture = axes.imshow(captured.exposures[0], "magma", norm=PowerNorm(0.5))
        axes.set_xlabel("camera pixels")
    order.set_title("The stripes' first order")
    figure.colorbar(picture, ax=order, label="counts", shrink=0.7)

    off_x, off_y = np.indices((7, 7))[::-1] != 3
    for where, marker, label in [
        (~off_x & ~off_y, "*", "m00"),
        (off_x & ~off_y, "o", "m10, m20, m30"),
        (~off_x & off_y, "s", "m01, m02, m03"),
        (off_x & off_y, ".", "m11, m21, m12"),
    ]:
        style = {"color": "#00b8d4", "markeredgecolor": "black", "markeredgewidth": 0.4}
        close_up.plot(*samples[where].T, marker, markersize=6 + 4 * (marker == "*"), **style)
        close_up.lines[-1].set_label(label)
    col, row = samples[3, 3]
    close_up.set_xlim(col - CLOSE_UP_PX, col + CLOSE_UP_PX)
    close_up.set_ylim(row + CLOSE_UP_PX, row - CLOSE_UP_PX)
    close_up.set_title("Samples spaced h")
    close_up.legend(title="Added for", loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0)
    return figure


def history_figure(run):
    optical, digital = run.tables()
    figure = Figure(figsize=(10, 2.7))
    names = {"nu20": "η20, the legs' spread", "nu21": "η21", "hu5": "φ5, the gait signature"}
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
    print(api.agreement(*legs.tables()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
