import numpy as np
import pytest

from gaitbench.drivers.cameras.pixel_formats import unpacked


def packed(counts, name, bits):
    """Pack each row bit by bit, as PFNC and GigE Vision draw it."""
    if name.endswith("Packed"):
        first, second, low = counts[:, ::2], counts[:, 1::2], bits - 8
        triples = first >> low, first % 2**low + second % 2**low * 16, second >> low
        return np.stack(triples, -1).astype(np.uint8).reshape(len(counts), -1)
    stored_bits = bits if name.endswith("p") or bits == 8 else 16
    each = (counts[..., None] >> np.arange(stored_bits) & 1).astype(np.uint8)
    return np.packbits(each.reshape(len(counts), -1), axis=1, bitorder="little")


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    "name", ["8", "10", "12", "14", "16", "10p", "12p", "14p", "10Packed", "12Packed"]
)
def test_counts_come_back_as_sent(name, padding):
    bits = int(name[:2])
    sent = np.random.default_rng(0).integers(0, 2**bits, (5, 6))  # Rows end in mid-byte.
    rows = packed(sent if padding else sent.reshape(1, -1), name, bits)
    raw = np.pad(rows, ((0, 0), (0, padding)), constant_values=255).tobytes()
    counts = unpacked(raw, f"Mono{name}", bits, sent.shape, padding)
    assert counts.dtype == np.uint16
    assert np.array_equal(counts, sent)
    with pytest.raises(ValueError, match="smaller"):
        unpacked(raw[:-1], f"Mono{name}", bits, sent.shape, padding)
