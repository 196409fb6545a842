"""Which of a file's points give which joints."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.skeleton import marker_sets
from gaitbench.analysis.skeleton.joints import JOINTS, LANDMARKS, LEFT_LEG, LEGS, PELVIS, RIGHT_LEG
from gaitbench.analysis.skeleton.readers.finder import SIDES, Finder
from gaitbench.analysis.skeleton.readers.hip_centres import hip_centres
from gaitbench.analysis.skeleton.readers.names import JointMap, plain
from gaitbench.analysis.skeleton.readers.shank import LEAST_FRAMES, shank_ends

_MIDPOINTS = {
    "SpineBase": ("HipLeft", "HipRight"),
    "Neck": ("ShoulderLeft", "ShoulderRight"),
    "SpineMid": ("SpineBase", "Neck"),
}
_MOST_LISTED = 80  # Names in an error: a whole marker set, but not all of a model's outputs.


@dataclass
class Placement:
    """How each joint follows from the points, and `notes` on those that are only estimated.

    A joint in `means` is the mean of some points, as a landmark is. One in `midpoints` lies
    between two joints. `pelvis` has the arguments of `hip_centres`, for the hips that are in
    neither, and `shanks` has those of `shank_ends`, for each side that lacks its knee or ankle.
    """

    means: dict[str, list[int]] = field(default_factory=dict)
    pelvis: list[list[int]] = field(default_factory=list)
    shanks: dict[str, list[list[int]]] = field(default_factory=dict)
    landmarks: dict[str, list[int]] = field(default_factory=dict)
    midpoints: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def joints(self) -> tuple[str, ...]:
        """The joints that can be placed, in Kinect's order."""
        hips = ("HipLeft", "HipRight") if self.pelvis else ()
        ends = (part + side for part in ("Knee", "Ankle") for side in self.shanks)
        placed = {*self.means, *hips, *ends, *self.midpoints}
        return tuple(joint for joint in JOINTS if joint in placed)

    def positions(self, xyz: NDArray) -> NDArray[np.float64]:
        """`[frame, joint, 3]` from `xyz[frame, point, 3]`. A joint with a lost point is NaN."""
        with np.errstate(all="ignore"):
            # Recordings that are centred on the pelvis keep it at the origin.
            placed = {
                joint: xyz[:, at[0]] if joint == "SpineBase" and len(at) == 1 else _mean(xyz, at)
                for joint, at in self.means.items()
            }
            if self.pelvis:
                left, right = hip_centres(*(_mean(xyz, at) for at in self.pelvis))
                placed = {"HipLeft": left, "HipRight": right} | placed
            for side, groups in self.shanks.items():
                knee, ankle = shank_ends(placed[f"Hip{side}"], *(_known(xyz, at) for at in groups))
                placed = {f"Knee{side}": knee, f"Ankle{side}": ankle} | placed
            for joint in self.midpoints:
                one, other = _MIDPOINTS[joint]
                placed[joint] = (placed[one] + placed[other]) / 2
        return np.stack([placed[joint] for joint in self.joints], axis=1, dtype=np.float64)

    def landmark_positions(self, xyz: NDArray) -> dict[str, NDArray[np.float64]]:
        """`[frame, 3]` for each landmark."""
        with np.errstate(all="ignore"):
            return {name: _mean(xyz, at) for name, at in self.landmarks.items()}


def place_joints(
    source: str, names: Sequence[str], seen: NDArray[np.bool], joint_map: JointMap
) -> Placement:
    """Place every joint that the map names or that is known. Refuses a file with no whole leg."""
    if len(names) and not seen.any():
        raise InputError(f"{source} holds no positions: every point is lost in every frame.")
    finder, placement = Finder(source, names, seen), Placement()
    for joint, given in joint_map.items():
        points = [finder.given(name, joint) for name in given]
        if finder.frames_with(points):
            (placement.landmarks if joint in LANDMARKS else placement.means)[joint] = points
    is_rig = all(finder.has(marker_sets.RIG_BONES[part]) for part in ("Hip", "Knee", "Ankle"))
    is_rig &= not finder.has("knee ankle kjc ajc kne ank")
    for part, landmarks in marker_sets.LANDMARKS.items():
        recipes = f"{marker_sets.CENTRES.get(part, '')} {landmarks}"
        sides = [side for side in SIDES if part + side not in joint_map]
        found = finder.sided(marker_sets.RIG_BONES[part] if is_rig else recipes, sides)
        placement.means |= {part + side: points for side, points in found.items()}
    for joint, recipes in marker_sets.CENTRAL.items():
        if joint not in joint_map and (points := finder.central(recipes)):
            placement.means[joint] = points
    if not is_rig:
        placement.landmarks |= _landmarks(finder, joint_map)
        _estimate_hips(placement, finder, names, joint_map)
        _estimate_shank_ends(placement, finder)
    _require_leg(source, finder, placement.joints, names)
    _fill_trunk(placement)
    return placement


def has_kinect_names(names: Sequence[str]) -> bool:
    """Whether a leg's joints are named as Kinect names them."""
    own = set(map(plain, names))
    return any(own >= set(map(plain, leg)) for leg in (LEFT_LEG, RIGHT_LEG))


def _known(xyz: NDArray, at: list[int]) -> NDArray[np.float64]:
    """Some points, with NaN where a system has written a lost one as zeros."""
    points = xyz[:, at].astype(np.float64)
    points[~points.any(axis=2)] = np.nan
    return points


def _mean(xyz: NDArray, at: list[int]) -> NDArray[np.float64]:
    return _known(xyz, at).mean(axis=1)


def _landmarks(finder: Finder, joint_map: JointMap) -> dict[str, list[int]]:
    """Those that the map does not name. Where it chose among people, it must name them all."""
    found: dict[str, list[int]] = {}
    with suppress(InputError):
        for part, recipes in ("Heel", marker_sets.HEEL), ("Asis", marker_sets.PELVIS_FRONT):
            found |= {part + side: at for side, at in finder.sided(recipes).items()}
        back = list(finder.sided(marker_sets.PELVIS_BACK).values())
        found["Sacrum"] = back[0] + back[1] if back[1:] else finder.central(marker_sets.SACRUM)
    return {name: at for name, at in found.items() if at and name not in joint_map}


def _estimate_hips(
    placement: Placement, finder: Finder, names: Sequence[str], joint_map: JointMap
) -> None:
    """From the pelvis if the file has no centres, and failing that from the trochanters."""
    given = "HipLeft" in joint_map and "HipRight" in joint_map
    if given or finder.sided(marker_sets.CENTRES["Hip"]):
        return
    below = [at for j, at in placement.means.items() if j.startswith(("Knee", "Ankle", "Foot"))]
    unmapped = [side for side in SIDES if f"Hip{side}" not in joint_map]
    if set(PELVIS) <= set(placement.landmarks) and below:
        placement.pelvis = [*(placement.landmarks[name] for name in PELVIS), below[0]]
        for side in unmapped:  # Among markers, one named "hip" is on the skin.
            placement.means.pop(f"Hip{side}", None)
        markers = ", ".join(names[i] for at in placement.pelvis[:3] for i in at)
        placement.notes.append(
            f"The hip centres were estimated from {markers} (Harrington et al., 2007)."
        )
    elif not any(f"Hip{side}" in placement.means for side in unmapped):
        found = finder.sided(marker_sets.TROCHANTERS, unmapped)
        placement.means |= {f"Hip{side}": points for side, points in found.items()}
        if found:
            placement.notes.append("Markers on the greater trochanters stand for the hips.")


def _estimate_shank_ends(placement: Placement, finder: Finder) -> None:
    """It takes a whole recording, so a stream gets none."""
    means, joints = placement.means, placement.joints
    for side in SIDES:
        heel = placement.landmarks.get(f"Heel{side}")
        if not heel or not {f"Hip{side}", f"Foot{side}"} <= set(joints):
            continue
        thigh = finder.matching(marker_sets.THIGH_CLUSTER, side)[:3]
        shank = finder.matching(marker_sets.SHANK_CLUSTER, side)[:3]
        shank += means.get(f"Knee{side}", []) + means.get(f"Ankle{side}", [])
        foot = heel + means[f"Foot{side}"]
        is_needed = f"Knee{side}" not in means or f"Ankle{side}" not in means
        if is_needed and len(shank) >= 3 and finder.frames_with(shank + foot) >= LEAST_FRAMES:
            placement.shanks[side] = [thigh, shank, foot]
    if estimated := [joint for joint in placement.joints if joint not in joints]:
        placement.notes.append(
            f"Estimated from the movement of the shanks: {', '.join(estimated)}. They may be "
            "5 cm off, and knee angles 10 degrees."
        )


def _fill_trunk(placement: Placement) -> None:
    """Marker sets and pose estimators give hips and shoulders, but often nothing between them."""
    joints = placement.joints
    if {*_MIDPOINTS["SpineBase"], *_MIDPOINTS["Neck"]} <= set(joints):
        placement.midpoints = [joint for joint in _MIDPOINTS if joint not in joints]
    if placement.midpoints:
        placement.notes.append(
            f"Placed midway between other joints: {', '.join(placement.midpoints)}."
        )


def _require_leg(source: str, finder: Finder, joints: Sequence[str], names: Sequence[str]) -> None:
    if any(set(leg) <= set(joints) for leg in (LEFT_LEG, RIGHT_LEG)):
        return
    missing = [joint for joint in LEGS if joint not in joints]
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    if all(finder.matching(".*", side) for side in SIDES):
        cause = "no point that it ever sees has a known name for them"
    else:
        cause = "its names do not say which point is where, and on which side of the body"
    raise InputError(
        f"{source} has no {', '.join(missing)}: {cause}. "
        f"It has: {', '.join(names[:_MOST_LISTED]) or 'no points'}{more}.",
        Remedy("name them in a table with rows like `KneeLeft,LKNE`", "joint_map"),
    )
