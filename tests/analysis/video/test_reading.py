"""Pictures that the network does not read, against the drawn figure's own masks."""

import cv2
import numpy as np
import pytest

from gaitbench.analysis.video import sightings as marks
from gaitbench.analysis.video.networks import Crop, Pose
from gaitbench.analysis.video.reading import sightings_in

SHAPE = (200, 320)
SCENE = cv2.resize(np.random.default_rng(0).integers(120, 200, (25, 40, 3), np.uint8), SHAPE[::-1])


def figure(swing, hips):
    """A trunk on two legs, which are `swing` pixels to either side at the ground."""
    points = np.full(33, hips)
    points[marks.SHOULDERS] -= 50j
    points[marks.LEGS] += np.outer([0.5, 1, 1, 1], np.array([swing, -swing]) + 70j)
    mask = np.zeros(SHAPE, np.uint8)
    for end, width in zip([*points[marks.ANKLES], hips - 60j], (12, 12, 26), strict=True):
        cv2.line(mask, *((round(at.real), round(at.imag)) for at in (hips, end)), 1, width)
    return Pose(points, np.zeros((33, 3)), Crop.around(hips, hips - 75j), mask.view(bool), 0, 0)


class Film:
    """Stands in for the networks too. A picture's first pixel holds its frame's number."""

    def __init__(self, swings, fps=60):
        self.poses = [figure(swing, 100 + 2 * n + 100j) for n, swing in enumerate(swings)]
        self.said, self.fps, self.read = list(self.poses), fps, set()

    def pictures(self):
        for frame, pose in enumerate(self.poses):
            picture = np.where(pose.mask[..., None], np.uint8(40), SCENE)
            picture[0, 0] = frame
            yield frame / self.fps, picture

    def people(self, picture, window):
        return [self.poses[picture[0, 0, 0]].next_crop]

    def pose(self, picture, crop):
        self.read.add(int(picture[0, 0, 0]))
        return self.said[picture[0, 0, 0]]

    def seen(self):
        return list(sightings_in(self, self.pictures()))

    def overlaps(self):
        pairs = ((one.drawn(SHAPE), self.poses[one.frame].mask) for one in self.seen())
        return [(ours & true).sum() / (ours | true).sum() for ours, true in pairs]


STRIDE = 30 * np.sin(np.arange(31) / 60 * 2 * np.pi)


def test_a_quick_video_loses_no_frame_though_few_are_read():
    film = Film(STRIDE)
    seen = film.seen()
    assert [one.frame for one in seen if one.is_whole] == list(range(31))
    assert len(film.read) < 12
    assert max(np.abs(one.points - film.poses[one.frame].points).max() for one in seen) < 1
    assert min(film.overlaps()) > 0.93


def test_one_person_at_a_usual_rate_is_read_in_every_frame():
    film = Film(STRIDE[::2], fps=30)
    assert film.overlaps() == [1] * 16


def test_joints_are_read_in_every_frame_however_quick():
    film = Film(STRIDE, fps=120)
    seen = sightings_in(film, film.pictures(), for_joints=True)
    assert [one.points.tolist() for one in seen] == [one.points.tolist() for one in film.poses]


def test_a_mask_comes_from_its_own_picture_and_not_from_its_neighbours_mean():
    film = Film([20, 24, 26, 24, 20])
    assert film.overlaps()[2] > 0.93
    assert film.read == {0, 4}
    still = figure(20, 104 + 100j).mask
    assert (still & film.poses[2].mask).sum() / (still | film.poses[2].mask).sum() < 0.85


def test_legs_that_the_network_swaps_are_not_drawn_together():
    film = Film([25] * 5)
    film.said[2:] = [figure(-25, 100 + 2 * n + 100j) for n in (2, 3, 4)]
    apart = [abs(np.diff(one.points[marks.ANKLES])[0]) for one in film.seen()]
    assert apart == pytest.approx([50] * 5)


def test_a_limb_that_the_flow_cannot_follow_is_left_to_the_network():
    assert min(Film([5, 5, 45, 45, 45]).overlaps()) > 0.95


@pytest.mark.parametrize("last", [4, 5, 6, 7])
def test_someone_who_is_lost_is_kept_to_their_last_frame(last):
    film = Film(STRIDE[:12])
    film.said[last + 1 :] = [None] * (11 - last)
    assert [one.frame for one in film.seen()] == list(range(last + 1))
