import pytest

from gaitbench.calibration.record import Calibration
from gaitbench.calibration.store import Store, read_calibration


@pytest.fixture
def open_store(open_sim, tmp_path, monkeypatch):
    """Return a bench's store, and a new record for it."""
    monkeypatch.setenv("GAITBENCH_HOME", str(tmp_path / "Zoë's [lab]"))

    def open_one(*overrides):
        rig, truth = open_sim(*overrides)
        return Store(rig, truth.optics), Calibration.empty(rig, truth.optics)

    return open_one


def test_the_newest_is_in_force_and_all_are_kept(open_store):
    assert open_store()[0].in_force() is None
    saved = []
    for _ in range(11):
        store, calibration = open_store()
        store.save(calibration)
        saved.append(calibration)
    assert store.in_force() == saved[-1]
    assert [read_calibration(path) for path in store.history()] == saved


@pytest.mark.parametrize(
    ("override", "same_bench"),
    [
        ("optics.focal_length=0.5 m", True),
        ("sim.elapsed=8 h", True),
        ("sim.fault=camera-bumped", True),
        ("optics.focal_length=400 mm", False),
        ("sim.seed=1", False),
        ("camera.bits=8", False),
    ],
)
def test_records_belong_to_the_devices_and_the_optics(open_store, override, same_bench):
    store, calibration = open_store()
    store.save(calibration)
    assert open_store(override)[0].in_force() == (calibration if same_bench else None)


def test_a_save_that_fails_leaves_the_last_in_force(open_store, mocker):
    store, first = open_store()
    path = store.save(first)
    mocker.patch("os.fsync", side_effect=OSError("No space left on device"))
    with pytest.raises(OSError, match="No space"):
        store.save(open_store()[1])
    assert store.in_force() == first
    assert list(store.folder.iterdir()) == [path]
