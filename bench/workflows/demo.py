"""The main job from end to end, on a synthetic walk."""

from pathlib import Path

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import require_free
from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.queue import SYNTHETIC, synthetic_source
from gaitbench.bench.capture.walk import capture
from gaitbench.bench.report.run import write_run_report
from gaitbench.bench.runs.export import export
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Labels
from gaitbench.bench.runs.summary import RunSummary
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig


def demo_files(out: Path) -> dict[str, Path]:
    return {"run": out / "demo.run", "csv": out / "demo.csv", "report": out / "demo.html"}


def demo(
    out: Path | str,
    rig: Rig,
    profile: Profile,
    *,
    force: bool = False,
    progress: Progress | None = None,
) -> RunSummary:
    """Measure a synthetic walk, and write its run, table and report into the folder `out`."""
    out = Path(out)
    if out.is_file():
        raise InputError(f"{out} is a file. The demo needs a folder.")
    files = demo_files(out)
    for file in files.values():
        require_free(file, force=force)
    source, labels = synthetic_source(), Labels(subject=SYNTHETIC, view="side")
    summary = capture(
        source, files["run"], rig, profile, labels=labels, force=force, progress=progress
    )
    run = open_run(files["run"])
    export(run, files["csv"], force=force)
    write_run_report(run, files["report"], force=force)
    return summary
