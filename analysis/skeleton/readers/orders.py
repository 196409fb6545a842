"""The orders in which programs write joints that they do not name."""

import re
from dataclasses import dataclass, replace

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.skeleton.anatomy import is_possible, is_usual
from gaitbench.analysis.skeleton.joints import JOINTS
from gaitbench.analysis.skeleton.readers.formats.points import Points
from gaitbench.analysis.skeleton.readers.names import plain

_NUMBERED = re.compile(r"(?:joint|j|point|p|kp|keypoint|landmark|lm)?(\d{1,4})")


@dataclass(frozen=True)
class Order:
    """The order in which a system writes any of `counts` points, at its usual `rate_hz`.

    `joints` has `-` for a point of no use here. A system that `reads_video` has its video's rate.
    """

    system: str
    counts: tuple[int, ...]
    rate_hz: float
    joints: str
    reads_video: bool = False


KINECT = Order("Kinect", (20, 25), 30, " ".join(JOINTS))
MEDIAPIPE = Order(
    "MediaPipe",
    (33,),
    30,
    "Head - - - - - - - - - - ShoulderLeft ShoulderRight ElbowLeft ElbowRight WristLeft WristRight "
    "- - HandLeft HandRight - - HipLeft HipRight KneeLeft KneeRight AnkleLeft AnkleRight "
    "HeelLeft HeelRight FootLeft FootRight",
    reads_video=True,
)
_ORDERS = (
    KINECT,
    MEDIAPIPE,
    Order(
        "MSR Action3D",
        (20,),
        15,
        "ShoulderLeft ShoulderRight Neck SpineMid HipLeft HipRight SpineBase ElbowLeft ElbowRight "
        "WristLeft WristRight HandLeft HandRight KneeLeft KneeRight AnkleLeft AnkleRight FootLeft "
        "FootRight Head",
    ),
    Order(
        "Azure Kinect",
        (32,),
        30,
        "SpineBase SpineMid - Neck - ShoulderLeft ElbowLeft WristLeft HandLeft - - - ShoulderRight "
        "ElbowRight WristRight HandRight - - HipLeft KneeLeft AnkleLeft FootLeft HipRight "
        "KneeRight AnkleRight FootRight Head",
    ),
    *(
        Order(
            system,
            counts,
            rate_hz,
            "SpineBase HipLeft HipRight - KneeLeft KneeRight SpineMid AnkleLeft AnkleRight - "
            "FootLeft FootRight Neck - - Head ShoulderLeft ShoulderRight ElbowLeft ElbowRight "
            "WristLeft WristRight",
            reads_video=system == "SMPL",
        )
        for system, counts, rate_hz in [("HumanML3D", (22,), 20), ("SMPL", (24, 45, 52, 55), 30)]
    ),
    Order(
        "Human3.6M",
        (17,),
        50,
        "SpineBase HipRight KneeRight AnkleRight HipLeft KneeLeft AnkleLeft SpineMid Neck - Head "
        "ShoulderLeft ElbowLeft WristLeft ShoulderRight ElbowRight WristRight",
    ),
    Order(
        "COCO",
        (17,),
        30,
        "Head - - - - ShoulderLeft ShoulderRight ElbowLeft ElbowRight WristLeft WristRight HipLeft "
        "HipRight KneeLeft KneeRight AnkleLeft AnkleRight",
        reads_video=True,
    ),
    Order(
        "OpenPose",
        (25,),
        30,
        "Head Neck ShoulderRight ElbowRight WristRight ShoulderLeft ElbowLeft WristLeft SpineBase "
        "HipRight KneeRight AnkleRight HipLeft KneeLeft AnkleLeft - - - - FootLeft - HeelLeft "
        "FootRight - HeelRight",
        reads_video=True,
    ),
)


def is_numbered(name: str) -> bool:
    """Whether a name such as `12` or `joint12` only counts."""
    return bool(_NUMBERED.fullmatch(plain(name)))


def with_headings_recovered(points: Points) -> Points:
    """Rename the points in Kinect's order, if their headings make no body and that order does."""
    count = len(points.names)
    if count not in KINECT.counts or is_possible(points.names, points.xyz):
        return points
    if not is_usual(JOINTS, points.xyz):
        return points
    note = "The headings make no human body. The columns were read in Kinect's order, which does."
    names = [*JOINTS, *"-" * (count - len(JOINTS))]
    return replace(points, names=names, notes=(*points.notes, note))


def named_by_order(points: Points) -> tuple[Points, Order]:
    """Name numbered points by the first known order that makes a human body of them.

    Kinect and MediaPipe track too roughly to be held to that, and are taken by their count alone
    if no other order fits.
    """
    numbers = [int(re.sub(r"\D", "", plain(name))) for name in points.names]
    ranks = sorted(range(len(numbers)), key=numbers.__getitem__)
    candidates = [order for order in _ORDERS if len(ranks) in order.counts]
    fitting = (
        order
        for order in candidates
        if is_usual(names := order.joints.split(), points.xyz[:, ranks[: len(names)]])
    )
    lenient = (order for order in candidates if order in (KINECT, MEDIAPIPE))
    order = next(fitting, None) or next(lenient, None)
    if order is None:
        raise InputError(
            f"{points.source} has {len(ranks)} points with no names, and in no known order do "
            "they make a human body.",
            Remedy("name them by number in a table with rows like `KneeLeft,5`", "joint_map"),
        )
    joints = dict(zip(ranks, order.joints.split(), strict=False))
    names = [joints.get(i, "-") for i in range(len(ranks))]
    note = f"The joints have no names, and were taken to be in the order of {order.system}."
    notes = points.notes if order is KINECT else (*points.notes, note)
    return replace(points, names=names, notes=notes), order
