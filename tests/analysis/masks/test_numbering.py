from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks.sources import open_source, walks_in
from gaitbench.sim.walker import synthetic_walk

MASKS = synthetic_walk(frames=15, height_px=40).masks
ALL = range(len(MASKS))
START = datetime.fromisoformat("2024-05-01 09:59:59.8")
MIDNIGHT = datetime.fromisoformat("2024-12-31 23:59:59.8")
PHOTOGRAPH = np.random.default_rng(0).integers(0, 256, MASKS[0].shape, np.uint8)


def save(folder, name, frames=ALL, pictures=MASKS):
    folder.mkdir(parents=True, exist_ok=True)
    for frame in frames:
        Image.fromarray(pictures[frame]).save(folder / name(frame))


def assert_holds(folder, frames=ALL):
    found = {frame.index: frame.mask for frame in open_source(folder) if not frame.is_missing}
    assert list(found) == list(frames)
    np.testing.assert_array_equal(list(found.values()), MASKS[list(frames)])


NAMES = {
    "counted": lambda n: f"{n + 7}.png",
    "every third": lambda n: f"cam2_{3 * n:04}_v1.png",
    "two in five": lambda n: f"{5 * n // 2}.png",
    "milliseconds": lambda n: f"t{round(n * 1000 / 30)}.png",
    "nanoseconds": lambda n: f"{1403636579763555584 + n * 50_000_000 + n % 3}.png",
    "seconds": lambda n: f"{round(0.8 + n * 0.04, 2)}.png",
    "clock": lambda n: f"{START + timedelta(seconds=n / 25):%Y-%m-%d_%H-%M-%S.%f}.png",
    "phone": lambda n: f"IMG_{START + timedelta(seconds=n / 25):%Y%m%d_%H%M%S_%f}"[:-3] + ".png",
    "run together": lambda n: f"{START + timedelta(seconds=n / 25):%Y%m%d%H%M%S%f}.png",
    "midnight": lambda n: f"{MIDNIGHT + timedelta(seconds=n / 25):%Y-%m-%d_%H-%M-%S.%f}.png",
    "midnight, no date": lambda n: f"{MIDNIGHT + timedelta(seconds=n / 25):%H%M%S_%f}.png",
    "midnight, packed": lambda n: f"{MIDNIGHT + timedelta(seconds=n / 25):%Y%m%d%H%M%S%f}.png",
    "twelve hours": lambda n: f"{START + timedelta(hours=3, seconds=n / 25):%I-%M-%S-%f}.png",
    "jittering": lambda n: f"{1000 + 40 * n + (0, 6, 2, -2, -6)[n % 5]}.png",
    "counter and time": lambda n: f"frame{n}_{40 * n}ms.png",
}


@pytest.mark.parametrize("form", NAMES)
@pytest.mark.parametrize("lost", [(), (4, 9, 10), (2, 5, 8, 11)])
def test_the_usual_step_is_a_frame_and_a_gap_is_missing_frames(tmp_path, form, lost):
    kept = [frame for frame in ALL if frame not in lost]
    save(tmp_path, NAMES[form], kept)
    assert_holds(tmp_path, kept)
    assert any("missing" in note for note in open_source(tmp_path).notes) == bool(lost)


def test_a_frame_knows_the_number_in_its_name(tmp_path):
    save(tmp_path, NAMES["every third"], [2, 3, 5, 6])
    assert [frame.number for frame in open_source(tmp_path)] == [6, 9, None, 15, 18]


def test_the_fingerprint_tells_other_gaps_between_the_same_pictures(tmp_path):
    save(tmp_path, NAMES["counted"])
    before = open_source(tmp_path).fingerprint
    (tmp_path / "21.png").rename(tmp_path / "23.png")
    assert open_source(tmp_path).fingerprint != before


@pytest.mark.parametrize(
    "copy", ["f{} - Copy.png", "f{} (2).png", "Kopie von f{}.png", "f{}_1.png"]
)
def test_copies_are_passed_over(tmp_path, copy):
    save(tmp_path, "f{}.png".format)
    save(tmp_path, copy.format)
    assert_holds(tmp_path)
    assert copy.format(0) in open_source(tmp_path).notes[0]


@pytest.mark.parametrize(
    "mask, photograph",
    [
        ("{}.png", "{}.jpg"),
        ("f{}_mask.png", "f{}.png"),
        ("{}_1.png", "{}_0.png"),
        ("{}5.png", "{}0.png"),
    ],
)
def test_photographs_beside_their_masks_are_passed_over(tmp_path, mask, photograph):
    save(tmp_path, mask.format)
    save(tmp_path, photograph.format, range(20), [PHOTOGRAPH] * 20)
    assert_holds(tmp_path)


@pytest.mark.parametrize(
    "one, other",
    [
        ("ann_{}.png".format, "bob_{}.png".format),
        ("walk1_{}.png".format, "walk2_{}.png".format),
        ("walk1_{}.png".format, lambda n: f"walk2_{n + 15}.png"),
        ("f{}.png".format, lambda n: f"f{n + 116}.png"),
        ("f{}.png".format, "f{} - Copy.png".format),  # They only claim to be copies.
        ("f{}.png".format, "f0{}.png".format),
    ],
)
def test_two_walks_in_one_folder_are_refused_by_name(tmp_path, one, other):
    save(tmp_path, one)
    save(tmp_path, other, pictures=MASKS[:, :, ::-1])
    with pytest.raises(InputError, match="more than one sequence") as refusal:
        open_source(tmp_path)
    assert other(0) in str(refusal.value)


def test_pictures_with_names_of_their_own_are_taken_in_order(tmp_path):
    save(tmp_path, ["circle.png", "ring2.png", "square.png"].__getitem__, range(3))
    assert_holds(tmp_path, range(3))


def test_masks_that_were_evenly_spaced_by_repeating_frames_stay_so(tmp_path):
    names = ["frame-000007.png", "frame-000007.2.png", "frame-000008.png", "frame-000010.png"]
    save(tmp_path, names.__getitem__, range(4))
    assert_holds(tmp_path, range(4))


def test_a_folder_of_walks_is_listed(tmp_path):
    for walk in ("ann/walk 10", "ann/walk 2"):
        save(tmp_path / walk, "{}.png".format, range(2))
    save(tmp_path, lambda n: "contact-sheet.png", [0])
    np.save(tmp_path / "bob.npy", MASKS)
    found = [path.relative_to(tmp_path).as_posix() for path in walks_in(tmp_path)]
    assert found == ["ann/walk 2", "ann/walk 10", "bob.npy"]
    assert walks_in(tmp_path / "ann/walk 2") == [tmp_path / "ann/walk 2"]


def test_a_folder_of_walks_is_not_taken_for_its_contact_sheet(tmp_path):
    save(tmp_path / "walk-01", "{}.png".format, range(2))
    save(tmp_path, lambda n: "contact-sheet.png", [0], [PHOTOGRAPH])
    with pytest.raises(InputError, match=r"folders of frames.*walk-01"):
        open_source(tmp_path)
