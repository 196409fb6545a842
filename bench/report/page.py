"""One self-contained HTML page from a template and figures. Users' text stays text."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from gaitbench.analysis.files.output import writing
from gaitbench.bench.report.plot_files import save_if_asked

STYLE = {
    "axes.prop_cycle": cycler(
        color=["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]
    ),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # A name with dollar signs is a name.
    "axes.formatter.use_mathtext": False,
}


@contextmanager
def plot_style() -> Iterator[None]:
    """Draw figures inside this, as a `with` block or as a decorator."""
    with matplotlib.style.context(STYLE):
        yield


@plot_style()
def png_of(figure: Figure) -> bytes:
    """Draw a figure as the contents of a PNG file."""
    save_if_asked(figure)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130, pil_kwargs={"compress_level": 3})
    return image.getvalue()


def _png_uri(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(png_of(figure)).decode()


def write_page(template: str, out: Path | str, *, force: bool, **values: object) -> None:
    """Render a template that extends `base.html`. Its filter `png` embeds a figure."""
    pages = Environment(
        loader=PackageLoader("gaitbench.bench.report"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["png"] = _png_uri
    with writing(Path(out), force=force, private=True) as scratch, plot_style():
        html = pages.get_template(template).render(version=version("gaitbench"), **values)
        scratch.write_text(html, encoding="utf-8")
