import html
import re

import numpy as np
import pytest

from gaitbench.analysis.masks.sources import source_from_masks
from gaitbench.bench.report.run import write_run_report
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.summary import summarise
from gaitbench.bench.runs.writer import appending
from gaitbench.config.loading import load_profile

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def page(finished_run, tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "walk.html"
    write_run_report(finished_run, out)
    return out.read_text(encoding="utf-8")


def test_the_verdict_comes_first_and_says_that_the_bench_is_simulated(page, finished_run):
    summary = summarise(finished_run)
    opening = page[page.index("</h1>") : page.index("<table>")]
    assert summary.verdict.text in opening
    assert "simulated bench" in opening
    assert f"{summary.agreement.order3.error:.2%}" in page


def test_the_page_is_self_contained_and_notes_stay_text(page, home):
    assert str(home.parent) not in page
    assert [source[:15] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == [
        "data:image/png;"
    ] * 4
    assert "<script>" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_flagged_frames_are_listed(page):
    listed = re.findall(r">(empty|unreadable|at-edge)</td><td>(\d+)<", page)
    assert listed == [("empty", "3"), ("unreadable", "5"), ("at-edge", "7")]


def test_the_profile_on_the_page_is_the_one_that_was_used(page, tmp_path):
    text = html.unescape(re.findall(r"<pre>(.*?)</pre>", page, re.DOTALL)[-1])
    (tmp_path / "bench.yaml").write_text(text, encoding="utf-8")
    used = load_profile("sim", ["sim.noise_seed=1"])
    assert load_profile(tmp_path / "bench.yaml").model_dump() == used.model_dump()


def test_a_run_with_no_body_has_a_page_that_says_so(measure, tmp_path):
    source = source_from_masks(np.zeros((3, 20, 20), bool), "nobody", None)
    write_run_report(open_run(measure(source, tmp_path / "a.run").run), tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "No frame has a body" in page
    assert "0 to 2" in page


def test_a_swamped_run_shows_the_leak(measure, tiny_walk, tmp_path):
    swamped = measure(tiny_walk, tmp_path / "a.run", "measurement.stripes=false", method="direct")
    write_run_report(open_run(swamped.run), tmp_path / "a.html")
    assert swamped.statuses == {"swamped": 3}
    assert "What the camera saw" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_run_at_a_rate_says_so_and_how_to_repeat_it(run_copy, page, tmp_path):
    with appending(run_copy, open_run(run_copy).header.model_copy(update={"rate": "max"})):
        pass
    write_run_report(open_run(run_copy), tmp_path / "a.html")
    at_rate = (tmp_path / "a.html").read_text(encoding="utf-8")
    for words in ("at the rate max", "--rate max"):
        assert (words in at_rate, words in page) == (True, False)
