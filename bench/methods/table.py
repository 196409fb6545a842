"""The measuring methods, by the names that users choose them by."""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.bench.methods.protocol import Method, Scheme, Setup
from gaitbench.calibration.record import Calibration
from gaitbench.config.profile import ModulatorKind

ENTRY_POINT_GROUP = "gaitbench.methods"
BUILT_IN = ("reference", "tiles", "direct")
"""The modules beside this one that define a `METHOD`."""


@cache
def method_names() -> tuple[str, ...]:
    """Return the names of the built-in methods, and then those of installed packages."""
    added = {point.name for point in entry_points(group=ENTRY_POINT_GROUP)} - {*BUILT_IN}
    return (*BUILT_IN, *sorted(added))


@cache
def method_named(name: str) -> Method:
    """Return a built-in method, or load the one that an installed package offers."""
    if name in BUILT_IN:
        return import_module(f"{__package__}.{name}").METHOD
    for point in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            method = point.load()
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"The method `{name}` cannot be loaded: {error}. "
                "Mend or uninstall the package that provides it."
            ) from error
        if not isinstance(method, Method):
            raise InputError(f"{point.value} is no measuring method: it must be a `Method`.")
        return method
    raise InputError(
        f"There is no method {name!r} here. Choose {' or '.join(method_names())}, or install the "
        "package that provides it."
    )


def choose_method(
    asked: str | None, kind: ModulatorKind, *, at_a_rate: bool = False, live: bool = False
) -> str:
    """Return the method that was asked for if it suits the job, or else the job's default."""
    wants_tiles = kind == "phase" or at_a_rate or live
    name = asked or ("tiles" if wants_tiles else "reference")
    method, use_tiles = method_named(name), Remedy("use one that can", "method", "tiles")
    if kind not in method.kinds:
        raise InputError(f"The {name} method cannot work with this {kind} modulator.", use_tiles)
    if at_a_rate and not method.serves_rates:
        raise InputError(
            f"The {name} method shows one frame at a time, so it cannot keep a rate.", use_tiles
        )
    return name


def scheme_for(method: str, calibration: Calibration, setup: Setup) -> Scheme:
    """Rebuild the scheme of a stored set-up, whichever version stored it."""
    if "lag" in setup.settings:
        from gaitbench.bench.methods.stored_stream import StreamScheme

        return StreamScheme(calibration, setup)
    return method_named(method).scheme(calibration, setup)
