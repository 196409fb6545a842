import os
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from gaitbench.analysis.errors import InputError, remedies_of
from gaitbench.analysis.files.manifest import ManifestEntry
from gaitbench.analysis.gait.cycle import find_cycle
from gaitbench.analysis.masks.sources import open_source
from gaitbench.analysis.video.crossings import find_crossings
from gaitbench.analysis.video.opening import open_walks
from gaitbench.analysis.video.sightings import Sighting
from gaitbench.analysis.video.subtraction import fault_of
from gaitbench.bench.workflows.histories import read_crossings, read_walks
from gaitbench.bench.workflows.silhouettes import write_silhouettes
from gaitbench.sim.walker import synthetic_walk

pytestmark = pytest.mark.slow

WALK = synthetic_walk(1, frames=80, height_px=80, cadence_per_min=120)
WIDTH = 128
_MARGIN = (WALK.masks.shape[2] - WIDTH) // 2
CROSSING = WALK.masks[:, :, _MARGIN : _MARGIN + WIDTH]  # It starts and ends partly outside.
THERE_AND_BACK = np.concatenate([CROSSING, np.zeros_like(CROSSING[:10]), CROSSING[:, :, ::-1]])


def scene(rows, cols):
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 60, (rows, cols)), (0, 0), 1.5)
    return (140 + texture)[..., None] * [0.9, 1, 0.95]


def pictures(masks, pan_px=0):
    """A dark walker with a shadow beside them, under changing exposure."""
    wide = scene(masks.shape[1], WIDTH + pan_px * len(masks))
    for frame, mask in enumerate(masks):
        shadow = cv2.warpAffine(mask * 1.0, np.array([[1.0, 0, 10], [0, 1, 0]]), mask.shape[::-1])
        lit = 1 - 0.4 * cv2.GaussianBlur(shadow, (0, 0), 2)[..., None]
        picture = np.where(mask[..., None], 35, wide[:, pan_px * frame :][:, :WIDTH] * lit)
        yield (picture * (1 + 0.2 * np.sin(frame / 12))).clip(0, 255).astype(np.uint8)


def film(path, frames, codec="mpeg4", ticks=None, rotation=0, aspect=1):
    """`ticks` are the frames' times, in 25ths of a second."""
    frames = [np.ascontiguousarray(np.rot90(frame, -rotation // 90)) for frame in frames]
    with av.open(path, "w") as video:
        options = {"x265-params": "log-level=none:pools=none", "preset": "ultrafast"}
        stream = video.add_stream(codec, 25, options=options, bit_rate=600_000)
        stream.height, stream.width = frames[0].shape[:2]
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(rotation)
        for tick, picture in zip(ticks or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def overlap(masks, truths):
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in zip(masks, truths, strict=True)])


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("video") / "ann ü.mp4", pictures(THERE_AND_BACK))


def test_each_crossing_is_found_whole_and_without_its_shadow(video):
    there, back = find_crossings(video)
    whole = np.flatnonzero(CROSSING.any(axis=(1, 2)) & ~CROSSING[:, :, [0, -1]].any(axis=(1, 2)))
    assert there.frames == pytest.approx(range(there.frames[0], there.frames[-1] + 1))
    assert (there.frames[0], there.frames[-1]) == pytest.approx((whole[0], whole[-1]), abs=2)
    for crossing in (there, back):
        assert crossing.fps == 25
        assert overlap(crossing.masks, THERE_AND_BACK[crossing.frames]) > 0.85
        assert not np.array(list(crossing.masks))[:, :, [0, -1]].any()


def test_two_walkers_in_a_video_are_not_enrolled_as_one_subject(video, monkeypatch):
    pair = [replace(one, person=n) for n, one in enumerate(find_crossings(video), start=1)]
    monkeypatch.setattr("gaitbench.analysis.video.crossings.crossings_in", lambda *_: pair)
    with pytest.raises(InputError, match="Several people walk"):
        read_walks([ManifestEntry(video, "ann")])


def test_turning_round_in_the_picture_starts_a_new_walk(tmp_path):
    masks = np.concatenate([CROSSING[:58], CROSSING[58::-1]])
    there, back = find_crossings(film(tmp_path / "turn.mp4", pictures(masks)))
    assert (there.frames[-1], back.frames[0]) == pytest.approx((58, 58), abs=5)


def test_poor_masks_are_refused_with_the_way_to_good_ones(tmp_path):
    """The trousers have the tone of the scene."""
    trunks = CROSSING & (np.arange(CROSSING.shape[1]) < 0.5 * CROSSING.shape[1])[:, None]
    with pytest.raises(InputError, match="poor masks") as refusal:
        find_crossings(film(tmp_path / "pale.mp4", pictures(trunks)))
    assert [remedy.command for remedy in remedies_of(refusal.value)] == ["fetch-pose-model"]


def spoiled(fault):
    masks = [fault(mask.copy(), frame) for frame, mask in enumerate(CROSSING[22:58])]
    return [Sighting.of(mask, 0, 0, frame, mask.shape) for frame, mask in enumerate(masks)]


def rows(mask, first, last):
    """Rows by their share of the body's height."""
    top = np.flatnonzero(mask.any(axis=1))[0]
    return slice(top + int(80 * first), top + int(80 * last))


def with_a_broad_shadow(mask, frame):
    return np.any([np.roll(mask, shift, axis=1) for shift in range(12)], axis=0)


def without_head(mask, frame):
    mask[rows(mask, 0, 0.24)] = False
    return mask


def with_loose_feet(mask, frame):
    mask[rows(mask, 0.86, 0.89)] = False
    return mask


def with_a_shadow_that_flickers(mask, frame):
    return np.any([np.roll(mask, shift, axis=1) for shift in range(1 + 4 * (frame % 2))], axis=0)


def with_feet_that_flicker(mask, frame):
    mask[rows(mask, 0.85, 1.1)] &= frame % 8 > 0
    return mask


def with_a_wavering_trunk(mask, frame):
    for row in range(*rows(mask, 0, 0.5).indices(len(mask))):
        mask[row] = np.roll(mask[row], round(4 * np.sin(row / 5 + frame)))
    return mask


@pytest.mark.parametrize(
    "fault, said",
    [
        (with_a_broad_shadow, "build"),
        (without_head, "lacks"),
        (with_loose_feet, "pieces"),
        (with_a_shadow_that_flickers, "come and go"),
        (with_feet_that_flicker, "height"),
        (with_a_wavering_trunk, "trunk"),
    ],
)
def test_each_kind_of_poor_mask_is_named(fault, said):
    assert fault_of(spoiled(lambda mask, frame: mask)) is None
    assert said in fault_of(spoiled(fault))


def test_a_phone_s_video_is_turned_upright_and_evenly_timed(tmp_path):
    ticks = [tick for tick in range(80) if tick < 38 or tick % 3]
    path = film(tmp_path / "phone.mov", pictures(CROSSING[ticks]), "libx265", ticks, rotation=90)
    (crossing,) = read_crossings(path)
    history, cycle = crossing.history, find_cycle(crossing.history)
    assert np.nanmedian(history.boxes[:, 3]) == pytest.approx(80, abs=5)
    assert cycle.step_period_s == pytest.approx(WALK.step_period_s, rel=0.03)
    for strike in cycle.heel_strikes:
        assert np.abs(WALK.heel_strikes - ticks[history.frame_number(strike)]).min() <= 2


@pytest.mark.parametrize("rotation", [0, 90])
def test_pixels_that_are_not_square_are_shown_as_a_player_would(tmp_path, rotation):
    square = np.zeros((96, 96, 3), np.uint8)
    square[24:72, 24:72] = 255
    squeezed = cv2.resize(square, (96, 72) if rotation else (72, 96))
    path = film(tmp_path / "hdv.mov", [squeezed] * 2, "libx264", None, rotation, Fraction(4, 3))
    mask = next(iter(open_source(path))).mask
    assert cv2.boundingRect(mask.view(np.uint8)) == pytest.approx((24, 24, 48, 48), abs=1)


def test_the_frame_rate_that_is_given_steers_the_search(tmp_path):
    """As it plays, this time-lapse has under half a second of walking."""
    path = film(tmp_path / "quick.mp4", pictures(CROSSING[::4]))
    with pytest.raises(InputError, match="Nobody crosses"):
        find_crossings(path)
    (walk,) = open_walks(path, fps=6.25)
    assert walk.fps == 6.25


def test_a_good_crossing_is_kept_beside_poor_ones(tmp_path):
    trunks = CROSSING & (np.arange(CROSSING.shape[1]) < 0.5 * CROSSING.shape[1])[:, None]
    masks = np.concatenate([trunks[10:70], CROSSING[10:70], trunks[10:70]])
    (good,) = find_crossings(film(tmp_path / "mixed.mp4", pictures(masks)))
    assert 60 <= good.frames[0] < good.frames[-1] < 120
    assert len(good.notes) == 2


def test_a_moving_camera_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"pan\.mp4 is from a moving camera"):
        find_crossings(film(tmp_path / "pan.mp4", pictures(CROSSING, pan_px=1)))


@pytest.mark.parametrize("treadmill", [False, True])
def test_an_empty_scene_or_a_treadmill_is_refused(tmp_path, treadmill):
    masks = synthetic_walk(frames=50, height_px=80, treadmill=True).masks & treadmill
    masks = np.pad(masks, ((0, 0), (0, 0), (WIDTH - masks.shape[2], 0)))
    with pytest.raises(InputError, match=r"Nobody crosses|poor masks"):
        find_crossings(film(tmp_path / "still.mp4", pictures(masks)))


def test_what_is_not_a_video_is_refused(tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"notes\.mp4 is damaged"):
        find_crossings(tmp_path / "notes.mp4")


def test_silhouettes_writes_sources_and_replaces_only_its_own(video, tmp_path):
    (tmp_path / "walk-07").mkdir()
    with pytest.raises(InputError, match="holds masks"):
        write_silhouettes(video, tmp_path)
    first, _ = write_silhouettes(video, tmp_path, force=True)
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["contact-sheet.png", "manifest.csv", "walk-01", "walk-02"]
    truths = CROSSING[first.first_frame : first.last_frame + 1]
    assert overlap([frame.mask for frame in open_source(first.path)], truths) > 0.85
    walks = read_walks(tmp_path / "manifest.csv")
    assert [(walk.subject, walk.history.fps) for walk in walks] == [("ann ü", 25)] * 2
    if os.name == "posix":
        assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))
    (tmp_path / "walk-01" / "Thumbs.db").touch()
    with pytest.raises(InputError, match="holds masks"):
        write_silhouettes(video, tmp_path)
    (tmp_path / "walk-01" / "notes.txt").touch()
    with pytest.raises(InputError, match=r"other files, such as notes\.txt"):
        write_silhouettes(video, tmp_path, force=True)


def test_every_crossing_of_a_real_indoor_clip_is_found(data):
    crossings = read_crossings(data / "silhouette/kth/person02_walking_d4_uncomp.avi")
    assert len(crossings) == 4
    for history in (crossing.history for crossing in crossings):
        # With the shadow on the wall, the area would be about twice this.
        assert np.nanmedian(history["m00"] / history.boxes[:, 3] ** 2) < 0.22
