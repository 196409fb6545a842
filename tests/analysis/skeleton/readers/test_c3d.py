"""C3D files as two libraries write them, and as the specification allows."""

import struct
import warnings

import c3d
import ezc3d
import numpy as np
import pytest

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS
from gaitbench.analysis.skeleton.readers.files import read_recording
from gaitbench.sim.skeleton_walker import synthetic_skeleton

LEGS_MM = 1000 * synthetic_skeleton(seconds=0.4)[1][:, [JOINTS.index(j) for j in LEGS]].round(4)
FRAMES = np.arange(len(LEGS_MM))
CENTRES = ["LHJC", "LKJC", "LAJC", "RHJC", "RKJC", "RAJC"]


def assert_legs(recording, step_s, expected=LEGS_MM):
    assert (recording.joints, recording.unit) == (LEGS, "mm")
    np.testing.assert_allclose(recording.positions, expected, atol=1e-3)
    np.testing.assert_allclose(np.diff(recording.times_s), step_s)


def repeated(frames):
    return np.resize(LEGS_MM, (frames, 6, 3)).round()


def by_ezc3d(frames):
    file = ezc3d.c3d()
    file["parameters"]["POINT"]["RATE"]["value"] = [100]
    file["parameters"]["POINT"]["UNITS"]["value"] = ["mm"]
    file["parameters"]["POINT"]["LABELS"]["value"] = CENTRES
    file["data"]["points"] = np.ones((4, 6, frames))
    file["data"]["points"][:3] = repeated(frames).T
    return file


def by_the_specification(frames, header_range, counts, order="<"):
    """A file of integers. `counts` are parameters: a float, or a list of 16-bit words."""

    def record(group, name, body):
        link = struct.pack(f"{order}H", len(body) + 3)
        return struct.pack("bb", len(name), group) + name.encode() + link + body + b"\0"

    def value(of):
        if isinstance(of, float):
            return struct.pack(f"{order}bBf", 4, 0, of)
        if isinstance(of[0], str):
            return struct.pack("bBBB", -1, 2, len(of[0]), len(of)) + "".join(of).encode()
        return struct.pack(f"{order}bBB{len(of)}H", 2, 1, len(of), *of)

    values = {"USED": [6], "RATE": 100.0, "SCALE": 0.5, "LABELS": CENTRES, "UNITS": ["mm"]} | counts
    records = [record(-1, "POINT", b""), record(-2, "TRIAL", b"")]
    records += [record(1 + ("ACTUAL" in name), name, value(of)) for name, of in values.items()]
    blocks = [
        struct.pack(f"{order}BB5HfHHf", 2, 0x50, 6, 0, *header_range, 0, 0.5, 3, 0, 100),
        bytes([1, 0x50, 1, 84 if order == "<" else 86]) + b"".join(records),
        np.pad(2 * repeated(frames), [(0, 0), (0, 0), (0, 1)]).astype(f"{order}i2").tobytes(),
    ]
    return b"".join(block + bytes(-len(block) % 512) for block in blocks)


TRIAL = {"ACTUAL_START_FIELD": [11, 0], "ACTUAL_END_FIELD": [70_010 - 65_536, 1]}


@pytest.mark.parametrize(
    ("frames", "header_range", "counts"),
    [
        (40_000, (1, 40_000), {"FRAMES": [40_000]}),
        (65_535, (1, 65_535), {"FRAMES": [65_535]}),
        (70_000, (1, 65_535), {"FRAMES": 70_000.0}),
        (70_000, (1, 65_535), {"FRAMES": [65_535], "LONG_FRAMES": 70_000.0}),
        (70_000, (11, 65_535), {"FRAMES": [65_535], **TRIAL}),
        (70_000, (1, 70_000 - 65_536), {"FRAMES": [70_000 - 65_536], "LONG_FRAMES": 70_000.0}),
        (100, (1, 900), {"FRAMES": [100]}),
        (100, (1, 65_535), {"FRAMES": [100], "LONG_FRAMES": 70_000.0}),
        (100, (21, 120), {}),
    ],
    ids=[
        *("unsigned", "full", "float", "long frames", "trial", "wrapped"),
        *("cropped", "cropped from a long file", "header alone"),
    ],
)
def test_every_way_of_counting_frames(tmp_path, frames, header_range, counts):
    path, content = tmp_path / "a.c3d", by_the_specification(frames, header_range, counts)
    path.write_bytes(content)
    assert_legs(read_recording(path), 0.01, repeated(frames))
    path.write_bytes(content[:-2000])
    with pytest.raises(InputError, match="it ends after"):
        read_recording(path)


def test_a_long_file_from_ezc3d_which_stores_no_count(tmp_path):
    path = tmp_path / "a.c3d"
    by_ezc3d(70_001).write(str(path))
    assert_legs(read_recording(path), 0.01, repeated(70_001))
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match="it ends within"):
        read_recording(path)


def test_big_endian_numbers(tmp_path):
    (tmp_path / "a.c3d").write_bytes(by_the_specification(12, (1, 12), {"FRAMES": [12]}, ">"))
    assert_legs(read_recording(tmp_path / "a.c3d"), 0.01, repeated(12))


def test_events_and_the_laboratory_s_clock(tmp_path):
    file = by_ezc3d(100)
    file["header"]["points"]["first_frame"] = 6000
    for seconds, context, label in [
        (0.1, "Left", "Foot Strike"),
        (0.12, "", "LON"),
        (0.3, "", "RTO"),
        (0.5, "Right", "Foot_Strike_GS"),
        (0.57, "Left", "eFO"),
        (0.61, "Left", "mFO"),
        (0.7, "Left", "mFS"),
        (0.72, "Left", "eFS"),
        (0.9, "Right", "eFO"),
        (0.6, "General", "Event"),
        (9.0, "Left", "Foot Off"),
    ]:
        file.add_event([1, seconds], context, label)
    file.write(str(tmp_path / "a.c3d"))
    recording = read_recording(tmp_path / "a.c3d")
    assert recording.start_s == 60
    expected = [(0, True, 10), (1, False, 30), (1, True, 50)]
    expected += [(0, False, 61), (0, True, 70), (1, False, 90)]
    np.testing.assert_allclose(recording.stored_events, expected, atol=1e-3)


@pytest.mark.filterwarnings("error")
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path):
    random, path = np.random.default_rng(0), tmp_path / "a.c3d"
    whole = np.frombuffer(by_the_specification(12, (1, 12), {"FRAMES": [12]}), np.uint8)
    for _ in range(100):
        content = whole.copy()
        content[random.choice(np.r_[:24, 512:650], 3)] = random.integers(256, size=3)
        path.write_bytes(content.tobytes())
        try:
            read_recording(path)
        except InputError as error:
            refusal = str(error)
        else:
            continue
        assert "a.c3d" in refusal


def test_c3d_from_another_library_with_labels_cut_short(tmp_path):
    points = np.zeros((len(FRAMES), 7, 5), dtype=np.float32)
    points[:, :6, :3], points[:, 6, :3] = LEGS_MM, LEGS_MM[:, 1] + 200
    points[4, 2, 3] = -1
    writer = c3d.Writer(point_rate=100, point_units="mm  ")
    writer.add_frames([(frame, np.zeros((0, 0))) for frame in points])
    writer.set_point_labels(["Ann:LHJC", "LKNE", *CENTRES[2:], "LKNE"])
    described = ["", "L.Knee", "", "", "", "", "L.Knee.Wand"]
    path = tmp_path / "Иван.c3d"
    with path.open("wb") as file, warnings.catch_warnings(action="ignore"):
        writer.point_group.set_str(
            "DESCRIPTIONS", "", "".join(name.ljust(11) for name in described), 11, 7
        )
        writer.write(file)
    expected = LEGS_MM.copy()
    expected[4, 2] = np.nan
    assert_legs(read_recording(path), 0.01, expected)
    whole = path.read_bytes()
    for damaged, cause in [
        (whole[:-600], "ends after"),
        (whole[:600], "not a readable C3D"),
        (b"text" * 200, "does not begin as one"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            read_recording(path)


def test_c3d_with_more_than_255_points(tmp_path):
    file = ezc3d.c3d()
    file["parameters"]["POINT"]["RATE"]["value"] = [100]
    file["parameters"]["POINT"]["UNITS"]["value"] = ["mm"]
    file["parameters"]["POINT"]["LABELS"]["value"] = [f"*{i}" for i in range(260)] + CENTRES
    file["data"]["points"] = np.ones((4, 266, len(FRAMES)))
    file["data"]["points"][:3, 260:] = LEGS_MM.T
    file.write(str(tmp_path / "a.c3d"))
    assert_legs(read_recording(tmp_path / "a.c3d"), 0.01)


def test_c3d_of_segments_gives_their_origins(tmp_path):
    file = ezc3d.c3d()
    file["parameters"]["POINT"]["RATE"]["value"] = [100]
    file["parameters"]["POINT"]["UNITS"]["value"] = ["mm"]
    file["data"]["points"] = np.ones((4, 0, len(FRAMES)))
    segments = [f"{side}_{part}_4X4" for side in "lr" for part in ("thigh", "shank", "foot")]
    file.add_parameter("ROTATION", "RATE", [100])
    file.add_parameter("ROTATION", "LABELS", segments)
    file["data"]["rotations"] = np.tile(np.eye(4)[:, :, None, None], (6, len(FRAMES)))
    file["data"]["rotations"][:3, 3] = LEGS_MM.T
    file.write(str(tmp_path / "a.c3d"))
    assert_legs(read_recording(tmp_path / "a.c3d"), 0.01)
