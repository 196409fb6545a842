"""Write a phase panel's calibration as plain files, for a lab's other software."""

from pathlib import Path

import cv2
import numpy as np

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import require_free, writing
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.routines.phase.curve import PhaseCurve
from gaitbench.calibration.routines.phase.wavefront import Wavefront

NAMES = "phase.csv", "wavefront.npy", "correction.png"


def export_panel(
    calibration: Calibration, folder: str | Path, *, force: bool = False
) -> list[Path]:
    """Write a phase panel's phase curve and wavefront into a folder, and return the files.

    `phase.csv` gives the phase of each grey level. `wavefront.npy` is the wavefront in waves at
    each pixel, `[row, col]`. `correction.png` holds the grey levels that make the light flat.
    """
    if calibration.kind != "phase":
        raise InputError(
            f"Calibration {calibration.id} is of an amplitude panel. Only a phase panel's has a "
            "phase curve and a wavefront to export."
        )
    if Path(folder).is_file():
        raise InputError(f"{folder} is a file. Give the name of a folder to write into.")
    curve, waves = calibration.result(PhaseCurve), calibration.result(Wavefront).waves()
    table, heights, picture = paths = [Path(folder, name) for name in NAMES]
    for path in paths:
        require_free(path, force=force)
    with writing(table, force=force) as scratch:
        rows = np.column_stack([np.arange(256), curve.waves, 2 * np.pi * curve.waves])
        header = "grey,phase_waves,phase_rad"
        np.savetxt(scratch, rows, ["%d", "%.5f", "%.5f"], ",", header=header, comments="")
    with writing(heights, force=force) as scratch:
        np.save(scratch, waves.astype(np.float32))
    # Wrapped about the middle of the range, so a panel of under one wave clips both ends alike.
    wrapped = curve.middle_waves + (0.5 - waves) % 1 - 0.5
    greys = np.rint(curve.greys_of(wrapped)).astype(np.uint8)
    with writing(picture, force=force) as scratch:
        scratch.write_bytes(cv2.imencode(".png", greys)[1].tobytes())
    return paths
