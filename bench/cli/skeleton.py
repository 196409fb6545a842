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
    Literal["summary", "paper"] | None,
    Option(
        "--method",
        help="Statistics along the body's axes, or the paper's raw distances.  "
        "[default: summary; paper with --distance, and for `windows`]",
    ),
]
Distance = Annotated[
    str | None,
    Option(
        "--distance",
        metavar="JOINT-JOINT|NUMBER",
        help="Use the paper's method on this one distance, such as AnkleLeft-AnkleRight or 179.",
    ),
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
    method: MethodOption = None,
    distance: Distance = None,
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
    """Train a model on labelled recordings.

    If every recording is labelled `normal`, the model learns to flag departures from normal gait.

    Examples:
        gaitbench skeleton train gaits.csv --out gaits.model
        gaitbench skeleton train gaits.csv --binary --distance AnkleLeft-AnkleRight --out a.model
    """
    api.files.require_unlisted(out, api.read_manifest(manifest))
    api.files.require_free(out, force=force)
    settings = _settings(method, distance, window, joints, max_windows, seed)
    examples = _examples(manifest, joint_map, fps, unit, scale_m)
    with progress_bar() as progress:
        labelled = api.skeleton.as_binary(examples) if binary else examples
        model = api.train_skeleton_model(labelled, settings, progress=progress)
    api.save_skeleton_model(model, out, force=force)
    learnt = model.training_set
    emit(
        as_json,
        {**model.settings, **asdict(learnt)},
        f"Wrote {out}.",
        api.skeleton.of_model(model),
        *api.skeleton.closed_set_note(model),
        *api.skeleton.thinning(learnt.windows_used / learnt.windows_available),
        *(
            [f"Left out, with no whole window of walking: {learnt.unused}."]
            if learnt.unused
            else []
        ),
        str(learnt.faults),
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
    """Say whether each recording's gait is normal, or which trained gait it is.

    A recording that the model cannot judge, such as one from another capture system, gets no
    label but a reason.

    Example:
        gaitbench skeleton classify gaits.model walk.csv --report walk.html
    """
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
    method: MethodOption = None,
    distance: Distance = None,
    window: Window = None,
    protocol: Protocol = "subject",
    folds: Annotated[
        int | None,
        Option("--folds", min=2, help="Leave out so many groups of subjects, not each subject."),
    ] = None,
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
    """Measure how often a model would be right about people whom it has not seen.

    The tests are repeated with the recordings slowed and sped up, to show that pace alone does
    not give the labels away.

    Examples:
        gaitbench skeleton evaluate gaits.csv --report evaluation.html
        gaitbench skeleton evaluate patients.csv --folds 5
    """
    settings = _settings(method, distance, window, joints, max_windows, seed)
    examples = _examples(manifest, joint_map, fps, unit, scale_m)
    with progress_bar() as progress:
        found = api.evaluate_skeletons(
            examples,
            settings,
            protocol=protocol,
            folds=folds,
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
    method: MethodOption = None,
    distance: Distance = None,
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
    """Compare window sizes for normal against abnormal gait, as Meng et al. do.

    Example:
        gaitbench skeleton windows gaits.csv --window 1 --window 60 --report windows.html
    """
    settings = _settings(method or "paper", distance, None, joints, max_windows, seed)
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
    """Rank single distances by how well each tells normal from abnormal gait.

    Example:
        gaitbench skeleton relevance gaits.csv --report distances.html
    """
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


def _settings(
    method: Literal["summary", "paper"] | None,
    distance: str | None,
    window: int | None,
    joints: str | None,
    max_windows: int,
    seed: int,
) -> "api.skeleton.SkeletonSettings":
    method = method or ("summary" if distance is None else "paper")
    return api.skeleton.SkeletonSettings(
        method, window, _joint_names(joints), max_windows, seed, distance
    )


def _joint_names(text: str | None) -> list[str] | None:
    return api.skeleton.joints_named(text) if text else None


def _examples(manifest: Path, *reading: object) -> list["api.skeleton.Example"]:
    with progress_bar() as progress:
        examples = api.read_examples(manifest, progress=progress, **reading_options(*reading))
    notes = Counter(note for example in examples for note in example.recording.notes)
    for note, count in notes.most_common(MOST_NOTES):
        print(harmless(f"{count} of {len(examples)} recordings: {note}"), file=sys.stderr)
    return examples
