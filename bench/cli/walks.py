"""`gaitbench manifest`: listing a data set's walks."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from gaitbench.bench import api
from gaitbench.bench.cli import video
from gaitbench.bench.cli.options import Force, Fps, Json
from gaitbench.bench.cli.terminal import emit

app = typer.Typer()
app.add_typer(video.app)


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
    """List a data set's walks or recordings in a manifest.

    Example:
        gaitbench manifest casia-a --pattern '{subject}/{view}_{walk}' --fps 25 --out walks.csv
    """
    entries = api.find_walks(folder, pattern, fps=fps)
    with suppress(api.InputError, OSError):  # The pattern may match an earlier manifest too.
        api.read_manifest(out, must_exist=False)
        entries = [one for one in entries if not one.path.samefile(out)]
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
