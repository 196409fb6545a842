"""A twisted-nematic panel between a fixed polarizer and a turning one, by Jones matrices."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray


def cell_matrix(twist_rad: float, retardance_rad: ArrayLike) -> NDArray[np.complex128]:
    """Return Jones matrices `[..., 2, 2]` of a cell whose entrance director lies along x.

    The retardance is β = π·d·Δn/λ, which the drive voltage lowers towards zero.
    """
    beta = np.asarray(retardance_rad, float)
    gamma = np.hypot(twist_rad, beta)
    x, y, z = np.cos(gamma), beta / gamma * np.sin(gamma), twist_rad / gamma * np.sin(gamma)
    twisted = np.exp(-1j * beta) * np.array([[x - 1j * y, z], [-z, x + 1j * y]])
    cos, sin = np.cos(twist_rad), np.sin(twist_rad)
    return np.array([[cos, -sin], [sin, cos]]) @ np.moveaxis(twisted, (0, 1), (-2, -1))


def _passed(light: NDArray[np.complex128], analyser_rad: float) -> NDArray[np.complex128]:
    return light @ np.array([np.cos(analyser_rad), np.sin(analyser_rad)])


def _minor_axis_rad(light: NDArray[np.complex128]) -> float:
    x, y = light
    return float(np.arctan2(2 * (x * y.conjugate()).real, abs(x) ** 2 - abs(y) ** 2) + np.pi) / 2


@dataclass(frozen=True)
class GreyScale:
    """How a panel's grey levels drive its crystal."""

    inverted: bool
    """Whether grey 255 has the full drive."""
    curve_midpoint: float
    curve_steepness: float

    straight_share: ClassVar[float] = 0.0
    """The part of the curve that is a straight line. The rest is S-shaped."""

    @property
    def dark_level(self) -> int:
        """The grey level of full drive, which is the dark one on a twisted-nematic panel."""
        return 255 if self.inverted else 0

    @property
    def lit_level(self) -> int:
        """The grey level of no drive."""
        return 255 - self.dark_level

    @cached_property
    def drive(self) -> NDArray[np.float64]:
        """How far each grey level tilts the crystal, from 0 to 1."""
        way = abs(np.arange(256) - self.dark_level) / 255
        rising = (way / self.curve_midpoint) ** self.curve_steepness
        falling = ((1 - way) / (1 - self.curve_midpoint)) ** self.curve_steepness
        bent = falling / (rising + falling)
        return bent + self.straight_share * (1 - way - bent)


@dataclass(frozen=True)
class TwistedNematic(GreyScale):
    """The panel's response. Light enters polarized along the director.

    Full drive leaves a little retardance, so the darkest light is elliptical and no polarizer
    angle stops it all: that is the leak, and `contrast` sets how much retardance remains.
    """

    twist_deg: float
    retardance_deg: float
    contrast: float
    leak_phase_deg: float
    extinction_deg: float

    @property
    def working_deg(self) -> float:
        """The polarizer's angle at which the panel is used."""
        return self.extinction_deg

    @cached_property
    def leak(self) -> complex:
        """The field that the dark level passes at extinction."""
        return complex(self.transmission(self.extinction_deg)[self.dark_level])

    @cached_property
    def swing_rad(self) -> float:
        """The length of the field's path between no drive and full drive."""
        path = self.transmission_at(np.linspace(0, 1, 32), self.extinction_deg)
        return float(abs(np.diff(path)).sum())

    def transmission(self, polarizer_deg: float) -> NDArray[np.complex128]:
        """Return the field passed at each grey level; the lit level's is 1 at extinction."""
        return self.transmission_at(self.drive, polarizer_deg)

    def transmission_at(
        self, drive: NDArray, polarizer_deg: float, ripple: float = 0.0
    ) -> NDArray[np.complex128]:
        """Return the field passed at each drive. This panel's retardance has no `ripple`."""
        lit, dark = self._light(np.array([0.0, 1.0]))
        extinction_rad = _minor_axis_rad(dark)
        analyser_rad = extinction_rad + np.radians(polarizer_deg - self.extinction_deg)
        return _passed(self._light(drive), analyser_rad) / _passed(lit, extinction_rad)

    def _leaving(self, retardance_rad: ArrayLike) -> NDArray[np.complex128]:
        return cell_matrix(np.radians(self.twist_deg), retardance_rad)[..., 0]

    def _leak(self, least_rad: float) -> complex:
        """Return the dark field over the lit field at extinction."""
        dark, lit = self._leaving([least_rad, np.radians(self.retardance_deg)])
        analyser_rad = _minor_axis_rad(dark)
        return complex(_passed(dark, analyser_rad) / _passed(lit, analyser_rad))

    @cached_property
    def _least_rad(self) -> float:
        """The retardance that full drive leaves."""
        # Importing `scipy.optimize` for this one root would add a tenth to a short capture.
        steps = range(2**40)
        found = bisect(steps, self.contrast**-0.5, key=lambda k: abs(self._leak(k / len(steps))))
        return found / len(steps)

    def _light(self, drive: NDArray) -> NDArray[np.complex128]:
        """Return the Jones vector that leaves the panel at each drive."""
        least_rad = self._least_rad
        light = self._leaving(drive * least_rad + (1 - drive) * np.radians(self.retardance_deg))
        # Real cells delay the light by more or less than the ideal one, so the leak has any phase.
        extra_rad = np.angle(
            np.exp(1j * np.radians(self.leak_phase_deg)) * self._leak(least_rad).conjugate()
        )
        return light * np.exp(1j * extra_rad * drive)[:, None]
