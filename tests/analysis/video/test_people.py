"""Following people and finding their walks, with stick figures in place of the networks."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest

from gaitbench.analysis.moments.table import stream_rows
from gaitbench.analysis.video import sightings as marks
from gaitbench.analysis.video.camera_motion import SceneFlow
from gaitbench.analysis.video.joints import untangled_legs
from gaitbench.analysis.video.live import live_frames
from gaitbench.analysis.video.networks import Crop, Pose
from gaitbench.analysis.video.reading import sightings_in
from gaitbench.analysis.video.tracks import camera_moves, walks_among

FPS, HEIGHT = 25, 100
TIMES_S = np.arange(100) / FPS
ROWS, COLS = 200, 900


@dataclass
class Stick:
    """Walks at two steps a second. With `speed` 0 and a `step`, it is on a treadmill."""

    start: float = 100
    speed: float = 70
    step: float = 35
    heading: int = 1
    hips: float = 110
    jump: float = 0
    lean: float = 0
    walks_s: tuple = (0, 4)

    def pose(self, time_s):
        time_s = np.clip(time_s, *self.walks_s)
        hips = self.start + self.heading * self.speed * time_s + 1j * self.hips
        hips -= 1j * self.jump * abs(np.sin(np.pi * time_s))
        lead = self.heading * self.step * np.arcsin(np.sin(2 * np.pi * time_s)) / np.pi
        points = np.full(33, hips)
        points[marks.SHOULDERS] += self.lean - 30j
        points[marks.KNEES] += np.array([lead, -lead]) / 2 + 25j
        points[marks.ANKLES] = points[marks.HEELS] = hips + np.array([lead, -lead]) + 49j
        points[marks.TOES] = points[marks.HEELS] + 10 * self.heading
        top, left = round(hips.imag) - 50, round(hips.real) - 10
        mask = np.ones((min(HEIGHT, ROWS - top), 20), bool)
        return Pose(points, np.zeros((33, 3)), Crop.around(hips, hips - 50j), mask, left, top)


class Networks:
    """A crop gives whoever is first and near its centre. A picture holds its frame's number."""

    def __init__(self, *sticks, detects_from=0):
        self.sticks, self.detects_from = sticks, detects_from

    def poses(self, picture):
        return [stick.pose(TIMES_S[picture[0, 0, 0]]) for stick in self.sticks]

    def people(self, picture, window):
        is_late = picture[0, 0, 0] >= self.detects_from
        return [pose.next_crop for pose in self.poses(picture) if is_late]

    def pose(self, picture, crop):
        near = (one for one in self.poses(picture) if abs(one.next_crop.centre - crop.centre) < 14)
        return next(near, None)


def pictures():
    return ((t, np.broadcast_to(np.uint8(n), (ROWS, COLS, 3))) for n, t in enumerate(TIMES_S))


def walks(networks):
    return walks_among(list(sightings_in(networks, pictures())), TIMES_S, SceneFlow())


def spans(*sticks, **options):
    return [(walk[0].frame, walk[-1].frame) for walk in walks(Networks(*sticks, **options))]


def test_someone_found_late_is_followed_back():
    assert spans(Stick(), detects_from=20) == [(0, 99)]


def test_two_who_pass_each_other_are_never_mixed_and_not_measured_while_they_overlap():
    found = walks(Networks(Stick(), Stick(start=380, heading=-1)))
    assert {walk[-1].left > walk[0].left for walk in found} == {True, False}
    for walk in found:
        assert len(set(np.sign(np.diff([one.left for one in walk])))) == 1
        assert 50 not in [one.frame for one in walk]
    assert sum(map(len, found)) > 170


def test_standing_before_and_after_is_no_part_of_a_walk():
    ((first, last),) = spans(Stick(walks_s=(1, 3)))
    assert 10 < first <= 25
    assert 75 <= last < 90


@pytest.mark.parametrize(
    "stick",
    [
        Stick(step=0),
        Stick(speed=0, step=0),
        Stick(speed=20, step=10, walks_s=(1, 2.6)),
        Stick(jump=20),
        Stick(lean=30),
        Stick(hips=154),
    ],
    ids=["rides", "stands", "shifts", "bounds", "stoops", "has no feet in view"],
)
def test_not_everyone_walks(stick):
    assert spans(stick) == []


@pytest.mark.parametrize("stick", [Stick(speed=20, step=10), Stick(lean=20), Stick(hips=151.4)])
def test_a_shuffle_a_bent_back_and_soles_on_the_edge_are_walks(stick):
    assert spans(stick) == [pytest.approx((0, 99), abs=2)]


@pytest.mark.parametrize("speed, moves", [(70, False), (60, False), (35, True), (0, True)])
def test_a_standing_foot_that_slides_gives_away_a_camera_that_follows(speed, moves):
    (walk,) = walks(Networks(Stick(speed=speed)))
    assert camera_moves(walk, TIMES_S, SceneFlow()) == moves


@pytest.mark.parametrize("pan, moves", [(0.04, False), (0.14, True)])
def test_a_slow_pan_is_told_by_the_scene(pan, moves):
    scene = cv2.resize(np.random.default_rng(0).integers(0, 256, (20, 50, 3), np.uint8), (400, 160))
    flow = SceneFlow()
    for time_s in TIMES_S:
        flow.push(time_s, scene[:, round(pan * 320 * time_s / 4) :][:, :320])
    (walk,) = walks(Networks(Stick()))
    assert camera_moves(walk, TIMES_S, flow) == moves


@pytest.mark.parametrize("spoiled", [{"area": 1300}, {"height": 88}])
def test_a_body_that_is_still_partly_hidden_does_not_begin_a_walk(spoiled):
    ((first, *rest),) = walks(Networks(Stick()))
    (walk,) = walks_among([replace(first, **spoiled), *rest], TIMES_S, SceneFlow())
    assert walk[0].frame == 1


@pytest.mark.parametrize("first", [0, 40, 95])
@pytest.mark.parametrize("with_mask", [False, True])
def test_a_few_misplaced_poses_do_not_lose_the_walk(first, with_mask):
    (seen,) = walks(Networks(Stick()))
    for at in range(first, first + 5):
        seen[at] = replace(
            seen[at], points=seen[at].points - 18j, top=seen[at].top - 18 * with_mask
        )
    (walk,) = walks_among(seen, TIMES_S, SceneFlow())
    assert len(walk) >= 94


@pytest.mark.parametrize("speed, moves", [(70, False), (0, True)])
def test_a_stream_tells_a_camera_that_follows(speed, moves):
    *_, last = live_frames(Networks(Stick(speed=speed)), pictures(), "camera")
    assert last.moving_camera == moves


def test_a_stream_answers_each_picture_before_the_next_and_keeps_to_one_person():
    arrived = []
    feed = (arrived.append(shown) or shown for shown in pictures())
    networks = Networks(Stick(), Stick(start=500))
    for row, body in stream_rows(live_frames(networks, feed, "camera")):
        assert row.frame == len(arrived) - 1
        if row.frame > 4:  # The first step has begun.
            assert (row.status, body.left) == ("ok", Stick().pose(TIMES_S[row.frame]).left)


def shown_live(*sticks):
    """The left edge of whoever is shown, by frame."""
    frames = live_frames(Networks(*sticks), pictures(), "camera")
    return {one.index: one.mask.any(axis=0).argmax() for one in frames if one.mask.any()}


@pytest.mark.parametrize(
    "other",
    [
        Stick(700, 0, step=0, jump=20),
        Stick(700, 0, step=0),
        Stick(500, step=0),
        Stick(500, lean=30),
    ],
    ids=["jumps", "stands", "rides", "stoops"],
)
def test_a_stream_shows_the_walker_and_not_whoever_was_there_first(other):
    shown = shown_live(other, Stick(walks_s=(1, 4)))
    assert 25 < min(shown) < 32
    assert shown == {n: Stick(walks_s=(1, 4)).pose(TIMES_S[n]).left for n in range(min(shown), 100)}


def test_a_stream_passes_from_one_who_stops_to_one_who_walks_with_a_gap_between():
    shown = shown_live(Stick(walks_s=(0, 1.5)), Stick(start=500))
    first, second = ([n for n in shown if (shown[n] > 400) == later] for later in (False, True))
    assert 37 < first[-1] < second[0] - 5 < 75
    assert second[-1] == 99


def test_legs_that_the_model_mixes_up_are_sorted_out():
    truth = np.array([Stick().pose(time_s).points for time_s in TIMES_S])
    mixed = truth.copy()
    for pair in (marks.KNEES, marks.ANKLES, marks.HEELS, marks.TOES):
        mixed[38:50, pair] = truth[38:50, pair[::-1]]
        mixed[70, pair] = truth[70, pair].mean()
    assert np.abs(untangled_legs(mixed) - truth).max() < 8 < np.abs(mixed - truth).max() / 4


def test_a_foot_that_is_only_drawn_up_to_the_other_is_not_made_to_pass_it():
    points = np.zeros((100, 33), complex)
    points[:, marks.ANKLES[0]] = 30 * np.sin(2 * np.pi * TIMES_S).clip(0)
    assert (untangled_legs(points)[:, marks.ANKLES[1]] == 0).all()
