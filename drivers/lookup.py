"""From a profile's device sections to their drivers, with each driver's own keys checked."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from pydantic import BaseModel

from gaitbench.config.errors import ProfileError
from gaitbench.config.profile import Profile, Role
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.plugin import Context, Driver, Factory

GROUP = "gaitbench.drivers"


@dataclass(frozen=True)
class Choice:
    """The driver that a profile names for one role, ready to be opened."""

    role: Role
    name: str
    driver: Driver
    factory: Factory[Any]
    options: BaseModel

    @property
    def is_hardware(self) -> bool:
        """Whether it drives something outside this program, real or emulated."""
        return self.driver.connected and self.driver.clock is None

    def open(self, context: Context) -> Any:
        return self.factory.open(self.options, context)


def choose_driver(profile: Profile, role: Role) -> Choice:
    """Find the driver that the profile names for a role, and check its keys. Nothing is opened."""
    section = profile.device(role)
    installed = entry_points(group=GROUP)

    def refusal(reason: str) -> ProfileError:
        problem = f"is '{section.driver}', which {reason}"
        return ProfileError(profile.origins.describe((role, "driver"), problem))

    if section.driver not in installed.names:
        raise refusal(f"is not installed. The drivers are {', '.join(sorted(installed.names))}")
    try:
        driver = installed[section.driver].load()
    except ImportError as error:
        raise DeviceError(f"The driver {section.driver} cannot be loaded: {error}.") from error
    factory = getattr(driver, role)
    if factory is None:
        raise refusal(f"drives no {role}")
    options = profile.origins.validate(
        factory.options, section.model_extra or {}, under=(role,), beside=type(section)
    )
    return Choice(role, section.driver, driver, factory, options)


def choose_drivers(profile: Profile) -> list[Choice]:
    """Return the choice for each device, or raise one `ProfileError` with every problem."""
    choices, problems = [], []
    for role in profile.devices:
        try:
            choices.append(choose_driver(profile, role))
        except ProfileError as error:
            problems.append(str(error))
    if problems:
        raise ProfileError("\n".join(problems))
    return choices
