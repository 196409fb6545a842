from dataclasses import replace

import numpy as np
import pytest

from gaitbench.analysis.skeleton.cleaning import Faults
from gaitbench.analysis.skeleton.joints import JOINTS
from gaitbench.analysis.skeleton.playback import playback
from gaitbench.analysis.skeleton.recording import clean


def cleaned(walk):
    found = clean(walk, JOINTS)
    return found.faults, [(part.frames[0], part.frames[-1]) for part in found.stretches]


def without(walk, frames):
    kept = np.delete(np.arange(120), frames)
    return replace(walk, positions=walk.positions[kept], times_s=walk.times_s[kept])


def test_a_sound_walk_is_unchanged(walk):
    assert cleaned(walk) == (Faults(), [(0, 119)])
    np.testing.assert_allclose(clean(walk, JOINTS).stretches[0].poses, walk.positions)


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (np.s_[:], 0),
        (np.s_[3], 0),
        (np.s_[:, 0], 0),
        (np.s_[5, 1], 6.9e-310),
        (np.s_[9, 2], np.nan),
        (np.s_[7], np.inf),
        (np.s_[19], 4.0),
    ],
)
def test_corrupt_frames_are_counted_and_bridged(walk, where, value):
    truth = walk.positions.copy()
    walk.positions[50][where] = value
    assert cleaned(walk) == (Faults(corrupt_frames=1), [(0, 119)])
    bridge = clean(walk, JOINTS).stretches[0].poses[50]
    np.testing.assert_allclose(bridge, (truth[49] + truth[51]) / 2)


def test_a_pelvis_at_the_origin_is_no_fault(walk):
    assert cleaned(replace(walk, positions=walk.positions - walk.positions[:, :1]))[0] == Faults()


def test_a_clock_that_wraps_breaks_nothing(walk):
    wrapped = replace(walk, times_s=(walk.times_s + 58.01) % 60)
    assert cleaned(wrapped) == (Faults(clock_wraps=1), [(0, 119)])
    assert cleaned(wrapped.sped_up(1.5)) == (Faults(), [(0, 119)])
    np.testing.assert_allclose(playback(wrapped).times_s, walk.times_s, atol=1e-9)


def test_short_gaps_are_bridged_and_long_ones_are_not(walk):
    assert cleaned(without(walk, [30, 31, 70])) == (Faults(dropped_frames=3), [(0, 116)])
    long_gap = Faults(dropped_frames=20, long_gaps=1)
    assert cleaned(without(walk, range(40, 60))) == (long_gap, [(0, 39), (40, 99)])


def test_a_repeated_time_and_a_clock_set_back(walk):
    walk.times_s[20] = walk.times_s[19]
    walk.times_s[80:] -= 2
    assert cleaned(walk) == (Faults(repeated_times=1, long_gaps=1), [(0, 79), (80, 119)])


def test_a_glitch_is_bridged_and_a_lasting_jump_starts_anew(walk):
    walk.positions[30] += [0.55, 0, 0]
    walk.positions[70:] += [0, 0.55, 0]
    assert cleaned(walk) == (Faults(jumps=2), [(0, 69), (71, 119)])


def test_playback_stands_the_walker_up(walk):
    walk.positions[:2] = 0
    shown = playback(replace(walk, positions=-1000 * walk.positions[:, :, [2, 0, 1]]))
    assert np.isnan(shown.poses[:2]).all()
    np.testing.assert_allclose(shown.times_s, walk.times_s, atol=1e-9)
    mean = dict(zip(JOINTS, shown.poses[2:].mean(axis=0), strict=True))
    assert mean["Head"][2] == pytest.approx(1.9, abs=0.15)
    assert mean["HipRight"][0] > 0
    assert mean["FootLeft"][1] > mean["AnkleLeft"][1]


def test_faults_are_worded_as_counts_and_not_as_frame_numbers():
    faults = Faults(corrupt_frames=653, jumps=1)
    assert str(faults) == "Faults in the data: 653 corrupt frames, 1 jump."
