"""What all commands have in common."""

import errno
import json
import shlex
import sys
from importlib.metadata import version

import pytest
import typer

from gaitbench.bench.cli.main import app


def leaves(group, *above):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, *above, name)
        else:
            yield [*above, name], command


COMMANDS = list(leaves(typer.main.get_command(app)))


@pytest.mark.parametrize(
    ("words", "command"),
    [
        pytest.param(words, command, id=" ".join(words))
        for words, command in COMMANDS
        if any(parameter.name == "as_json" for parameter in command.params)
    ],
)
def test_bad_input_gives_one_object_and_the_status_2(run, words, command):
    absent = []
    for parameter in command.params:
        if parameter.required or parameter.name in ("bench", "profile"):
            flag = parameter.opts[0]
            absent += [flag] * flag.startswith("--") + [f"absent-{parameter.name}"]
    for more in (absent, ["--no-such-option"]):
        status, printed, errors = run(*words, *more, "--json")
        assert status == 2
        assert json.loads(printed)["error"] in errors


def test_a_failed_bench_gives_one_object_and_the_status_1(run):
    status, printed, _ = run("doctor", "--set", "sim.fault=camera-unplugged", "--json")
    assert status == 1
    assert "unplugged" in json.loads(printed)["error"]


def test_an_interruption_gives_one_object_and_the_status_130(run, mocker):
    mocker.patch("gaitbench.config.loading.shipped_text", side_effect=KeyboardInterrupt)
    status, printed, _ = run("init", "lab.yaml", "--json")
    assert (status, json.loads(printed)["error"]) == (130, "Interrupted.")


def test_a_bug_gives_one_object_and_its_traceback(run, mocker, capsys):
    mocker.patch("gaitbench.config.loading.shipped_text", side_effect=MemoryError)
    with pytest.raises(MemoryError):
        run("init", "lab.yaml", "--json")
    assert "MemoryError" in json.loads(capsys.readouterr().out)["error"]


def test_a_full_disk_is_the_status_1(run, mocker):
    mocker.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device"))
    status, _, errors = run("init", "lab.yaml")
    assert (status, "disk is full" in errors) == (1, True)


def test_a_report_that_exists_is_refused_before_the_work(run, tmp_path):
    (tmp_path / "page.html").touch()
    status, _, errors = run("measure", "absent.png", "--report", "page.html")
    assert (status, "page.html exists" in errors) == (2, True)


@pytest.mark.parametrize("command", ["calibrate", "check", "doctor", "demo"])
def test_a_missing_extra_is_the_status_2(run, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "pypylon", None)
    status, _, errors = run(command, "--set", "camera={driver: basler, serial: 1, pitch: 3 um}")
    assert status == 2
    assert "gaitbench[basler]" in errors


def test_a_remedy_is_worded_as_an_option_and_given_as_data(run):
    run("init", "lab.yaml")
    _, printed, errors = run("init", "lab.yaml", "--json")
    assert "add --force" in errors
    assert json.loads(printed)["remedies"][0]["option"] == "force"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("capture masks --bench lab.yaml --out ./lab.yaml", "is the file being read"),
        ("gait enroll lab.yaml --out lab.yaml", "is the file being read"),
        ("capture masks --out x.html --report x.html", "named for two outputs"),
    ],
)
def test_no_output_replaces_an_input_or_another_output(run, tmp_path, words, cause):
    run("init", "lab.yaml")
    before = (tmp_path / "lab.yaml").read_bytes()
    status, _, errors = run(*words.split(), "--force")
    assert (status, (tmp_path / "lab.yaml").read_bytes()) == (2, before)
    assert cause in errors


def test_a_name_cannot_steer_the_terminal(run):
    _, _, errors = run("info", "\x1b[2Jwalk")
    assert "\\x1b[2Jwalk" in errors


def test_version(run):
    assert run("--version") == (0, f"gaitbench {version('gaitbench')}\n", "")


def test_help_lists_each_command_under_a_job_and_cuts_nothing_off(run):
    printed = run("--help")[1]
    assert ("Commands:" in printed, "..." in printed.partition("\n")[2]) == (False, False)


def test_each_command_has_examples_that_it_accepts():
    for words, command in COMMANDS:
        examples = [shlex.split(line, comments=True) for line in command.examples]
        own = [one[len(words) + 1 :] for one in examples if one[1 : len(words) + 1] == words]
        assert own, words
        for arguments in own:
            command.make_context(words[-1], arguments)
