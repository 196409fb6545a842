"""`gaitbench manifest` and `gaitbench silhouettes`: getting walks ready."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli.options import Force, Fps, Json
from gaitbench.bench.cli.terminal import emit, progress_bar

app = typer.Typer()


@app.command()
def manifest(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The data set's folder.")],
    pattern: Annotated[
        str,
        typer.Option(
            help="Each walk's path within DIR, such as '{subject}/{view}_{walk}'. Also "
            "{condition}, {label}, {walk:d} for digits only, and * for any part of a name."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The manifest to write.")],
    fps: Fps = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """List a data set's walks or recordings in a manifest."""

    entries = api.find_walks(folder, pattern, fps=fps)
    api.write_manifest(entries, out, force=force)
    found = {
        name: sorted({getattr(one, name) for one in entries} - {""})
        for name in api.walks.NAME_COLUMNS
    }
    emit(
        as_json,
        {"manifest": str(out), "rows": len(entries)} | {f"{k}s": v for k, v in found.items()},
        f"Wrote {out}, with {len(entries)} rows.",
        *(
            f"{name} ({len(values)}): {', '.join(values[:8])}{', ...' * (len(values) > 8)}"
            for name, values in found.items()
            if values
        ),
    )


@app.command()
def silhouettes(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", help="Footage from a fixed camera.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
    subject: Annotated[
        str | None, typer.Option(help="The walker's name in the manifest; else the video's.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn a video into masks: one folder for each crossing of the walker."""

    with progress_bar() as progress:
        walks = api.write_silhouettes(video, out, subject=subject, force=force, progress=progress)
    emit(
        as_json,
        {
            "walks": [asdict(walk) for walk in walks],
            "contact_sheet": out / api.walks.CONTACT_SHEET,
            "manifest": out / api.walks.MANIFEST,
        },
        *(
            f"{one.path}: frames {one.first_frame} to {one.last_frame}, at {one.fps:.4g} a second"
            for one in walks
        ),
        f"Check the masks by eye in {out / api.walks.CONTACT_SHEET}. "
        f"{out / api.walks.MANIFEST} lists the walks.",
    )
