"""The `sim` section of a profile: everything about the simulation."""

from gaitbench.config.units import Section


class Simulation(Section):
    seed: int = 0
