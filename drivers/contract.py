"""The contract that every driver keeps, simulated or real, as checks on an open device.

A lab runs it with `gaitbench doctor --contract`, and a plug-in's tests call `check_driver`.
The checks need no light. Each one's docstring is the promise that it tests.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gaitbench.config.profile import Profile, Role
from gaitbench.drivers.acquirer import (
    ANGLE_TOLERANCE_DEG,
    READOUT_TIMEOUT_S,
    SHOW_TIMEOUT_S,
    TURN_TIMEOUT_S,
    angle_between_deg,
    expose_with_retries,
)
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.lookup import choose_driver
from gaitbench.drivers.opening import ask_on_terminal, claim, make_context, opened
from gaitbench.drivers.plugin import Ask
from gaitbench.drivers.protocols import (
    Camera,
    Device,
    DeviceInfo,
    Polarizer,
    Region,
    Slm,
)
from gaitbench.drivers.rig import encloses

Promise = Callable[[Any], None]

TRIAL_EXPOSURE_S = 0.0167
"""Any camera can do this, and it is near a power of two for those that can do no other."""
LONG_EXPOSURE_S = 2.1
"""Just over the 2 s that vendors' examples use as a fixed timeout."""
HAND_TOLERANCE_DEG = 5.0
"""A hand-turned mount rounds to its scale, whose marks may be this far apart."""


class ContractBroken(Exception):
    """A device did something other than what the rig relies on."""


def _expect(holds: object, seen: str) -> None:
    if not holds:
        raise ContractBroken(seen)


def names_itself(device: Device) -> None:
    """It gives its model, its serial number and its details as text."""
    info = device.info
    _expect(isinstance(info, DeviceInfo) and info.model and info.serial, f"info is {info}")
    texts = (info.model, info.serial, *info.details.values())
    _expect(all(isinstance(text, str) for text in texts), f"info is {info}")


def shows_every_grey_level(slm: Slm) -> None:
    """It shows a panel-sized pattern, and leaves the caller's array alone."""
    ramp = np.resize(np.arange(256, dtype=np.uint8), slm.shape)
    sent = ramp.copy()
    slm.show(sent, timeout_s=SHOW_TIMEOUT_S)
    slm.show(np.zeros(slm.shape, np.uint8), timeout_s=SHOW_TIMEOUT_S)
    _expect(np.array_equal(sent, ramp), "the array was changed")


def refuses_another_size(slm: Slm) -> None:
    """It refuses a pattern of another size, and goes on working."""
    rows, cols = slm.shape
    try:
        slm.show(np.zeros((rows - 1, cols), np.uint8), timeout_s=SHOW_TIMEOUT_S)
    except (ValueError, DeviceError):
        slm.show(np.zeros(slm.shape, np.uint8), timeout_s=SHOW_TIMEOUT_S)
    else:
        raise ContractBroken("it took one that was a row short")


def _turn(polarizer: Polarizer, target_deg: float) -> None:
    before_deg = polarizer.angle_deg(timeout_s=TURN_TIMEOUT_S)
    reached_deg = polarizer.rotate_to(target_deg, timeout_s=TURN_TIMEOUT_S)
    due_deg = before_deg if polarizer.motion == "fixed" else target_deg
    tolerance_deg = HAND_TOLERANCE_DEG if polarizer.motion == "manual" else ANGLE_TOLERANCE_DEG
    for angle_deg in (reached_deg, polarizer.angle_deg(timeout_s=TURN_TIMEOUT_S)):
        _expect(
            angle_between_deg(angle_deg, due_deg) <= tolerance_deg,
            f"asked for {target_deg:.2f}°, it reads {angle_deg:.2f}°",
        )


def turns_a_little_and_back(polarizer: Polarizer) -> None:
    """A motor turns by 10° and back."""
    _expect(polarizer.motion in ("motor", "manual", "fixed"), f"motion is {polarizer.motion}")
    if polarizer.motion == "motor":
        start_deg = polarizer.angle_deg(timeout_s=TURN_TIMEOUT_S) % 360
        _turn(polarizer, start_deg + (10 if start_deg < 180 else -10))
        _turn(polarizer, start_deg)


def reaches_any_angle(polarizer: Polarizer) -> None:
    """It comes to rest at any angle of the circle, from either side, unless it is fixed."""
    for target_deg in (47.5, 47.5, 359.5, 0.0):
        _turn(polarizer, target_deg)


def _expose(camera: Camera, region: Region, exposure_s: float) -> np.ndarray:
    exposure_s = camera.set_exposure(exposure_s)
    counts, _ = expose_with_retries(camera, exposure_s + READOUT_TIMEOUT_S)
    _expect(
        counts.dtype == np.uint16 and counts.shape == (region.height, region.width),
        f"it gave {counts.dtype} {counts.shape} for {region}",
    )
    _expect(counts.max() <= camera.sensor.max_counts, f"a pixel read {counts.max()}")
    return counts


def exposes_the_whole_sensor(camera: Camera) -> None:
    """An exposure is a new uint16 array of the region's size, within the sensor's bits."""
    region = camera.set_region(camera.sensor.whole)
    _expect(region == camera.sensor.whole, f"the whole sensor became {region}")
    first, second = (_expose(camera, region, TRIAL_EXPOSURE_S) for _ in range(2))
    _expect(not np.shares_memory(first, second), "two exposures share their memory")


def widens_awkward_regions(camera: Camera) -> None:
    """It reads a region that holds the one asked for, wherever on the sensor that lies."""
    whole = camera.sensor.whole
    for asked in (
        Region(3, 5, whole.width // 3 + 1, whole.height // 3 + 1),
        Region(whole.width - 7, whole.height - 9, 7, 9),
        Region(0, 0, 1, 1),
    ):
        read = camera.set_region(asked)
        _expect(encloses(read, asked) and encloses(whole, read), f"{asked} became {read}")
        _expose(camera, read, TRIAL_EXPOSURE_S)


def sets_the_nearest_exposure(camera: Camera) -> None:
    """It sets the nearest exposure time that it allows, and returns it."""
    shortest_s, longest_s = camera.sensor.min_exposure_s, camera.sensor.max_exposure_s
    for asked_s in (shortest_s / 10, longest_s * 10, TRIAL_EXPOSURE_S):
        due_s, set_s = min(max(asked_s, shortest_s), longest_s), camera.set_exposure(asked_s)
        missed_s = abs(set_s - due_s) - 0.02 * due_s - 50e-6
        if 0 < missed_s < due_s / 2:  # Coarse steps will do, if the one opposite is no nearer.
            missed_s -= abs(camera.set_exposure(2 * due_s - set_s) - due_s)
        _expect(missed_s <= 0, f"{asked_s:g} s became {set_s:g} s")


def takes_long_exposures(camera: Camera) -> None:
    """An exposure of over two seconds arrives."""
    _expose(camera, camera.set_region(Region(0, 0, 16, 16)), LONG_EXPOSURE_S)


def closes_twice(device: Device) -> None:
    """Closing it a second time raises nothing."""
    device.close()
    device.close()


EXERCISES: dict[Role, tuple[Promise, ...]] = {
    "slm": (names_itself, shows_every_grey_level),
    "polarizer": (names_itself, turns_a_little_and_back),
    "camera": (names_itself, exposes_the_whole_sensor),
}
"""The quick part, which leaves the polarizer where it was and asks nothing of the operator."""

_THE_REST: dict[Role, tuple[Promise, ...]] = {
    "slm": (refuses_another_size,),
    "polarizer": (reaches_any_angle,),
    "camera": (widens_awkward_regions, sets_the_nearest_exposure, takes_long_exposures),
}


def run_checks(device: Device, checks: tuple[Promise, ...]) -> list[str]:
    """Return a sentence for each promise broken. A `DeviceError` ends the checks."""
    problems: list[str] = []
    for check in checks:
        try:
            check(device)
        except DeviceError as error:
            return [*problems, str(error)]
        except ContractBroken as seen:
            problems.append(f'The driver promises "{check.__doc__}" But {seen}.')
    return problems


def check_driver(profile: Profile, role: Role, *, ask: Ask = ask_on_terminal) -> list[str]:
    """Test one device of a profile against the rules for drivers, and list those it broke.

    The other two are not opened. A polarizer is left at 0°.
    """
    choice = choose_driver(profile, role)
    context = make_context(profile, [choice], ask)
    with claim(choice):
        with opened(choice, context) as device:
            serial = device.info.serial
            problems = run_checks(device, (*EXERCISES[role], *_THE_REST[role], closes_twice))
        with opened(choice, context) as reopened:
            if reopened.info.serial != serial:
                problems.append("Its serial number changes, so no calibration would be found.")
    return problems
