"""Labels, buttons, cards and tables in the console's style. Text is never read as markup."""

from collections.abc import Callable, Iterable, Sequence
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from gaitbench.bench.console.widgets import theme

STRETCH = None
Part = QWidget | QLayout | None | tuple[QWidget | QLayout, int]
"""A widget or layout, alone or with its share of the spare room; or `STRETCH`."""


class TabView(QWidget):
    """A tab. News only changes its state; `redraw` is called often while it is in sight."""

    def redraw(self) -> None:
        pass


class Text(QLabel):
    def __init__(self, text: str = "", look: str = "", *, scale: float = 1) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        if scale != 1:
            self.setStyleSheet(f"font-size: {self.font().pointSizeF() * scale:.0f}pt")
        self.say(text, look)

    def say(self, text: str, look: str | None = None) -> None:
        self.setText(text)
        if look is not None:
            set_look(self, look)


class Paragraph(Text):
    """Wraps, can be copied, and never widens the window."""

    def __init__(self, text: str = "", look: str = "", *, scale: float = 1) -> None:
        super().__init__(text, look, scale=scale)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)


class Caption(Text):
    """One line that changes often, so it never asks for room. A very long name loses its middle."""

    def __init__(self, text: str = "", look: str = "muted", *, scale: float = 1) -> None:
        super().__init__(text, look, scale=scale)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def say(self, text: str, look: str | None = None) -> None:
        super().say(text, look)
        self.setToolTip(tip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class BigFigure(QLabel):
    """A number as large as its room allows, to be read from across the table."""

    def __init__(self) -> None:
        super().__init__("–")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(70)

    def paintEvent(self, event: QPaintEvent) -> None:
        font = QFont(self.font())
        font.setBold(True)
        characters = max(len(self.text()), 6)
        font.setPixelSize(max(1, int(min(0.9 * self.height(), 1.5 * self.width() / characters))))
        with QPainter(self) as painter:
            painter.setFont(font)
            painter.setPen(QColor(theme.LINE if self.text() == "–" else theme.TEXT))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.text())


class Card(QFrame):
    """A titled panel. `beside` goes to the right of the title."""

    def __init__(self, title: str, *parts: Part, beside: Sequence[Part] = (STRETCH,)) -> None:
        super().__init__()
        set_look(self, "card")
        self.title = Text(title, "heading")
        layout = column(row(self.title, *beside), *parts)
        layout.setContentsMargins(12, 8, 12, 10)
        self.setLayout(layout)


class TextTable(QTableWidget):
    """A few rows to read and select."""

    def __init__(self, *headings: str) -> None:
        super().__init__(0, len(headings))
        self.setHorizontalHeaderLabels(headings)
        style_table(self)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)

    def wrap_rows(self) -> None:
        """Let the last column's text take as many lines as it needs."""
        fitted, last = QHeaderView.ResizeMode.ResizeToContents, self.columnCount() - 1
        self.setWordWrap(True)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setSectionResizeMode(last, QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setSectionResizeMode(fitted)

    def fill(self, rows: Sequence[Sequence[str]]) -> None:
        self.setRowCount(len(rows))
        for number, cells in enumerate(rows):
            self.fill_row(number, cells)

    def fill_row(self, number: int, cells: Sequence[str], colour: str = theme.TEXT) -> None:
        for at, cell in enumerate(cells):
            item = QTableWidgetItem(cell)
            item.setForeground(QColor(colour))
            item.setToolTip(tip(cell))
            self.setItem(number, at, item)


def style_table(table: QTableView) -> None:
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 10)
    header = table.horizontalHeader()
    header.setStretchLastSection(True)
    header.setHighlightSections(False)
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)


def tip(text: str) -> str:
    """Return a tool tip that shows `text` as it is. Qt would take any tags in it for markup."""
    return f"<p>{escape(text)}</p>" if text else ""


def set_look(widget: QWidget, look: str) -> None:
    if widget.property("look") != look:
        widget.setProperty("look", look)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def button(text: str, action: Callable[[], object], look: str = "") -> QPushButton:
    pushed = QPushButton(text)
    pushed.clicked.connect(lambda: action())
    set_look(pushed, look)
    return pushed


def choice(
    options: Iterable[str], chosen: str = "", action: Callable[[], object] | None = None
) -> QComboBox:
    box = QComboBox()
    box.addItems(list(options))
    box.setCurrentText(chosen)
    if action:
        box.currentIndexChanged.connect(lambda _: action())
    return box


def number_box(unit: str, decimals: int, most: float, *, unset: str = "–") -> QDoubleSpinBox:
    """Return a box that shows `unset` in place of its least value."""
    box = QDoubleSpinBox(suffix=unit, decimals=decimals)
    box.setMaximum(most)
    box.setSpecialValueText(unset)
    box.setKeyboardTracking(False)  # Or typing 135 would turn a stage to 1, and then to 13.
    return box


def legend(*entries: tuple[str, str]) -> list[Text]:
    """Return a label in its colour for each (text, colour)."""
    labels = [Text(text) for text, _ in entries]
    for label, (_, colour) in zip(labels, entries, strict=True):
        label.setStyleSheet(f"color: {colour}; padding-left: 6px")
    return labels


def form(*fields: tuple[str, QWidget | QLayout]) -> QFormLayout:
    layout = QFormLayout()
    for name, field in fields:
        layout.addRow(name, field)
    return layout


def row(*parts: Part) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts)


def column(*parts: Part) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts)


def side_panel(*parts: Part, characters: int = 44) -> QWidget:
    """Return a column of a fixed width."""
    panel = QWidget()
    panel.setLayout(column(*parts))
    panel.setFixedWidth(characters * panel.fontMetrics().horizontalAdvance("0"))
    return panel


def _filled(layout: QBoxLayout, parts: Iterable[Part]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(8)
    for part in parts:
        content, share = part if isinstance(part, tuple) else (part, 0)
        if content is None:
            layout.addStretch(1)
        elif isinstance(content, QWidget):
            layout.addWidget(content, share)
        else:
            layout.addLayout(content, share)
    return layout
