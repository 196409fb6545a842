"""Asking the operator for files."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

ANY_FILE = "All files (*)"


def file_kinds(name: str, suffixes: tuple[str, ...]) -> str:
    return f"{name} ({' '.join(f'*{suffix}' for suffix in suffixes)});;{ANY_FILE}"


def ask_files(parent: QWidget, title: str, kinds: str = ANY_FILE) -> list[Path]:
    return [Path(name) for name in QFileDialog.getOpenFileNames(parent, title, "", kinds)[0]]


def ask_file(parent: QWidget, title: str, kinds: str = ANY_FILE) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, "", kinds)
    return Path(name) if name else None


def ask_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def ask_output(parent: QWidget, title: str, suggested: Path) -> tuple[Path, bool] | None:
    """Return a file with the suggested suffix, and whether the operator agreed to replace it."""
    suffix = suggested.suffix
    name, _ = QFileDialog.getSaveFileName(parent, title, str(suggested), f"{title} (*{suffix})")
    if not name:
        return None
    if Path(name).suffix.lower() == suffix:
        return Path(name), Path(name).exists()
    return Path(name + suffix), False  # The dialog has not asked about this name.
