"""Measuring one walk at each value of a profile key, to see how the error follows it."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.output import require_distinct, require_free, require_suffix, writing
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.masks.sources import Source
from gaitbench.analysis.moments.agreement import agreement
from gaitbench.analysis.moments.digital import ORDERS
from gaitbench.analysis.moments.readout import Estimate
from gaitbench.analysis.moments.table import MomentsTable, digital_rows
from gaitbench.analysis.progress import Progress
from gaitbench.analysis.video.opening import open_walk
from gaitbench.bench.capture.engine import Engine, Frame, Sink
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.methods.overrides import keeping_exposure
from gaitbench.bench.methods.table import choose_method, method_named, method_names
from gaitbench.calibration.calibrating import ensure_calibrated
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.runner import run_routines
from gaitbench.calibration.store import Store
from gaitbench.config.document import key_name
from gaitbench.config.loading import with_overrides
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError, DeviceError
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.rig import Rig

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_VALUES = 200
_QUANTITY = re.compile(r"\s*([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?)\s*([^\s\d]*)\s*")


@dataclass(frozen=True)
class SweepPoint:
    """The errors at one value, as fractions, pooled as a run's are. NaN is not measured."""

    value: float | str
    area_error: float = math.nan
    order2_error: float = math.nan
    order3_error: float = math.nan
    frames: int = 0
    """How many the errors rest on."""
    note: str = ""
    """Why frames are missing, or why a capture would not trust them."""


@dataclass(frozen=True, repr=False)
class ErrorSweep:
    """`dict(sweep)` gives its columns."""

    key: str
    unit: str
    method: str
    simulated: bool
    points: list[SweepPoint]

    def keys(self) -> list[str]:
        return ["value", *(f"{order}_error" for order in ORDERS), "unit", "frames", "note"]

    def __getitem__(self, column: str) -> list[Any]:
        return [{**vars(point), "unit": self.unit}[column] for point in self.points]

    def __repr__(self) -> str:
        return f"<sweep of {self.key} over {len(self.points)} values, by {self.method}>"

    def figure(self) -> "Figure":
        """Return the plot of each order's error against the value."""
        from gaitbench.bench.report.sweep import sweep_figure

        label = f"{self.key} ({self.unit})" if self.unit else self.key
        title = f"The {self.method} method{', on a simulated bench' * self.simulated}"
        errors = {order: self[f"{order}_error"] for order in ORDERS}
        return sweep_figure(self["value"], errors, label, title)

    def _repr_png_(self) -> bytes:
        from gaitbench.bench.report.sweep import png_of

        return png_of(self.figure())

    def write(self, out: Path | str, *, force: bool = False) -> Path:
        """Write the table as CSV, and the plot as a PNG beside it. Return the plot's path."""
        out, plot = sweep_files(out, force=force)
        columns = {**dict(self), "simulated": [int(self.simulated)] * len(self.points)}
        write_table(out, list(columns), zip(*columns.values(), strict=True), force=force)
        with writing(plot, force=force) as scratch:
            scratch.write_bytes(self._repr_png_())
        return plot


def sweep_files(out: Path | str, *inputs: Path, force: bool) -> tuple[Path, Path]:
    """Return the table's and the plot's paths, or refuse them."""
    table = Path(out)
    require_suffix(table, ".csv")
    files = table, table.with_suffix(".png")
    for file in files:
        require_distinct(file, *inputs)
        require_free(file, force=force)
    return files


def sweep(
    key: str,
    values: Sequence[object],
    source: Source | Path | str,
    profile: Profile,
    *,
    rig: Rig | None = None,
    method: str | None = None,
    region: BodyPart = "body",
    recalibrate: bool = True,
    out: Path | str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> ErrorSweep:
    """Measure a walk at each value of a key. Values are written as in a profile: "15 um".

    It opens the bench itself, but an open `rig` serves the keys under `measurement`. A value that
    makes it another bench, as most under `sim` do, gets a calibration that is never stored; without
    `recalibrate` it is measured with the unchanged bench's. No watch mends or withholds an error.
    """
    Choices(method=method, region=region)
    key = _full_key(key)
    varied = _varied(profile, key, values)
    method = choose_method(_method_for(key, method), profile.slm.kind)
    routines = method_named(method).routines
    if rig and not key.startswith("measurement."):
        raise InputError(f"{key} takes effect when the bench is opened. Close the rig first.")
    if not isinstance(source, Source):
        source = open_walk(Path(source), progress=progress)
    if out is not None:
        sweep_files(out, *source.files, force=force)
    frames = _frames(source, region)
    shown, unit = _on_one_scale(key, values, varied)

    points: list[SweepPoint] = []
    unusable: list[InputError] = []
    with ExitStack() as held:
        base = rig or held.enter_context(open_rig(profile))
        if key.startswith("sim.") and not base.simulated:
            raise InputError(f"{key} changes nothing: this bench is not simulated.")
        kept = held.enter_context(keeping_exposure(base, profile)).measurement
        calibration = ensure_calibrated(base, profile, routines, progress=progress)
        identity = Store(base, profile.known_optics).folder
        if not key.startswith("measurement."):
            held.close()
        for value, one in zip(shown, varied, strict=True):
            if progress:
                progress(f"Sweeping {key}", len(points), len(varied))
            try:
                with ExitStack() as opened:
                    if key.startswith("measurement."):
                        bench, measurement = base, _changed(kept, one.measurement, key)
                    else:
                        bench, measurement = opened.enter_context(open_rig(one)), one.measurement
                    suited = calibration
                    if recalibrate and Store(bench, one.known_optics).folder != identity:
                        suited = run_routines(
                            bench, one.known_optics, measurement, routines
                        ).calibration
                    estimates = _estimates(
                        bench,
                        suited,
                        one.model_copy(update={"measurement": measurement}),
                        method,
                        frames,
                    )
                points.append(_point(value, estimates, frames))
            except (BenchError, InputError) as failure:
                points.append(SweepPoint(value, note=str(failure)))
                if isinstance(failure, InputError):
                    unusable.append(failure)
    if len(unusable) == len(points):
        raise unusable[0]
    result = ErrorSweep(key, unit, method, base.simulated, points)
    if out is not None:
        result.write(out, force=force)
    return result


def _full_key(key: str) -> str:
    """A key with no section is one of `measurement`."""
    key = ".".join(map(key_name, key.split(".")))
    return key if "." in key else f"measurement.{key}"


def _varied(profile: Profile, key: str, values: Sequence[object]) -> list[Profile]:
    if isinstance(values, str) or not 1 <= len(values) <= MAX_VALUES:
        raise InputError(f"A sweep takes a list of 1 to {MAX_VALUES} values.")
    if not all(str(value).strip() for value in values):
        raise InputError(f"One of the values for {key} is empty.")
    return [with_overrides(profile, [f"{key}={value}"]) for value in values]


def _method_for(key: str, asked: str | None) -> str | None:
    """A sweep of a key that the method ignores would come out flat."""
    own_key = key.removeprefix("measurement.")
    readers = [name for name in method_names() if own_key in method_named(name).keys]
    if asked and readers and asked not in readers:
        raise InputError(
            f"{key} changes nothing in the {asked} method.",
            Remedy("sweep it", "method", readers[0]),
        )
    return asked or next(iter(readers), None)


def _changed(kept: Measurement, varied: Measurement, key: str) -> Measurement:
    """An exposure that a script set on the rig holds, unless the exposure is what is swept."""
    if key == "measurement.exposure":
        return varied
    return varied.model_copy(update={"exposure_s": kept.exposure_s})


def _frames(source: Source, part: BodyPart) -> list[Frame]:
    frames = [Frame.of(row, body) for row, body in digital_rows(source, part) if body]
    if not frames:
        raise InputError(f"No frame of {source.name} holds a body.")
    return frames


def _on_one_scale(
    key: str, values: Sequence[object], varied: list[Profile]
) -> tuple[list[float | str], str]:
    """Return the values as numbers of one unit, the user's own if they kept to one; or as text."""
    stored = [
        reduce(dict.__getitem__, key.split("."), profile.model_dump(mode="json"))
        for profile in varied
    ]
    for written in (values, stored):
        found = [match for value in written if (match := _QUANTITY.fullmatch(str(value)))]
        if len(found) == len(values) and len({match[2] for match in found}) == 1:
            return [_number(match[1]) for match in found], found[0][2]
    return [str(value) for value in values], ""


def _number(text: str) -> float:
    return int(text) if text.lstrip("+-").isdigit() else float(text.replace(",", "."))


def _estimates(
    rig: Rig, calibration: Calibration, profile: Profile, method: str, frames: list[Frame]
) -> list[Estimate]:
    with _back_on_calibration(rig, calibration):
        bench, sink = Recalibration(rig, profile, method), Sink()
        bench.begin_unmonitored(calibration)
        Engine(iter([frames]), bench, sink, repeats=profile.measurement.repeats or 1).run()
        return [sink.estimates[frame.row.frame] for frame in frames]


@contextmanager
def _back_on_calibration(rig: Rig, calibration: Calibration) -> Iterator[None]:
    try:
        yield
    finally:
        with suppress(DeviceError):  # The first failure is the one to report.
            calibration.apply(rig)


def _point(value: float | str, estimates: list[Estimate], frames: list[Frame]) -> SweepPoint:
    digital = [frame.row for frame in frames]
    optical = [
        replace(row, values=one.values if one.unfiltered is None else one.unfiltered, sd=one.sd)
        for row, one in zip(digital, estimates, strict=True)
    ]
    agreed = agreement(
        MomentsTable.of(optical, None, optical=True), MomentsTable.of(digital, None, optical=False)
    )
    troubles = [one.rejection.message for one in estimates if one.rejection]
    note = f"{len(troubles)} of {len(frames)} frames: {troubles[0]}" if troubles else ""
    area, second, third = (order.error for order in agreed.orders.values())
    return SweepPoint(value, area, second, third, agreed.frames, note)
