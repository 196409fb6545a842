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
from gaitbench.analysis.moments.estimate import Box, Estimate
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.analysis.moments.still import (
    STATUS_MEANINGS,
    StillMoments,
    StillStatus,
    by_column,
    weighted_values,
)
from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.control import Listener
from gaitbench.bench.capture.headers import Choices
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.methods.knobs import keeping_exposure
from gaitbench.bench.methods.protocol import estimate_on
from gaitbench.bench.methods.table import DEFAULT_METHOD
from gaitbench.calibration.baselines import calibrated_model
from gaitbench.calibration.errors import BenchChanged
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

    @property
    def notes(self) -> list[str]:
        """What is measured rightly, but may not be what was meant."""
        return [
            f"{still.name} is dark on light, so its ground is what was measured. "
            "Invert it to measure the figure."
            for still in self
            if _has_light_ground(still.picture)
        ]

    def __len__(self) -> int:
        return len(self.pictures)

    def __iter__(self) -> Iterator[StillMoments]:
        return iter(self.pictures)

    def __getitem__(self, index: int) -> StillMoments:
        return self.pictures[index]

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.pictures), *self.notes])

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
    picture onto it, so that position and size reach the light. A known shape vouches for each
    result. The camera's settings are put back afterwards.
    """
    Choices(method=method, repeats=repeats)
    if placement not in get_args(StillPlacement):
        raise InputError(f"The placement is fit or fixed, not {placement!r}.")
    method = method or DEFAULT_METHOD
    repeats = repeats or profile.measurement.repeats or USUAL_REPEATS
    measurement = profile.measurement.model_copy(update={"repeats": repeats})
    profile = profile.model_copy(update={"measurement": measurement})
    named = _read(pictures)
    listener = listener or Listener()
    events: list[str] = []
    results = []
    with keeping_exposure(rig, profile) as profile, rig.restoring_state():
        bench = Recalibration(rig, profile, method, progress, listener, events.append)
        bench.begin(None)
        for name, picture in named:
            shown, box = _placed(picture, placement)
            estimate = _verified(rig, bench, listener, shown, box, repeats) if shown.any() else None
            listener.showing("frame")
            results.append(_result(name, picture, shown, estimate, rig, bench, profile))
            if progress:
                progress("Measuring", len(results), len(named))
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


def _has_light_ground(picture: Weights) -> bool:
    rim = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    return bool(rim.min() > 0.5 > picture.min())


def _placed(picture: Weights, placement: StillPlacement) -> tuple[Weights, Box]:
    left, top, width, height = cv2.boundingRect((picture > 0).astype(np.uint8))
    lit = Box(left, top, width, height)
    if placement == "fixed" or not picture.any():
        return picture, Box(0, 0, picture.shape[1], picture.shape[0], lit=lit)
    return picture[top : top + height, left : left + width], lit


def _verified(
    rig: Rig, bench: Recalibration, listener: Listener, shown: Weights, box: Box, repeats: int
) -> Estimate:
    """Measure until a check vouches for the result, or mending the bench gives up and raises."""
    while True:
        try:
            listener.showing("frame")
            estimate = estimate_on(rig, bench.meter, shown, box, repeats)
            if estimate.doubt:
                raise BenchChanged(estimate.doubt)
            bench.check()
        except BenchChanged as change:
            bench.mend(change)
        else:
            if bench.meter.drifted:
                bench.take_setup()
            return estimate


def _status(estimate: Estimate | None) -> StillStatus:
    if estimate is None:
        return "empty"
    if estimate.saturated or estimate.swamped:
        return "saturated" if estimate.saturated else "swamped"
    return "ok" if estimate.values[0] > LEAST_AREA_SDS * estimate.sd[0] else "faint"


def _result(
    name: str,
    picture: Weights,
    shown: Weights,
    estimate: Estimate | None,
    rig: Rig,
    bench: Recalibration,
    profile: Profile,
) -> StillMoments:
    """Expose the plain transform as well: the picture alone, seen on the axis."""
    model, calibrated = calibrated_model(bench.calibration), bench.calibration.result(Exposure)
    pattern = model.layout.fit(shown)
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
