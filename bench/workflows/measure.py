"""Measuring still pictures as they are, with no cleaning."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, cast, get_args

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from gaitbench.analysis.errors import InputError
from gaitbench.analysis.files.output import REPLACE, require_suffix
from gaitbench.analysis.masks.stills import Weights, read_still, still_weights
from gaitbench.analysis.moments.digital import COLUMNS
from gaitbench.analysis.moments.estimate import Box
from gaitbench.analysis.moments.higher import higher_columns
from gaitbench.analysis.moments.layout import Pattern
from gaitbench.analysis.moments.plane import FourierPlane
from gaitbench.analysis.moments.still import (
    STATUS_MEANINGS,
    StillMoments,
    StillStatus,
    weighted_values,
)
from gaitbench.analysis.moments.table import MomentsRow
from gaitbench.analysis.progress import Progress
from gaitbench.bench.capture.control import Listener
from gaitbench.bench.capture.engine import Engine, Frame
from gaitbench.bench.capture.headers import Choices, header_for
from gaitbench.bench.capture.recalibration import Recalibration
from gaitbench.bench.capture.recorder import Recorder
from gaitbench.bench.methods.direct import expose_alone
from gaitbench.bench.methods.overrides import keeping_exposure
from gaitbench.bench.runs.reader import open_run
from gaitbench.bench.runs.records import Event, Labels
from gaitbench.bench.runs.replacement import writing_run
from gaitbench.bench.runs.writer import appending, create_run
from gaitbench.calibration.baselines import calibrated_model
from gaitbench.calibration.routines.exposure import Exposure, layout_for
from gaitbench.config.profile import Profile
from gaitbench.drivers.rig import Rig

FileOrArray = Path | str | NDArray
StillPlacement = Literal["fit", "fixed"]

USUAL_REPEATS = 8
"""A still can wait, and a thin or dim one needs the light."""


@dataclass(frozen=True, repr=False)
class MeasuredStills:
    """What `measure` returns: a sequence of each picture's moments."""

    pictures: list[StillMoments]
    method: str
    placement: StillPlacement
    repeats: int
    simulated: bool
    events: list[str]
    """What had to be done about a bench that was not calibrated, or changed meanwhile."""
    run: Path | None = None
    """The run that keeps the exposures, if one was asked for."""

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
    order: int = 3,
    zernike: int | None = None,
    out: Path | str | None = None,
    force: bool = False,
    progress: Progress | None = None,
    listener: Listener | None = None,
) -> MeasuredStills:
    """Measure image files or arrays, calibrating first if the bench has no calibration.

    `fit` stretches the bounding box of what is lit onto the modulator's window. `fixed` maps the
    whole picture onto it, so that position and size reach the light. `order` adds central moments
    up to that order, and `zernike` Zernike magnitudes. `out` names a run to keep the exposures in,
    with a frame for each picture. The camera's settings are put back afterwards.
    """
    Choices(method=method, repeats=repeats)
    if placement not in get_args(StillPlacement):
        raise InputError(f"The placement is fit or fixed, not {placement!r}.")
    columns = *COLUMNS, *higher_columns(order, zernike)
    repeats = repeats or profile.measurement.repeats or USUAL_REPEATS
    measurement = profile.measurement.model_copy(update={"repeats": repeats})
    profile = profile.model_copy(update={"measurement": measurement})
    named, listener, events = _read(pictures), listener or Listener(), list[str]()
    frames = [_frame(k, name, picture, placement) for k, (name, picture) in enumerate(named)]

    def reached(frame: int) -> None:
        listener.showing("frame")
        if progress:
            progress("Measuring", frame + 1, len(frames))

    with ExitStack() as stack:
        if out is None:
            path = Path(stack.enter_context(TemporaryDirectory()), "stills.run")
        else:
            require_suffix(Path(out), ".run")
            if Path(out).exists() and not force:
                raise InputError(f"{out} exists. Choose another name.", REPLACE)
            path = stack.enter_context(writing_run(Path(out), resume=False, force=force))
        profile = stack.enter_context(keeping_exposure(rig, profile))
        stack.enter_context(rig.restoring_state())
        stack.enter_context(threadpool_limits(1, "blas"))
        source = named[0][0] if len(named) == 1 else f"{len(named)} pictures"
        known = {
            "fingerprint": "",
            "frames": len(frames),
            "placement": placement,
            "labels": Labels(),
        }
        header = header_for(
            rig, profile, Choices(method, cleaned=False), source=source, fps=None, **known
        )
        bench = Recalibration(rig, profile, header.method, progress, listener, events.append)
        bench.begin()
        create_run(path, header, force=False)
        with (
            appending(path, header) as writer,
            closing(Recorder(writer, bench, listener, reached)) as recorder,
        ):
            Engine(iter([frames]), bench, recorder, repeats=repeats).run()
            for message in events:
                recorder.log(Event(message=message))
        listener.showing("frame")
        optical, digital = open_run(path).tables(order=order, zernike=zernike)
        sd = optical.columns()
        results = [
            StillMoments(
                name,
                cast(StillStatus, optical.status.item(k)),
                {column: optical[column].item(k) for column in columns},
                {column: sd[f"{column}_sd"].item(k) for column in columns},
                {column: digital[column].item(k) for column in columns},
                picture,
                *_plain_transform(_placed(picture, placement)[0], bench, profile),
            )
            for k, (name, picture) in enumerate(named)
        ]
    run = None if out is None else Path(out)
    return MeasuredStills(results, header.method, placement, repeats, rig.simulated, events, run)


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


def _plain_transform(
    shown: Weights, bench: Recalibration, profile: Profile
) -> tuple[Pattern, NDArray[np.uint16], FourierPlane]:
    """Expose the picture alone. Return the window, the counts and their plane."""
    if bench.calibration.kind == "phase":
        return expose_alone(bench.rig, bench.calibration, profile.measurement, shown)
    model, calibrated = calibrated_model(bench.calibration), bench.calibration.result(Exposure)
    rig, pattern = bench.rig, model.layout.fit(shown)
    rig.set_region(calibrated.region)
    rig.set_exposure(profile.measurement.exposure_s or calibrated.exposure_s)
    return pattern, rig.grab(model.layout.pattern(pattern))[0], model.plane
