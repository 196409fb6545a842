"""C3D files: points or segments, and the laboratory's events.

Neither library for the format serves. ezc3d stops at 65,535 frames of most longer files, and the
`c3d` package refuses files whose header and parameters differ harmlessly, as clinics' files do.
"""

from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.tables import require_file
from gaitbench.analysis.skeleton.readers.formats.c3d_parameters import BLOCK_BYTES, C3dParameters
from gaitbench.analysis.skeleton.readers.formats.points import MAX_BYTES, Points, length_unit

_FULL = 0xFFFF  # A 16-bit count that is full may stand for a larger one.
_SEGMENT_FLOATS = 17  # A 4 x 4 matrix, column by column, and its residual.


def read(path: Path) -> Points:
    """Read the points, or in a file of segments (Theia3D), the origin of each."""
    require_file(path, MAX_BYTES)
    content = path.read_bytes()
    try:
        file = C3dParameters(content)
        points = int(file.number("POINT:USED", file.points))
        rate_hz = file.number("POINT:RATE") or file.rate_hz
        if points > 0:
            group, xyz = "POINT", _points(file, content, points, rate_hz)
        else:
            group, xyz = "ROTATION", _segment_origins(file, content)
            rate_hz *= file.number("ROTATION:RATIO") or 1
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is not a readable C3D file ({error}).") from None
    labels = (file.texts(f"{group}:{name}", xyz.shape[1]) for name in ("LABELS", "DESCRIPTIONS"))
    first, last = _trial_frames(file)
    first = first if last - first + 1 == len(xyz) else file.first_frame
    return Points(
        str(path),
        _names(*labels),
        xyz,
        length_unit(file.texts("POINT:UNITS", 1)[0]),
        rate_hz or None,
        start_s=max(0, first - 1) / rate_hz if rate_hz else 0.0,
        events=_events(file),
        is_one_person=True,
        is_spatial=True,
    )


def _points(file: C3dParameters, content: bytes, points: int, rate_hz: float) -> NDArray:
    """A frame holds x, y, z and a residual for each point, and then the analog samples."""
    scale = file.number("POINT:SCALE") or file.scale  # A negative one means floats.
    analog_hz, analog = file.number("ANALOG:RATE"), file.analog_samples
    if analog_hz >= rate_hz > 0:
        analog = int(file.number("ANALOG:USED")) * round(analog_hz / rate_hz)
    width = 4 * points + analog
    raw = _frames(file, content, file.data_start, width * (4 if scale < 0 else 2))
    values = file.floats(raw) if scale < 0 else file.integers(raw)
    samples = values.reshape(-1, width)[:, : 4 * points].reshape(-1, points, 4)
    with np.errstate(all="ignore"):
        xyz = samples[..., :3] * np.float32(1 if scale < 0 else scale)
        xyz[samples[..., 3] < 0] = np.nan
    return xyz


def _segment_origins(file: C3dParameters, content: bytes) -> NDArray:
    segments, ratio = (int(file.number(f"ROTATION:{name}")) for name in ("USED", "RATIO"))
    if segments <= 0:
        raise ValueError("it holds neither points nor segments")
    start = (int(file.number("ROTATION:DATA_START")) - 1) * BLOCK_BYTES
    raw = _frames(file, content, start, 4 * _SEGMENT_FLOATS * segments * max(1, ratio))
    matrices = file.floats(raw).reshape(-1, segments, _SEGMENT_FLOATS)
    return np.where(matrices[..., 16:] < 0, np.nan, matrices[..., 12:15])


def _frames(file: C3dParameters, content: bytes, start: int, frame_bytes: int) -> memoryview:
    """The bytes of all frames. Raises `ValueError` if the file is cut short.

    Programs keep the count in up to four places, and leave some stale when they crop a file
    (c3d.org, "Reading the frame count"). A count that matches the file's size is believed first.
    """
    if start < BLOCK_BYTES or frame_bytes <= 0:
        raise ValueError("it does not say where its frames are")
    data = memoryview(content)[start:]
    segments_start = (int(file.number("ROTATION:DATA_START")) - 1) * BLOCK_BYTES
    if file.number("ROTATION:USED") and segments_start > start:
        data = data[: segments_start - start]
    room = len(data) // frame_bytes
    first, last = _trial_frames(file)
    wide = [int(file.number("POINT:LONG_FRAMES")), last - first + 1]
    stated = int(file.number("POINT:FRAMES")) or file.last_frame - file.first_frame + 1
    is_full = stated == _FULL or (file.last_frame == _FULL and stated < _FULL < room)
    longer = [count for count in wide if count > _FULL and (is_full or count & _FULL == stated)]
    counts = [*longer, stated, *wide, file.last_frame - file.first_frame + 1]
    matching = (n for n in counts if 0 < n <= room and len(data) - n * frame_bytes <= BLOCK_BYTES)
    frames = next(matching, counts[0])
    if is_full and not longer and room > _FULL:  # ezc3d stores no larger count anywhere.
        if len(content) % BLOCK_BYTES and len(data) % frame_bytes:
            raise ValueError(f"it ends within frame {room + 1}")
        frames = min(room, -(-_without_padding(data) // frame_bytes))
    if not 0 <= frames <= room:
        raise ValueError(f"it ends after {room} of {frames} frames")
    return data[: frames * frame_bytes]


def _without_padding(data: memoryview) -> int:
    """How many bytes come before the zeros that fill up the last block."""
    tail = bytes(data[-BLOCK_BYTES:])
    return len(data) - len(tail) + len(tail.rstrip(b"\0"))


def _trial_frames(file: C3dParameters) -> tuple[int, int]:
    """Vicon's first and last frame numbers, each in two 16-bit words; (1, 0) if it has none."""
    words = [file.numbers(f"TRIAL:ACTUAL_{end}_FIELD") for end in ("START", "END")]
    first, last = (int(sum(w * 65536**i for i, w in enumerate(each[:2]))) for each in words)
    return (first, last) if all(words) else (1, 0)


def _events(file: C3dParameters) -> list[tuple[str, float]]:
    """Each event's context and label, with its time, which is stored as minutes and seconds."""
    times = file.numbers("EVENT:TIMES")
    used = min(len(times) // 2, int(file.number("EVENT:USED", len(times))))
    texts = zip(file.texts("EVENT:CONTEXTS", used), file.texts("EVENT:LABELS", used), strict=True)
    events = [
        (" ".join(each), 60 * times[2 * i] + times[2 * i + 1]) for i, each in enumerate(texts)
    ]
    return events or file.events


def _names(labels: list[str], descriptions: list[str]) -> list[str]:
    """Labels cut to four letters may come out alike; then the description has the whole name."""
    counts, described = Counter(labels), Counter(descriptions)
    return [
        description if counts[label] > 1 and description and described[description] == 1 else label
        for label, description in zip(labels, descriptions, strict=True)
    ]
