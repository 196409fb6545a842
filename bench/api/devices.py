"""Profiles and devices."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.config.default_bench import DefaultBench as DefaultBench
    from gaitbench.config.loading import shipped_text as shipped_text
    from gaitbench.config.profile import Profile as Profile
    from gaitbench.drivers.doctor import Diagnosis as Diagnosis
    from gaitbench.drivers.errors import MissingExtra as MissingExtra
    from gaitbench.drivers.protocols import DeviceInfo as DeviceInfo, Sensor as Sensor
    from gaitbench.drivers.signals import stopping_gently as stopping_gently
    from gaitbench.sim.emulators.serving import serve_bench as serve_bench
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
