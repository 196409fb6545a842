"""Write the pages that have another source: the reference, and the lab class as a notebook."""

import inspect
import re
import textwrap
from pathlib import Path

import jupytext

from gaitbench.bench import api
from gaitbench.calibration import result
from gaitbench.calibration.routine import Routine

DOCS = Path(__file__).parent
TOPICS = {
    "Benches": ("config", "drivers"),
    "Calibration": (
        "calibration",
        "bench.capture.alignment",
        "bench.report.calibration",
        "bench.report.logbook",
    ),
    "Walks": ("analysis.files", "analysis.masks", "analysis.video", "bench.workflows.silhouettes"),
    "Measuring": ("bench.capture", "bench.workflows"),
    "Runs and moments": ("bench.runs", "bench.report", "analysis.moments"),
    "Studies": ("bench.studies", "bench.report.study", "bench.runs.labelling"),
    "Gait": ("analysis.gait", "bench.workflows.histories"),
    "Skeletons": ("analysis.skeleton",),
    "Simulation": ("sim", "bench.workflows.synthetic_skeletons"),
    "Errors": ("analysis.errors", "calibration.errors", "config.errors", "drivers.errors"),
}
"""A name belongs to the topic with the longest prefix of its module."""
RIG_METHODS = ("grab", "show", "expose", "set_region", "set_exposure", "rotate_to")
EVIDENCE = ("Result", "Reading", "Sweep", "Series", "Map", "RigSettings")
STARS = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
UNLISTED = {"self", "kind", "force", "progress", "listener", "control"}
"""Parameters that nobody passes, or that the page on Python explains once."""
CONSTANTS = {
    "COLUMNS": "The names of the 24 moments in each row of a moments table.",
    "TEST_PATTERNS": "The names of the patterns that can be shown while aligning.",
}
INTRODUCTION = (
    "This page lists everything in `gaitbench.bench.api`, by topic. For an example, and for the "
    "arguments that most functions share, see [From Python](python.md). A parameter that ends in "
    "`=` is optional. Each entry is the first sentence of a docstring, and `help(api.capture)` "
    "prints the whole of one."
)


def topic_of(value):
    module = value.__module__.removeprefix("gaitbench.")
    fitting = [(len(p), topic) for topic, ps in TOPICS.items() for p in ps if module.startswith(p)]
    return max(fitting)[1]


def call(name, value):
    """Required parameters, and then the optional ones, which end in `=`."""
    if value in (api.Truth, api.Calibration, api.Rig, result.Result) or (
        inspect.isclass(value) and issubclass(value, Exception)
    ):
        return name  # These are received, raised or extended rather than built.
    parameters = [
        STARS.get(one.kind, "") + one.name + "=" * (one.default is not one.empty)
        for one in inspect.signature(value).parameters.values()
        if one.name not in UNLISTED
    ]
    return f"{name}({', '.join(parameters)})"


def entry(name, value):
    sentence = re.split(r"(?<=\.)\s", (value.__doc__ or "").strip())[0]
    if len(sentence.split()) < 3 or sentence.startswith("Raises"):
        raise ValueError(f"The docstring of {name} must begin by saying what it does.")
    shown = name if inspect.ismodule(value) else call(name, value)
    line = " ".join(f"- `{shown}`: {sentence}".split())
    return textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False)


def reference():
    named = {name: getattr(api, name) for name in sorted(api.__all__, key=str.lower)}
    sections = {topic: [] for topic in TOPICS}
    for name, value in named.items():
        if callable(value):
            sections[topic_of(value)].append(entry(name, value))
    sections["For a routine's author"] = [
        "The classes are in `gaitbench.calibration.result`. See"
        " [an example](calibration.md#writing-a-routine).\n",
        *(entry(name, getattr(result, name)) for name in EVIDENCE),
        entry("run", Routine.run),
        *(entry(f"rig.{name}", getattr(api.Rig, name)) for name in RIG_METHODS),
    ]
    sections["Modules and constants"] = [
        "These modules hold the types of the results, and what only a front end needs.\n",
        *(entry(name, value) for name, value in named.items() if inspect.ismodule(value)),
        *(f"- `{name}`: {meaning}" for name, meaning in CONSTANTS.items()),
    ]
    parts = [
        "# Python reference",
        textwrap.fill(INTRODUCTION, 100),
        *(f"## {topic}\n\n" + "\n".join(entries) for topic, entries in sections.items()),
    ]
    return "\n\n".join(parts) + "\n"


def notebook(page):
    cells = jupytext.read(page, fmt="md")
    cells.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    for number, cell in enumerate(cells.cells):
        cell.id = f"cell-{number}"  # Or each would be random.
    return jupytext.writes(cells, fmt="ipynb") + "\n"


def generated():
    """Return the text that each file should hold."""
    lab_class = DOCS / "tutorials" / "lab-class.md"
    return {
        DOCS / "reference.md": reference(),
        lab_class.with_suffix(".ipynb"): notebook(lab_class),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")
