"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option


def _html_only(path: Path | None) -> Path | None:
    """Under another suffix a page would not open, and with --force might replace an input."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise BadParameter(f"{path} must end in .html or .htm.")
    return path


BENCH_METAVAR = "NAME|FILE"
Bench = Annotated[
    str,
    Option(
        "--bench",
        metavar=BENCH_METAVAR,
        show_default=False,
        help="A shipped profile's name, or a YAML file.  [default: see `gaitbench use`]",
    ),
]
"""If it is not given, `Command` puts the user's default bench in its place."""
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override one profile key.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Force = Annotated[bool, Option("--force", help="Replace an existing output.")]
Fps = Annotated[float | None, Option("--fps", help="The source's frames per second.")]
NoClean = Annotated[
    bool, Option("--no-clean", help="Take masks as they are, with every lit pixel.")
]
Order = Annotated[
    int, Option("--order", metavar="N", help="Add normalised central moments to order N, up to 8.")
]
Zernike = Annotated[
    int | None,
    Option("--zernike", metavar="N", help="Add Zernike magnitudes to order N, up to 10."),
]
Report = Annotated[
    Path | None,
    Option(
        "--report", metavar="FILE.html", callback=_html_only, help="Also write a page of plots."
    ),
]
