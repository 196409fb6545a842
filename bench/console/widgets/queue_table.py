"""The queue of walks as a table."""

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    Qt,
)
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPalette, QResizeEvent
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTableView

from gaitbench.bench.api.capturing import QueuedWalk
from gaitbench.bench.console.widgets import theme
from gaitbench.bench.console.widgets.basics import style_table, tip

Index = QModelIndex | QPersistentModelIndex
ItemRole = Qt.ItemDataRole

HEADINGS = ("Walk", "Subject", "View", "Condition", "Frames", "State", "Run, or why there is none")
WIDEST_CHARACTERS = 28
COLOURS = {
    "waiting": theme.MUTED,
    "measuring": theme.BLUE,
    "good": theme.GREEN,
    "stopped": theme.AMBER,
    "doubtful": theme.AMBER,
}
INVITATION = "Drop masks, TIFF or .npy stacks, videos, manifests or a folder of walks here."


class _Model(QAbstractTableModel):
    def __init__(self, walks: list[QueuedWalk]) -> None:
        super().__init__()
        self.walks = walks

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.walks)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        across = orientation == Qt.Orientation.Horizontal
        return HEADINGS[section] if across and role == ItemRole.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> object:
        walk, heading = self.walks[index.row()], HEADINGS[index.column()]
        if role == ItemRole.DisplayRole:
            return _cells(walk)[index.column()]
        if role == ItemRole.ToolTipRole:
            return tip(str(walk.path or "") if heading == "Walk" else walk.remark)
        if role == ItemRole.ForegroundRole and heading == "State":
            return QColor(COLOURS.get(walk.state, theme.RED))
        return None


class _KeepColour(QStyledItemDelegate):
    """A state keeps its colour in a selected row."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.palette.setBrush(QPalette.ColorRole.HighlightedText, option.palette.text())


class QueueTable(QTableView):
    """Shows a list that others change. Add and remove rows through it, and `refresh` otherwise."""

    def __init__(self, walks: list[QueuedWalk]) -> None:
        super().__init__()
        self._walks, self._model = walks, _Model(walks)
        self.setModel(self._model)
        style_table(self)
        self.setWordWrap(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setItemDelegate(_KeepColour(self))
        self.horizontalHeader().setResizeContentsPrecision(0)  # Only the rows in sight count.
        self.verticalScrollBar().valueChanged.connect(self.refresh)

    @property
    def chosen(self) -> list[QueuedWalk]:
        selection = self.selectionModel().selection()  # `selectedRows` is slow on a long queue.
        spans = map(selection.at, range(selection.size()))
        rows = {at for span in spans for at in range(span.top(), span.bottom() + 1)}
        return [self._walks[at] for at in sorted(rows)]

    def append(self, walks: list[QueuedWalk]) -> None:
        if walks:
            first = len(self._walks)
            self._model.beginInsertRows(QModelIndex(), first, first + len(walks) - 1)
            self._walks += walks
            self._model.endInsertRows()

    def remove(self, walks: list[QueuedWalk]) -> None:
        gone = set(map(id, walks))
        self.clearSelection()
        self._model.beginResetModel()
        self._walks[:] = [walk for walk in self._walks if id(walk) not in gone]
        self._model.endResetModel()

    def choose_last(self, count: int) -> None:
        flag, last = QItemSelectionModel.SelectionFlag, len(self._walks) - 1
        first = max(last + 1 - count, 0)
        rows = QItemSelection(self._model.index(first, 0), self._model.index(last, 0))
        self.selectionModel().select(rows, flag.ClearAndSelect | flag.Rows)
        self.scrollToBottom()

    def refresh(self) -> None:
        """Fit the cells in sight to their text, and draw them."""
        widest = WIDEST_CHARACTERS * self.fontMetrics().horizontalAdvance("0")
        for at in range(len(HEADINGS) - 1):
            wanted = max(self.sizeHintForColumn(at), self.horizontalHeader().sectionSizeHint(at))
            self.setColumnWidth(at, min(wanted, widest))
        at, usual = max(self.rowAt(0), 0), self.verticalHeader().defaultSectionSize()
        while at < len(self._walks) and self.rowViewportPosition(at) < self.height():
            self.setRowHeight(at, max(self.sizeHintForRow(at), usual))
            at += 1
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._walks:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.MUTED))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, INVITATION)


def _cells(walk: QueuedWalk) -> tuple[str, ...]:
    labels, run = walk.labels, walk.run.name if walk.run else walk.remark
    frames = (
        f"{walk.done} of {walk.frames}"
        if walk.run and walk.frames
        else str(walk.frames or walk.done or "")
    )
    name = walk.name if walk.number else labels.walk or walk.name
    return name, labels.subject, labels.view, labels.condition, frames, walk.state, run
