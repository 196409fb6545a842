"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Bench = Annotated[
    str, Option("--bench", metavar="NAME|FILE", help="A shipped profile's name, or a YAML file.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override one profile key.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Force = Annotated[bool, Option("--force", help="Replace an existing output.")]
Fps = Annotated[float | None, Option("--fps", help="The source's frames per second.")]
Report = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Also write a page of plots.")
]
