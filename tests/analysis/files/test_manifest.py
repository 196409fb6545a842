import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.manifest import ManifestEntry, read_manifest, write_manifest


@pytest.fixture
def read(tmp_path):
    for name in ("a", "b"):
        (tmp_path / "walks" / name).mkdir(parents=True)

    def read_text(text, encoding="utf-8", **options):
        (tmp_path / "list.csv").write_bytes(text.encode(encoding))
        return read_manifest(tmp_path / "list.csv", **options)

    return read_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("path,subject,fps\nwalks/a,Zoë,29.97\nwalks/b,Li\n", "utf-8"),
        ("Path;Subject;FPS\r\nwalks\\a;Zoë;29,97\r\n;;\r\nwalks\\b;Li;\r\n", "cp1252"),
        (
            "Walks, May\n\nsubject\tnote\tpath\tfps\n Zoë \tx\twalks/a\t29.97\nLi\t\twalks/b",
            "utf-16",
        ),
        ("path,subject,fps\nwalks/a,Zoe\u0308,29.97\npath,subject,fps\nwalks/b,Li", "utf-8-sig"),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, tmp_path, text, encoding):
    walks = tmp_path / "walks"
    assert read(text, encoding) == [
        ManifestEntry(walks / "a", "Zoë", fps=29.97),
        ManifestEntry(walks / "b", "Li"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,subject\nx,A\nwalks/a,A\ny,B", r"(?s)line 2: .*x does not exist.*line 4: .*y does"),
        ("path,subject\nwalks/a,", "line 2: the subject is empty"),
        ("path,subject\nwalks/a,A\nwalks/b/../a,B", "already listed on line 2"),
        ("path,subject\nwalks/a,Smith, Ann", "3 cells under 2 headings"),
        ("path,subject\nwalks/a,ann\nwalks/b,Ann", "both 'ann' and 'Ann'"),
        ("path,subject\nwalks/a,07\nwalks/b,7.0", "both '07' and '7'"),
        ("path,subject,fps\nwalks/a,A,fast", "the fps is 'fast'"),
        ("path,subject,Subject\nwalks/a,A,B", "two columns named subject"),
        ("file,person\nwalks/a,A", "columns path and subject"),
        ("path,subject\n", "lists 0 files"),
    ],
)
def test_a_faulty_manifest_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_missing_file_can_be_left_to_the_caller(read):
    assert read("path,subject\ngone,A", must_exist=False)[0].path.name == "gone"


def test_a_written_manifest_moves_with_its_walks_and_holds_no_formula(tmp_path):
    (tmp_path / "old" / "a b").mkdir(parents=True)
    write_manifest(
        [ManifestEntry(tmp_path / "old" / "a b", "=1+1", view="00")], tmp_path / "old" / "m.csv"
    )
    new = (tmp_path / "old").rename(tmp_path / "new")
    assert (new / "m.csv").read_text().splitlines() == ["path,subject,view", "a b,'=1+1,00"]
    assert read_manifest(new / "m.csv") == [ManifestEntry(new / "a b", "=1+1", view="00")]


@pytest.mark.parametrize("heading", ["Roles", "role:", " ROLE (optional)"])
def test_a_heading_is_read_as_people_type_it(tmp_path, heading):
    (tmp_path / "m.csv").write_text(f"path,subject,{heading}\na,ann,Background\n")
    assert read_manifest(tmp_path / "m.csv", must_exist=False)[0].role == "background"


@pytest.mark.parametrize("heading", ["rôle", "conditon", "veiw"])
def test_a_misspelt_heading_is_refused_and_not_ignored(tmp_path, heading):
    (tmp_path / "m.csv").write_text(f"path,subject,{heading}\na,ann,x\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"{heading}', which would be ignored"):
        read_manifest(tmp_path / "m.csv", must_exist=False)
