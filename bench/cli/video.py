"""The commands that start from footage: `silhouettes`, `fetch-pose-model`, `skeleton extract`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Force, Json
from gaitbench.bench.cli.terminal import emit, progress_bar

app = typer.Typer()

Video = Annotated[Path, typer.Argument(metavar="VIDEO", help="Footage of someone walking.")]
FilmedFps = Annotated[
    float | None, typer.Option("--fps", help="The rate at which it was filmed, as for slow motion.")
]


@app.command()
def silhouettes(
    video: Video,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    subject: Annotated[
        str | None, typer.Option(help="The walker's name in the manifest; else the video's.")
    ] = None,
    fps: FilmedFps = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn a video into masks: one folder for each walk in it.

    Example:
        gaitbench silhouettes hall.mp4 --subject ann --out hall
    """
    with progress_bar() as progress:
        walks = api.write_silhouettes(
            video, out, subject=subject, fps=fps, force=force, progress=progress
        )
    emit(
        as_json,
        {
            "walks": [asdict(walk) for walk in walks],
            "contact_sheet": out / api.walks.CONTACT_SHEET,
            "manifest": out / api.walks.MANIFEST,
        },
        *(
            f"{one.path}: {one.subject}, frames {one.first_frame} to {one.last_frame}, "
            f"at {one.fps:.4g} a second"
            for one in walks
        ),
        *dict.fromkeys(note for one in walks for note in one.notes),
        f"Check the masks by eye in {out / api.walks.CONTACT_SHEET}. "
        f"{out / api.walks.MANIFEST} lists the walks.",
    )


@app.command()
def fetch_pose_model(
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Another address of the same file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Download Google's MediaPipe pose model (9 MB, Apache 2.0), which finds people in video.

    Example:
        gaitbench fetch-pose-model
    """
    path = api.walks.fetch_pose_model(mirror)
    emit(as_json, {"model": path}, f"The pose model is in {path}.")


def extract(
    video: Video,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
    crossing: Annotated[
        int | None, typer.Option(help="Which of the video's walks, from 1.  [default: the longest]")
    ] = None,
    fps: FilmedFps = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a walker's joints from a video, as a table that the other commands read.

    Example:
        gaitbench skeleton extract hall.mp4 --out ann.csv
    """
    with progress_bar() as progress:
        walk = api.walks.extract_skeleton(
            video, out, crossing=crossing, fps=fps, force=force, progress=progress
        )
    emit(
        as_json,
        {"out": out, **asdict(walk)},
        f"Wrote {out}: walk {walk.crossing} of {walk.crossings}, "
        f"frames {walk.first_frame} to {walk.last_frame}.",
        "Lengths are those of a person of usual size, and depth is rough."
        + " The camera moves, so the table holds no travel." * walk.moving_camera,
    )
