import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.listing import find_walks


@pytest.fixture
def listed(tmp_path):
    def make_and_list(pattern, *paths):
        for path in paths:
            (tmp_path / path).mkdir(parents=True)
        entries = find_walks(tmp_path, pattern)
        return [
            " ".join(filter(None, (e.subject, e.label, e.view, e.condition, e.walk)))
            for e in entries
        ]

    return make_and_list


def test_walks_are_listed_in_natural_order_without_clutter(listed):
    paths = "ann/00_10", "ann/00_2", "ann/notes", ".git/00_1", "__MACOSX/00_1"
    assert listed("{subject}/{view}_{walk}", *paths) == ["ann 00 2", "ann 00 10"]


def test_the_layout_of_cmu_mobo(listed):
    paths = "moboBW/04002/fastWalk/vr03_7", "moboBW/04002/ball/vr16_7"
    assert listed("*/{subject}/{condition}/{view}", *paths) == [
        "04002 vr16_7 ball",
        "04002 vr03_7 fastWalk",
    ]


def test_other_names_settle_how_one_is_split(listed):
    paths = "human1_normal12", "human1_stiff_legged2"
    assert listed("{subject}_{label}{walk}", *paths) == [
        "human1 normal 12",
        "human1 stiff_legged 2",
    ]


def test_a_name_that_stays_ambiguous_is_refused_until_the_pattern_settles_it(listed):
    with pytest.raises(InputError, match="ann_marie_1 can be read as"):
        listed("{subject}_{walk}", "ann_1", "ann_marie_1")
    assert listed("{subject}_{walk:d}") == ["ann 1", "ann_marie 1"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{subject}/{view}-{walk}", "it has: ann/00_1"),
        ("{view}", "needs {subject}"),
        ("{subject}/{camera}", "may also use"),
    ],
)
def test_a_pattern_that_cannot_work_says_why(listed, pattern, message):
    with pytest.raises(InputError, match=message):
        listed(pattern, "ann/00_1")
