"""The strip in which a message stays until it is dealt with."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QFrame, QPushButton

from gaitbench.bench.console.widgets.basics import Paragraph, button, row, set_look, tip

WaysOn = Mapping[str, Callable[[], object]]
"""Buttons by their text."""

MAX_CHARACTERS = 900


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.message = Paragraph()
        self.ways_on: dict[str, QPushButton] = {}
        self._buttons = row()
        layout = row((self.message, 1), self._buttons, button("Dismiss", self.hide))
        layout.setContentsMargins(12, 6, 8, 6)
        self.setLayout(layout)
        self.hide()

    def alarm(self, text: str, ways_on: WaysOn) -> None:
        self._show(text, "alarm", ways_on)

    def notice(self, text: str, ways_on: WaysOn | None = None) -> None:
        self._show(text, "notice", ways_on or {})

    def _show(self, text: str, look: str, ways_on: WaysOn) -> None:
        too_long = len(text) > MAX_CHARACTERS
        self.message.say(text[:MAX_CHARACTERS] + "…" * too_long)
        self.message.setToolTip(tip(text) if too_long else "")
        for old in self.ways_on.values():
            old.hide()
            old.deleteLater()
        self.ways_on = {name: button(name, self.hide, "primary") for name in ways_on}
        for name, way_on in self.ways_on.items():
            way_on.clicked.connect(lambda *, action=ways_on[name]: action())
            self._buttons.addWidget(way_on)
        set_look(self, look)
        self.show()
