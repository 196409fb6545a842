"""The header and the parameters of a C3D file, as the specification at c3d.org lays them out."""

import math
import struct
from itertools import count, takewhile

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 512
_KEY = 0x50  # The second byte of every C3D file.
_DEC, _MIPS = 85, 86  # The processors whose number formats differ from Intel's.
_HEADER_EVENTS = 18


class C3dParameters:
    """Everything in a file but its frames. Raises `ValueError` if that part is damaged.

    Parameters are named as in `POINT:RATE`. The attributes are the header's fields.
    """

    def __init__(self, content: bytes) -> None:
        if len(content) < BLOCK_BYTES or content[1] != _KEY or not content[0]:
            raise ValueError("it does not begin as one")
        start = (content[0] - 1) * BLOCK_BYTES
        try:
            self._processor = content[start + 3]
            self._order = ">" if self._processor == _MIPS else "<"
            self._values = self._parsed(content, start + 4)
        except (IndexError, struct.error):
            raise ValueError("its parameters are damaged or cut short") from None
        words = np.frombuffer(content, f"{self._order}u2", BLOCK_BYTES // 2).tolist()
        self.points, self.analog_samples, self.first_frame, self.last_frame = words[1:5]
        self.data_start = (words[8] - 1) * BLOCK_BYTES
        self.scale, self.rate_hz = self.floats(content[12:16] + content[20:24]).tolist()
        labels = (_text(content[at : at + 4]) for at in range(396, 396 + 4 * _HEADER_EVENTS, 4))
        times_s = self.floats(content[304 : 304 + 4 * min(words[150], _HEADER_EVENTS)]).tolist()
        self.events: list[tuple[str, float]] = list(zip(labels, times_s, strict=False))

    def numbers(self, name: str) -> list[float]:
        """A parameter's finite numbers, if it has any. Integers are counts, and so unsigned."""
        return [v for v in self._continued(name) if not isinstance(v, str) and math.isfinite(v)]

    def number(self, name: str, default: float = 0) -> float:
        """The first of them."""
        return next(iter(self.numbers(name)), default)

    def texts(self, name: str, how_many: int) -> list[str]:
        """A parameter's strings, made up to `how_many` with empty ones."""
        texts = [value for value in self._continued(name) if isinstance(value, str)]
        return (texts + [""] * how_many)[:how_many]

    def floats(self, raw: bytes | memoryview) -> NDArray[np.float32]:
        """Decode 32-bit floats in the file's format."""
        if self._processor != _DEC:
            return np.frombuffer(raw, f"{self._order}f4")
        # DEC stores the two halves the other way round, and counts the exponent from 2 higher.
        with np.errstate(all="ignore"):
            return np.frombuffer(raw, "<u2").reshape(-1, 2)[:, ::-1].ravel().view("<f4") / 4

    def integers(self, raw: bytes | memoryview) -> NDArray[np.int16]:
        """Decode signed 16-bit integers in the file's format."""
        return np.frombuffer(raw, f"{self._order}i2")

    def _continued(self, name: str) -> list[float | str]:
        """Beyond 255 values, a parameter goes on in `NAME2`, `NAME3` and so on."""
        names = (f"{name}{part}" if part > 1 else name for part in count(1))
        stored = takewhile(self._values.__contains__, names)
        return [value for each in stored for value in self._values[each]]

    def _parsed(self, content: bytes, at: int) -> dict[str, list]:
        """Follow the chain of records. A group has a negative number, which its members share."""
        groups, members = {}, []
        while content[at]:
            letters, group = struct.unpack_from("bb", content, at)
            link = at + 2 + abs(letters)  # A negative length marks a record as locked.
            name = _text(content[at + 2 : link]).upper()
            if group < 0:
                groups[-group] = name
            elif group:
                members.append((group, name, self._value(content, link + 2)))
            (onward,) = struct.unpack_from(f"{self._order}H", content, link)
            at = link + onward
            if not onward or not group or at >= len(content):
                break
        return {f"{groups.get(group)}:{name}": values for group, name, values in members}

    def _value(self, content: bytes, at: int) -> list:
        kind, rank = struct.unpack_from("bB", content, at)
        shape, start = content[at + 2 : at + 2 + rank], at + 2 + rank
        raw = content[start : start + min(abs(kind) * math.prod(shape), 0xFFFF)]
        if kind == -1:
            length = max(1, shape[0]) if shape else 1
            return [_text(raw[i : i + length]) for i in range(0, len(raw), length)]
        if kind == 2:
            return self.integers(raw).astype(np.uint16).tolist()
        return self.floats(raw).tolist() if kind == 4 else list(raw)


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace").strip(" \0")
