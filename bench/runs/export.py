"""A run's moments as CSV, and the whole run as HDF5."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from gaitbench.analysis.errors import DiskFull
from gaitbench.analysis.files.output import require_distinct, require_suffix, writing
from gaitbench.analysis.moments.bands import BAND_NAMES
from gaitbench.analysis.moments.higher import higher_columns
from gaitbench.analysis.moments.modes import ORDERS
from gaitbench.analysis.moments.table import write_csv
from gaitbench.analysis.progress import Progress

if TYPE_CHECKING:
    import h5py

    from gaitbench.bench.runs.reader import Run

HDF5_VERSION = 3


def export(
    run: "Run",
    out: Path | str,
    *,
    order: int = 3,
    zernike: int | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> None:
    """Write a run's moments to `.csv`, or its moments, exposures and settings to `.h5`.

    `order` adds central moments up to that order, and `zernike` Zernike magnitudes.
    """
    out = Path(out)
    if higher_columns(order, zernike):
        run.require_modes()
    require_suffix(out, ".csv", ".h5", ".hdf5")
    require_distinct(out, run.path)
    if out.suffix.lower() == ".csv":
        write_csv(run.optical(order=order, zernike=zernike), out, force=force)
        return
    with writing(out, force=force, private=True) as scratch:
        try:
            with _unbuffered_hdf5(scratch) as file:
                _write_moments(run, file, order, zernike)
                _write_settings(run, file)
                _write_exposures(run, file, progress)
        except (OSError, RuntimeError) as error:
            raise DiskFull(f"{out} could not be written. Check that the disk has room.") from error


def _unbuffered_hdf5(path: Path) -> "h5py.File":
    """HDF5 crashes if the disk fills while it holds data back, to buffer or to compress it."""
    import h5py

    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    return h5py.File(h5py.h5f.create(os.fsencode(path), fapl=access))


def _write_moments(run: "Run", file: "h5py.File", order: int, zernike: int | None) -> None:
    import h5py

    for name, table in zip(
        ("moments", "digital"), run.tables(order=order, zernike=zernike), strict=True
    ):
        group = file.create_group(name, track_order=True)
        for column, values in (dict(table) | {"box": table.boxes, "bands": table.bands}).items():
            kind = h5py.string_dtype() if values.dtype == object else values.dtype
            group.create_dataset(column, data=values, dtype=kind)
        names = BAND_NAMES[: table.bands.shape[1]]
        group["bands"].attrs.create("columns", names, dtype=h5py.string_dtype())
    file["moments/modes"] = run.modes().values
    file["moments/modes"].attrs["degrees"] = ORDERS.T


def _write_settings(run: "Run", file: "h5py.File") -> None:
    header = run.header
    file.attrs.update(
        format="gaitbench-export",
        version=HDF5_VERSION,
        complete=run.complete,
        verdict=run.optical().verdict,
        simulated=header.simulated,
        method=header.method,
        region=header.region,
        repeats=header.repeats,
    )
    file["settings"] = header.model_dump_json()
    file["events"] = json.dumps([event.model_dump(mode="json") for event in run.events()])
    setups = run.setups()
    for calibration in set(setups.values()):
        file[f"calibrations/{calibration}"] = run.calibration(calibration).to_json()
    for number, calibration in setups.items():
        setup = run.setup(number)
        group = file.create_group(f"setups/{number}")
        group.attrs["calibration"] = calibration
        group["settings"] = json.dumps(setup.settings)
        group["read_backs"] = run.read_backs(number).model_dump_json()
        group["exposures"] = setup.exposures


def _write_exposures(run: "Run", file: "h5py.File", progress: Progress | None) -> None:
    """A dataset per frame. Those of one group are links to the same exposures."""
    folder, written = file.create_group("exposures"), dict[int, str]()
    measured = [(r.optical.frame, r.setup, r.group) for r in run.results() if r.group is not None]
    for done, (frame, setup, group) in enumerate(measured, 1):
        name = f"{frame:06}"
        if group in written:
            folder[name] = folder[written[group]]
        else:
            contents, exposures = run.group(group)
            written[group] = name
            shown = [contents.labels[slot] for slot in sorted(contents.labels)]
            folder.create_dataset(name, data=exposures).attrs.update(
                setup=setup,
                times_s=contents.times_s,
                slots=[-1 if label == "check" else int(label) for label in shown],
            )
        if progress:
            progress("Exporting", done, len(measured))
