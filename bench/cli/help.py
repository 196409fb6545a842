"""The layout of `--help`: commands grouped by job, whole descriptions, and examples."""

import re
from typing import Any

from typer.core import TyperCommand, TyperGroup

JOBS = {
    "Set up a bench": ("demo", "init", "use", "doctor", "emulate"),
    "Keep it calibrated": ("calibrate", "check", "log", "export-panel"),
    "Measure with light": ("capture", "console", "measure", "sweep"),
    "Work with runs and studies": ("info", "report", "export", "label", "reanalyse"),
    "Prepare walks": ("silhouettes", "manifest", "moments", "fetch-pose-model"),
    "Analyse gait": ("gait", "skeleton"),
}

_EXAMPLES = re.compile(r"\n+Examples?:\n")


class GroupedByJob(TyperGroup):
    """Lists each command under its job, with the whole first paragraph of its docstring."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listed = {name: one for name, one in self.commands.items() if not one.hidden}
        jobs = {} if ctx.parent else JOBS
        others = [name for name in listed if not any(name in names for names in jobs.values())]
        width = max(map(len, listed))
        for job, names in {**jobs, "Commands": others}.items():
            rows = [(n.ljust(width), _purpose(listed[n].help)) for n in names if n in listed]
            if rows:
                with formatter.section(job):
                    formatter.write_dl(rows)
        formatter.write_paragraph()
        formatter.write_text(f"For options and an example: {ctx.command_path} COMMAND --help")


class WithExamples(TyperCommand):
    """Prints the indented lines under `Example:` in a docstring last, and as they are written."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.help, *examples = _EXAMPLES.split(self.help or "")
        self.examples = [line.strip() for line in "".join(examples).splitlines() if line.strip()]

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        if self.examples:
            with formatter.section("Examples" if len(self.examples) > 1 else "Example"):
                formatter.write("".join(f"  {line}\n" for line in self.examples))


def _purpose(text: str | None) -> str:
    return " ".join((text or "").partition("\n\n")[0].split())
