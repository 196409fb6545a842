"""From a file's points to joints, a clock and a size."""

import io

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gaitbench.analysis.errors import InputError, remedies_of
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.skeleton.joints import JOINTS, LEGS, PAIR_NAMES
from gaitbench.analysis.skeleton.kinematics.measures import measure_gait
from gaitbench.analysis.skeleton.readers.files import read_lines, read_recording
from gaitbench.analysis.skeleton.recording import distance_table, joint_columns, write_distances
from gaitbench.sim.skeleton_walker import synthetic_skeleton

TIMES, POSES = synthetic_skeleton(seconds=3)
BODY = dict(zip(JOINTS, POSES.swapaxes(0, 1), strict=True))
ACROSS = np.array([0.05, 0, 0])


@pytest.fixture
def table(tmp_path):
    def save(points, clock=("time", TIMES)):
        header = [*clock[:1], *(f"{name}_{axis}" for name in points for axis in "xyz")]
        values = np.column_stack([*clock[1:], *points.values()]).round(6)
        write_table(tmp_path / "walk.csv", header, values.tolist(), force=True)
        return tmp_path / "walk.csv"

    return save


def joint(recording, name):
    return recording.positions[:, recording.joints.index(name)]


def markers(names):
    """Points named for the hip, the outside and inside of knee and ankle, and the toe."""
    points = {}
    for side in "Left", "Right":
        hip, knee, ankle, toe = (BODY[part + side] for part in ("Hip", "Knee", "Ankle", "Foot"))
        places = [hip, knee + ACROSS, knee - ACROSS, ankle + ACROSS, ankle - ACROSS, toe]
        if len(names.split()) == 4:
            places = [hip, knee, ankle, toe]
        for name, place in zip(names.split(), places, strict=True):
            points[name.replace("#", side[0]).replace("@", side.upper())] = place
    return points


@pytest.mark.parametrize(
    "names",
    [
        "Ann:#FEP Ann:#FEO Ann:#TIO Ann:#TOE",
        "V_#.Hip_JC #.Knee #.Knee.Medial #.Ankle #.Ankle.Medial #.Toe",
        "#_FTC #_FLE #_FME #_FAL #_TAM #_FM2",
        "Q_#GTR Q_#KneeOut Q_#KneeIn Q_#AnkleOut Q_#AnkleIn Q_#Forefoot2",
        "#HJC_study #_knee_study #_mknee_study #_ankle_study #_mankle_study #_toe_study",
        "#Hip #Knee #Ankle #BigToe",
        "@_HIP @_KNEE @_ANKLE @_FOOT_INDEX",
        "#_thigh_4X4 #_shank_4X4 #_foot_4X4 #_toes_4X4",
        "Bip01_#_Thigh Bip01_#_Calf Bip01_#_Foot Bip01_#_Toe0",
        "#femur #tibia #foot #toes",
    ],
)
def test_the_usual_names_need_no_map(table, names):
    recording = read_recording(table(markers(names)))
    assert recording.joints == JOINTS[12:]
    np.testing.assert_allclose(recording.positions, POSES[:, 12:], atol=1e-5)


def test_a_marker_that_is_mostly_lost_is_used_on_neither_side(table):
    points = markers("#HJC #KNE #KNM #ANK #MED #TOE")
    points["LKNM"] = np.where(TIMES[:, None] < 1, points["LKNM"], np.nan)
    recording = read_recording(table(points))
    for side in "Left", "Right":
        np.testing.assert_allclose(
            joint(recording, f"Knee{side}"), points[f"{side[0]}KNE"], 0, 1e-5
        )


def test_two_people_are_refused_until_a_map_chooses(table, tmp_path):
    ann = markers("Ann:#HJC Ann:#KJC Ann:#AJC Ann:#TOE")
    path = table(ann | {name.replace("Ann", "Bo"): xyz + 1 for name, xyz in ann.items()})
    with pytest.raises(InputError, match="Ann:LHJC, Bo:LHJC"):
        read_recording(path)
    rows = (f"{j},{n.replace('Ann', 'Bo')}\n" for j, n in zip(JOINTS[12:], ann, strict=True))
    (tmp_path / "map.csv").write_text("".join(rows))
    recording = read_recording(path, joint_map=tmp_path / "map.csv")
    np.testing.assert_allclose(recording.positions, POSES[:, 12:] + 1, atol=1e-5)


def test_a_long_list_of_points_says_that_it_is_cut(table):
    with pytest.raises(InputError, match="M79 and 5 more"):
        read_recording(table({f"M{i}": POSES[:, 0] for i in range(85)}))


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("per_mm", [1, 0.001])
@pytest.mark.parametrize("back", [{"SACR": 0}, {"L_IPS": 40, "R_IPS": -40}])
def test_hip_centres_follow_harrington(table, back, per_mm, mirror):
    # Forward, left and up, in mm. For a width of 240 and a depth of 150 the regression gives
    # 45.9 back, 86.5 aside and 82.9 down.
    body = {"LASI": (0, 120, 0), "RASI": (0, -120, 0)} | {n: (-150, y, 0) for n, y in back.items()}
    for side, y in ("L", 90), ("R", -90):
        body |= {f"{side}KNE": (0, y, -500), f"{side}ANK": (-30, y, -900)}
    turn = Rotation.from_rotvec([1, 2, 3]).as_matrix() * per_mm * mirror
    points = {name: np.tile(turn @ at + 7, (len(TIMES), 1)) for name, at in body.items()}
    recording = read_recording(table(points))
    for name, y in ("HipLeft", 86.5), ("HipRight", -86.5):
        np.testing.assert_allclose(joint(recording, name)[0], turn @ (-45.9, y, -82.9) + 7, 0, 1e-4)
    assert "Harrington" in recording.notes[0]


def test_knees_and_ankles_from_clusters_on_a_leg_of_unusual_build(table):
    def pitched(degrees):
        return Rotation.from_euler("y", degrees[:, None], degrees=True)

    points, truth = {}, {}
    for side, y, phase in ("Left", 0.09, 0), ("Right", -0.09, np.pi):
        cycle = 2 * np.pi * TIMES + phase
        thigh = pitched(20 * np.sin(cycle))
        shank = thigh * pitched(35 + 35 * np.cos(cycle + 1))
        foot = shank * pitched(20 * np.sin(2 * cycle))
        hip = np.outer(TIMES, [1.2, 0, 0]) + np.array([0, y, 1])
        knee = hip + thigh.apply([0, 0, -0.48])
        ankle = knee + shank.apply([0, 0, -0.38])
        truth |= {f"Knee{side}": knee, f"Ankle{side}": ankle}
        points |= {f"{side}HJC": hip, f"{side}Heel": ankle + foot.apply([-0.06, 0, -0.04])}
        points[f"{side}Toe"] = ankle + foot.apply([0.15, 0, -0.04])
        for i, at in enumerate([(0.05, 0.03, -0.1), (-0.03, 0.06, -0.15), (0.04, 0.04, -0.25)]):
            points[f"{side}TH{i}"] = hip + thigh.apply(at)
            points[f"{side}TB{i}"] = knee + shank.apply(at)
    recording = read_recording(table(points))
    # With no fit, the knee would be 5 cm off.
    for name, true in truth.items():
        assert np.linalg.norm(joint(recording, name) - true, axis=1).max() < 0.01
    assert "Estimated from the movement" in recording.notes[0]


def test_a_pose_estimator_gets_a_trunk(table):
    named = {n.replace("Left", "_l").replace("Right", "_r"): BODY[n] for n in JOINTS[3:]}
    recording = read_recording(table(named))
    assert recording.joints == JOINTS
    hips = (BODY["HipLeft"] + BODY["HipRight"]) / 2
    np.testing.assert_allclose(joint(recording, "SpineBase"), hips, atol=1e-5)
    assert recording.notes == ("Placed midway between other joints: SpineBase, Neck, SpineMid.",)


def test_a_thigh_that_nobody_has_is_refused_in_a_file_and_in_a_stream(table):
    hip = BODY["KneeLeft"] + 0.35 * (BODY["HipLeft"] - BODY["KneeLeft"])
    path = table(BODY | {"HipLeft": hip})
    with pytest.raises(InputError, match=r"HipLeft to KneeLeft measures 0\.2"):
        read_recording(path)
    with pytest.raises(InputError, match="no body does"):
        list(read_lines(io.StringIO(path.read_text())))


def test_kinect_columns_under_the_wrong_headings(table):
    recording = read_recording(table(dict(zip(sorted(JOINTS), BODY.values(), strict=True))))
    np.testing.assert_allclose(recording.positions, POSES, atol=1e-5)
    assert "headings make no human body" in recording.notes[0]
    doubtful = dict(
        zip(sorted(JOINTS), (BODY | {"Head": BODY["Head"] + 0.3}).values(), strict=True)
    )
    with pytest.raises(InputError, match="no body does"):
        read_recording(table(doubtful))


@pytest.mark.parametrize(
    ("heading", "per_s", "is_assumed"),
    [
        ("Time_sec", 1, False),
        ("elapsed", 1, False),
        ("timestamp_us", 1e6, False),
        ("elapsedMs", 1e3, False),
        ("Time [µs]", 1e6, False),
        ("Zeit (s)", 1, False),
        ("ts", 1e3, True),
        ("timestamp", 1e3, True),
        ("t", 1e6, True),
        ("RelativeTime", 1e7, True),
        ("header.stamp", 1e9, True),
    ],
)
def test_the_files_own_clock_is_used(table, heading, per_s, is_assumed):
    path = table(BODY, (heading, (5 + TIMES / 2) * per_s))
    recording = read_recording(path)
    np.testing.assert_allclose(np.diff(recording.times_s), 1 / 60, rtol=1e-3)
    assert bool(recording.notes) == is_assumed
    streamed_s = [frame.times_s[0] for frame in read_lines(io.StringIO(path.read_text()))]
    np.testing.assert_allclose(streamed_s, TIMES / 2, atol=1e-5)


def test_milliseconds_at_one_kilohertz_are_not_taken_for_frame_numbers(table):
    ticks = np.arange(2900)
    dense = {
        name: np.transpose([np.interp(ticks / 1000, TIMES, axis) for axis in path.T])
        for name, path in BODY.items()
    }
    np.testing.assert_allclose(read_recording(table(dense, ("time", ticks))).times_s, ticks / 1000)
    counted = read_recording(table(BODY, ("time", np.arange(len(TIMES)))))
    np.testing.assert_allclose(counted.times_s, TIMES)


def test_a_clock_in_whole_seconds_is_not_taken_for_frame_numbers(table):
    path = table(BODY, ("time", np.floor(TIMES)))
    with pytest.raises(InputError, match="whole seconds"):
        read_recording(path)
    np.testing.assert_allclose(read_recording(path, fps=30).times_s, TIMES)


def test_a_video_and_an_empty_table_are_refused_for_what_they_are(table, tmp_path):
    with pytest.raises(InputError, match="every point is lost"):
        read_recording(table({name: np.nan * place for name, place in BODY.items()}))
    with pytest.raises(InputError, match="is a video"):
        read_recording(table(BODY).rename(tmp_path / "walk.MP4"))


def test_the_time_of_day_is_a_clock(table):
    path = table(BODY, ("time", 10 + TIMES))
    path.write_text(path.read_text().replace("\n1", "\n2024-05-01 12:03:1"))
    np.testing.assert_allclose(np.diff(read_recording(path).times_s), 1 / 30, rtol=1e-3)


def test_a_clock_that_stands_still_is_refused(table):
    with pytest.raises(InputError, match="never advances"):
        read_recording(table(BODY, ("time", 0 * TIMES)))


def test_an_assumed_rate_is_stated_and_must_give_a_human_stride(table):
    assert "taken to have 30 frames a second" in read_recording(table(BODY, ())).notes[0]
    at_100_hz = np.arange(0, TIMES[-1], 0.01)
    poses = np.apply_along_axis(lambda values: np.interp(at_100_hz, TIMES, values), 0, POSES)
    path = table(dict(zip(JOINTS, poses.swapaxes(0, 1), strict=True)), ())
    with pytest.raises(InputError, match=r"stride would then take 4\.\d s"):
        read_recording(path)
    assert read_recording(path, fps=100).notes == ()


def test_a_video_at_60_frames_a_second_does_not_pass_for_30(table):
    true = markers("@_HIP @_KNEE @_ANKLE @_FOOT_INDEX")
    assert np.ptp(read_recording(table(true, ())).times_s) == pytest.approx(TIMES[-1])
    at_60_hz = {name: np.repeat(xyz, 2, axis=0) for name, xyz in true.items()}
    with pytest.raises(InputError, match=r"30 frames a second. A stride would then take 2\.\d s"):
        read_recording(table(at_60_hz, ()))


def test_a_column_may_state_the_rate(table):
    recording = read_recording(table(BODY, ("FPS", np.full(len(TIMES), 25))))
    np.testing.assert_allclose(np.diff(recording.times_s), 1 / 25)


@pytest.mark.parametrize("part", ["Hip", "Knee"])
def test_left_and_right_exchanged_at_one_joint_are_refused(table, part):
    left, right = f"{part}Left", f"{part}Right"
    with pytest.raises(InputError, match="thighs cross"):
        read_recording(table(BODY | {left: BODY[right], right: BODY[left]}))


def test_a_guessed_unit_of_time_must_give_a_human_stride_too(table):
    with pytest.raises(InputError, match=r"count milliseconds. A stride would then take 0\.3"):
        read_recording(table(BODY, ("timestamp", 250 * TIMES)))


def test_a_fencer_who_changes_feet_now_and_then_takes_no_strides(table):
    lead = (BODY["AnkleLeft"] - BODY["AnkleRight"])[:, 1]
    held = np.repeat([lead.argmax(), lead.argmin()] * 3, [20, 20, 40, 100, 200, 30])
    recording = read_recording(table({name: xyz[held] for name, xyz in BODY.items()}, ()))
    assert len(recording.positions) == len(held)


def test_a_stated_rate_must_be_possible(table):
    path = table(BODY, ())
    path.write_text("fps=2\n" + path.read_text())
    with pytest.raises(InputError, match="states 2 frames a second"):
        read_recording(path)


@pytest.mark.parametrize("fps", [None, 30])
def test_frame_numbers_that_skip_and_repeat_are_time(tmp_path, fps):
    numbers = np.array([190, 190, 194, 196, 200, 202])
    np.savetxt(tmp_path / "a.txt", np.column_stack([numbers, POSES[:6].reshape(6, -1)]), "%g")
    np.testing.assert_allclose(read_recording(tmp_path / "a.txt", fps=fps).times_s, numbers / 30)


def test_a_rig_of_any_size_takes_a_scale_or_a_leg_length(table, tmp_path):
    path, expected = table(BODY), PAIR_NAMES.index("HipLeft-KneeLeft")
    metres = distance_table(read_recording(path)).metres
    leg_m = np.median(metres[:, expected] + metres[:, PAIR_NAMES.index("KneeLeft-AnkleLeft")])
    path = table({name: xyz / 0.0564 for name, xyz in BODY.items()})
    for size in {"scale_m": 0.0564}, {"leg_length_m": leg_m}:
        scaled = distance_table(read_recording(path, **size)).metres
        np.testing.assert_allclose(scaled, metres, rtol=0.01)
    unscaled = write_distances(read_recording(path), str(tmp_path / "out.csv"))
    assert (tmp_path / "out.csv").read_text().count("(no unit)") == 190
    with pytest.raises(InputError) as refusal:
        _ = unscaled.metres
    assert [remedy.option for remedy in remedies_of(refusal.value)] == ["leg_length_m"]
    assert "or a wrong unit" in read_recording(path, unit="in").notes[0]
    with pytest.raises(InputError, match="only one of"):
        read_recording(path, unit="m", scale_m=1)


@pytest.mark.parametrize(
    ("hips_at", "up", "unit"),
    [
        ((0.5, 0.5, 0), -1, None),
        ((0, 0, 0), -1, "m"),
        ((0.5, 0.5, 2), -1, "m"),
        ((1, 1, 0), 1, "m"),
        ((0.5, 0.55, 0), 1, None),
        ((0.5, -0.45, 0), 1, None),
    ],
    ids=["picture", "world landmarks", "depth camera", "treadmill", "1 - y", "-y"],
)
def test_only_places_in_a_picture_have_no_unit(table, hips_at, up, unit):
    hips = (BODY["HipLeft"] + BODY["HipRight"]) / 2
    seen = {n: 0.6 * (xyz - hips)[:, [1, 2, 0]] * [1, up, 1] + hips_at for n, xyz in BODY.items()}
    assert distance_table(read_recording(table(seen))).unit == unit


@pytest.mark.parametrize(
    ("per_m", "origin", "sign"),
    [
        (900, (300, 0, 250), "below the floor"),
        (100, (30, 0, 200), "below the floor"),
        (900, (300, 0, -2160), "above the walker"),
        (600, (300, 0, 0), "no adult's"),
        (150, (0, 0, 0), "no adult's"),
    ],
)
def test_pixels_that_count_upwards_give_times_but_no_lengths(table, per_m, origin, sign):
    true = measure_gait(read_recording(table(BODY))).summary
    path = table({name: per_m * xyz + origin for name, xyz in BODY.items()})
    found = measure_gait(read_recording(path))
    assert np.isnan([found.summary[name].mean for name in ("speed_m_s", "step_length_m")]).all()
    assert found.summary["stride_time_s"].mean == pytest.approx(true["stride_time_s"].mean)
    assert sign in found.notes[0]
    scaled = measure_gait(read_recording(path, scale_m=1 / per_m)).summary
    assert scaled["speed_m_s"].mean == pytest.approx(true["speed_m_s"].mean)


@pytest.mark.parametrize(("per_m", "unit"), [(100, "cm"), (1000, "mm")])
@pytest.mark.parametrize("origin", [(4, -3, 0), (0, 2, -0.9)], ids=["floor", "sensor"])
def test_an_adult_measured_from_the_floor_or_a_sensor_needs_no_unit(table, per_m, unit, origin):
    path = table({name: per_m * (xyz + origin) for name, xyz in BODY.items()})
    assert distance_table(read_recording(path)).unit == unit


def test_mediapipe_gives_no_millimetres(table):
    path = table({k: 1000 * v for k, v in markers("@_HIP @_KNEE @_ANKLE @_FOOT_INDEX").items()})
    assert distance_table(read_recording(path)).unit is None


def test_heights_from_the_hips_are_not_depths_in_a_picture(table):
    hips = (BODY["HipLeft"] + BODY["HipRight"]) / 2
    lean = Rotation.from_euler("x", 12, degrees=True)
    seen = {name: lean.apply(xyz - hips) + np.array([1, 1, 0]) for name, xyz in BODY.items()}
    assert distance_table(read_recording(table(seen))).unit == "m"


@pytest.mark.parametrize("lost", ["Head", "AnkleLeft"])
@pytest.mark.parametrize("written", [np.nan, 0])
def test_a_lost_joint_blanks_only_its_own_distances(table, lost, written):
    points = BODY | {lost: np.where(TIMES[:, None] < 1, written, BODY[lost])}
    empty = np.isnan(distance_table(read_recording(table(points))).metres)
    assert empty[0].tolist() == [lost in name for name in PAIR_NAMES]
    assert not empty[-1].any()


def test_a_garbled_frame_is_blank(table):
    head = BODY["Head"].copy()
    head[5] += 1
    recording = read_recording(table(BODY | {"Head": head}))
    recording.positions[9, 3, 0] = 6.9e-310
    empty = np.isnan(distance_table(recording).metres)
    assert np.flatnonzero(empty.all(axis=1)).tolist() == [5, 9]


def test_a_file_that_lacks_joints_is_told_which_model_would_serve():
    with pytest.raises(InputError, match="no Head, which the model needs") as refusal:
        joint_columns("a.trc", [*LEGS, "FootLeft", "Neck"], [*LEGS, "FootLeft", "Head"])
    assert remedies_of(refusal.value)[-1].value == "legs,FootLeft"
