"""Masks are split into walks as video is."""

import numpy as np
import pytest

from gaitbench.bench import api


def walk(seed=0, **options):
    masks = api.synthetic_walk(seed, frames=45, height_px=60, **options).masks
    return np.pad(masks, ((0, 0), (90 - masks.shape[1], 0), (0, 200 - masks.shape[2])))


SLOW, QUICK = walk(0, cadence_per_min=90), walk(1, cadence_per_min=130)
ON_THE_SPOT = walk(0, treadmill=True)
NOBODY = np.zeros_like(SLOW[:1])


def nobody(frames):
    return NOBODY.repeat(frames, axis=0)


def specks(frames):
    masks = nobody(frames)
    masks[:, 40:46, 100:104] = True
    return masks


def hidden(masks, first, stop):
    return np.concatenate([masks[:first], nobody(stop - first), masks[stop:]])


def crossings(folder, *parts):
    np.save(folder / "hall.npy", np.concatenate(parts))
    return api.read_crossings(folder / "hall.npy", fps=25)


@pytest.mark.parametrize(
    "parts, firsts",
    [
        ((SLOW, nobody(150), QUICK), [0, 195]),
        ((SLOW, QUICK), [0, 45]),
        ((SLOW, specks(40), QUICK), [0, 85]),
        ((SLOW, SLOW[::-1]), [0, 45]),
        ((SLOW, nobody(20), SLOW[::-1], SLOW), [0, 65, 110]),
        ((SLOW, np.ones_like(SLOW[:30]) * np.nan, SLOW[::-1]), [0, 75]),
        ((ON_THE_SPOT, nobody(12), ON_THE_SPOT), [0, 57]),
        ((QUICK[-5:], nobody(20), SLOW), [25]),
        ((hidden(QUICK, 15, 30),), [0]),
        ((hidden(ON_THE_SPOT, 15, 19),), [0]),
        ((SLOW[:20], np.roll(SLOW[20:21], 90, axis=2), SLOW[21:]), [0]),
    ],
    ids=[
        *(
            "a pause",
            "no pause",
            "specks between",
            "a turn",
            "three",
            "an unseen turn",
            "turns on a treadmill",
        ),
        *("a glimpse", "behind a pillar", "a dropout", "a stray frame"),
    ],
)
def test_each_crossing_is_a_walk(tmp_path, parts, firsts):
    found = [one.history.frame_number(0) for one in crossings(tmp_path, *parts)]
    assert found == pytest.approx(firsts, abs=4)


def test_a_later_walk_keeps_its_frames_numbers_and_silhouettes(tmp_path):
    _, later = crossings(tmp_path, SLOW, nobody(60), QUICK)
    assert later.history.name.endswith("hall.npy, crossing 2")
    assert later.history.frame_number(7) == 112
    assert later.silhouette(7).sum() == later.history["m00"][7] == QUICK[7].sum()
