import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

QUEUE_SAMPLE = Path(__file__).parents[2] / "formats" / "queue-v1.json"
NO_GUI = "needs the extra `gui`"
MAIN = "from gaitbench.bench.cli.main import main; sys.argv[1:] = ['console']; main()"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8")


def test_a_missing_extra_is_named():
    done = python(f"import sys; sys.modules['PySide6'] = None; {MAIN}")
    assert done.returncode == 2
    assert "gaitbench[gui]" in done.stderr


def test_only_the_window_imports_qt():
    modules = ("bench_process", "bench_jobs", "align_jobs", "file_jobs", "skeleton_jobs")
    imports = "import gaitbench.bench.cli.main; "
    imports += "; ".join(f"import gaitbench.bench.console.{module}" for module in modules)
    assert python(f"import sys; {imports}; print('PySide6' in sys.modules)").stdout == "False\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_no_screen_is_a_message(gaitbench):
    pytest.importorskip("PySide6", reason=NO_GUI)
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    assert "needs a screen" in gaitbench("console", status=2, env=environment).stderr


def test_a_bad_run_is_refused_before_any_window(gaitbench, tmp_path):
    pytest.importorskip("PySide6", reason=NO_GUI)
    (tmp_path / "a.run").write_text("not a run")
    assert "not a gaitbench run" in gaitbench("console", tmp_path / "a.run", status=2).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_closes_the_window_tidily_and_keeps_the_last_queue(tmp_path, monkeypatch):
    pytest.importorskip("PySide6", reason=NO_GUI)
    monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path))
    queue = Path(shutil.copy(QUEUE_SAMPLE, tmp_path / "console-queue.json"))
    once_shown = (
        "import signal, sys; from PySide6 import QtCore, QtWidgets; app = QtWidgets.QApplication();"
        f"QtCore.QTimer.singleShot(0, lambda: signal.raise_signal({signal.SIGINT}));"
    )
    done = python(once_shown + MAIN)  # It returns only when every process has left the pipes.
    assert done.returncode == 130, done.stderr
    assert "Traceback" not in done.stderr
    assert json.loads(queue.read_bytes())["walks"][0]["labels"]["subject"] == "Zoë"
