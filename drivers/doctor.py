"""Opening and exercising each device of a bench, to report all its problems at once."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from serial.tools.list_ports import comports

from gaitbench.config.errors import ProfileError
from gaitbench.config.profile import Profile, Role
from gaitbench.drivers.acquirer import Devices
from gaitbench.drivers.cameras.trials import measure_freshness, measure_linearity
from gaitbench.drivers.contract import EXERCISES, check_driver, run_checks
from gaitbench.drivers.errors import BenchError, DeviceError, MissingExtra
from gaitbench.drivers.lookup import Choice, choose_driver
from gaitbench.drivers.modulators.screen import list_screens
from gaitbench.drivers.opening import ask_on_terminal, claim, make_context, opened
from gaitbench.drivers.plugin import Ask
from gaitbench.drivers.protocols import DeviceInfo
from gaitbench.drivers.rig import Rig


@dataclass
class DeviceReport:
    """What `diagnose` learnt of one device."""

    driver: str
    info: DeviceInfo | None = None
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Diagnosis:
    """Every problem that a bench has, and what its computer is connected to."""

    devices: dict[Role, DeviceReport]
    light_problem: str | None
    """Looked for only when every device works."""
    bad_input: bool
    """Whether some problem lies in the profile's text, or is an extra that is not installed."""
    screens: list[str]
    ports: list[str]
    response_exponent: float | None = None
    """The camera's counts grow as the exposure time to this power. None if it was not measured."""

    @property
    def problems(self) -> list[str]:
        """Each problem in a sentence, after the role of the device that has it."""
        found = [f"{role}: {p}" for role, device in self.devices.items() for p in device.problems]
        return found + ([f"light: {self.light_problem}"] if self.light_problem else [])

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def simulated(self) -> bool:
        return any(device.info and device.info.simulated for device in self.devices.values())


def diagnose(
    profile: Profile,
    *,
    contract: bool = False,
    ask: Ask = ask_on_terminal,
    progress: Callable[[str, int, int], None] | None = None,
) -> Diagnosis:
    """Exercise each device, and then try the camera on the modulator's light.

    That measures whether its pictures are fresh and its counts linear. With `contract`, each
    working device also goes through the whole driver contract. Serial ports are listed from the
    system's records: only one that the profile names is opened.
    """
    announce = progress or (lambda what, done, total: None)
    reports = {role: DeviceReport(device.driver) for role, device in profile.devices.items()}
    choices, bad_input = [], False
    for role in reports:
        try:
            choices.append(choose_driver(profile, role))
        except (ProfileError, BenchError) as error:
            reports[role].problems += str(error).splitlines()
            bad_input |= isinstance(error, ProfileError | MissingExtra)

    context = make_context(profile, choices, ask)
    light_problem, exponent = None, None
    with ExitStack() as stack:
        devices = {}
        for done, choice in enumerate(_claimed(choices, reports, stack)):
            announce("Opening the devices", done, len(reports))
            try:
                devices[choice.role] = stack.enter_context(opened(choice, context))
            except (ProfileError, BenchError) as error:
                reports[choice.role].problems.append(str(error))
                bad_input |= isinstance(error, ProfileError | MissingExtra)
        for done, (role, device) in enumerate(devices.items()):
            announce("Trying the devices", done, len(reports))
            reports[role].info = device.info
            reports[role].problems += run_checks(device, EXERCISES[role])
        if not any(report.problems for report in reports.values()):
            try:
                rig = Rig(
                    Devices(**devices, clock=context.clock),
                    profile.slm.kind,
                    profile.slm.settling_s,
                )
                light_problem, exponent = _try_with_light(rig, reports["camera"])
            except DeviceError as error:
                light_problem = str(error)

    for done, (role, report) in enumerate(reports.items()):
        if contract and report.info and not report.problems:
            announce(f"Checking the {role}'s contract", done, len(reports))
            report.problems += check_driver(profile, role, ask=ask)
    ports = sorted(f"{port.device} ({port.description})" for port in comports())
    return Diagnosis(reports, light_problem, bad_input, _screens(choices), ports, exponent)


def _claimed(
    choices: list[Choice], reports: dict[Role, DeviceReport], stack: ExitStack
) -> list[Choice]:
    """Lock every device, or else none: a bench in use is not to be touched anywhere."""
    for choice in choices:
        try:
            stack.enter_context(claim(choice))
        except BenchError as error:
            reports[choice.role].problems.append(str(error))
            return []
    return choices


def _try_with_light(rig: Rig, camera: DeviceReport) -> tuple[str | None, float | None]:
    """Return any problem with the light, and the response's exponent. Note the camera's own."""
    freshness = measure_freshness(rig, rig.wait_s)
    if freshness.problem:
        camera.problems.append(freshness.problem)
        return None, None
    if freshness.saturated:
        return "The camera is saturated all over. Add a filter, and keep room light out.", None
    if not freshness.follows:
        return (
            "The camera's picture does not follow the modulator's pattern. Check that the laser is "
            "on, that the focus falls on the sensor, and that the modulator has power and is the "
            "screen named."
        ), None
    if not freshness.settles:
        return (
            f"The camera's picture does not follow the modulator's pattern within {rig.wait_s:g} "
            "s, though it does later. Raise slm.settling."
        ), None
    linearity = measure_linearity(rig, freshness.spot, rig.wait_s)
    if linearity.problem:
        camera.problems.append(linearity.problem)
    return None, None if math.isnan(linearity.exponent) else linearity.exponent


def _screens(choices: list[Choice]) -> list[str]:
    display = next((getattr(c.options, "display", None) for c in choices if c.role == "slm"), None)
    try:
        return [str(screen) for screen in list_screens(display)]
    except DeviceError:  # No Qt or no desktop. If the SLM needs them, it has said so.
        return []
