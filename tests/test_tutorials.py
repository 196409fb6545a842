"""The tutorials work as typed, and print what they show.

A `python` block is run, and so is each command of an `sh` block. A `text` block holds lines of the
last block's output, in which `...` is any words.
"""

import re
import shlex
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sybil import Sybil
from sybil.parsers.markdown import CodeBlockParser, PythonCodeBlockParser

from gaitbench.bench.cli.main import main

pytestmark = pytest.mark.slow

TUTORIALS = sorted(Path(__file__).parents[1].glob("docs/tutorials/*.md"))
NUMBER = r"(\d+\.?\d*)"
TOLERANCE = 0.06
"""For the numbers shown, which vary with the noise."""


class Terminal:
    def __init__(self, capsys, monkeypatch):
        self.capsys, self.monkeypatch, self.output = capsys, monkeypatch, ""

    def run(self, block):
        self.capsys.readouterr()
        for line in block.parsed.splitlines():
            self.monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
            assert sys.argv[0] == "gaitbench"
            with pytest.raises(SystemExit) as ended:
                main()
            assert (ended.value.code or 0) == line.endswith("# exits with 1"), line
        self.output = " ".join("".join(self.capsys.readouterr()).replace("\\", "/").split())

    def shows(self, block):
        for line in block.parsed.splitlines():
            words = re.split(r"\d+\.?\d*", " ".join(line.split()))
            pattern = NUMBER.join(map(re.escape, words)).replace(re.escape("..."), ".*?")
            found = re.search(pattern, self.output)
            assert found, f"{line!r} is not in {self.output!r}"
            shown = [float(number) for number in re.findall(NUMBER, line)]
            assert list(map(float, found.groups())) == pytest.approx(shown, rel=TOLERANCE), line


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """One data folder, and so one calibration, for all the tutorials, and repeatable noise."""
    seeded = np.random.default_rng
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAITBENCH_HOME", str(tmp_path_factory.mktemp("reader")))
        patch.setattr(
            np.random, "default_rng", lambda seed=None: seeded(0 if seed is None else seed)
        )
        patch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
        plt.switch_backend("agg")
        yield
    plt.close("all")


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_reader_can_follow(page, reader, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    terminal = Terminal(capsys, monkeypatch)
    blocks = [CodeBlockParser("sh", terminal.run), CodeBlockParser("text", terminal.shows)]
    for example in Sybil([PythonCodeBlockParser(), *blocks]).parse(page):
        example.evaluate()
    for opened in re.findall(r"[Oo]pen `([^`]+)`", page.read_text("utf-8")):
        assert Path(opened).is_file()
