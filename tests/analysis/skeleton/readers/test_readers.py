import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given, strategies as st

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, PAIR_NAMES
from gaitbench.analysis.skeleton.readers.files import read_lines, read_recording
from gaitbench.analysis.skeleton.recording import distance_table
from gaitbench.sim.skeleton_walker import synthetic_skeleton

TIMES, POSES = (values.round(4) for values in synthetic_skeleton(seconds=0.2))
KINECT_25 = np.concatenate([POSES, POSES[:, :5] + 0.01], axis=1)
INDEXED = np.concatenate([np.tile(np.arange(25.0)[:, None], (6, 1, 1)), KINECT_25], axis=2)
LEG_POSES = POSES[:, [JOINTS.index(joint) for joint in LEGS]]


def rows(*columns):
    return np.column_stack([np.reshape(c, (6, -1)) for c in columns]).astype(str).tolist()


def header(style, joints=JOINTS):
    return [
        style.format(joint=joint, axis=axis, AXIS=axis.upper())
        for joint in joints
        for axis in "xyz"
    ]


def text_of(table, separator=",", decimal="."):
    return "".join(separator.join(c.replace(".", decimal) for c in row) + "\n" for row in table)


def saved(folder, text, name="walk.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


NAMED = [["time", *header("{joint}_{axis}")], *rows(TIMES, POSES)]
LAYOUTS = {
    "time and indexed joints": rows(TIMES, INDEXED),
    "tracking states": rows(TIMES, np.concatenate([POSES, np.full((6, 20, 1), 2)], axis=2)),
    "25 joints": rows(KINECT_25),
    "20 joints": rows(POSES),
    "frame and time": rows(np.arange(6), TIMES, POSES),
    "numbered columns": [list(map(str, range(61))), *rows(TIMES, POSES)],
    "named": NAMED,
    "row of units": [NAMED[0], ["-"] + ["m"] * 60, *NAMED[1:]],
    "named backwards": [row[::-1] for row in NAMED],
    "axis first": [["Time(ms)", *header("{AXIS}_{joint}")], *rows(TIMES * 1000, POSES)],
    "numbered joints": [header("{axis}{joint}", range(20)), *rows(POSES)],
    "names above axes": [list(JOINTS), header("{AXIS}"), *rows(POSES)],
    "title and remark": [["Walk 3, Zoë; lab"], [], *NAMED[:3], ["", ""], *NAMED[3:], ["End"]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", [",.", "\t.", ";,", "\t,", " .", " ,"])
def test_every_layout_and_form_gives_the_same_frames(tmp_path, layout, form):
    text = text_of(LAYOUTS[layout], *form)
    recording = read_recording(saved(tmp_path, text))
    assert recording.joints == JOINTS
    np.testing.assert_allclose(recording.positions, POSES)
    np.testing.assert_allclose(recording.times_s, TIMES, atol=1e-4)
    streamed = [frame.positions[0] for frame in read_lines(io.StringIO(text))]
    np.testing.assert_allclose(streamed, POSES)


@pytest.mark.parametrize("heading", [[], [["Frame index", *header("{joint}_{axis}")]]])
def test_frame_numbers_are_the_clock_in_a_file_and_in_a_stream(tmp_path, heading):
    numbers = np.array([1, 2, 3, 4, 7, 8])
    text = text_of([*heading, *rows(numbers, POSES)])
    streamed_s = [frame.times_s[0] for frame in read_lines(io.StringIO(text))]
    for times_s in read_recording(saved(tmp_path, text)).times_s, streamed_s:
        np.testing.assert_allclose(np.diff(times_s), np.diff(numbers) / 30)


def test_a_stream_answers_each_line_before_it_asks_for_the_next():
    lines = iter(["sep=;\n", *text_of(NAMED, ";").splitlines(keepends=True)])
    np.testing.assert_allclose(next(read_lines(lines)).positions[0], POSES[0])
    assert len(list(lines)) == 5


def test_a_workbook_with_a_margin(tmp_path):
    workbook = openpyxl.Workbook()
    for row in rows(TIMES, INDEXED):
        workbook.active.append([None, *map(float, row)])
    workbook.save(tmp_path / "walk.xlsx")
    np.testing.assert_allclose(read_recording(tmp_path / "walk.xlsx").positions, POSES)


@pytest.mark.parametrize("marks", [",.", ".,", "\xa0,"])
def test_millimetres_with_grouped_thousands(tmp_path, marks):
    swap = str.maketrans(",.", marks)
    lines = [";".join(f"{1000 * v:,.1f}".translate(swap) for v in pose.ravel()) for pose in POSES]
    recording = read_recording(saved(tmp_path, "\n".join(lines)))
    np.testing.assert_allclose(recording.positions, 1000 * POSES)


def test_whole_millimetres_with_grouped_thousands_are_ambiguous(tmp_path):
    lines = [";".join(f"{1000 * v:,.0f}" for v in pose.ravel()) for pose in POSES]
    with pytest.raises(InputError, match=r"line 1: .* thousands"):
        read_recording(saved(tmp_path, "\n".join(lines)))


def test_distances_are_numbered_as_in_the_paper_and_come_in_metres(tmp_path):
    named = {
        171: "KneeLeft-FootLeft",
        178: "AnkleLeft-KneeRight",
        179: "AnkleLeft-AnkleRight",
        184: "FootLeft-FootRight",
    }
    assert {number: PAIR_NAMES[number - 1] for number in named} == named
    table = distance_table(read_recording(saved(tmp_path, text_of(rows(POSES * 1000)))))
    expected = [
        [np.linalg.norm(pose[i] - pose[j]) for i in range(20) for j in range(i + 1, 20)]
        for pose in POSES
    ]
    assert table.unit == "mm"
    np.testing.assert_allclose(table.metres, expected)


def test_a_unit_that_is_not_plain_must_be_given(tmp_path):
    path = saved(tmp_path, text_of(rows(POSES / 0.0254)))
    with pytest.raises(InputError, match="unit='in'"):
        _ = distance_table(read_recording(path)).metres
    with pytest.raises(InputError, match="which no leg does"):
        distance_table(read_recording(path, unit="m"))
    head = distance_table(read_recording(path, unit="in")).metres[:, 2]
    np.testing.assert_allclose(head, np.linalg.norm(POSES[:, 3] - POSES[:, 0], axis=1))


def test_a_missing_or_empty_joint_is_named_and_its_distances_are_empty(tmp_path):
    poses = POSES.copy()
    poses[:, 3] = np.nan
    table = [header("{joint}.{AXIS}", JOINTS[:-1]), *rows(poses[:, :-1])]
    recording = read_recording(saved(tmp_path, text_of(table).replace("nan", "")))
    assert recording.missing == ["Head", "FootRight"]
    empty = np.isnan(distance_table(recording).metres[0])
    assert empty.tolist() == ["Head" in name or "FootRight" in name for name in PAIR_NAMES]


def test_trc_with_a_gap_and_a_joint_map(tmp_path):
    markers = ["LHJC", "L.Knee.Lat", "left_ankle", "RHJC", "R.Knee", "R.Ankle", "L.Knee.Med"]
    points = 1000 * np.concatenate([LEG_POSES, LEG_POSES[:, [1]] + 0.04], axis=1)
    points[:, 1] -= 40
    points[2, 1] = np.nan
    table = [
        ["PathFileType", "4", "(X/Y/Z)", "walk.trc"],
        ["DataRate", "NumFrames", "Units"],
        ["30", "6", "mm"],
        ["Frame#", "Time", *(cell for marker in markers for cell in (marker, "", ""))],
        ["", "", *header("{AXIS}{joint}", range(1, 8))],
        [],
        *rows(np.arange(6), TIMES, points),
    ]
    path = saved(tmp_path, text_of(table, "\t").replace("nan", ""), "walk.trc")
    joint_map = saved(tmp_path, "Joint;Name\nknee left;L.Knee.Lat;L.Knee.Med\n", "map.csv")
    recording = read_recording(path, joint_map=joint_map)
    expected = 1000 * LEG_POSES
    expected[2, 1] = np.nan
    assert (recording.joints, recording.unit) == (LEGS, "mm")
    np.testing.assert_allclose(recording.positions, expected)
    for wrong, cause in [
        ("KneeLeft,Patella", "no points named 'Patella'"),
        ("Head,R.Knee\nNose,N", "line 2"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_recording(path, joint_map=saved(tmp_path, wrong, "map.csv"))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([], "found no header"),
        (NAMED[:1], "0 frames"),
        (rows(POSES[:, :17]), "51 columns"),
        (rows(TIMES, INDEXED[:, ::-1]), "joint's index"),
        ([*NAMED, [*NAMED[1][:-1], "1.2.3"]], "line 8: '1.2.3' is not a number"),
        ([*NAMED, NAMED[1] * 2], "line 8: 122 cells"),
        ([row + row[-3:] for row in NAMED], "two columns named 'FootRight_x'"),
        (rows(-TIMES, POSES), "frames in order"),
        ([header("marker{joint}_{axis}", "ABCDEFGHIJKLMNOPQRST"), *rows(POSES)], "no HipLeft"),
        ([header("L{joint}_{axis}", ["HJC", "KJC", "AJC"]), *rows(LEG_POSES[:, :3])], "fps="),
        ([["Head_x (mm)", *header("{joint}_{axis} (m)", LEGS)]], "mixes the units"),
    ],
)
def test_refusals_name_the_cause(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        read_recording(saved(tmp_path, text_of(table)))


def test_a_table_longer_than_a_batch_of_rows_is_read_whole(tmp_path):
    times_s, poses = synthetic_skeleton(seconds=21, fps=250)
    legs = poses[:, [JOINTS.index(joint) for joint in LEGS]].round(3)
    names = ",".join(["time", *header("{joint}_{axis}", LEGS)])
    table = np.c_[times_s, legs.reshape(len(legs), -1)]
    np.savetxt(tmp_path / "walk.csv", table, "%.3f", ",", header=names, comments="")
    recording = read_recording(tmp_path / "walk.csv")
    np.testing.assert_allclose(recording.positions, legs)
    np.testing.assert_allclose(recording.times_s, times_s)


def labelled(heading, labels, times_s):
    frames = [[label, str(t), *NAMED[1][1:]] for label, t in zip(labels, times_s, strict=True)]
    return text_of([[heading, *NAMED[0]], *frames])


AGAIN_S, ONWARD_S = np.tile(np.arange(12) / 30, 2), np.arange(24) / 30


@pytest.mark.parametrize(
    ("heading", "labels", "times_s"),
    [
        ("subject", "a" * 12 + "b" * 12, ONWARD_S),
        ("Body ID", "01" * 12, np.sort(AGAIN_S)),
        ("Who", "a" * 12 + "b" * 12, AGAIN_S),
    ],
    ids=["in turn", "interleaved", "unknown heading"],
)
def test_two_people_in_one_table_are_refused(tmp_path, heading, labels, times_s):
    text = labelled(heading, labels, times_s)
    with pytest.raises(InputError, match=f"more than one person: at line .*{heading}"):
        read_recording(saved(tmp_path, text))
    with pytest.raises(InputError, match="more than one person"):
        list(read_lines(io.StringIO(text)))


@pytest.mark.parametrize(
    ("heading", "labels", "times_s"),
    [
        ("subject", ["Ann"] * 12 + ["ANN", ""] * 6, ONWARD_S),
        ("id", list(map(str, range(24))), ONWARD_S),
        ("trial", "1" * 12 + "2" * 12, AGAIN_S),
        ("phase", "a" * 12 + "b" * 12, ONWARD_S),
    ],
)
def test_other_labels_do_not_make_two_people(tmp_path, heading, labels, times_s):
    assert len(read_recording(saved(tmp_path, labelled(heading, labels, times_s))).times_s) == 24


@pytest.mark.parametrize(
    ("style", "place"),
    [("{joint}_{axis}", [300, 0, 1400]), ("{joint}_{axis} (px)", [0, 0, 0])],
)
def test_pixels_give_no_lengths_until_the_leg_is_known(tmp_path, style, place):
    table = [["time", *header(style)], *rows(TIMES, POSES * [600, 600, -600] + place)]
    path = saved(tmp_path, text_of(table))
    assert distance_table(read_recording(path)).unit is None
    assert distance_table(read_recording(path, leg_length_m=0.8)).unit == "m"


def test_a_depth_camera_whose_vertical_points_down_gives_millimetres(tmp_path):
    seen = POSES[:, :, [0, 2, 1]] * [1000, -1000, 1000] + [0, 1000, 2500]
    assert distance_table(read_recording(saved(tmp_path, text_of(rows(seen))))).unit == "mm"


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@given(
    st.sampled_from(sorted(LAYOUTS)),
    st.lists(
        st.tuples(st.integers(0, 3000), st.integers(0, 400), st.text(',;\n" .e9xX-\0', max_size=4)),
        max_size=4,
    ),
)
def test_a_mangled_table_is_read_or_refused(tmp_path_factory, layout, edits):
    text = text_of(LAYOUTS[layout])
    for at, cut, new in edits:
        text = text[:at] + new + text[at + cut :]
    try:
        table = distance_table(read_recording(saved(tmp_path_factory.getbasetemp(), text)))
        assert table.distances.shape[1] == 190
        assert not np.isinf(table.distances).any()
        list(read_lines(io.StringIO(text)))
    except InputError as error:
        assert "walk.csv" in str(error) or "The input" in str(error)


def test_real_files(data):
    def read(name, **options):
        return distance_table(read_recording(data / "skeleton" / name, **options))

    assert read("quick/human2_lurch18_SkeletonData3.csv").faults.clock_wraps == 1
    assert read("quick/human1_lurch14_SkeletonData6.csv").status[-4:] == ["corrupt"] * 4
    assert read("formats/walking5.c3d").status.count("ok") == 450
    thigh = read("formats/AV_8Walk_Meredith_HVHA_Rep1.bvh", unit="in").metres
    np.testing.assert_allclose(
        thigh[:, PAIR_NAMES.index("HipLeft-KneeLeft")], 16.7874 * 0.0254, 1e-5
    )
    clusters = read("formats/subject01_walk1.trc").metres[:, PAIR_NAMES.index("HipLeft-KneeLeft")]
    assert 0.4 < clusters.min() < clusters.max() < 0.5
