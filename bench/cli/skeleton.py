"""`gaitbench skeleton`: detecting and naming abnormal gait in skeleton recordings."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from gaitbench.bench.cli.options import Force, Fps, Json, Report

if TYPE_CHECKING:
    from gaitbench.analysis.skeleton.training import Example

app = typer.Typer(
    name="skeleton",
    help="Detect and name abnormal gait in skeleton recordings. A research aid, not a diagnosis.",
    no_args_is_help=True,
)

Manifest = Annotated[Path, Argument(metavar="MANIFEST", help="A table of path, subject and label.")]
Method = Annotated[
    Literal["summary", "paper"],
    Option("--method", help="Statistics along the body's axes, or the paper's raw distances."),
]
Window = Annotated[
    int | None,
    Option("--window", help="Frames at 30 a second.  [default: 33 for summary, 42 for paper]"),
]
Protocol = Annotated[
    Literal["subject", "split"],
    Option("--protocol", help="Leave one subject out, or train on two walks of each kind."),
]
Joints = Annotated[
    str | None,
    Option("--joints", metavar="legs|A,B,...", help="Use only these.  [default: the files' own]"),
]
JointMap = Annotated[
    Path | None,
    Option("--joint-map", metavar="FILE", help="A table of joints and the files' names for them."),
]
Unit = Annotated[
    Literal["m", "cm", "mm", "in"] | None,
    Option("--unit", help="Of the coordinates.  [default: as stated, or judged by the legs]"),
]
Binary = Annotated[bool, Option("--binary", help="Count every label but normal as abnormal.")]
MaxWindows = Annotated[
    int, Option("--max-windows", min=10, help="Thin the training windows to about this many.")
]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="For the forest and the split.")]
Jobs = Annotated[int, Option("--jobs", min=1, help="Processes to work in.")]


@app.command()
def distances(
    file: Annotated[Path, Argument(help="A table, or a TRC, C3D or BVH file.")],
    out: Annotated[Path, Option("--out", metavar="FILE.csv", help="The table to write.")],
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the 190 distances between the joints of each frame, in metres."""
    from gaitbench.analysis.skeleton.readers import read_recording
    from gaitbench.bench.cli.terminal import emit
    from gaitbench.bench.runs.output import require_distinct
    from gaitbench.bench.walks.skeletons import write_distances

    require_distinct(out, file)
    _require_free(out, force)
    recording = read_recording(file, joint_map=joint_map, fps=fps, unit=unit)
    table = write_distances(recording, out, force=force)
    frames, missing = len(table.metres), recording.missing
    emit(
        as_json,
        {"frames": frames, "unit": table.unit, "missing_joints": missing, "faults": table.faults},
        f"Wrote {frames} frames to {out}, from coordinates in {table.unit}.",
        *([f"Missing joints, whose distances are empty: {', '.join(missing)}."] if missing else []),
        str(table.faults),
    )


@app.command()
def train(
    manifest: Manifest,
    out: Annotated[Path, Option("--out", metavar="MODEL", help="The model file to write.")],
    method: Method = "summary",
    window: Window = None,
    binary: Binary = False,
    joints: Joints = None,
    max_windows: MaxWindows = 6000,
    seed: Seed = 0,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Learn the labels; with only `normal`, learn to flag departures."""
    from dataclasses import asdict

    from gaitbench.analysis.skeleton import training
    from gaitbench.bench.cli.terminal import emit, progress_bar
    from gaitbench.bench.report.skeleton_text import thinning
    from gaitbench.bench.runs.output import require_distinct
    from gaitbench.bench.walks.skeletons import save_model

    require_distinct(out, manifest)
    _require_free(out, force)
    settings = training.Settings(method, window, _joint_names(joints), max_windows, seed)
    examples = _examples(manifest, joint_map, fps, unit)
    with progress_bar() as progress:
        labelled = training.as_binary(examples) if binary else examples
        model = training.train(labelled, settings, progress=progress)
    save_model(model, out, force=force)
    corpus = model.corpus
    emit(
        as_json,
        {**model.settings, **asdict(corpus)},
        f"Wrote {out}: {', '.join(model.labels)}, from {corpus.recordings} recordings.",
        f"Method {method}, window {model.window}, {len(model.joints)} joints.",
        *thinning(corpus.windows_used / corpus.windows_available),
        *(
            [f"Left out, with no whole window of walking: {corpus.unused}."]
            if corpus.unused
            else []
        ),
        str(corpus.faults),
    )


@app.command()
def classify(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model from `train`.")],
    file: Annotated[Path, Argument(help="A recording, or - for a table on standard input.")],
    json_lines: Annotated[
        bool, Option("--json-lines", help="With -: an object for each frame, then the verdict.")
    ] = False,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Give a verdict for the recording, and one for each window."""
    from gaitbench.analysis.skeleton import readers, verdict
    from gaitbench.analysis.skeleton.model import load_model
    from gaitbench.bench.cli import skeleton_results as results
    from gaitbench.bench.report.skeleton_text import of_verdict

    _require_free(report, force)
    model = load_model(model_file)
    if str(file) == "-":
        with open(
            sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False
        ) as text:
            frames = readers.read_lines(text, joint_map=joint_map, fps=fps, unit=unit)
            recording = results.follow(model, frames, as_json=as_json, lines=json_lines)
    else:
        recording = readers.read_recording(file, joint_map=joint_map, fps=fps, unit=unit)
    found = verdict.classify(model, recording)
    if report:
        from gaitbench.bench.report.skeleton import write_verdict_report

        write_verdict_report(found, recording, report, force=force)
    results.show(as_json or json_lines, results.of_verdict(found), of_verdict(found))


@app.command()
def evaluate(
    manifest: Manifest,
    method: Method = "summary",
    window: Window = None,
    protocol: Protocol = "subject",
    binary: Binary = False,
    normal_only: Annotated[
        bool, Option("--normal-only", help="Train on the normal walks alone.")
    ] = False,
    joints: Joints = None,
    max_windows: MaxWindows = 6000,
    seed: Seed = 0,
    jobs: Jobs = 1,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Cross-validate, also with the test recordings slowed and sped up."""
    from gaitbench.analysis.skeleton import evaluation, training
    from gaitbench.bench.cli import skeleton_results as results
    from gaitbench.bench.cli.terminal import progress_bar
    from gaitbench.bench.report.skeleton import write_evaluation_report
    from gaitbench.bench.report.skeleton_text import of_evaluation

    _require_free(report, force)
    settings = training.Settings(method, window, _joint_names(joints), max_windows, seed)
    examples = _examples(manifest, joint_map, fps, unit)
    with progress_bar() as progress:
        found = evaluation.evaluate(
            examples,
            settings,
            protocol=protocol,
            binary=binary,
            normal_only=normal_only,
            jobs=jobs,
            progress=progress,
        )
    if report:
        write_evaluation_report(found, report, force=force)
    results.show(as_json, results.of_evaluation(found), of_evaluation(found))


@app.command()
def windows(
    manifest: Manifest,
    sizes: Annotated[
        list[int] | None, Option("--window", help="Repeat it.  [default: 1, 37, 42, 50, 60]")
    ] = None,
    method: Method = "paper",
    joints: Joints = None,
    max_windows: MaxWindows = 1000,
    seed: Seed = 0,
    jobs: Jobs = 1,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare window sizes for normal against abnormal gait, under both protocols."""
    from gaitbench.analysis.skeleton import evaluation, training
    from gaitbench.bench.cli import skeleton_results as results
    from gaitbench.bench.cli.terminal import progress_bar
    from gaitbench.bench.report.skeleton import write_windows_report
    from gaitbench.bench.report.skeleton_text import of_windows

    _require_free(report, force)
    settings = training.Settings(method, None, _joint_names(joints), max_windows, seed)
    examples = _examples(manifest, joint_map, fps, unit)
    with progress_bar() as progress:
        found = evaluation.compare_windows(
            examples, settings, windows=sizes, jobs=jobs, progress=progress
        )
    if report:
        write_windows_report(found, report, force=force)
    results.show(as_json, {"windows": list(map(results.of_evaluation, found))}, of_windows(found))


@app.command()
def relevance(
    manifest: Manifest,
    window: Annotated[int, Option("--window", help="Frames at 30 a second.")] = 40,
    protocol: Protocol = "split",
    joints: Joints = None,
    max_windows: MaxWindows = 1000,
    seed: Seed = 0,
    jobs: Jobs = 1,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Rank single distances by how well each tells normal from abnormal gait."""
    from gaitbench.analysis.skeleton.relevance import rank_distances
    from gaitbench.bench.cli import skeleton_results as results
    from gaitbench.bench.cli.terminal import progress_bar
    from gaitbench.bench.report.skeleton import write_relevance_report
    from gaitbench.bench.report.skeleton_text import of_relevance

    _require_free(report, force)
    examples = _examples(manifest, joint_map, fps, unit)
    with progress_bar() as progress:
        found = rank_distances(
            examples,
            window=window,
            protocol=protocol,
            joints=_joint_names(joints),
            max_windows=max_windows,
            seed=seed,
            jobs=jobs,
            progress=progress,
        )
    if report:
        write_relevance_report(found, report, force=force)
    ranking = [{"number": d.number, "name": d.name, "accuracy": d.accuracy} for d in found.ranking]
    results.show(as_json, vars(found) | {"ranking": ranking}, of_relevance(found, 10))


def _require_free(path: Path | None, force: bool) -> None:
    from gaitbench.bench.runs.output import require_free

    if path:
        require_free(path, force=force)


def _joint_names(text: str | None) -> list[str] | None:
    from gaitbench.analysis.skeleton.names import joints_named

    return joints_named(text) if text else None


def _examples(
    manifest: Path, joint_map: Path | None, fps: float | None, unit: str | None
) -> list["Example"]:
    from gaitbench.bench.cli.terminal import progress_bar
    from gaitbench.bench.walks.skeletons import read_examples

    with progress_bar() as progress:
        return read_examples(manifest, joint_map=joint_map, fps=fps, unit=unit, progress=progress)
