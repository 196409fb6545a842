"""`gaitbench skeleton`: detecting and naming abnormal gait in skeleton recordings."""

import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from gaitbench.bench import api
from gaitbench.bench.cli import skeleton_measures, skeleton_results as results, video
from gaitbench.bench.cli.options import Force, Fps, Json, Report
from gaitbench.bench.cli.skeleton_options import JointMap, LegLength, Scale, Unit, reading_options
from gaitbench.bench.cli.terminal import emit, harmless, progress_bar

MOST_NOTES = 5

app = typer.Typer(
    name="skeleton",
    help="Detect and name abnormal gait in skeleton recordings. A research aid, not a diagnosis.",
    no_args_is_help=True,
)
app.command()(video.extract)
app.command()(skeleton_measures.distances)
app.command()(skeleton_measures.measures)

Manifest = Annotated[Path, Argument(metavar="MANIFEST", help="A table of path, subject and label.")]
MethodOption = Annotated[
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
Binary = Annotated[bool, Option("--binary", help="Count every label but normal as abnormal.")]
MaxWindows = Annotated[
    int, Option("--max-windows", min=10, help="Thin the training windows to about this many.")
]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="For the forest and the split.")]
Jobs = Annotated[int, Option("--jobs", min=1, help="Processes to work in.")]


@app.command()
def train(
    manifest: Manifest,
    out: Annotated[Path, Option("--out", metavar="MODEL", help="The model file to write.")],
    method: MethodOption = "summary",
    window: Window = None,
    binary: Binary = False,
    joints: Joints = None,
    max_windows: MaxWindows = 6000,
    seed: Seed = 0,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    scale_m: Scale = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Learn the labels; with only `normal`, learn to flag departures."""
    api.files.require_unlisted(out, api.read_manifest(manifest))
    api.files.require_free(out, force=force)
    settings = api.skeleton.SkeletonSettings(
        method, window, _joint_names(joints), max_windows, seed
    )
    examples = _examples(manifest, joint_map, fps, unit, scale_m)
    with progress_bar() as progress:
        labelled = api.skeleton.as_binary(examples) if binary else examples
        model = api.train_skeleton_model(labelled, settings, progress=progress)
    api.save_skeleton_model(model, out, force=force)
    corpus = model.corpus
    emit(
        as_json,
        {**model.settings, **asdict(corpus)},
        f"Wrote {out}: {', '.join(model.labels)}, from {corpus.recordings} recordings.",
        f"Method {method}, window {model.window}, {len(model.joints)} joints.",
        *api.skeleton.limits_of(model),
        *api.skeleton.thinning(corpus.windows_used / corpus.windows_available),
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
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Recordings, or - for a table on standard input."),
    ],
    json_lines: Annotated[
        bool, Option("--json-lines", help="With -: an object for each frame, then the verdict.")
    ] = False,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    scale_m: Scale = None,
    leg_length_m: LegLength = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Give a verdict for each recording and each of its windows, or the reason for none."""
    model = api.load_skeleton_model(model_file)
    reading = reading_options(joint_map, fps, unit, scale_m, leg_length_m)
    if len(files) > 1:
        if report or json_lines or Path("-") in files:
            raise api.InputError("--report, --json-lines and - are for one recording at a time.")
        results.show_each(as_json, model, files, reading)
        return
    if files == [Path("-")]:
        with open(
            sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False
        ) as text:
            frames = api.skeleton.read_lines(text, **reading)
            recording = results.follow(model, frames, as_json=as_json, lines=json_lines)
    else:
        recording = api.read_recording(files[0], **reading)
    found = api.classify(model, recording)
    if report:
        api.skeleton.write_verdict_report(found, model, recording, report, force=force)
    account = api.skeleton.of_verdict(found, model)
    results.show(as_json or json_lines, results.of_verdict(found), account)


@app.command()
def evaluate(
    manifest: Manifest,
    method: MethodOption = "summary",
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
    scale_m: Scale = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Cross-validate, also with the test recordings slowed and sped up."""
    settings = api.skeleton.SkeletonSettings(
        method, window, _joint_names(joints), max_windows, seed
    )
    examples = _examples(manifest, joint_map, fps, unit, scale_m)
    with progress_bar() as progress:
        found = api.evaluate_skeletons(
            examples,
            settings,
            protocol=protocol,
            binary=binary,
            normal_only=normal_only,
            jobs=jobs,
            progress=progress,
        )
    if report:
        api.skeleton.write_evaluation_report(found, report, force=force)
    results.show(as_json, results.of_evaluation(found), api.skeleton.of_evaluation(found))


@app.command()
def windows(
    manifest: Manifest,
    sizes: Annotated[
        list[int] | None, Option("--window", help="Repeat it.  [default: 1, 37, 42, 50, 60]")
    ] = None,
    method: MethodOption = "paper",
    joints: Joints = None,
    max_windows: MaxWindows = 1000,
    seed: Seed = 0,
    jobs: Jobs = 1,
    joint_map: JointMap = None,
    fps: Fps = None,
    unit: Unit = None,
    scale_m: Scale = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare window sizes for normal against abnormal gait, under both protocols."""
    settings = api.skeleton.SkeletonSettings(method, None, _joint_names(joints), max_windows, seed)
    examples = _examples(manifest, joint_map, fps, unit, scale_m)
    with progress_bar() as progress:
        found = api.compare_windows(examples, settings, windows=sizes, jobs=jobs, progress=progress)
    if report:
        api.skeleton.write_windows_report(found, report, force=force)
    results.show(
        as_json,
        {"windows": list(map(results.of_evaluation, found))},
        api.skeleton.of_windows(found),
    )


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
    scale_m: Scale = None,
    report: Report = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Rank single distances by how well each tells normal from abnormal gait."""
    examples = _examples(manifest, joint_map, fps, unit, scale_m)
    with progress_bar() as progress:
        found = api.rank_distances(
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
        api.skeleton.write_relevance_report(found, report, force=force)
    ranking = [{"number": d.number, "name": d.name, "accuracy": d.accuracy} for d in found.ranking]
    results.show(as_json, vars(found) | {"ranking": ranking}, api.skeleton.of_relevance(found, 10))


def _joint_names(text: str | None) -> list[str] | None:
    return api.skeleton.joints_named(text) if text else None


def _examples(manifest: Path, *reading: object) -> list["api.skeleton.Example"]:
    with progress_bar() as progress:
        examples = api.read_examples(manifest, progress=progress, **reading_options(*reading))
    notes = Counter(note for example in examples for note in example.recording.notes)
    for note, count in notes.most_common(MOST_NOTES):
        print(harmless(f"{count} of {len(examples)} recordings: {note}"), file=sys.stderr)
    return examples
