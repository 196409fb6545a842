"""The period and phase of a short, noisy, roughly periodic signal with gaps (NaN)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from gaitbench.analysis.gait.history import Array

MIN_PERIOD_FRAMES = 4  # Fewer samples leave a sinusoid's three terms nothing to explain.
MIN_STEADY_FRAMES = 18  # Noise alone can look like a quick rhythm for a shorter time.
MIN_PERIODS = 1.5  # With fewer in a walk, a trend is taken for a rhythm.
_WINDOW_PERIODS = 0.6  # The standard deviation of the window that a sinusoid is fitted in.


@dataclass(frozen=True)
class Regularity:
    """A sinusoid must explain this share of the variance, for this many periods on end."""

    explained: float
    periods: float


@dataclass(frozen=True)
class Rhythm:
    """The sinusoid that fits best around each frame."""

    turns: Array  # Its phase, which is a whole number at each peak.
    amplitude: Array
    explained: Array  # The share of the signal's variance around the frame.
    trusted: NDArray[np.bool_]

    @property
    def typical_amplitude(self) -> float:
        return float(np.median(self.amplitude[self.trusted]))

    @property
    def stretches(self) -> list[NDArray[np.intp]]:
        """The runs of trusted frames."""
        frames = np.flatnonzero(self.trusted)
        return np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)

    @property
    def period_frames(self) -> float:
        """From one slope of the phase, shared by all stretches."""
        centred = np.concatenate([stretch - stretch.mean() for stretch in self.stretches])
        return float(centred @ centred / (centred @ self.turns[self.trusted]))


def candidate_periods(signal: Array, count: int = 3) -> list[float]:
    """The periods, in frames, of the spectrum's strongest peaks."""
    frames = np.flatnonzero(np.isfinite(signal))
    trend = np.polynomial.Polynomial.fit(frames, signal[frames], 1)(frames)
    residual = signal[frames] - trend
    limit = 2 * np.median(np.abs(residual))  # A few badly segmented frames must not rule.
    filled = np.zeros(len(signal))
    filled[frames] = np.clip(residual, -limit, limit)
    power = np.abs(np.fft.rfft(filled, 16 * len(signal))) ** 2
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    periods = 16 * len(signal) / peaks[np.argsort(-power[peaks])]
    possible = (periods >= MIN_PERIOD_FRAMES) & (periods <= len(frames) / MIN_PERIODS)
    return periods[possible][:count].tolist()


def steady_rhythm(
    signal: Array, periods: Sequence[float], min_amplitude: float, needed: Regularity
) -> Rhythm | None:
    """Of the rhythms near these periods, the one that holds best, if any is steady enough."""
    steady = []
    for period in periods:
        for _ in range(3):  # A short walk's spectrum is coarse; the phase refines it.
            rhythm = _follow(signal, period, min_amplitude, needed.explained)
            if max(map(len, rhythm.stretches)) < max(needed.periods * period, MIN_STEADY_FRAMES):
                break
            period = float(np.clip(rhythm.period_frames, 0.8 * period, 1.25 * period))
        else:
            steady.append(rhythm)
    return max(steady, key=lambda rhythm: rhythm.explained[rhythm.trusted].sum(), default=None)


def _follow(
    signal: Array, period_frames: float, min_amplitude: float, min_explained: float
) -> Rhythm:
    """Fit a sinusoid of about this period around every frame, so that the pace may vary."""
    known = np.isfinite(signal)
    turns = np.arange(len(signal)) / period_frames
    terms = np.column_stack(
        [np.ones(len(signal)), np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns), signal]
    )
    terms[~known] = 0
    window_frames = max(_WINDOW_PERIODS * period_frames, 5)
    products = gaussian_filter1d(
        terms[:, :, None] * terms[:, None], window_frames, axis=0, mode="constant"
    )
    normal, moments = products[:, :3, :3] + 1e-9 * np.eye(3), products[:, :3, 3]
    fit = np.linalg.solve(normal, moments[..., None])[..., 0]
    residual = products[:, 3, 3] - (fit * moments).sum(axis=1)
    variance = products[:, 3, 3] - moments[:, 0] ** 2 / normal[:, 0, 0]
    explained = 1 - residual / np.maximum(variance, 1e-12)
    amplitude = np.hypot(fit[:, 1], fit[:, 2])
    within = np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
    enough = normal[:, 0, 0] > 0.3  # Of the window's weight; the end of a walk has a half.
    return Rhythm(
        turns=turns - np.unwrap(np.arctan2(fit[:, 2], fit[:, 1])) / (2 * np.pi),
        amplitude=amplitude,
        explained=explained,
        trusted=within & enough & (explained > min_explained) & (amplitude > min_amplitude),
    )
