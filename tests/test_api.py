import re
import subprocess
import sys
from inspect import ismodule
from pathlib import Path

import pytest

from gaitbench.bench import api


@pytest.mark.posix
def test_every_name_can_be_had_and_no_other():
    for value in (getattr(api, name) for name in dir(api)):
        if ismodule(value):
            assert all(getattr(value, name) is not None for name in dir(value))
    with pytest.raises(AttributeError, match="calibrat"):
        _ = api.calibrat


def test_the_manual_lists_every_name():
    manual = (Path(__file__).parents[1] / "docs" / "reference.md").read_text("utf-8")
    assert set(dir(api)) - set(re.findall(r"`(\w+)[`(]", manual)) == set()


def test_the_commands_start_without_the_heavy_libraries():
    code = "import sys, gaitbench.bench.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert {"numpy", "gaitbench.bench.api"} & set(loaded.split()) == {"gaitbench.bench.api"}


def test_a_remedy_is_data_and_a_traceback_words_it_for_a_script(tmp_path):
    (tmp_path / "m.csv").touch()
    with pytest.raises(api.InputError, match="pass force=True") as refusal:
        api.write_manifest([], str(tmp_path / "m.csv"))
    assert "force" not in str(refusal.value).replace(str(tmp_path), "")
    assert [remedy.option for remedy in api.remedies_of(refusal.value)] == ["force"]
