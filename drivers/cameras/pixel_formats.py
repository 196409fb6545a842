"""Monochrome pixel formats, as GenICam's naming convention (PFNC) and GigE Vision lay them out.

Harvester 1.4 fails on Mono10Packed and Mono14p, and on packed rows that end in padding.
"""

import math

import numpy as np
from numpy.typing import NDArray


def unpacked(
    raw: bytes, name: str, bits: int, shape: tuple[int, int], padding: int = 0
) -> NDArray[np.uint16]:
    """Return the counts `[row, col]` in a buffer whose rows each end in `padding` spare bytes.

    `Mono12` has a pixel in each little-endian word. `Mono12p` is one stream of bits, lowest first.
    `Mono12Packed` has two pixels in three bytes, of which the middle one holds the low bits of
    both. Raises `ValueError` if the buffer is too short.
    """
    packing = name.removeprefix(f"Mono{bits}")
    stored_bits = {"": 8 * math.ceil(bits / 8), "p": bits, "Packed": 12}[packing]
    # Without padding, a row may end in the middle of a byte, so the picture is one long row.
    rows, cols = shape if padding else (1, math.prod(shape))
    row_bytes = math.ceil(cols * stored_bits / 8)
    data = np.frombuffer(raw, np.uint8, rows * (row_bytes + padding)).reshape(rows, -1)
    if stored_bits % 8 == 0:
        words = data[:, :row_bytes].copy().view(f"<u{stored_bits // 8}")
        return words.astype(np.uint16).reshape(shape)

    group_bytes = math.lcm(stored_bits, 8) // 8
    whole = np.pad(data[:, :row_bytes], ((0, 0), (0, -row_bytes % group_bytes)))
    byte = np.moveaxis(whole.reshape(rows, -1, group_bytes), -1, 0).astype(np.uint32)
    if packing == "Packed":
        low = bits - 8
        pixels = [byte[0] << low | byte[1] % 2**low, byte[2] << low | (byte[1] >> 4) % 2**low]
    else:
        pixels = [_bit_field(byte, start, bits) for start in range(0, 8 * group_bytes, bits)]
    return np.stack(pixels, -1).reshape(rows, -1)[:, :cols].astype(np.uint16).reshape(shape)


def _bit_field(byte: NDArray[np.uint32], start: int, bits: int) -> NDArray[np.uint32]:
    spanned = byte[start // 8 : (start + bits + 7) // 8]
    joined = np.bitwise_or.reduce([part << 8 * place for place, part in enumerate(spanned)])
    return joined >> start % 8 & 2**bits - 1
