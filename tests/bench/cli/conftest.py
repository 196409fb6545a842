import sys

import pytest

from gaitbench.bench.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command in this process, and return its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gaitbench.drivers.doctor.list_screens", lambda display: [])

    def run_one(*words):
        monkeypatch.setattr(sys, "argv", ["gaitbench", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    return run_one
