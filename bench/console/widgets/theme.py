"""The dark theme: its colours, and the looks that a widget can take by its `look` property."""

import pyqtgraph as pg
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

BACKGROUND = "#0f1318"
CARD = "#181e26"
FIELD = "#0b0e12"
LINE = "#2c3542"
TEXT = "#dde3ea"
MUTED = "#8f9cad"
FADED = "#586373"
BLUE = "#56b4e9"
GREEN = "#4cc38a"
AMBER = "#e9b44c"
RED = "#ff6369"
VIOLET = "#c79bf2"
PINK = "#ff9ff3"
SERIES = (BLUE, AMBER, GREEN, VIOLET, PINK, TEXT)

STYLE_SHEET = f"""
QLabel[look=heading] {{ color: {MUTED}; font-weight: 600; }}
QLabel[look=muted] {{ color: {MUTED}; }}
QLabel[look=bench] {{ color: {BLUE}; }}
QLabel[look=good] {{ color: {GREEN}; }}
QLabel[look=doubtful] {{ color: {AMBER}; }}
QLabel[look=bad] {{ color: {RED}; }}
QFrame[look=card] {{ background: {CARD}; border-radius: 6px; }}
QFrame[look=alarm] {{ background: #3a1a1e; border: 1px solid {RED}; border-radius: 6px; }}
QFrame[look=notice] {{ background: #14293a; border: 1px solid {BLUE}; border-radius: 6px; }}
QPushButton {{ background: {LINE}; border: 1px solid {LINE}; border-radius: 4px;
              padding: 5px 12px; }}
QPushButton:hover {{ background: #3a4656; }}
QPushButton[look=primary] {{ background: #1c6ea4; color: white; }}
QPushButton:focus {{ border-color: {BLUE}; }}
QPushButton:disabled {{ background: #1d242d; border-color: #1d242d; color: {FADED}; }}
QTabWidget::pane {{ border: none; }}
QTabBar::tab {{ color: {MUTED}; padding: 8px 18px; margin-bottom: 6px;
               border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {TEXT}; border-color: {BLUE}; }}
QTableView {{ background: {CARD}; border: none; }}
QTableView::item {{ padding: 0 6px; }}
QTableView[wordWrap=true]::item {{ padding: 3px 6px; }}
QTableView::item:selected {{ background: #22405a; }}
QPlainTextEdit[readOnly=true] {{ background: {CARD}; border: none; }}
QHeaderView {{ background: {CARD}; }}
QHeaderView::section {{ background: {CARD}; color: {MUTED}; border: none; padding: 4px 8px;
                       border-bottom: 1px solid {LINE}; }}
QProgressBar {{ background: {LINE}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {BLUE}; border-radius: 3px; }}
"""


def rgb(colour: str) -> tuple[int, int, int]:
    known = QColor(colour)
    return known.red(), known.green(), known.blue()


def apply_theme() -> None:
    pg.setConfigOptions(background=CARD, foreground=MUTED, imageAxisOrder="row-major")
    role, palette = QPalette.ColorRole, QPalette(QColor("#1f2630"), QColor(BACKGROUND))
    for written in (role.WindowText, role.Text, role.ButtonText, role.HighlightedText):
        palette.setColor(written, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, written, QColor(FADED))
    palette.setColor(role.Base, QColor(FIELD))
    palette.setColor(role.PlaceholderText, QColor(FADED))
    palette.setColor(role.Highlight, QColor("#1c6ea4"))
    QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
