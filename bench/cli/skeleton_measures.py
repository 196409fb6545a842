"""`gaitbench skeleton distances` and `measures`, which need no model."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gaitbench.bench import api
from gaitbench.bench.cli import skeleton_results as results
from gaitbench.bench.cli.options import Force, Fps, Json, Report
from gaitbench.bench.cli.skeleton_options import JointMap, LegLength, Scale, Unit, reading_options
from gaitbench.bench.cli.terminal import emit

RecordingFile = Annotated[Path, Argument(help="A table, or a TRC, C3D, BVH, NTU or NumPy file.")]


def distances(
    file: RecordingFile,
    out: Annotated[Path, Option("--out", metavar="FILE.csv", help="The table to write.")],
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    scale_m: Scale = None,
    leg_length_m: LegLength = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the 190 distances between the joints of each frame, in metres."""
    api.files.require_free(out, force=force)
    recording = api.read_recording(
        file, **reading_options(joint_map, fps, unit, scale_m, leg_length_m)
    )
    table = api.skeleton.write_distances(recording, out, force=force)
    frames, missing = len(table.distances), recording.missing
    found = {"frames": frames, "unit": table.unit, "missing_joints": missing}
    size = f"from coordinates in {table.unit}."
    if table.no_unit:
        size = api.files.advising(f"with no unit. {table.no_unit}", api.remedies_of(table.no_unit))
    emit(
        as_json,
        found | {"faults": table.faults, "notes": recording.notes},
        f"Wrote {frames} frames to {out}, {size}",
        *([f"Missing joints, whose distances are empty: {', '.join(missing)}."] if missing else []),
        *recording.notes,
        str(table.faults),
    )


def measures(
    file: RecordingFile,
    out: Annotated[
        Path | None, Option("--out", metavar="FILE.csv", help="Each stride, and the summary.")
    ] = None,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    scale_m: Scale = None,
    leg_length_m: LegLength = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find foot strikes and foot-offs, and measure each stride. No model is needed."""
    recording = api.read_recording(
        file, **reading_options(joint_map, fps, unit, scale_m, leg_length_m)
    )
    found = api.measure_gait(recording)
    if out:
        api.skeleton.write_measures(found, out, force=force)
    if report:
        api.skeleton.write_measures_report(recording, report, force=force)
    results.show(as_json, _keys(found), api.skeleton.of_measures(found))


def _keys(measures: "api.skeleton.GaitMeasures") -> dict[str, object]:
    """The keys of `measures --json`."""
    summary = measures.summary
    return {
        **{name: each.mean for name, each in summary.items()},
        "summary": {name: each._asdict() for name, each in summary.items()},
        **asdict(measures),
    }
