"""Each system's way of saving one synthetic walk must give that walk back."""

import io
import warnings

import numpy as np
import pybvh
import pytest
from scipy.spatial.transform import Rotation

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS
from gaitbench.analysis.skeleton.readers.files import read_lines, read_recording
from gaitbench.sim.skeleton_walker import synthetic_skeleton

TIMES, POSES = (values.round(4) for values in synthetic_skeleton(seconds=0.4))
FRAMES = np.arange(len(POSES))
LEGS_MM = 1000 * POSES[:, [JOINTS.index(joint) for joint in LEGS]]
CENTRES = ["LHJC", "LKJC", "LAJC", "RHJC", "RKJC", "RAJC"]
XYZ = ["X", "Y", "Z"]


def rows(*columns):
    table = np.column_stack([np.reshape(c, (len(c), -1)) for c in columns])
    return [[f"{value:.10g}".replace("nan", "") for value in row] for row in table]


def spread(names):
    return [cell for name in names for cell in (name, "", "")]


def saved(folder, name, table, separator=","):
    (folder / name).write_text("".join(separator.join(row) + "\n" for row in table), "utf-8")
    return folder / name


def assert_legs(recording, step_s, expected=LEGS_MM, unit="mm"):
    legs = recording.positions[:, [recording.joints.index(joint) for joint in LEGS]]
    np.testing.assert_allclose(legs, expected, atol=1e-3)
    np.testing.assert_allclose(np.diff(recording.times_s), step_s, rtol=1e-6)
    assert recording.unit == unit


def trc(names, points):
    return [
        ["PathFileType", "4", "(X/Y/Z)", "walk.trc"],
        ["DataRate", "CameraRate", "NumFrames", "Units"],
        ["150.00", "", "150.00", "", "12", "mm"],
        ["Frame#", "Time", *spread(names)],
        ["", "", *(f"{axis}{i + 1}" for i in range(len(names)) for axis in XYZ)],
        *rows(FRAMES + 1, (FRAMES / 150).round(3), points),
    ]


@pytest.mark.parametrize("separator", ["\t", " "])
def test_trc_with_a_repeated_name_rounded_times_and_unnamed_markers(tmp_path, separator):
    points = np.concatenate([LEGS_MM[:, :2] + 99, LEGS_MM, LEGS_MM[:, :1] - 99], axis=1)
    path = saved(tmp_path, "a.trc", trc(["V_TT", "V_TT", *CENTRES], points), separator)
    assert_legs(read_recording(str(path)), 1 / 150)


def test_a_table_with_fewer_frames_than_its_header_counts_is_refused(tmp_path):
    qualisys = [["NO_OF_FRAMES", "12"], ["FREQUENCY", "200"], ["MARKER_NAMES", *CENTRES]]
    for table in trc(CENTRES, LEGS_MM), qualisys + rows(LEGS_MM):
        with pytest.raises(InputError, match="ends after 7 of the 12 frames"):
            read_recording(saved(tmp_path, "a.trc", table[:-5], "\t"))


def test_spaces_do_not_shift_the_markers_after_a_lost_one(tmp_path):
    points = LEGS_MM.copy()
    points[3, 0] = np.nan
    recording = read_recording(saved(tmp_path, "a.trc", trc(CENTRES, points), " "))
    assert np.isnan(recording.positions[3]).all()


def test_names_that_do_not_match_the_columns_are_refused(tmp_path):
    table = trc(CENTRES, LEGS_MM)
    table[3].append("Extra")
    with pytest.raises(InputError, match="line 4: the names do not stand over"):
        read_recording(saved(tmp_path, "a.trc", table, "\t"))


def test_nexus_trajectories_after_the_force_plates(tmp_path):
    points = LEGS_MM.copy()
    points[2] = np.nan
    table = [
        *(["Events"], ["100"], ["Subject", "Context", "Name", "Time (s)", "Description"]),
        *(["Ann", "Right", "Foot Off", "6.99"], ["Ann", "General", "Event", "7"]),
        *(["Devices"], ["1000"], ["", "", *spread(["Force", "Moment", "CoP"])]),
        ["Frame", "Sub Frame", *(q + axis for q in "FMC" for axis in "xyz")],
        *rows(np.ones((200, 11))),
        *([], ["Trajectories"], ["100"], ["", "", *spread(f"Ann Lee:{n}" for n in CENTRES)]),
        *(["Frame", "Sub Frame", *XYZ * 6], ["", "", *["mm"] * 18]),
        *rows(FRAMES + 695, 0 * FRAMES, points),
    ]
    recording = read_recording(saved(tmp_path, "a.csv", table))
    assert_legs(recording, 0.01, points)
    assert recording.start_s == pytest.approx(6.94)
    assert recording.stored_events == ((1, False, pytest.approx(5)),)
    with pytest.raises(InputError, match="no Trajectories"):
        read_recording(saved(tmp_path, "a.csv", table[:209]))


def test_nexus_bones_give_both_ends_of_the_thigh(tmp_path):
    bones = []
    for hip, knee, ankle in LEGS_MM[:, :3].swapaxes(0, 1), LEGS_MM[:, 3:].swapaxes(0, 1):
        turns = [Rotation.align_vectors(up, [0, 0, 1])[0].as_rotvec(True) for up in hip - knee]
        size = np.linalg.norm(hip - knee, axis=1, keepdims=True).repeat(3, axis=1)
        bones += [turns, knee, size, turns, ankle, size]
    table = [
        *(["Model Outputs"], ["120"]),
        ["", "", *(c for n in ["LFE", "LTI", "RFE", "RTI"] for c in [f"Ann:{n}", *[""] * 8])],
        ["Frame", "Sub Frame", *[kind + axis for kind in "RTS" for axis in XYZ] * 4],
        *rows(FRAMES + 1, 0 * FRAMES, *bones),
    ]
    assert_legs(read_recording(saved(tmp_path, "a.csv", table)), 1 / 120)


def motive(space):
    bones = ["LThigh", "LShin", "LFoot", "RThigh", "RShin", "RFoot"]
    turned = np.concatenate([np.full((len(FRAMES), 6, 4), 0.5), LEGS_MM], axis=2)
    return [
        f"Format Version,1.23,Capture Frame Rate,360,Export Frame Rate,120,Length Units,"
        f"Millimeters,Coordinate Space,{space}".split(","),
        [],
        ["", "Type", *["Bone"] * 42, *["Marker"] * 3],
        ["", "Name", *(f"Ann:{bone}" for bone in bones for _ in range(7)), *["Ann:LShin"] * 3],
        ["", "ID", *(str(i // 7) for i in range(45))],
        ["", "", *(["Rotation"] * 4 + ["Position"] * 3) * 6, *["Position"] * 3],
        ["Frame", "Time (Seconds)", *[*XYZ, "W", *XYZ] * 6, *XYZ],
        *rows(FRAMES, FRAMES / 120, turned, LEGS_MM[:, 1] + 50),
    ]


def test_motive_gives_the_positions_of_its_bones(tmp_path):
    path = saved(tmp_path, "a.csv", motive("Global"))
    assert_legs(read_recording(path), 1 / 120)
    streamed = [frame.positions[0] for frame in read_lines(io.StringIO(path.read_text()))]
    np.testing.assert_allclose(streamed, LEGS_MM)
    with pytest.raises(InputError, match="relative to its parent"):
        read_recording(saved(tmp_path, "a.csv", motive("Local")))


@pytest.mark.parametrize("has_clock", [False, True])
@pytest.mark.parametrize("has_header", [False, True])
def test_qualisys(tmp_path, has_clock, has_header):
    points = LEGS_MM.copy()
    points[4, 1] = 0
    header = ["Frame", "Time"] * has_clock + [f"{n} {axis}" for n in CENTRES for axis in XYZ]
    table = [
        *(["NO_OF_MARKERS", "6"], ["FREQUENCY", "200"], ["ANALOG_FREQUENCY", "1000"]),
        ["MARKER_NAMES", *CENTRES],
        *[header] * has_header,
        *rows(*[FRAMES + 1, FRAMES / 200] * has_clock, points),
    ]
    points[4, 1] = np.nan
    assert_legs(read_recording(saved(tmp_path, "a.tsv", table, "\t")), 1 / 200, points)


def test_a_matlab_table_with_settings_above_it(tmp_path):
    header = [f"{n}_{i}" for n in CENTRES for i in "123"] + [f"qRTH_{i}" for i in "1234"]
    table = [["// fs=100  n=12"], ["// posUnit=mm"], header, *rows(LEGS_MM, np.ones((12, 4)))]
    assert_legs(read_recording(saved(tmp_path, "a.csv", table)), 0.01)


def test_one_named_joint_to_a_line(tmp_path):
    table = [[JOINTS[j], *map(str, pose[j])] for pose in POSES for j in range(19, -1, -1)]
    recording = read_recording(saved(tmp_path, "a.txt", table, ";"))
    np.testing.assert_allclose(recording.positions, POSES)
    assert "30 frames a second" in recording.notes[0]
    table[0][1] = "0.1?"
    with pytest.raises(InputError, match=r"line 1: .* not a number"):
        read_recording(saved(tmp_path, "a.txt", table, ";"))


def test_a_long_table_in_any_order(tmp_path):
    table = [["joint", "time (ms)", "x", "y", "z"]] + [
        [name, str(10 * f), *map(str, LEGS_MM[f, j])]
        for j, name in enumerate(CENTRES)
        for f in FRAMES
    ]
    assert_legs(read_recording(saved(tmp_path, "a.csv", table)), 0.01, unit=None)
    with pytest.raises(InputError, match="twice in one frame"):
        read_recording(saved(tmp_path, "a.csv", table + table[-1:]))


def test_bare_lines_in_the_order_of_msr_action3d(tmp_path):
    order = [4, 8, 2, 1, 12, 16, 0, 5, 9, 6, 10, 7, 11, 13, 17, 14, 18, 15, 19, 3]
    table = rows(POSES[:, order].reshape(-1, 3), np.ones(20 * len(POSES)))
    recording = read_recording(saved(tmp_path, "a.txt", table, " "))
    np.testing.assert_allclose(recording.positions, POSES)
    with pytest.raises(InputError, match="whole frames"):
        read_recording(saved(tmp_path, "a.txt", table[:-1], " "))


def test_ntu_follows_one_body(tmp_path):
    def body(number, pose):
        joints = np.concatenate([pose, pose[:5]])
        return [[number, *"011110002"], ["25"], *rows(joints, np.ones((25, 9)))]

    table = [[str(len(POSES))]]
    for f, pose in enumerate(POSES):
        ghost = body("71", POSES[0] + 1) if f % 2 else []
        table += [["2" if ghost else "1"], *ghost, *body("72", pose)]
    recording = read_recording(saved(tmp_path, "a.skeleton", table, " "))
    assert_legs(recording, 1 / 30, LEGS_MM / 1000, "m")
    assert "2 bodies" in recording.notes[0]
    with pytest.raises(InputError, match="cut short, at frame 12"):
        read_recording(saved(tmp_path, "a.skeleton", table[:-1], " "))


@pytest.mark.parametrize(
    ("order", "rate_hz"),
    [
        (range(20), 30),
        ([0, 12, 16, 1, 13, 17, 1, 14, 18, 1, 15, 19, 2, 2, 2, 3, 4, 8, 5, 9, 6, 10], 20),
        ([0, 16, 17, 18, 12, 13, 14, 1, 2, 3, 3, 4, 5, 6, 8, 9, 10], 50),
        ([3, 3, 3, 3, 3, 4, 8, 5, 9, 6, 10, 12, 16, 13, 17, 14, 18], 30),
        ([3, 2, 8, 9, 10, 4, 5, 6, 0, 16, 17, 18, 12, 13, 14, *[3] * 4, *[15] * 3, *[19] * 3], 30),
    ],
    ids=["Kinect", "HumanML3D", "Human3.6M", "COCO", "OpenPose"],
)
@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0)])
def test_an_array_is_read_in_the_order_that_makes_a_body(tmp_path, order, rate_hz, axes):
    np.save(tmp_path / "a.npy", POSES[:, order].transpose(axes)[None])
    assert_legs(read_recording(tmp_path / "a.npy"), 1 / rate_hz, LEGS_MM / 1000, None)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (POSES[:, :, :2], "two dimensions"),
        (POSES * [1, 0, 1], "two dimensions"),
        (POSES[:, 3:], "in no known order"),
        (np.zeros((9, 263)), r"shape \(9, 263\)"),
        (np.array([{"joints": POSES}]), "not a plain NumPy array"),
    ],
)
def test_arrays_that_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        read_recording(tmp_path / "a.npy")


def test_points_in_no_known_order_can_be_named_by_number(tmp_path):
    np.save(tmp_path / "a.npy", LEGS_MM)
    joint_map = saved(tmp_path, "map.csv", [[joint, str(i)] for i, joint in enumerate(LEGS)])
    recording = read_recording(tmp_path / "a.npy", joint_map=str(joint_map), fps=50, unit="mm")
    assert_legs(recording, 0.02)


def test_openpose_is_refused_for_being_flat(tmp_path):
    (tmp_path / "a.json").write_text('{"people": [{"pose_keypoints_2d": [400, 100, 0.9]}]}')
    with pytest.raises(InputError, match="two dimensions"):
        read_recording(tmp_path / "a.json")


def bvh(moved=None):
    """A pair of legs in random poses. `moved` says what each bone's position channels hold."""
    offsets = []

    def bone(name, offset, inside):
        offsets.append(offset)
        channels = "6 Xposition Yposition Zposition" if moved else "3"
        return (
            f"JOINT Zoë_{name}\n{{\nOFFSET {' '.join(map(str, offset))}\n"
            f"CHANNELS {channels} Zrotation Xrotation Yrotation\n{inside()}}}\n"
        )

    def leg(side, x):
        def foot():
            return bone(f"{side}Foot", (0, -40, 0), lambda: "End Site\n{\nOFFSET 0 0 10\n}\n")

        return bone(f"{side}UpLeg", (x, 0, 0), lambda: bone(f"{side}Leg", (0, -45, 0), foot))

    text = (
        "HIERARCHY\nROOT Zoë_Hips\n{\nOFFSET 0 0 0\n"
        "CHANNELS 6 Xposition Yposition Zposition Yrotation Xrotation Zrotation\n"
        f"{leg('Left', 10)}{leg('Right', -10)}}}\nMOTION\nFrames: 3\nFrame Time: 0.008333\n"
    )
    motion = np.random.default_rng(0).uniform(-60, 60, (3, 8, 3))
    columns = [motion[:, :2]]
    for i, offset in enumerate(offsets):
        columns += [np.tile(moved(np.array(offset)), (3, 1))] if moved else []
        columns.append(motion[:, 2 + i])
    return text + "".join(" ".join(row) + "\n" for row in rows(*columns))


@pytest.mark.parametrize("moved", [None, lambda offset: offset, lambda offset: 0 * offset])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_bvh_agrees_with_another_library(tmp_path, moved, encoding):
    (tmp_path / "plain.bvh").write_text(bvh().replace("Zoë_", ""))
    with warnings.catch_warnings(action="ignore"):
        other = pybvh.read_bvh_file(tmp_path / "plain.bvh")
    names = [node.name for node in other.nodes]
    bones = [side + bone for side in ("Left", "Right") for bone in ("UpLeg", "Leg", "Foot")]
    (tmp_path / "a.bvh").write_text(bvh(moved), encoding)
    joint_map = saved(tmp_path, "map.csv", [["KneeLeft", "Zoë_LeftLeg"]])
    recording = read_recording(tmp_path / "a.bvh", joint_map=joint_map)
    assert_legs(recording, 1 / 120, other.node_positions()[:, list(map(names.index, bones))], None)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Frames: 3", "Frames: 5", "ends after 3 of 5"),
        ("Frame Time: 0.008333\n", "Frame Time: 0.008333\n0 ", "24 numbers"),
        ("}\nMOTION", "MOTION", "closing brace"),
        ("MOTION", "", "no MOTION"),
    ],
)
def test_a_damaged_bvh(tmp_path, old, new, cause):
    (tmp_path / "a.bvh").write_text(bvh().replace(old, new), "utf-8")
    with pytest.raises(InputError, match=cause):
        read_recording(tmp_path / "a.bvh")
