"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import runpy
from pathlib import Path

import pytest
from sybil import Sybil
from sybil.parsers.markdown import PythonCodeBlockParser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = Sybil([PythonCodeBlockParser()])


def name(page):
    return page.name


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if list(EXAMPLES.parse(p))], ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    if page.name == "stages.md":
        pytest.importorskip("termios", reason="needs pseudo-terminals")
    monkeypatch.chdir(tmp_path)
    for example in EXAMPLES.parse(page):
        example.evaluate()


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("docs/tutorials/*.md"))], ids=name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in anchors, f"{file}#{anchor}"


@pytest.mark.slow
def test_the_reference_and_the_notebook_agree_with_their_sources():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["generated"]().items():
        assert path.read_text("utf-8") == text, "Run: python docs/generate.py"


def test_the_index_leads_to_every_page():
    linked = re.findall(r"\]\(([^)#]*)", (ROOT / "docs" / "index.md").read_text("utf-8"))
    pages = {page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md")}
    assert pages - set(linked) == {"index.md"}


def test_every_benchmark_is_indexed():
    indexed = re.findall(r"`(\w+\.py)`", (ROOT / "docs" / "figures.md").read_text("utf-8"))
    assert set(indexed) == {script.name for script in ROOT.glob("tests/benchmarks/*.py")}
