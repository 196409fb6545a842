"""Measuring one walk at each value of a profile key, to see how the error follows it."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.files.output import require_distinct, require_free, require_suffix, writing
from gaitbench.analysis.files.tables import write_table
from gaitbench.analysis.masks.cleaning import BodyPart
from gaitbench.analysis.masks.sources import Source
from gaitbench.analysis.moments.agreement import Agreement, agreement
from gaitbench.analysis.moments.digital import ORDER_NAMES, ORDERS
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
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import BenchError, DeviceError
from gaitbench.drivers.opening import open_rig
from gaitbench.drivers.rig import Rig

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_VALUES = 200
JACKKNIFE_PARTS = 8
"""Fewer would make the uncertainty itself uncertain, and more would split a step's frames."""
_QUANTITY = re.compile(r"\s*([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?)\s*([^\s\d]*)\s*")


@dataclass(frozen=True)
class SweepPoint:
    """The errors at one setting, as fractions, pooled as a run's are. NaN is not measured.

    Each `_sd` is that error's own uncertainty, from the scatter between parts of the walk.
    """

    value: float | str
    value2: float | str | None = None
    """Of the second key, if there is one."""
    area_error: float = math.nan
    order2_error: float = math.nan
    order3_error: float = math.nan
    area_error_sd: float = math.nan
    order2_error_sd: float = math.nan
    order3_error_sd: float = math.nan
    frames: int = 0
    """How many the errors rest on."""
    note: str = ""
    """Why frames are missing, or why a capture would not trust them."""


@dataclass(frozen=True, repr=False)
class ErrorSweep:
    """The errors at each value of one key, or each pair of two. `dict(sweep)` gives its columns."""

    key: str
    unit: str
    method: str
    simulated: bool
    points: list[SweepPoint]
    key2: str | None = None
    unit2: str = ""

    def keys(self) -> list[str]:
        """Return the names of its columns."""
        errors = [f"{order}_error" for order in ORDERS]
        second = ["value2", "unit2"] if self.key2 else []
        return ["value", *errors, "unit", "frames", "note", *(f"{e}_sd" for e in errors), *second]

    def __getitem__(self, column: str) -> list[Any]:
        units = {"unit": self.unit, "unit2": self.unit2}
        return [(vars(point) | units)[column] for point in self.points]

    def __repr__(self) -> str:
        keys = f"{self.key} and {self.key2}" if self.key2 else self.key
        return f"<sweep of {keys} over {len(self.points)} values, by {self.method}>"

    def figure(self) -> "Figure":
        """Return the plot of each order's error against the value."""
        from gaitbench.bench.report.sweep import Curve, sweep_figure

        def curve(order: str, value2: object, name: str) -> Curve:
            own = [vars(point) for point in self.points if point.value2 == value2]
            columns = "value", f"{order}_error", f"{order}_error_sd"
            values, errors, sds = ([point[column] for point in own] for column in columns)
            return Curve(name, values, errors, sds)

        label = f"{self.key} ({self.unit})" if self.unit else self.key
        title = f"The {self.method} method{', on a simulated bench' * self.simulated}"
        if self.key2 is None:
            panels = {"": [curve(order, None, name) for order, name in ORDER_NAMES.items()]}
        else:
            seconds = dict.fromkeys(self["value2"])
            panels = {
                name: [curve(order, one, f"{one} {self.unit2}".strip()) for one in seconds]
                for order, name in ORDER_NAMES.items()
            }
        return sweep_figure(panels, label, title, self.key2)

    def _repr_png_(self) -> bytes:
        from gaitbench.bench.report.page import png_of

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
    key2: str | None = None,
    values2: Sequence[object] = (),
    rig: Rig | None = None,
    method: str | None = None,
    region: BodyPart = "body",
    recalibrate: bool = True,
    out: Path | str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> ErrorSweep:
    """Measure a walk at each value of a profile key, or at each pair of values of two keys.

    Values are written as in a profile: "15 um". The sweep opens the bench itself, but an open `rig`
    serves the keys under `measurement`. A value that makes it another bench, as most under `sim`
    do, gets a calibration that is never stored; without `recalibrate` it is measured with the
    unchanged bench's. No frame is taken again and no check is made, so that every error shows.
    """
    Choices(method=method, region=region)
    axes = [_Axis.of(profile, key, values)]
    if key2 is not None or len(values2):
        axes.append(_Axis.of(profile, key2 or "", values2))
    keys = [axis.key for axis in axes]
    if len(set(keys)) < len(keys) or math.prod(len(axis.shown) for axis in axes) > MAX_VALUES:
        raise InputError(f"A sweep takes two different keys, and up to {MAX_VALUES} pairs.")
    for one in keys:
        method = _method_for(one, method)
    method = choose_method(method, profile.slm.kind)
    reopening = [one for one in keys if not one.startswith("measurement.")]
    if rig and reopening:
        raise InputError(
            f"{reopening[0]} takes effect when the bench is opened. Close the rig first."
        )
    if not isinstance(source, Source):
        source = open_walk(Path(source), progress=progress)
    if out is not None:
        sweep_files(out, *source.files, force=force)
    frames, routines = _frames(source, region), method_named(method).routines
    settings = list(product(*(zip(axis.shown, axis.overrides, strict=True) for axis in axes)))

    points: list[SweepPoint] = []
    unusable: list[InputError] = []
    with ExitStack() as held:
        base = rig or held.enter_context(open_rig(profile))
        if not base.simulated and (simulated := [one for one in keys if one.startswith("sim.")]):
            raise InputError(f"{simulated[0]} changes nothing: this bench is not simulated.")
        kept = held.enter_context(keeping_exposure(base, profile)).measurement
        calibration = ensure_calibrated(base, profile, routines, progress=progress)
        calibrations = {Store(base, profile.known_optics).folder: calibration}

        def calibration_for(bench: Rig, varied: Profile) -> Calibration:
            identity = Store(bench, optics := varied.known_optics).folder
            if recalibrate and identity not in calibrations:
                outcome = run_routines(bench, optics, varied.measurement, routines)
                calibrations[identity] = outcome.calibration
            return calibrations.get(identity, calibration)

        if reopening:
            held.close()
        for setting in settings:
            if progress:
                progress(f"Sweeping {' and '.join(keys)}", len(points), len(settings))
            at = SweepPoint(setting[0][0], setting[1][0] if len(axes) > 1 else None)
            varied = with_overrides(profile, [override for _, override in setting])
            if "measurement.exposure" not in keys:
                varied = _at_exposure(varied, kept.exposure_s)
            try:
                with open_rig(varied) if reopening else nullcontext(base) as bench:
                    suited = calibration_for(bench, varied)
                    estimates = _estimates(bench, suited, varied, method, frames)
                points.append(_with_errors(at, estimates, frames))
            except (BenchError, InputError) as failure:
                points.append(replace(at, note=str(failure)))
                if isinstance(failure, InputError):
                    unusable.append(failure)
    if len(unusable) == len(points):
        raise unusable[0]
    second = (axes[1].key, axes[1].unit) if len(axes) > 1 else (None, "")
    result = ErrorSweep(keys[0], axes[0].unit, method, base.simulated, points, *second)
    if out is not None:
        result.write(out, force=force)
    return result


class _Axis(NamedTuple):
    """A key, with its values as a table shows them and as a profile takes them."""

    key: str
    shown: list[float | str]
    unit: str
    overrides: list[str]

    @classmethod
    def of(cls, profile: Profile, key: str, values: Sequence[object]) -> Self:
        key = _full_key(key)
        shown, unit = _on_one_scale(key, values, _varied(profile, key, values))
        return cls(key, shown, unit, [f"{key}={value}" for value in values])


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


def _at_exposure(profile: Profile, exposure_s: float | None) -> Profile:
    """An exposure that a script set on the rig holds, unless the exposure is what is swept."""
    measurement = profile.measurement.model_copy(update={"exposure_s": exposure_s})
    return profile.model_copy(update={"measurement": measurement})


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


def _with_errors(point: SweepPoint, estimates: list[Estimate], frames: list[Frame]) -> SweepPoint:
    digital = [frame.row for frame in frames]
    optical = [
        replace(row, values=one.values if one.unfiltered is None else one.unfiltered, sd=one.sd)
        for row, one in zip(digital, estimates, strict=True)
    ]

    def agreed_on(rows: Sequence[int]) -> Agreement:
        return agreement(
            MomentsTable.of([optical[row] for row in rows], None, optical=True),
            MomentsTable.of([digital[row] for row in rows], None, optical=False),
        )

    # A jackknife that leaves out whole stretches of the walk, since neighbours err alike.
    every = np.arange(len(frames))
    parts = np.array_split(every, min(JACKKNIFE_PARTS, len(frames)))
    without = [agreed_on(np.setdiff1d(every, part).tolist()).orders for part in parts]
    agreed, errors = agreed_on(every.tolist()), dict[str, Any]()
    for order, result in agreed.orders.items():
        spread = np.std([one[order].error for one in without])
        errors[f"{order}_error"] = result.error
        errors[f"{order}_error_sd"] = float(spread * math.sqrt(len(parts) - 1))
    troubles = [one.rejection.message for one in estimates if one.rejection]
    note = f"{len(troubles)} of {len(frames)} frames: {troubles[0]}" if troubles else ""
    return replace(point, **errors, frames=agreed.frames, note=note)
