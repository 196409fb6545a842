from typer.testing import CliRunner

from gaitbench.bench.cli.main import app
from gaitbench.config.loading import load_profile


def init(*arguments):
    return CliRunner().invoke(app, ["init", *map(str, arguments)], catch_exceptions=False)


def test_init_writes_a_commented_profile_and_keeps_an_edited_one(tmp_path):
    file = tmp_path / "my bench é.yaml"
    assert init(file).exit_code == 0
    assert load_profile(file) == load_profile("sim")
    refused = init(file, "--bench", "hardware")
    assert (refused.exit_code, "--force" in refused.stderr) == (2, True)
    init(file, "--bench", "hardware", "--force")
    real = load_profile(file)
    assert (real.slm.driver, real.polarizer.driver) == ("screen", "manual")
    assert "# EDIT" in file.read_text(encoding="utf-8")
