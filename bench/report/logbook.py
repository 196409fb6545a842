"""The logbook as a table and as a page of control charts, and the page of one check."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from gaitbench.analysis.files.output import require_suffix
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.moments.digital import ORDER_NAMES
from gaitbench.bench.report.calibration import entry_figure
from gaitbench.bench.report.control_charts import control_charts, signals
from gaitbench.bench.report.page import plot_style, write_page
from gaitbench.bench.report.remedies import advising
from gaitbench.calibration.checking import Check, SpotComparison
from gaitbench.calibration.indicators import INDICATORS
from gaitbench.calibration.logbook import LogEntry


def export_logbook(entries: Sequence[LogEntry], out: Path | str, *, force: bool = False) -> None:
    """Write logbook entries as CSV, with a row for each entry and a column for each figure."""
    require_suffix(Path(out), ".csv")
    figures = dict.fromkeys([*INDICATORS, *(name for entry in entries for name in entry.figures)])
    rows = (
        (
            f"{entry.time:%Y-%m-%dT%H:%M:%SZ}",
            *(entry.kind, int(entry.ok), entry.calibration, int(entry.simulated)),
            *map(entry.figures.get, figures),
            entry.message,
        )
        for entry in entries
    )
    header = ["time", "kind", "ok", "calibration", "simulated", *figures, "message"]
    write_table(out, header, rows, force=force)


def write_logbook_report(
    entries: Sequence[LogEntry], out: Path | str, *, force: bool = False
) -> None:
    """Write a page with the control charts of a bench's logbook, and its entries."""
    require_suffix(Path(out), ".html", ".htm")
    write_page(
        "logbook.html",
        out,
        force=force,
        entries=entries,
        counts=Counter(entry.kind for entry in entries),
        charts=control_charts(entries),
        signals=signals(entries),
    )


def write_check_report(
    check: Check, out: str | Path, *, logbook: Sequence[LogEntry] = (), force: bool = False
) -> None:
    """Write a page on one check: its errors, the spot then and now, and any `logbook`'s charts."""
    write_page(
        "check.html",
        out,
        force=force,
        check=check,
        message=advising(check.message, check.remedies),
        order_names=ORDER_NAMES,
        spot_plot=check.spot and _spot_figure(check.spot),
        shapes_plot=check.verification and entry_figure(check.verification),
        charts=control_charts(logbook),
    )


@plot_style()
def _spot_figure(spot: SpotComparison) -> Figure:
    figure = Figure(figsize=(10, 3.2))
    before, now, change = figure.subplots(1, 3, sharex=True, sharey=True)
    peak = float(spot.before.max())
    for axes, title, image in ((before, "At the calibration", spot.before), (now, "Now", spot.now)):
        shown = axes.imshow(image.clip(0), cmap="magma", norm=PowerNorm(0.5, 0, peak))
        axes.set(title=title, xlabel="camera pixels")
    figure.colorbar(shown, ax=now, label="counts", shrink=0.8)
    percent = 100 * (spot.now - spot.before) / peak
    most = max(float(np.abs(percent).max()), 20)  # Or noise alone would look like a change.
    shown = change.imshow(percent, cmap="RdBu_r", vmin=-most, vmax=most)
    change.set(title="The difference", xlabel="camera pixels")
    figure.colorbar(shown, ax=change, label="% of the peak", shrink=0.8)
    return figure
