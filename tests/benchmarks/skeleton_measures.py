"""Gait events, double support and joint angles against those that gait clinics stored.

The stored values are read with ezc3d, and not by gaitbench. The limits for a foot strike were
chosen on the files with odd numbers, so those with even numbers are shown apart.
"""

from collections import defaultdict
from dataclasses import replace

import ezc3d
import numpy as np
import recordings

from gaitbench.bench import api

SIDES = ("left", "right")
ANGLES = {"Hip": "hip_flexion", "Knee": "knee_flexion", "Ankle": "ankle_dorsiflexion"}
STRIKES = ("Foot Strike", "Foot_Strike_GS", "mFS", "LHS", "RHS")
OFFS = ("Foot Off", "Foot_Off_GS", "mFO", "LTO", "RTO")
SAME_EVENT_S = 0.25


def stored_events(file):
    """Each event's side, whether it is a strike, and its time from the first frame."""
    events, header = file["parameters"]["EVENT"], file["header"]["points"]
    labels = events["LABELS"]["value"]
    contexts = events["CONTEXTS"]["value"] if "CONTEXTS" in events else labels
    times_s = [60, 1] @ events["TIMES"]["value"] - header["first_frame"] / header["frame_rate"]
    for label, context, time_s in zip(labels, contexts, times_s, strict=True):
        if label in STRIKES + OFFS:
            yield SIDES[context.startswith("R")], label in STRIKES, time_s


def event_errors_ms(file, found):
    for side, is_strike, time_s in stored_events(file):
        errors_s = np.subtract(
            (found.heel_strikes_s if is_strike else found.toe_offs_s)[side], time_s
        )
        error_s = min(errors_s, key=abs, default=np.inf)
        kind = "strikes" if is_strike else "foot-offs"
        yield kind if abs(error_s) < SAME_EVENT_S else "missed", 1000 * error_s


def angle_errors_deg(file, found):
    """For each side and joint, the mean size of the difference between the mean cycles."""
    labels, rate_hz = (
        file["parameters"]["POINT"]["LABELS"]["value"],
        file["header"]["points"]["frame_rate"],
    )
    for side in SIDES:
        frames = [
            rate_hz * np.linspace(s.start_s, s.end_s, 101) for s in found.strides if s.side == side
        ]
        for joint, angle in ANGLES.items():
            label, ours = f"{side[0].upper()}{joint}Angles", found.angles_deg[side][angle]
            if label in labels and ours:
                stored = file["data"]["points"][0, labels.index(label)]
                theirs = np.interp(frames, np.arange(len(stored)), stored).mean(axis=0)
                yield f"{angle} (degrees)", np.nanmean(np.abs(ours - theirs))


def support_errors(recording, found):
    if not any(event.is_strike for event in recording.stored_events):
        return
    theirs = api.measure_gait(recording, events="stored").strides
    for one, other in ((one, other) for one in found.strides for other in theirs):
        if abs(one.start_s - other.start_s) < SAME_EVENT_S:
            yield (
                "double support (points)",
                one.double_support_percent - other.double_support_percent,
            )


def treadmill_errors(recording, found):
    """The change in speed when the travel is taken out: by a steady belt, or in every frame."""
    pelvis = recording.positions[:, [recording.joints.index(j) for j in ("HipLeft", "HipRight")]]
    pelvis = pelvis.mean(axis=1)
    seen = np.isfinite(pelvis).all(axis=1)
    belt = np.outer(recording.times_s, np.polyfit(recording.times_s[seen], pelvis[seen], 1)[0])
    for name, travel in ("speed on a belt (%)", belt), ("speed, pelvis pinned (%)", pelvis):
        landmarks = {name: xyz - travel for name, xyz in recording.landmarks.items()}
        moved = replace(
            recording, positions=recording.positions - travel[:, None], landmarks=landmarks
        )
        speeds = [each.summary["speed_m_s"].mean for each in (api.measure_gait(moved), found)]
        yield name, 100 * (speeds[0] / speeds[1] - 1)


def main():
    errors = defaultdict(lambda: defaultdict(list))
    for path in sorted(recordings.unpacked("skeleton/clinics.tar.xz").glob("*/*.c3d")):
        file, recording = ezc3d.c3d(str(path)), api.read_recording(path)
        found = api.measure_gait(recording)
        groups = path.parent.name, "~ all", f"~ {'odd' if int(path.stem) % 2 else 'even'} numbers"
        for name, error in [
            *event_errors_ms(file, found),
            *angle_errors_deg(file, found),
            *support_errors(recording, found),
            *treadmill_errors(recording, found),
            ("strides left out", len(found.left_out)),
            ("strides", len(found.strides)),
            ("sole at the strike (degrees)", found.angle_summary["foot_strike_angle_deg"].mean),
        ]:
            for group in groups:
                errors[group][name].append(error)
    for group in sorted(errors):
        print(group)
        for name, values in sorted(errors[group].items()):
            sizes = np.abs(values)
            print(
                f"  {name:30} {len(values):3} values: median {np.nanmedian(values):5.1f}; size "
                f"{np.nanmedian(sizes):4.1f} at the median, {np.nanmean(sizes):4.1f} on average "
                f"and {np.nanmax(sizes):4.1f} at worst"
            )


if __name__ == "__main__":
    main()
