import shutil
import struct
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.masks import pictures
from gaitbench.analysis.masks.sources import open_source
from gaitbench.analysis.masks.tones import NotMasks
from gaitbench.sim.walker import synthetic_walk

MASKS = synthetic_walk(frames=12, height_px=80).masks
GREY = MASKS.astype(np.uint8) * 255


def palette(mask):
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def coloured(figure, ground):
    return lambda mask: Image.fromarray(np.where(mask[..., None], figure, ground).astype(np.uint8))


FORMS = {
    "0 and 1.png": lambda mask: Image.fromarray(mask.astype(np.uint8)),
    "0 and 255.bmp": lambda mask: Image.fromarray(mask.astype(np.uint8) * 255),
    "one bit.png": Image.fromarray,
    "one bit.pbm": Image.fromarray,
    "16 bits.png": lambda mask: Image.fromarray(mask.astype(np.uint16) * 65535),
    "12 bits.TIF": lambda mask: Image.fromarray(mask.astype(np.uint16) * 4095),
    "fractions.tiff": lambda mask: Image.fromarray(mask.astype(np.float32)),
    "dark on light.png": lambda mask: Image.fromarray(~mask),
    "palette.png": palette,
    "blue on black.png": coloured((0, 0, 255), (0, 0, 0)),
    "red on white.png": coloured((255, 0, 0), (255, 255, 255)),
    "opaque.png": coloured((255, 255, 255, 255), (0, 0, 0, 255)),
    "cut out.png": coloured((0, 0, 0, 255), (0, 0, 0, 0)),
}


def save_folder(folder, form="0 and 255.bmp"):
    folder.mkdir()
    for number, mask in enumerate(MASKS, 1):
        FORMS[form](mask).save(folder / f"{number} {form}")
    return folder


def save_video(path, frames, codec):
    size = frames.shape[2], frames.shape[1]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 30, size, isColor=False)
    for frame in frames:
        video.write(frame)
    video.release()
    return path


def save_tiff(path):
    first, *others = map(Image.fromarray, GREY)
    first.save(path, save_all=True, append_images=others, compression="tiff_lzw")
    return path


def masks_of(path):
    return [frame.mask for frame in open_source(path)]


def photograph():
    rows, cols = np.indices(MASKS[0].shape)
    scene = np.where(MASKS[0], 30 + rows, 150 + 70 * np.sin(cols / 9) * np.cos(rows / 13))
    return scene.astype(np.uint8)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_mask_gives_the_same_frames_in_natural_order(tmp_path, form):
    np.testing.assert_array_equal(masks_of(save_folder(tmp_path / "señor 歩く", form)), MASKS)


def test_stray_files_are_passed_over(tmp_path):
    folder = save_folder(tmp_path / "walk")
    for stray in ("Thumbs.db", "._1.bmp", "notes 2.txt"):
        (folder / stray).write_text("not a frame")
    Image.fromarray(photograph()).save(folder / "Folder.jpg")
    (folder / "old 1.png").mkdir()
    np.testing.assert_array_equal(masks_of(folder), MASKS)


def test_tiffs_and_stacks_hold_whole_walks(tmp_path):
    np.testing.assert_array_equal(masks_of(save_tiff(tmp_path / "walk.tif")), MASKS)
    for stack in (MASKS, GREY, np.asfortranarray(MASKS * 1.0), np.stack([255 - GREY] * 3, -1)):
        np.save(tmp_path / "walk.npy", stack)
        np.testing.assert_array_equal(masks_of(tmp_path / "walk.npy"), MASKS)


@pytest.mark.parametrize("name, codec", [("a.avi", "FFV1"), ("a.avi", "MJPG"), ("a.mp4", "mp4v")])
def test_a_video_of_masks_keeps_its_rate_and_its_empty_frames(tmp_path, name, codec):
    frames = np.zeros((30, 160, 256), np.uint8)
    frames[:12, : GREY.shape[1], : GREY.shape[2]] = GREY
    source = open_source(save_video(tmp_path / name, frames, codec))
    masks = np.array([frame.mask for frame in source])
    assert source.fps == 30
    assert not masks[12:].any()
    assert (masks != (frames > 0)).sum() < 0.005 * MASKS.sum()
    np.testing.assert_array_equal([f.mask for f in source.frames([3, 9])], masks[[3, 9]])


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_a_rotation_tag_is_honoured(tmp_path, suffix):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.fromarray(np.rot90(GREY[0])).save(tmp_path / f"1.{suffix}", exif=tags, lossless=True)
    np.testing.assert_array_equal(masks_of(tmp_path), MASKS[:1])
    np.testing.assert_array_equal(masks_of(tmp_path / f"1.{suffix}"), MASKS[:1])


def film(path, ticks, rotation=0):
    """`ticks` are the frames' times in 25ths of a second. An MP4 plays none before 0."""
    frames = np.rot90(GREY[:, :96, :88], -rotation // 90, axes=(1, 2))
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", 25, options={"qp": "0"})
        stream.height, stream.width = frames.shape[1:]
        stream.set_display_rotation(rotation)
        for tick, picture in zip(ticks, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "gray")
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def test_a_trimmed_portrait_video_is_upright_and_as_long_as_what_it_plays(tmp_path):
    source = open_source(film(tmp_path / "trimmed.mp4", range(-4, 8), rotation=90))
    np.testing.assert_array_equal([frame.mask for frame in source], MASKS[4:, :96, :88])
    assert "plays 8 frames" in source.notes[0]


def test_frames_that_a_video_dropped_are_missing(tmp_path):
    source = open_source(film(tmp_path / "dropped.mp4", [0, 1, 2, 3, 6, *range(7, 14)]))
    assert source.fps == pytest.approx(25)
    assert [frame.index for frame in source if frame.is_missing] == [4, 5]


def test_jpeg_and_softened_masks_are_still_masks(tmp_path):
    Image.fromarray(GREY[0]).save(tmp_path / "1.jpg", quality=60)
    Image.fromarray(cv2.GaussianBlur(GREY[0], (0, 0), 0.8)).save(tmp_path / "2.png")
    for mask in masks_of(tmp_path):
        assert (mask != MASKS[0]).sum() < 0.03 * MASKS[0].sum()


def test_photographs_are_refused_by_name(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (3, 50, 50), np.uint8)
    for number, stack in enumerate([noise, photograph()[None]]):
        np.save(tmp_path / f"{number}.npy", stack)
        with pytest.raises(NotMasks, match=f"{number}.npy holds photographs"):
            open_source(tmp_path / f"{number}.npy")


def test_footage_is_not_taken_for_masks_because_it_has_a_title_card(tmp_path):
    frames = np.zeros((20, 160, 256), np.uint8)
    frames[0, 40:60, 50:200] = 255
    frames[1:] = cv2.resize(photograph(), (256, 160))
    with pytest.raises(NotMasks):
        open_source(save_video(tmp_path / "walk.avi", frames, "MJPG"))


def test_real_footage_is_not_masks(data):
    with pytest.raises(NotMasks):
        open_source(data / "silhouette/kth/person01_walking_d4_uncomp.avi")


def test_a_bad_frame_is_unreadable_and_keeps_its_place(tmp_path):
    folder = save_folder(tmp_path / "walk", "one bit.png")
    cut = folder / "2 one bit.png"
    cut.write_bytes(cut.read_bytes()[:80])
    (folder / "4 one bit.png").write_bytes(b"")
    Image.fromarray(photograph()).save(folder / "6 one bit.png")
    masks = masks_of(folder)
    assert [index for index, mask in enumerate(masks) if mask is None] == [1, 3, 5]
    np.testing.assert_array_equal(masks[6:], MASKS[6:])


def test_a_frame_with_nan_is_unreadable(tmp_path):
    stack = MASKS.astype(float)
    stack[1, 0, 0] = np.nan
    np.save(tmp_path / "walk.npy", stack)
    assert [mask is None for mask in masks_of(tmp_path / "walk.npy")[:3]] == [False, True, False]


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def giant_png(path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\0IDAT")


REFUSALS = [
    ("gone", lambda path: None, "does not exist"),
    ("empty", lambda path: path.mkdir(), "holds no images"),
    ("walk.doc", lambda path: path.touch(), "is not a folder of images"),
    ("walk.tif", lambda path: cut_in_half(save_tiff(path)), "damaged"),
    ("walk.tif", lambda path: path.write_text("text"), "damaged"),
    ("walk.mp4", lambda path: path.write_text("text"), "damaged"),
    ("walk.npy", lambda path: path.touch(), "damaged"),
    ("walk.npy", lambda path: (np.save(path, MASKS), cut_in_half(path)), "damaged"),
    ("walk.npy", lambda path: np.save(path, np.array([print], object)), "damaged"),
    ("walk.npy", lambda path: np.save(path, MASKS[0]), r"\[frame, row, column\]"),
    ("walk.npy", lambda path: np.save(path, MASKS[:0]), "no frames"),
    ("walk.png", giant_png, "limit"),
    ("walk", lambda path: (path.mkdir(), giant_png(path / "1.png")), "limit"),
    ("walk", lambda path: (path.mkdir(), (path / "1.png").touch()), "None of the 1 frames"),
    ("walk", lambda path: (path.mkdir(), save_tiff(path / "1.tif")), "several pages"),
    ("walk", lambda path: (save_folder(path) / "3 0 and 255.png").touch(), "in 2 formats"),
]


@pytest.mark.parametrize("name, make, cause", REFUSALS)
def test_refusals_name_the_source_and_the_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=cause) as refusal:
        open_source(tmp_path / name)
    assert name in str(refusal.value)


def test_too_many_frames_are_refused(tmp_path):
    shape = (pictures.MAX_FRAMES + 1, 5, 5)
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", bool, shape)
    with pytest.raises(InputError, match="limit is 200,000"):
        open_source(tmp_path / "long.npy")


@pytest.mark.parametrize("fps", [0, -25, float("nan"), float("inf")])
def test_a_frame_rate_must_be_positive(tmp_path, fps):
    with pytest.raises(InputError, match="frame rate"):
        open_source(save_tiff(tmp_path / "walk.tif"), fps)


def test_the_fingerprint_follows_contents_not_place(tmp_path):
    first = save_folder(tmp_path / "walk")
    moved = shutil.copytree(first, tmp_path / "moved")
    assert open_source(moved).fingerprint == open_source(first).fingerprint
    Image.fromarray(GREY[0]).save(moved / "5 0 and 255.bmp")
    assert open_source(moved).fingerprint != open_source(first).fingerprint


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    np.save(folder / "walk.npy", MASKS[:2, ::8, ::8])
    return {path: path.read_bytes() for path in (folder / "walk.npy", save_tiff(folder / "a.tif"))}


@pytest.mark.filterwarnings("ignore")
@given(where=st.floats(0, 0.999), byte=st.integers(0, 255))
def test_a_flipped_byte_is_read_or_refused_but_never_a_crash(containers, where, byte):
    for path, good in containers.items():
        damaged = bytearray(good)
        damaged[int(where * len(good))] = byte
        path.write_bytes(damaged)
        try:
            source = open_source(path)
            assert len(list(source)) == len(source)
        except InputError as refusal:
            assert path.name in str(refusal)
