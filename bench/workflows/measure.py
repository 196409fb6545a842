"""Measuring still pictures as they are, with no cleaning and no run file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import require_suffix
from gaitbench.analysis.masks.stills import Weights, read_still, still_weights
from gaitbench.analysis.moments.estimate import Box
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.analysis.moments.reading import Cause
from gaitbench.analysis.moments.readout import Estimate
from gaitbench.analysis.moments.still import (
    STATUS_MEANINGS,
    StillMoments,
    StillStatus,
    by_column,
    weighted_values,
)
from gaitbench.analysis.moments.table import MomentsRow
from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.control import Listener
from gaitbench.bench.capture.engine import Engine, Frame, Sink
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.methods.overrides import keeping_exposure
from gaitbench.bench.methods.table import choose_method
from gaitbench.calibration.baselines import calibrated_model
from gaitbench.calibration.routines.exposure import Exposure, layout_for
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig

FileOrArray = Path | str | NDArray
StillPlacement = Literal["fit", "fixed"]

USUAL_REPEATS = 8
"""A still can wait, and a thin or dim one needs the light."""
LEAST_AREA_SDS = 5
"""Every other moment is divided by the area, so a fainter picture has no sound error bars."""


@dataclass(frozen=True, repr=False)
class MeasuredStills:
    pictures: list[StillMoments]
    method: str
    placement: StillPlacement
    repeats: int
    simulated: bool
    events: list[str]
    """What had to be done about a bench that was not calibrated, or changed meanwhile."""

    def __len__(self) -> int:
        return len(self.pictures)

    def __iter__(self) -> Iterator[StillMoments]:
        return iter(self.pictures)

    def __getitem__(self, index: int) -> StillMoments:
        return self.pictures[index]

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.pictures))

    def _repr_html_(self) -> str:
        from gaitbench.bench.report.stills import stills_html

        return stills_html(self.pictures)

    def write_report(self, out: Path | str, *, force: bool = False) -> None:
        """Write one page, with each picture beside its Fourier transform and its moments."""
        from gaitbench.bench.report.page import write_page
        from gaitbench.bench.report.stills import still_figure

        require_suffix(Path(out), ".html", ".htm")
        values = {"measured": self, "figure_of": still_figure, "meanings": STATUS_MEANINGS}
        write_page("stills.html", out, force=force, **values)


def measure(
    pictures: FileOrArray | Sequence[FileOrArray],
    rig: Rig,
    profile: Profile,
    *,
    placement: StillPlacement = "fit",
    method: str | None = None,
    repeats: int | None = None,
    progress: Progress | None = None,
    listener: Listener | None = None,
) -> MeasuredStills:
    """Measure image files or arrays, calibrating first if the bench has no calibration.

    `fit` stretches the bounding box of what is lit onto the LCD's window. `fixed` maps the whole
    picture onto it, so that position and size reach the light. A check shape verifies the
    results. The camera's settings are put back afterwards.
    """
    Choices(method=method, repeats=repeats)
    if placement not in get_args(StillPlacement):
        raise InputError(f"The placement is fit or fixed, not {placement!r}.")
    method = choose_method(method, rig.kind)
    repeats = repeats or profile.measurement.repeats or USUAL_REPEATS
    measurement = profile.measurement.model_copy(update={"repeats": repeats})
    profile = profile.model_copy(update={"measurement": measurement})
    named = _read(pictures)
    listener = listener or Listener()
    events: list[str] = []
    frames = [_frame(k, name, picture, placement) for k, (name, picture) in enumerate(named)]
    sink = _Stills(len(frames), progress, listener)
    with keeping_exposure(rig, profile) as profile, rig.restoring_state():
        bench = Recalibration(rig, profile, method, progress, listener, events.append)
        bench.begin()
        Engine(iter([frames]), bench, sink, repeats=repeats).run()
        listener.showing("frame")
        results = [
            _result(frame, picture, sink.estimates.get(frame.row.frame), bench, profile)
            for frame, (_, picture) in zip(frames, named, strict=True)
        ]
    return MeasuredStills(results, method, placement, repeats, rig.simulated, events)


def picture_on_panel(
    picture: Weights, rig: Rig, profile: Profile, placement: StillPlacement = "fit"
) -> Pattern:
    """Return the LCD's panel with a picture alone in its window. It needs no calibration."""
    layout = layout_for(rig, profile.known_optics)
    return layout.pattern(layout.fit(_placed(picture, placement)[0]))


def _read(pictures: FileOrArray | Sequence[FileOrArray]) -> list[tuple[str, Weights]]:
    listed = [pictures] if isinstance(pictures, Path | str | np.ndarray) else list(pictures)
    if not listed:
        raise InputError("There is no picture to measure.")
    return [
        (Path(one).name, read_still(one))
        if isinstance(one, Path | str)
        else (f"picture {number}", still_weights(one, f"Picture {number}"))
        for number, one in enumerate(listed, 1)
    ]


def _placed(picture: Weights, placement: StillPlacement) -> tuple[Weights, Box]:
    left, top, width, height = cv2.boundingRect((picture > 0).astype(np.uint8))
    lit = Box(left, top, width, height)
    if placement == "fixed" or not picture.any():
        return picture, Box(0, 0, picture.shape[1], picture.shape[0], lit=lit)
    return picture[top : top + height, left : left + width], lit


def _frame(number: int, name: str, picture: Weights, placement: StillPlacement) -> Frame:
    shown, box = _placed(picture, placement)
    if not shown.any():
        return Frame(MomentsRow(number, name, "empty"))
    place = box.left, box.top, box.width, box.height
    return Frame(
        MomentsRow(number, name, "ok", place, weighted_values(picture)), shown, lit=box.lit
    )


class _Stills(Sink):
    def __init__(self, count: int, progress: Progress | None, listener: Listener) -> None:
        super().__init__()
        self._count, self._progress, self._listener = count, progress, listener

    def reached(self, frame: int) -> None:
        self._listener.showing("frame")
        if self._progress:
            self._progress("Measuring", frame + 1, self._count)


def _status(estimate: Estimate | None) -> StillStatus:
    if estimate is None:
        return "empty"
    if estimate.rejection:
        return "saturated" if estimate.rejection.cause is Cause.SATURATED else "swamped"
    return "ok" if estimate.values[0] > LEAST_AREA_SDS * estimate.sd[0] else "faint"


def _result(
    frame: Frame,
    picture: Weights,
    estimate: Estimate | None,
    bench: Recalibration,
    profile: Profile,
) -> StillMoments:
    """Expose the plain transform as well: the picture alone, seen on the axis."""
    model, calibrated = calibrated_model(bench.calibration), bench.calibration.result(Exposure)
    rig, name = bench.rig, frame.row.source
    pattern = model.layout.fit(picture if frame.picture is None else frame.picture)
    with rig.restoring_state():
        rig.set_region(calibrated.region)
        rig.set_exposure(profile.measurement.exposure_s or calibrated.exposure_s)
        transform = rig.grab(model.layout.pattern(pattern))[0]
    status = _status(estimate)
    if estimate is None or status != "ok":
        estimate = Estimate.missing()
    optical, sd, digital = map(by_column, (estimate.values, estimate.sd, weighted_values(picture)))
    return StillMoments(
        name, status, optical, sd, digital, picture, pattern, transform, model.plane
    )
