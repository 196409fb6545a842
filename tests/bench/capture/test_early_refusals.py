"""What a capture refuses before its first exposure."""

import pytest

from gaitbench.bench import api


@pytest.fixture
def refused():
    def run(job, *arguments, **options):
        profile = api.load_profile("sim")
        with api.open_rig(profile) as rig:
            rig.before_exposure.append(lambda: pytest.fail("The bench was used."))
            with pytest.raises(api.InputError) as refusal:
                job(*map(str, arguments), rig, profile, **options)
        return str(refusal.value)

    return run


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rate": float("nan")}, "above zero"),
        ({"resume": True, "force": True}, "Choose one"),
    ],
)
def test_choices_that_cannot_be_met(refused, tiny_walk, tmp_path, options, cause):
    assert cause in refused(api.capture, tiny_walk, tmp_path / "a.run", **options)
    assert not (tmp_path / "a.run").exists()


def test_not_even_force_makes_a_run_of_a_folder(refused, tiny_walk, tmp_path):
    assert "is a folder" in refused(api.capture, tiny_walk, tmp_path, force=True)


def test_a_batch_needs_a_folder_and_is_either_resumed_or_replaced(refused, tiny_walk, tmp_path):
    (tmp_path / "file").touch()
    assert "is a file" in refused(api.capture_batch, tiny_walk, tmp_path / "file")
    assert "Choose one" in refused(api.capture_batch, tiny_walk, tmp_path, resume=True, force=True)
