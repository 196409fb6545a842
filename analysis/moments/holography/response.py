"""The plain optical model: what each unknown of an exposure adds to the camera's samples.

With S, R1, R2 and L the fields of the window, the two apertures and the LCD's leak,

    I = 2 Re(S·R1*) + 2 Re(S·R2*)        two holograms of the body
      + 2 Re(R1·R2*)                     the reference term, which gives the exposure's brightness
      + |S|² + |R1|² + |R2|²             coarser than any of those fringes
      + 2 Re(L·(S + R1 + R2)*) + |L|²    finer than them, except near the axis

Each term is expanded in functions of frequency, scaled by the size to expect of them.
`docs/derivation.md` derives them. Each size is only a prior: it steers the stencils' trade of noise
against bias. Those with no source below were chosen on seeds 0 to 4 of `sim`, with 20 side walks of
CASIA A.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.analysis.moments.layout import Layout
from gaitbench.analysis.moments.modes import ORDERS, WINDOW_CYCLES
from gaitbench.analysis.moments.plane import Bins

Field = NDArray[np.complexfloating]

TYPICAL_FILL = 0.45
"""The part of its bounding box that a body covers: 0.44 in CASIA A's side views."""
MARGIN = 3
"""How far a nuisance may exceed its typical size."""
LEAK_DEGREE_WITH_APERTURE, LEAK_DEGREE_WITH_BODY = 6, 2
"""The degree to which the leak may vary across the panel, in its fringes with each."""
LEAKING_BODY_DEGREE = 4
"""Finer detail of the body is too faint for its fringes with the leak to matter."""
BODY_DEGREE_WITH_CELL = 8
"""Likewise, with a cell of the code."""


def _orders(degree: int) -> NDArray[np.intp]:
    return np.array([(m, n) for m in range(degree + 1) for n in range(degree + 1 - m)]).T


def _within_ellipse(orders: NDArray[np.intp], limits: Floats) -> NDArray[np.intp]:
    return orders[:, np.hypot(*(orders / limits[:, None])) <= 1.02]


BODY_SD = 0.5 * (1 + np.sum(ORDERS**2, axis=0) / 2) ** -0.7
"""The size of each mode in a shape with sharp edges: twice the rms in CASIA A's side views."""


def mode_fields(frequencies: Floats, size: tuple[int, int], orders: NDArray[np.intp]) -> Field:
    """Return the transforms of unit-rms Legendre polynomials over a centred rectangle."""
    field = np.complex64(size[0] * size[1])
    for frequency, length, degrees in zip(frequencies, size, orders, strict=True):
        degree = np.arange(degrees.max() + 1)[:, None]
        scale = (np.sqrt(2 * degree + 1) * (-1j) ** degree).astype(np.complex64)
        bessel = special.spherical_jn(degree, np.pi * length * abs(frequency.ravel()))
        bessel[1::2] *= np.sign(frequency.ravel())  # SciPy would take twice as long to reflect it.
        factors = scale * bessel.astype(np.float32)
        field = field * factors[degrees]
    return np.reshape(field, (-1, *frequencies.shape[1:]))


def aperture_envelope(frequencies: Floats, layout: Layout, tilt: Floats) -> Floats:
    """Return an aperture's field but for its phase. The beam's local tilt moves it off the axis."""
    (fx, fy), (width, height) = frequencies, layout.aperture
    return width * height * np.sinc(width * (fx - tilt[0])) * np.sinc(height * (fy - tilt[1]))


def aperture_fields(frequencies: Floats, layout: Layout, side: int, tilts: Floats) -> Field:
    """Return the far field of each of a side's two reference apertures, `[2, ...]`."""
    fields = []
    for centre, tilt in zip(layout.aperture_centres(side), tilts, strict=True):
        phase = -2 * np.pi * np.tensordot(centre, frequencies, axes=1)
        fields.append(aperture_envelope(frequencies, layout, tilt) * np.exp(1j * phase))
    return np.array(fields, np.complex64)


def cell_fields(frequencies: Floats, layout: Layout) -> Field:
    """Return the far field of each cell of the code, `[cell, ...]`."""
    envelope = mode_fields(frequencies, layout.cell, _orders(0))
    return envelope * np.exp(-2j * np.pi * np.tensordot(layout.cell_centres, frequencies, axes=1))


def body_power(frequencies: Floats, window: tuple[int, int]) -> Floats:
    """Return the intensity of a typical body in a window of this width and height, with no zeros.

    It is about half the mean power in CASIA A's side views.
    """
    (fx, fy), (width, height) = frequencies, window
    corner = 1 + (fx * width / 0.6) ** 2 + (fy * height / 0.6) ** 2
    return (TYPICAL_FILL * width * height) ** 2 * corner**-1.8


def sinc_basis(
    frequencies: Floats, window: tuple[int, int], reach: Floats
) -> tuple[Floats, Floats]:
    """Return functions `[node, sample]` that can make up any |S|², and their nodes `[2, node]`.

    |S|² is band-limited, so it is a sum of sincs on a grid twice as fine as the window's. `reach`
    is the highest frequency that is read, in cycles across the window and down it.
    """
    limits = np.ceil(2 * reach + 2)
    lines = [np.arange(-limit, limit + 1, dtype=int) for limit in limits]
    nodes = _within_ellipse(np.reshape(np.meshgrid(*lines), (2, -1)), limits)
    span = 2 * np.array(window)[:, None]
    across, down = (
        np.sinc(length * frequency - line[:, None])[node - line[0]]
        for length, frequency, line, node in zip(span, frequencies, lines, nodes, strict=True)
    )
    return across * down, nodes / span


def typical_power(frequencies: Floats, layout: Layout) -> Floats:
    """Return the intensity of a typical body and two apertures, without fringes or zeros."""
    (fx, fy), (width, height) = frequencies, layout.aperture
    return body_power(frequencies, layout.window) + 2 * (width * height) ** 2 / (
        (1 + (2 * fx * width) ** 2) * (1 + (2 * fy * height) ** 2)
    )


@dataclass(frozen=True)
class Response:
    """The model on one camera. Intensities are those of a beam of unit amplitude."""

    layout: Layout
    frequencies: Floats
    """Of every pixel, as `[2, rows, cols]`."""
    bins: Bins
    leak_amplitude: float
    """The field that a dark pixel of the LCD passes."""

    def columns(self, side: int, tilts: Floats, light: float) -> NDArray[np.float32]:
        """Return `[bins, unknowns]`: real then imaginary parts of each hologram and of R1·R2*.

        The nuisances follow. `light` is the beam's intensity.
        """
        first, second = aperture_fields(self._centres, self.layout, side, tilts)
        fringes = [self._body * first.conj(), self._body * second.conj(), [first * second.conj()]]
        apertures = aperture_fields(self.frequencies, self.layout, side, tilts)
        fringes += [self._with_leak(apertures, LEAK_DEGREE_WITH_APERTURE), self._body_with_leak]
        if self.layout.coded:
            fringes += self._with_cells(np.array([first, second]))
        parts = [part for z in map(np.asarray, fringes) for part in (z.real, -z.imag)]
        rows = np.vstack([*parts, self._self_interference / 2], dtype=np.float32)
        rows *= 2 * light * self.bins.pixels
        return rows.T

    @cached_property
    def _centres(self) -> Floats:
        return np.array([self.bins.mean(frequency) for frequency in self.frequencies], float)

    @cached_property
    def _body(self) -> Field:
        size = BODY_SD.astype(np.float32)
        return mode_fields(self._centres, self.layout.window, ORDERS) * size[:, None]

    @cached_property
    def _self_interference(self) -> Floats:
        sincs, nodes = sinc_basis(self._centres, self.layout.window, WINDOW_CYCLES)
        return sincs * MARGIN * typical_power(nodes, self.layout)[:, None]

    @cached_property
    def _leak(self) -> Field:
        orders = _orders(LEAK_DEGREE_WITH_APERTURE)
        rows, cols = self.layout.panel
        size = (MARGIN * self.leak_amplitude / (1 + orders.sum(axis=0))).astype(np.float32)
        return mode_fields(self.frequencies, (cols, rows), orders) * size[:, None, None]

    @cached_property
    def _body_with_leak(self) -> Field:
        orders = _orders(LEAKING_BODY_DEGREE)
        size = (TYPICAL_FILL / (1 + orders.sum(axis=0))).astype(np.float32)
        fields = mode_fields(self.frequencies, self.layout.window, orders)
        return self._with_leak(fields * size[:, None, None], LEAK_DEGREE_WITH_BODY)

    def _with_cells(self, apertures: Field) -> list[Field]:
        others = np.vstack([apertures, self._body[ORDERS.sum(axis=0) <= BODY_DEGREE_WITH_CELL]])
        fringes = [cell * others.conj() for cell in cell_fields(self._centres, self.layout)]
        cells = cell_fields(self.frequencies, self.layout)
        return [*fringes, self._with_leak(cells, LEAK_DEGREE_WITH_BODY)]

    def _with_leak(self, fields: Field, degree: int) -> Field:
        """The leak's fringes are finer than a bin, so they are formed first and binned after."""
        leaks = self._leak[_orders(LEAK_DEGREE_WITH_APERTURE).sum(axis=0) <= degree]
        fringes = (leak * field for field in fields.conj() for leak in leaks)
        return np.array([self.bins.mean(z.real) + 1j * self.bins.mean(z.imag) for z in fringes])
