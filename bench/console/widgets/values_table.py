"""One picture's or frame's moments, optical beside digital."""

from collections.abc import Sequence

from gaitbench.bench.console.widgets.basics import TextTable


class ValuesTable(TextTable):
    def __init__(self) -> None:
        super().__init__("", "Optical ± sd", "Digital")
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)

    def show_moments(self, rows: Sequence[tuple[str, str, str, str]]) -> None:
        self.fill([(name, f"{optical} {sd}", digital) for name, optical, sd, digital in rows])
