import errno
import stat

import pytest

from gaitbench.analysis.errors import DiskFull, InputError
from gaitbench.analysis.files.output import writing


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_text("old")
    return tmp_path / "old"


def write(path, **options):
    with writing(path, force=True, **options) as scratch:
        scratch.write_text("new")


@pytest.mark.posix
def test_a_link_stays_and_its_target_is_replaced(old, tmp_path):
    (tmp_path / "link").symlink_to(old)
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert old.read_text() == "new"


@pytest.mark.posix
@pytest.mark.parametrize(
    ("before", "private", "after"),
    [(0o600, False, 0o600), (0o664, False, 0o664), (0o644, True, 0o600)],
)
def test_permissions_are_never_widened(old, before, private, after):
    old.chmod(before)
    write(old, private=private)
    assert stat.S_IMODE(old.stat().st_mode) == after


def test_a_full_disk_is_named_and_loses_nothing(old):
    with pytest.raises(DiskFull, match="old was not written"), writing(old, force=True) as scratch:
        scratch.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


def test_a_file_that_another_program_holds_is_named(old, mocker):
    mocker.patch.object(type(old), "replace", side_effect=PermissionError(13, "Access is denied"))
    with pytest.raises(InputError, match="Close any program that has it open"):
        write(old)


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    path = tmp_path / "new"
    with pytest.raises(InputError, match="exists"), writing(path, force=False) as scratch:
        scratch.write_text("ours")
        path.write_text("theirs")
    assert path.read_text() == "theirs"
