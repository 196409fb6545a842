"""`gaitbench skeleton distances` and `measures`, which need no model."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from gaitbench.bench import api
from gaitbench.bench.cli import skeleton_results as results
from gaitbench.bench.cli.options import Force, Fps, Json, Report
from gaitbench.bench.cli.skeleton_options import JointMap, LegLength, Scale, Unit, reading_options
from gaitbench.bench.cli.terminal import emit, progress_bar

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
    """Write the 190 distances between the joints of each frame, in metres.

    Example:
        gaitbench skeleton distances walk.c3d --out distances.csv
    """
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
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Recordings, or a manifest that lists them.")
    ],
    out: Annotated[
        Path | None,
        Option(
            "--out",
            metavar="FILE.csv",
            help="Write one recording's strides, or a study's means by trial and side.",
        ),
    ] = None,
    curves: Annotated[
        Path | None,
        Option("--curves", metavar="FILE.csv", help="Write the mean joint angles over the cycle."),
    ] = None,
    start_s: Annotated[
        float | None,
        Option("--start-s", "--start", help="Begin this many seconds after the first frame."),
    ] = None,
    end_s: Annotated[
        float | None,
        Option("--end-s", "--end", help="Stop this many seconds after the first frame."),
    ] = None,
    events: Annotated[
        Literal["detected", "stored"],
        Option("--events", help="Find the events from the motion, or use the laboratory's own."),
    ] = "detected",
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    scale_m: Scale = None,
    leg_length_m: LegLength = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure the timing, lengths and joint angles of each stride, in one recording or a study.

    Examples:
        gaitbench skeleton measures walk.c3d --report walk.html
        gaitbench skeleton measures walk.c3d --start 2 --end 8 --events stored
        gaitbench skeleton measures study.csv --out means.csv --curves angles.csv
    """
    for table in filter(None, (out, curves)):
        api.files.require_suffix(table, ".csv")
        api.files.require_free(table, force=force)
    reading = reading_options(joint_map, fps, unit, scale_m, leg_length_m)
    part: dict[str, Any] = {"start_s": start_s, "end_s": end_s, "events": events}
    if len(files) > 1 or api.skeleton.lists_recordings(files[0]):
        with progress_bar() as progress:
            trials = api.skeleton.measure_trials(files, progress=progress, **part, **reading)
        _give_study(trials, out, curves, report, force=force, as_json=as_json)
        return
    recording = api.read_recording(files[0], **reading)
    found = api.measure_gait(recording, **part)
    if out:
        api.skeleton.write_measures(found, out, force=force)
    if curves:
        trial = api.skeleton.Trial(files[0], files[0].stem, measures=found)
        api.skeleton.write_curves([trial], curves, force=force)
    if report:
        api.skeleton.write_measures_report(recording, report, force=force, **part)
    results.show(as_json, _keys(found), api.skeleton.of_measures(found))


def _give_study(
    trials: list["api.skeleton.Trial"],
    out: Path | None,
    curves: Path | None,
    report: Path | None,
    *,
    force: bool,
    as_json: bool,
) -> None:
    """Write and print all that was measured. An unread recording fails the command, but last."""
    if out:
        api.skeleton.write_trials(trials, out, force=force)
    if curves:
        api.skeleton.write_curves(trials, curves, force=force)
    if report:
        api.skeleton.write_trials_report(trials, report, force=force)
    recordings = [
        {
            name: str(getattr(trial, name))
            for name in ("file", "subject", "trial", "condition", "label")
        }
        | (_keys(trial.measures) if trial.measures else {"error": str(trial.error)})
        for trial in trials
    ]
    unread = sum(trial.error is not None for trial in trials)
    failure = api.InputError(f"{unread} of {len(trials)} recordings could not be measured.")
    account = api.skeleton.of_trials(trials)
    results.show(as_json, {"recordings": recordings}, account, failure if unread else None)


def _keys(measures: "api.skeleton.GaitMeasures") -> dict[str, object]:
    """The keys of `measures --json`."""
    summary = measures.summary
    return {
        **{name: each.mean for name, each in summary.items()},
        "summary": {name: each._asdict() for name, each in summary.items()},
        "angle_summary": {name: each._asdict() for name, each in measures.angle_summary.items()},
        **vars(measures),
    }
