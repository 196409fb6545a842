"""Sizing a bench's flaws together: `sim.flaw_scale` and `sim.ruinous`."""

from typing import Any

from annotated_types import Le

from gaitbench.config.sim import RuinousFlaw, Simulation
from gaitbench.config.units import Section

SCALED = {
    "laser": "jitter wander wander_per_minute swing hum",
    "beam": "wavefront_waves turbulence_waves pointing_jitter_px pointing_drift_px_per_hour "
    "decentre_m ripple_waves vibration_px ghost speckle etalon",
    "lcd": "flicker dust_specks crosstalk row_smear leak_variation incoherent_leak pixel_scatter "
    "leak_drift asymmetry",
    "polarizer": "backlash_deg wedge_deg ripple_waves",
    "camera": "stray_light_e_per_s gain_spread nonlinearity blooming smear dust_specks "
    "fringe_amplitude echo crosstalk row_noise_e column_offset_e black_drift_e",
    "timing": "late_fraction lost_fraction trigger_jitter_s",
}
"""The fields of each section that are 0 on a perfect bench."""

RUINOUS: dict[RuinousFlaw, tuple[str, str, float]] = {
    "wedge": ("polarizer", "wedge_deg", 10 / 60),
    "echo": ("camera", "echo", 0.8),
    "stop": ("beam", "stop_diameter_m", 0.010),
    "lcd-crosstalk": ("lcd", "crosstalk", 0.2),
    "row-smear": ("lcd", "row_smear", 0.7),
    "ripple": ("beam", "ripple_waves", 0.25),
    "ghost": ("beam", "ghost", 0.8),
    "speckle": ("beam", "speckle", 0.5),
    "vibration": ("beam", "vibration_px", 3.0),
    "power-swing": ("laser", "swing", 0.6),
    "flicker": ("lcd", "flicker", 0.5),
    "decentre": ("beam", "decentre_m", 0.02),
    "non-flatness": ("beam", "wavefront_waves", 5.0),
    "leak-variation": ("lcd", "leak_variation", 10.0),
    "pixel-scatter": ("lcd", "pixel_scatter", 1.0),
    "incoherent-leak": ("lcd", "incoherent_leak", 0.2),
    "row-noise": ("camera", "row_noise_e", 300.0),
    "camera-crosstalk": ("camera", "crosstalk", 0.25),
    "etalon": ("beam", "etalon", 0.95),
    "leak-drift": ("lcd", "leak_drift", 3.0),
    "air": ("beam", "turbulence_waves", 0.3),
}
"""The section, the field and its value."""


def sized(settings: Simulation) -> Simulation:
    """Return the settings with every flaw scaled, and then the ruinous one set."""
    scale = settings.flaw_scale
    changes: dict[str, dict[str, Any]] = {
        section: {name: _scaled(getattr(settings, section), name, scale) for name in names.split()}
        for section, names in SCALED.items()
    }
    if stop_m := settings.beam.stop_diameter_m:
        # Twice the flaw is half the opening's area.
        changes["beam"]["stop_diameter_m"] = stop_m / scale**0.5 if scale else None
    if settings.ruinous:
        section, name, value = RUINOUS[settings.ruinous]
        changes[section][name] = value
    sections = {
        section: getattr(settings, section).model_copy(update=values)
        for section, values in changes.items()
    }
    return settings.model_copy(update=sections)


def _scaled(section: Section, name: str, scale: float) -> float | None:
    """Multiply a field, up to the most that a profile could set."""
    value = getattr(section, name)
    if value is None:
        return None
    limits: list[Any] = [
        rule.le for rule in type(section).model_fields[name].metadata if isinstance(rule, Le)
    ]
    return type(value)(min([value * scale, *limits]))
