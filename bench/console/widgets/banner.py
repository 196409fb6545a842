"""The strip in which a message stays until it is dealt with."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QFrame, QPushButton

from gaitbench.bench.console.widgets.basics import Paragraph, button, row, set_look, tip

NextSteps = Mapping[str, Callable[[], object]]
"""Buttons by their text."""

MAX_CHARACTERS = 900


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.message = Paragraph()
        self.next_steps: dict[str, QPushButton] = {}
        self._buttons = row()
        layout = row((self.message, 1), self._buttons, button("Dismiss", self.hide))
        layout.setContentsMargins(12, 6, 8, 6)
        self.setLayout(layout)
        self.hide()

    def alarm(self, text: str, next_steps: NextSteps) -> None:
        self._show(text, "alarm", next_steps)

    def notice(self, text: str, next_steps: NextSteps | None = None) -> None:
        self._show(text, "notice", next_steps or {})

    def _show(self, text: str, look: str, next_steps: NextSteps) -> None:
        too_long = len(text) > MAX_CHARACTERS
        self.message.say(text[:MAX_CHARACTERS] + "…" * too_long)
        self.message.setToolTip(tip(text) if too_long else "")
        for old in self.next_steps.values():
            old.hide()
            old.deleteLater()
        self.next_steps = {name: button(name, self.hide, "primary") for name in next_steps}
        for name, next_step in self.next_steps.items():
            next_step.clicked.connect(lambda *, action=next_steps[name]: action())
            self._buttons.addWidget(next_step)
        set_look(self, look)
        self.show()
