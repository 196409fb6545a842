"""How many public skeleton files read, and whether they agree with independent readers.

The independent readers are the `c3d` and `pybvh` libraries, pandas and NumPy, told where
each file keeps its right leg. Estimated joints are compared with those that laboratories stored.
"""

import csv
import struct
import tempfile
import warnings
from pathlib import Path

import c3d
import numpy as np
import pandas as pd
import pybvh
import recordings

from gaitbench.bench import api

PARTS = ("Hip", "Knee", "Ankle", "Foot")
PLUG_IN_GAIT = "RFEP RFEO RTIO RTOE"
RIG = "RightUpLeg RightLeg RightFoot RightToeBase"
# The right hip, knee, ankle and foot. `+` is a mean, and `-` a joint that is estimated or absent.
RIGHT_LEGS = {
    "AV_8Walk_Meredith_HVHA_Rep1.bvh": RIG,
    "bts.c3d": "- rknee1 - rmet",
    "cmu_02_01.bvh": RIG,
    "cmu_16_15.bvh": "rfemur rtibia rfoot rtoes",
    "cortex_walk2.trc": "- R.Knee+R.Knee.Medial R.Ankle+R.Ankle.Medial R.MT2",
    "humanml3d.npy": "2 5 8 11",
    "kinect1_technion.skl": "16 17 18 19",
    "kinect2_technion.skl": "16 17 18 19",
    "mediapipe_pd.csv": "24 26 28 32",
    "mixamo_walk_circle.bvh": RIG,
    "motionanalysis_gait.c3d": "- 11+22 13+23 15",
    "motionanalysis_gait.trc": "- R.Knee+R.Knee.Medial R.Ankle+R.Ankle.Medial R.Toe",
    "msraction3d_jog.txt": "5 14 16 18",
    "neura_vicon.csv": "5 6 7 8",
    "ntu.skeleton": "16 17 18 19",
    "opencap_walk.trc": "RHip RKnee RAnkle RBigToe",
    "opensim_rajagopal_run.trc": "- - - RTOE",
    "opensim_rajagopal_walk.trc": "- R.Knee R.Ankle R.Toe",
    "optitrack_motive.csv": "16 17 18 20",
    "pig_c3dorg04.c3d": PLUG_IN_GAIT,
    "pig_full.c3d": PLUG_IN_GAIT,
    "pig_legs.c3d": PLUG_IN_GAIT,
    "pose2sim_balance.trc": "RHip RKnee RAnkle RBigToe",
    "pycgm_stairs.c3d": PLUG_IN_GAIT,
    "qualisys.c3d": "- R_FLE+R_FME R_FAL+R_TAM R_FM1+R_FM5",
    "qualisys_header.tsv": "2 12 1 14",
    "qualisys_plain.tsv": "0 2 4 -",
    "subject01_walk1.trc": "- - - R.Toe.Med+R.Toe.Lat",
    "theia.c3d": "6 7 8 9",
    "vicon_nexus_stairs.csv": "RFEP RFEO RTIO RFOO",
    "walking5.c3d": "RHJC RKJC RAJC RMT2",
    "xia_walk.bvh": RIG,
    "xsens_walk.bvh": "RightHip RightKnee RightAnkle RightToe",
}
JOINT_MAPS = {
    "qualisys_header.tsv": "HipRight,New 0003\nKneeRight,New 0013\nAnkleRight,New 0002\n"
    "FootRight,New 0015",
    "qualisys_plain.tsv": "HipRight,Hip\nKneeRight,Knee Hinge\nAnkleRight,Ankle",
}
# Files with stored joints, and the beginnings of the names that are hidden to test the estimates.
HIDDEN = [
    ("Hip", "pig_legs.c3d", ("FEP",)),
    ("Hip", "pig_full.c3d", ("FEP",)),
    ("Hip", "walking5.c3d", ("HJC",)),
    ("Knee Ankle", "walking5.c3d", ("KJC", "AJC", "LFC", "MFC", "LMAL", "MMAL")),
    ("Knee Ankle", "qualisys.c3d", ("_FLE", "_FME", "_FAL", "_TAM")),
]


def c3d_points(path):
    with path.open("rb") as file:
        reader = c3d.Reader(file)
        points = np.array([frame[1].copy() for frame in reader.read_frames()], dtype=float)
        points[points[:, :, 3] < 0] = np.nan
        return list(reader.point_labels), points[:, :, :3], 1 / reader.point_rate


def independent(path):
    """The names, the positions and the median time step; None for what the file lacks."""

    def triples(table, group=3):
        values = np.asarray(table, dtype=float)
        return values[:, : values.shape[1] // group * group].reshape(len(values), -1, group)[
            ..., :3
        ]

    def table(separator, skip):
        return pd.read_csv(path, sep=separator, skiprows=skip, header=None).to_numpy()

    match path.stem, path.suffix:
        case "theia", _:  # 21 matrices of 4 x 4, each with a residual, from block 6.
            floats = struct.unpack_from(f"<{340 * 21 * 17}f", path.read_bytes(), 5 * 512)
            return None, np.reshape(floats, (340, 21, 17))[..., 12:15], 1 / 85
        case "vicon_nexus_stairs", _:  # The same trial, as Nexus saved it in C3D.
            return c3d_points(path.with_name("pycgm_stairs.c3d"))
        case _, ".c3d":
            return c3d_points(path)
        case _, ".bvh":
            motion = pybvh.read_bvh_file(path)
            return [n.name for n in motion.nodes], motion.node_positions(), motion.frame_time
        case _, ".trc":
            rows = list(csv.reader(path.read_text().splitlines(), delimiter="\t"))
            names = rows[3][2::3]
            width = 2 + 3 * len(list(filter(None, names)))
            values = np.array([[c or "nan" for c in row[:width]] for row in rows[5:] if row], float)
            return names, triples(values[:, 2:]), 1 / float(rows[2][0])
        case _, ".skl":
            values, first = table("\t", 1), 1 + ("2" in path.stem)
            step_s = np.median(np.diff(values[:, 0])) * (1e-7 if first == 2 else 1e-3)
            return None, triples(values[:, first:], 4), step_s
        case _, ".npy":
            return None, np.load(path), None
        case _, ".txt":
            return None, np.loadtxt(path).reshape(-1, 20, 4)[..., :3], None
        case _, ".skeleton":
            lines = [line.split() for line in path.read_text().splitlines()]
            joints = np.array([line[:3] for line in lines if len(line) == 12], dtype=float)
            return None, joints.reshape(-1, 25, 3), 1 / 30
        case "mediapipe_pd", _:
            values = table(",", 0)
            return None, triples(values[:, 2:]), np.median(np.diff(values[:, 0])) / 1e6
        case "neura_vicon", _:
            return None, triples(table(",", 6)), 0.01
        case "optitrack_motive", _:
            return None, table(",", 7)[:, 2:149].reshape(-1, 21, 7)[..., 4:], 1 / 360
        case "qualisys_header", _:
            return None, triples(table("\t", 12)[:, 2:]), 0.01
        case "qualisys_plain", _:
            return None, triples(table("\t", 10)), 1 / 256


def disagreement(path, recording):
    """The largest difference in the right leg, in thighs; infinite if gaps or clocks differ."""
    names, points, step_s = independent(path)
    names = [name.rpartition(":")[2].replace(" ", "") for name in names or []]
    points = np.where((points == 0).all(axis=2, keepdims=True), np.nan, points)
    worst = 0.0
    for part, recipe in zip(PARTS, RIGHT_LEGS[path.name].split(), strict=True):
        if recipe != "-":
            at = [int(n) if n.isdigit() else names.index(n) for n in recipe.split("+")]
            theirs, ours = points[:, at].mean(axis=1), joint(recording, f"{part}Right")
            if not np.array_equal(np.isnan(theirs), np.isnan(ours)):
                return np.inf
            worst = max(worst, np.nanmax(np.abs(theirs - ours)))
    if step_s and abs(np.median(np.diff(recording.times_s)) / step_s - 1) > 0.001:
        return np.inf
    return worst / apart(joint(recording, "HipRight"), joint(recording, "KneeRight"))


def joint(recording, name):
    return recording.positions[:, recording.joints.index(name)]


def apart(one, other):
    return np.nanmedian(np.linalg.norm(one - other, axis=1))


def read_all(files, scratch):
    plain = metric = mapped = 0
    for path in files.values():
        joint_map = None
        if path.name in JOINT_MAPS:
            joint_map = scratch / "map.csv"
            joint_map.write_text(JOINT_MAPS[path.name])
        try:
            recording = api.read_recording(path, joint_map=joint_map)
            unit = api.distance_table(recording).unit
        except api.InputError as error:
            print(f"{path.name:32} refused:{str(error).removeprefix(str(path))[:150]}")
            continue
        plain, mapped = plain + (not joint_map), mapped + bool(joint_map)
        metric += bool(unit and not joint_map)
        print(
            f"{path.name:32} {len(recording.joints):2} joints, in {unit or 'no unit':8}"
            f"differs by {disagreement(path, recording):.0e} thighs",
            "with a joint map" if joint_map else "",
        )
    print(f"Of {len(files)} files, {plain} read with no option ({metric} of them in metres),")
    print(f"and {mapped} more with a joint map.\n")


def compare_estimates(files, scratch):
    for parts, name, hidden in HIDDEN:
        names, points, step_s = c3d_points(files[name])
        kept = [i for i, n in enumerate(names) if not n[1:].startswith(hidden)]
        header = [f"{names[i].strip()}_{axis}" for i in kept for axis in "xyz"]
        times_s = step_s * np.arange(len(points))
        rows = np.column_stack([times_s, points[:, kept].reshape(len(points), -1)])
        pd.DataFrame(rows, columns=["time", *header]).to_csv(scratch / "hidden.csv", index=False)
        ours, theirs = map(api.read_recording, (scratch / "hidden.csv", files[name]))
        errors = (
            f"{part}{side} {apart(joint(ours, part + side), joint(theirs, part + side)):.0f} mm"
            for part in parts.split()
            for side in ("Left", "Right")
        )
        print(f"Estimated against stored, {name}: {', '.join(errors)}")


def main():
    warnings.filterwarnings("ignore", module="c3d|pybvh")
    folders = recordings.unpacked("skeleton/other-systems.tar.xz"), recordings.DATA / "skeleton"
    files = {path.name: path for folder in folders for path in sorted(folder.glob("formats/*"))}
    with tempfile.TemporaryDirectory() as scratch:
        read_all(files, Path(scratch))
        compare_estimates(files, Path(scratch))


if __name__ == "__main__":
    main()
