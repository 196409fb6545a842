"""Shot and read noise, drawn several times faster than `Generator.poisson` plus `normal`."""

import math

import numpy as np
from numpy.typing import NDArray

SMOOTH_READ_NOISE_E = 1.0  # Below this, single electrons show.
SMOOTH_VARIANCE_E2 = 36.0


def standard_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Draw by the Box-Muller transform, which vectorises. Its tails reach 6.7 sigma."""
    count = math.prod(shape)
    pairs = (count + 1) // 2
    uniform = rng.bit_generator.random_raw(pairs).view(np.int32).astype(np.float32)
    radius, angle = uniform[:pairs], uniform[pairs:]
    radius += 0.5
    np.abs(radius, out=radius)
    radius *= 2.0**-31
    np.log(radius, out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    angle *= np.pi * 2.0**-31
    across = np.cos(angle)
    np.sin(angle, out=angle)
    angle *= radius
    radius *= across
    return uniform[:count].reshape(shape)


def complex_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.complex64]:
    """Draw values of any phase, whose mean square is 1."""
    return standard_normal(rng, (*shape, 2)).view(np.complex64)[..., 0] * np.float32(0.5**0.5)


def noisy_electrons(
    rng: np.random.Generator, mean_e: NDArray[np.float32], read_noise_e: float
) -> NDArray[np.float32]:
    """Draw Poisson(mean) + Normal(0, read noise) for each pixel.

    Where the sum is smooth, one normal draw is bent to the right skewness (Cornish-Fisher).
    Elsewhere both terms are drawn exactly.
    """
    normal = standard_normal(rng, mean_e.shape)
    if read_noise_e < SMOOTH_READ_NOISE_E:
        return rng.poisson(mean_e).astype(np.float32) + read_noise_e * normal
    variance = mean_e + read_noise_e**2
    electrons = normal * normal
    electrons -= 1
    electrons *= mean_e
    electrons /= 6 * variance
    electrons += mean_e
    electrons += np.sqrt(variance) * normal
    if read_noise_e**2 < SMOOTH_VARIANCE_E2:
        faint = variance < SMOOTH_VARIANCE_E2
        electrons[faint] = rng.poisson(mean_e[faint]) + read_noise_e * normal[faint]
    return electrons
