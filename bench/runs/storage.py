"""The run file's SQLite schema, and how values become its cells. See `docs/file-formats.md`."""

import io
import sqlite3
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from pydantic import BaseModel

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.moments.modes import MOMENTS
from gaitbench.analysis.moments.reading import Reading
from gaitbench.analysis.moments.table import MomentsRow
from gaitbench.bench.runs.records import FrameResult, GroupContents, Header
from gaitbench.drivers.errors import BenchError

sqlite3.register_adapter(np.int64, int)  # Or a frame number from NumPy would match no row.

APPLICATION_ID = int.from_bytes(b"GAIT")
FORMAT_VERSION = 3
TABLES = {
    "run": "header BLOB, exposures INTEGER, closed INTEGER",
    "calibrations": "id TEXT PRIMARY KEY, record BLOB",
    "setups": "id INTEGER PRIMARY KEY, calibration TEXT, settings BLOB, read_backs BLOB, "
    "exposures BLOB",
    "frames": "frame INTEGER PRIMARY KEY, source TEXT, setup INTEGER, status TEXT, "
    "digital_status TEXT, box_left INTEGER, box_top INTEGER, box_width INTEGER, "
    "box_height INTEGER, moments BLOB, sd BLOB, bands BLOB, digital_moments BLOB, "
    "digital_bands BLOB, checksum INTEGER, verified INTEGER",
    "exposures": "frame INTEGER PRIMARY KEY, counts BLOB",
    "patterns": "frame INTEGER PRIMARY KEY, body BLOB, shown BLOB",
    "events": "event BLOB",
}
"""The tables of version 1."""
UPGRADES = {
    2: (
        "ALTER TABLE run ADD COLUMN bench_seconds REAL",
        "ALTER TABLE run ADD COLUMN setup_seconds REAL",
        "ALTER TABLE frames ADD COLUMN left_out REAL",
        "ALTER TABLE frames ADD COLUMN source_frame INTEGER",
        "ALTER TABLE patterns ADD COLUMN mask BLOB",
    ),
    3: (
        "ALTER TABLE exposures RENAME COLUMN frame TO id",
        "ALTER TABLE exposures ADD COLUMN contents BLOB",
        "ALTER TABLE frames ADD COLUMN exposures INTEGER",
        "ALTER TABLE frames ADD COLUMN modes BLOB",
        "ALTER TABLE setups ADD COLUMN mode_covariance BLOB",
        "ALTER TABLE patterns ADD COLUMN weights BLOB",
    ),
}
"""What each version changes. A new column is NULL in whatever an earlier version measured."""
PUT_FRAME = f"INSERT OR REPLACE INTO frames VALUES ({', '.join('?' * 20)})"
_UPPER = np.triu_indices(MOMENTS)
_SHAPE = struct.Struct(">II")
DECODING_ERRORS = (
    sqlite3.Error,
    zlib.error,
    zstandard.ZstdError,
    ValueError,
    TypeError,
    EOFError,
    MemoryError,
)


class DamagedRun(InputError):
    """A run file does not hold what was written to it."""


class RunNotWritten(BenchError):
    """The disk would not take more of a run. What was committed is still there."""


def beside(path: Path, suffix: str) -> Path:
    """A file that goes with a run. Like SQLite, it follows a link to the run."""
    path = path.resolve()
    return path.with_name(path.name + suffix)


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    """Turn whatever decoding a broken file raises into a `DamagedRun` that names the file."""
    try:
        yield
    except InputError:
        raise
    except DECODING_ERRORS as error:
        cause = str(error).partition("\n")[0]
        raise DamagedRun(f"{path} is damaged or cut short: {cause}.") from error


def sealed(data: bytes) -> bytes:
    """Append a checksum, since SQLite notices damage to its structure but not to its cells."""
    return data + zlib.crc32(data).to_bytes(4)


def unsealed(cell: bytes) -> bytes:
    """Undo `sealed`, or raise `ValueError` if the cell has changed."""
    if zlib.crc32(cell[:-4]).to_bytes(4) != cell[-4:]:
        raise ValueError("a checksum does not match")
    return cell[:-4]


def record_cell(record: BaseModel) -> bytes:
    """A record as JSON, sealed."""
    return sealed(record.model_dump_json().encode())


def header_from(cell: bytes) -> Header:
    """Undo `record_cell` for a header."""
    return Header.model_validate_json(unsealed(cell))


def packed(data: bytes) -> bytes:
    """Compress and seal. Level 1 gains as much as any on noise, and keeps up with a camera."""
    return sealed(zstandard.compress(data, 1))


def unpacked(cell: bytes) -> bytes:
    """Undo `packed`. Before version 3, nothing was compressed."""
    data = unsealed(cell)
    return zstandard.decompress(data) if data.startswith(zstandard.FRAME_HEADER) else data


def array_cell(array: NDArray[Any]) -> bytes:
    """A `.npy` file, packed."""
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return packed(file.getvalue())


def array_from(cell: bytes) -> NDArray[Any]:
    """Undo `array_cell`."""
    return np.lib.format.read_array(io.BytesIO(unpacked(cell)), allow_pickle=False)


def counts_cell(counts: NDArray[np.uint16]) -> bytes:
    """Each count less its left neighbour, plus 128, as an array of the low bytes and the high ones.

    Neighbours differ by little more than their noise, so nearly all the high bytes are zero.
    """
    steps = counts + np.uint16(128)
    steps[..., 1:] -= counts[..., :-1]
    return array_cell(np.stack([steps.astype(np.uint8), (steps >> 8).astype(np.uint8)]))


def counts_from(cell: bytes) -> NDArray[np.uint16]:
    """Before version 3, the counts were stored as they are."""
    stored = array_from(cell)
    if stored.dtype != np.uint8:
        return stored
    low, high = stored.astype(np.uint16)
    return np.cumsum((high << 8 | low) - np.uint16(128), axis=-1, dtype=np.uint16)


def covariance_cell(covariance: NDArray[np.float64] | None) -> bytes | None:
    """In single precision, which is plenty for an uncertainty."""
    return None if covariance is None else array_cell(covariance.astype(np.float32))


def padded(row: Sequence[Any], columns: int) -> tuple[Any, ...]:
    """Return a row of any version with NULL in the columns that were added since."""
    return (*row, *[None] * (columns - len(row)))


def contents_from(cell: bytes | None, group: int) -> GroupContents:
    """Before version 3, each frame had exposures of its own, under its own number."""
    if cell is None:
        return GroupContents(frames=(group,))
    return GroupContents.model_validate_json(unsealed(cell))


def bits_cell(pictures: Sequence[NDArray[np.bool_]]) -> bytes:
    """Masks of one shape, at a bit for each pixel, compressed."""
    return zlib.compress(b"".join(np.packbits(p, axis=1).tobytes() for p in pictures), 1)


def bits_from(cell: bytes, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """Return the pictures `[n, row, col]` that `bits_cell` packed."""
    packed = np.frombuffer(zlib.decompress(cell), np.uint8).reshape(-1, shape[0], -(-shape[1] // 8))
    return np.unpackbits(packed, axis=2, count=shape[1]).view(bool)


def mask_cell(mask: NDArray[np.bool_]) -> bytes:
    """Its rows and columns, and then its bits."""
    return sealed(_SHAPE.pack(*mask.shape) + bits_cell([mask]))


def mask_from(cell: bytes) -> NDArray[np.bool_]:
    """Undo `mask_cell`."""
    data = unsealed(cell)
    return bits_from(data[_SHAPE.size :], _SHAPE.unpack_from(data))[0]


def frame_cells(result: FrameResult) -> tuple[object, ...]:
    """The row of the table `frames`, for `PUT_FRAME`."""
    optical, digital = result.optical, result.digital
    arrays = (optical.values, optical.sd, optical.bands, digital.values, digital.bands)
    cells = (
        *(optical.frame, optical.source, result.setup, optical.status, digital.status),
        *(optical.box or (None,) * 4),
        *(None if array is None else array.astype("<f8").tobytes() for array in arrays),
    )
    left_out = None if digital.left_out is None else float(digital.left_out)
    added = left_out, digital.number, result.group, result.reading and _reading_cell(result.reading)
    return (*cells, _checksum(cells, added), result.verified, *added)


def frame_from(row: Sequence[Any]) -> FrameResult:
    """Read a row of the table `frames`, of any version, and test its checksum."""
    *cells, checksum, verified = row[:16]
    left_out, number, group, reading = added = padded(row, 20)[16:]
    if _checksum(cells, added) != checksum:
        raise ValueError(f"the results of frame {row[0]} do not match their checksum")
    frame, source, setup, status, digital_status = cells[:5]
    box = None if cells[5] is None else (cells[5], cells[6], cells[7], cells[8])
    values, sd, bands, digital_values, digital_bands = (
        None if cell is None else np.frombuffer(cell, "<f8") for cell in cells[9:]
    )
    placed = MomentsRow(frame, source, digital_status, box, left_out=left_out, number=number)
    return FrameResult(
        replace(placed, status=status, values=values, sd=sd, bands=bands),
        replace(placed, values=digital_values, bands=digital_bands),
        setup,
        verified == 1,
        reading and _reading_from(reading),
        frame if group is None and setup is not None else group,
    )


def _reading_cell(reading: Reading) -> bytes:
    """The upper triangle of its covariance row by row, and then its modes."""
    return np.append(reading.covariance[_UPPER], reading.modes).astype("<f4").tobytes()


def _reading_from(cell: bytes) -> Reading:
    numbers, covariance = np.frombuffer(cell, "<f4").astype(float), np.empty((MOMENTS, MOMENTS))
    covariance[_UPPER] = covariance.T[_UPPER] = numbers[: len(_UPPER[0])]
    return Reading(numbers[len(_UPPER[0]) :], covariance)


def _checksum(cells: Sequence[object], added: Sequence[object]) -> int:
    cells = [*cells, *(cell for cell in added if cell is not None)]
    return zlib.crc32(b"|".join(c if isinstance(c, bytes) else str(c).encode() for c in cells))
