"""What a routine is, which ones are installed, and which must run."""

from collections.abc import Collection, Sequence
from importlib import import_module
from importlib.metadata import entry_points
from typing import Protocol, runtime_checkable

from gaitbench.analysis.errors import InputError
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Result
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics, ModulatorKind
from gaitbench.drivers.rig import Rig

ENTRY_POINT_GROUP = "gaitbench.routines"
BUILT_IN: dict[ModulatorKind, tuple[str, ...]] = {
    "amplitude": (
        "linearity",
        "polarizer",
        "axis",
        "lcd",
        "focus",
        "settling",
        "camera",
        "exposure",
        "steadiness",
        "geometry",
        "beam",
        "verification",
        "tiles",
    ),
    "phase": (
        "linearity",
        "phase.axis",
        "phase.orders",
        "phase.settling",
        "phase.camera",
        "phase.curve",
        "phase.flicker",
        "phase.geometry",
        "phase.wavefront",
        "phase.tiles",
    ),
}
"""The modules under `routines/` that calibrate each kind of modulator, in the order of running.

A stored refusal replays only if its routines ask for the same exposures in the same order. So a
new measurement is either a new routine, which the replay of an older file leaves out, or depends on
`earlier.version`.
"""


@runtime_checkable
class Routine(Protocol):
    """One step of a calibration. A module with these three names will do.

    One that suits only some modulators also has `kinds`, such as `("amplitude",)`. One that
    only some method needs has `on_demand = True`. It runs when it is named, or when that method is
    first used with a calibration.
    """

    @property
    def name(self) -> str: ...

    @property
    def needs(self) -> tuple[str, ...]:
        """The routines that it builds on. Whenever one of them runs, so does this one."""

    def run(
        self, rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
    ) -> Result:
        """Measure, or raise `CalibrationRefused`. `earlier` has been applied to the rig."""


@runtime_checkable
class Rerunnable(Protocol):
    """A routine that has a cheaper way when its last result may still hold."""

    def rerun(
        self, rig: Rig, optics: KnownOptics, measurement: Measurement, previous: Calibration
    ) -> Result:
        """Serves in place of `run`, unless the routine was asked for by name."""


def installed_routines(kind: ModulatorKind = "amplitude") -> list[Routine]:
    """Return the routines that calibrate a kind of modulator, each after those that it needs.

    The built-in routines come first, and then those of the entry point `gaitbench.routines`.
    """
    modules = [f"gaitbench.calibration.routines.{name}" for name in BUILT_IN[kind]]
    found = {module: import_module(module) for module in modules}
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        try:
            found[point.value] = point.load()
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"The calibration routine `{point.name}` cannot be loaded: {error}. "
                "Mend or uninstall the package that provides it."
            ) from error
    routines = []
    for source, routine in found.items():
        if not isinstance(routine, Routine):
            raise InputError(f"{source} is no calibration routine: it needs name, needs and run.")
        if kind in getattr(routine, "kinds", (kind,)):
            routines.append(routine)
    return in_order(routines)


def in_order(routines: Sequence[Routine]) -> list[Routine]:
    """Put each routine after those that it needs, and otherwise keep the order given."""
    waiting, ordered = list(routines), dict[str, Routine]()
    while waiting:
        ready = next((r for r in waiting if ordered.keys() >= set(r.needs)), None)
        if ready is None:
            unmet = ", ".join(need for need in waiting[0].needs if need not in ordered)
            raise InputError(
                f"The calibration routine `{waiting[0].name}` needs {unmet}, which is not "
                "installed or needs it in turn."
            )
        if ready.name in ordered:
            raise InputError(f"Two calibration routines are named `{ready.name}`. Rename one.")
        ordered[ready.name] = ready
        waiting.remove(ready)
    return list(ordered.values())


def on_demand(routine: Routine) -> bool:
    """Return whether a full calibration leaves this routine out, unless another needs it."""
    return getattr(routine, "on_demand", False)


def plan(
    routines: Sequence[Routine], names: Collection[str] = (), previous: Calibration | None = None
) -> list[Routine]:
    """Return the routines named (or all), those that `previous` lacks, and all that need them."""
    known = [routine.name for routine in routines]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no routine `{unknown[0]}`. Choose from: {', '.join(known)}.")
    due: dict[str, Routine] = {}
    needed = {*names, *(need for routine in routines for need in routine.needs)}
    for routine in in_order(routines):
        if on_demand(routine) and routine.name not in needed:
            continue
        missing = previous is None or previous.entry(routine.name) is None
        if not names or routine.name in names or missing or due.keys() & set(routine.needs):
            due[routine.name] = routine
    return list(due.values())
