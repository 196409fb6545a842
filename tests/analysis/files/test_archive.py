import zipfile

import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files import archive
from gaitbench.analysis.files.archive import reading_archive, write_archive


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "m.model", "toy model", 2, {"who": "Zoë"}, {"a": np.zeros(9000)})
    return tmp_path / "m.model"


def load(path, kind="toy model", version=2):
    with reading_archive(path, kind, version) as content:
        return content.settings["who"], content.arrays["a"].tolist()


def test_round_trip(path):
    assert load(path) == ("Zoë", [0] * 9000)


def test_newer_and_foreign_files_are_named(path):
    with pytest.raises(InputError, match=r"m\.model .* version 2, from a newer"):
        load(path, version=1)
    with pytest.raises(InputError, match="is a gaitbench toy model, not a gait model"):
        load(path, kind="gait model")


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            load(path)


def test_a_changed_byte_is_refused_or_harmless(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert load(path) == ("Zoë", [0] * 9000)
        except InputError as error:
            assert "m.model" in str(error)


def test_a_pickle_is_not_loaded(path):
    with zipfile.ZipFile(path, "a") as file, file.open("b.npy", "w") as member:
        np.save(member, np.array([print]), allow_pickle=True)
    with pytest.raises(InputError, match="pickle"):
        load(path)


def test_the_limit_is_on_the_unpacked_size(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more"):
        load(path)
