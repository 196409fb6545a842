"""Make method.png, beside this file: the LCD's layout, a hologram and a stencil, on `sim`."""

import os
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.colors import CenteredNorm, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gaitbench.analysis.moments.layout import SIDES
from gaitbench.bench import api
from gaitbench.bench.report.page import plot_style

OUTLINE = {"fill": False, "edgecolor": "#56b4e9", "linestyle": "--"}


def draw_layout(axes, layout, pattern):
    rows, cols = layout.panel
    axes.imshow(pattern, "gray", extent=(-cols / 2, cols / 2, rows / 2, -rows / 2))
    boxes = [((0, 0), layout.window, "window")]
    boxes += [(centre, layout.aperture, "aperture") for centre in layout.aperture_centres(SIDES[0])]
    boxes += [(centre, layout.aperture, "next") for centre in layout.aperture_centres(SIDES[1])]
    for (x, y), (width, height), name in boxes:
        axes.add_patch(Rectangle((x - width / 2, y - height / 2), width, height, **OUTLINE))
        axes.text(x, y - height / 2 - 8, name, color="white", ha="center")
    reach = 29 * layout.unit
    axes.set(xlim=(-reach, reach), ylim=(0.8 * reach, -0.8 * reach))
    axes.set(title="The middle of the LCD", xlabel="LCD pixels")


def stencil_of(estimator, exposures):
    """How the area follows each bin of the first exposure's pixels, found by brightening it."""
    size = estimator.model.layout.binning(estimator.model.plane.step)
    unchanged = estimator.read(exposures).moments
    weights = np.zeros(np.array(exposures.shape[1:]) // size)
    for row, col in np.ndindex(weights.shape):
        nudged = exposures.copy()
        nudged[0, row * size : (row + 1) * size, col * size : (col + 1) * size] += 8
        weights[row, col] = (estimator.read(nudged).moments - unchanged)[0]
    return weights / np.abs(weights).max()


@plot_style()
def draw(folder):
    os.environ["GAITBENCH_HOME"] = str(folder)
    walk = api.source_from_masks(api.synthetic_walk(frames=1).masks, "synthetic", 25)
    profile = api.load_profile("sim", ["sim.noise_seed=1"])
    with api.open_rig(profile) as rig:
        api.capture(walk, folder / "walk.run", rig, profile)
    run = api.open_run(folder / "walk.run")
    frame = run.frame(0)
    estimator = run.scheme(frame.result.setup).estimator

    figure = Figure(figsize=(10, 3.1))
    lcd, camera, stencil = figure.subplots(1, 3, width_ratios=(1.25, 1, 1))
    draw_layout(lcd, estimator.model.layout, frame.patterns[0])
    hologram = camera.imshow(frame.exposures[0], "magma", norm=PowerNorm(0.5))
    camera.set(title="Its hologram", xlabel="camera pixels")
    figure.colorbar(hologram, label="counts", shrink=0.7)
    weights = stencil_of(estimator, frame.exposures)
    shown = stencil.imshow(weights, "RdBu_r", norm=CenteredNorm(), extent=hologram.get_extent())
    stencil.set(title="The stencil for the area", xlabel="camera pixels")
    figure.colorbar(shown, label="weight", shrink=0.7)
    figure.savefig(Path(__file__).with_name("method.png"), dpi=100)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
