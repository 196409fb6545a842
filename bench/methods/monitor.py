"""Check-standard monitoring: judging a bench by how it measures shapes that are known.

Nothing here knows a method or touches the bench.
"""

from collections import deque
from collections.abc import Sequence
from statistics import median

import numpy as np
import scipy

from gaitbench.analysis.moments.corrections.registration import find_shift
from gaitbench.analysis.moments.estimate import Floats, window_moments
from gaitbench.analysis.moments.layout import Picture
from gaitbench.analysis.moments.modes import MODES, modes_of
from gaitbench.analysis.moments.plane import Image
from gaitbench.analysis.moments.reading import Cause, Reading, Rejection
from gaitbench.calibration.errors import BenchChanged

MOST_SDS = 5.0
"""Of one shape's error. With true error bars, one check in 100,000 passes it by chance."""
MOST_SDS_IN_A_GROUP = 4.0
"""Likewise beside frames, which a fault moves as far as it moves their check shape. The stricter
limit keeps those within 6, and a false alarm costs one exposure."""
MOST_STEADY_SDS = 1.0
"""The error common to a run, which its error bars already hold, may be this much of them.

On `sim` it is about 0.3, and on `sim-lab` up to 0.7.
"""
WARNING_SDS = 0.3
"""Beyond this and chance, fresh baselines and a fresh flat field are worth their time."""
CHANCE_SDS = 4.0
"""How far a mean may stray by chance, in its own standard deviations."""
SUSPECT_SDS = 1.5
"""Likewise, before another shape is measured at once. One sound check in 25 takes a second."""
SHAPES_AVERAGED = 16
NEGLIGIBLE_SD = 2e-4
"""In window moments. It keeps a bench with no noise from failing on rounding."""
COARSE_MODES, MOST_UNLIKE = 28, 0.2
"""Two figures may share their moments by chance, but not their modes up to degree 6. Those of a
check shape may be off by this part of their size."""

FOLLOW_DRIFT_PX = 0.2
"""Beyond this, the leak's fringes have moved enough to want fresh baselines."""
JUMP_PX = 0.6
SHIFTS_AVERAGED = 4

MOST_SHAKING, USUAL_DISAGREEMENT = 17.0, 2.4
"""The chi-square at which a frame counts as shaken, and the median of its part from disagreeing
holograms. A lower limit finds gentler knocks, and takes more sound frames twice. This one retakes
about 1 in 30 on `sim` and `sim-lab`."""
LEAST_CONTRAST_SD = 0.003
"""As a part of a contrast. It keeps a very steady bench from rejecting what does no harm."""
FRAMES_REMEMBERED, FEWEST_FRAMES = 31, 5
AGREEING_SDS, CONFIRMATIONS = 3.0, 2
"""How closely, and with how many earlier takes, a frame must agree to be believed all the same.
With one, two knocks in a row now and then agreed."""

FOLLOW_BRIGHTNESS, MOST_PICTURE_CHANGE = 0.03, 0.2
"""The change in a landmark's brightness that calls for fresh baselines, and that is a fault."""


def errors_in_sds(reading: Reading, shape: Picture) -> Floats:
    """Return the errors of a known shape's window moments, over their standard deviations."""
    sds = np.sqrt(np.diag(reading.covariance - reading.allowance) + NEGLIGIBLE_SD**2)
    return np.nan_to_num((reading.moments - window_moments(shape)) / sds)


def misreading(reading: Reading, shape: Picture, most_sds: float = MOST_SDS) -> Rejection | None:
    """Return why a reading cannot be of this known shape, if it cannot."""
    if (worst := np.abs(errors_in_sds(reading, shape)).max()) > most_sds:
        message = f"A check shape came out {worst:.0f} standard deviations wrong."
        return Rejection(Cause.INCONSISTENT, message)
    if len(reading.modes) == MODES:
        known = modes_of(shape)[:COARSE_MODES]
        noise = MOST_SDS * np.sqrt(COARSE_MODES * reading.covariance[0, 0])
        allowed = max(MOST_UNLIKE * np.linalg.norm(known), noise)
        if np.linalg.norm(reading.modes[:COARSE_MODES] - known) > allowed:
            return Rejection(Cause.WRONG_PATTERN, "A check shape came out as another shape.")
    return None


class BiasMonitor:
    """Finds a steady error that no single check shape shows, from their running mean."""

    def __init__(self) -> None:
        self._recent: deque[Floats] = deque(maxlen=SHAPES_AVERAGED)
        self._suspects: list[Floats] = []
        self.warning = False
        """Whether the running mean, though still allowed, calls for fresh baselines."""

    @property
    def suspicious(self) -> bool:
        """Whether the latest shapes look wrong, but are too few to be sure of."""
        return bool(self._suspects)

    def see(self, errors_sds: Floats) -> None:
        """Take one shape's errors, and raise `BenchChanged` if the mean is beyond chance."""
        self._recent.append(errors_sds)
        self._suspects.append(errors_sds)
        for errors in (self._suspects, self._recent):
            if _exceeds(errors, CHANCE_SDS):
                raise BenchChanged(
                    f"The last {len(errors)} check shapes came out {_steady(errors):.1f} "
                    "standard deviations wrong on average."
                )
        if len(self._suspects) == SHAPES_AVERAGED or not _exceeds(self._suspects, SUSPECT_SDS):
            self._suspects = []
        full = len(self._recent) == SHAPES_AVERAGED
        self.warning = full and _exceeds(self._recent, CHANCE_SDS, WARNING_SDS)


def _exceeds(errors_sds: Sequence[Floats], chance: float, allowed: float = MOST_STEADY_SDS) -> bool:
    """Whether a moment's mean error passes what is allowed, by `chance` of that mean's sd."""
    return _steady(errors_sds) > allowed + chance / len(errors_sds) ** 0.5


def _steady(errors_sds: Sequence[Floats]) -> float:
    return float(np.abs(np.mean(errors_sds, axis=0)).max())


class DriftMonitor:
    """Follows the picture across the camera. `restless_px` is its usual scatter."""

    def __init__(self, restless_px: float) -> None:
        self._restless_px = restless_px
        self._first: list[Floats] = []
        self._shifts_px: deque[Floats] = deque(maxlen=SHIFTS_AVERAGED)
        self.drifted = False
        """Whether the picture has crept far enough to call for fresh baselines."""

    def see(self, shift_px: Floats) -> Rejection | None:
        """Take a check shape's shift, and reject it if the picture has jumped."""
        moved_px = shift_px - np.mean(self._first or [shift_px], axis=0)
        if (jump_px := np.hypot(*moved_px)) > JUMP_PX + 8 * self._restless_px:
            message = f"The picture has moved on the camera by {jump_px:.1f} pixels."
            return Rejection(Cause.MOVED, message)
        self._shifts_px.append(moved_px)
        if len(self._first) < SHIFTS_AVERAGED:
            self._first.append(shift_px)
        drift_px = np.hypot(*np.mean(self._shifts_px, axis=0))
        self.drifted = bool(drift_px > FOLLOW_DRIFT_PX + 3 * self._restless_px)
        return None


class KnockMonitor:
    """Finds a knock on the table from a frame's own exposures.

    What is usual on this bench is learnt from the last frames. An odd shape may have holograms that
    disagree too, but a knock dies away. So a frame that reads the same three times is believed.
    """

    def __init__(self) -> None:
        self._disagreements = deque([USUAL_DISAGREEMENT] * FEWEST_FRAMES, FRAMES_REMEMBERED)
        self._contrasts: deque[Floats] = deque(maxlen=FRAMES_REMEMBERED)
        self._suspects: deque[Reading] = deque(maxlen=CONFIRMATIONS)

    def see(self, reading: Reading) -> Rejection | None:
        """Take a window's reading, or that of its next take, and reject it if the bench shook."""
        shaking = self._disagreeing(reading.disagreement) + self._fading(reading.contrasts)
        confirmed = sum(_agree(reading, earlier) for earlier in self._suspects) == CONFIRMATIONS
        shaken = shaking > MOST_SHAKING and not confirmed
        # What outlasts two waits is no knock, and so becomes part of what is usual.
        if reading.contrasts is not None and (not shaken or len(self._suspects) == CONFIRMATIONS):
            self._contrasts.append(reading.contrasts)
        if shaken:
            self._suspects.append(reading)
            return Rejection(Cause.MOVED, "The picture shook during the exposures.")
        self._suspects.clear()
        return None

    def _disagreeing(self, disagreement: float | None) -> float:
        if disagreement is None:
            return 0
        usual = max(median(self._disagreements) / USUAL_DISAGREEMENT, 1)
        self._disagreements.append(disagreement)
        return disagreement / usual

    def _fading(self, contrasts: Floats | None) -> float:
        """The sum of squares of how far they have fallen, in their usual scatter."""
        if contrasts is None or len(self._contrasts) < FEWEST_FRAMES:
            return 0
        usual = np.mean(self._contrasts, axis=0)
        sd = np.hypot(np.std(self._contrasts, axis=0, ddof=1), LEAST_CONTRAST_SD * usual)
        return float(np.sum(((usual - contrasts) / sd).clip(0) ** 2))


def _agree(first: Reading, second: Reading) -> bool:
    variances = np.diag(first.covariance + second.covariance) + NEGLIGIBLE_SD**2
    return bool(np.all(abs(first.moments - second.moments) < AGREEING_SDS * np.sqrt(variances)))


def landmark_has_drifted(before: Image, now: Image) -> bool:
    """Compare two pictures of one pattern. Raise `BenchChanged` if it is more than a drift."""
    # Away from the leak's peak, the pattern decides what the picture holds.
    peak = before > 0.1 * before.max()
    flanks = (scipy.ndimage.gaussian_filter(before, 2) > 0.002 * before.max()) & ~peak
    change = abs(now[peak].sum() / max(before[peak].sum(), 1) - 1)
    flank_change = np.abs(now - before)[flanks].sum() / max(before[flanks].sum(), 1)
    if change > MOST_PICTURE_CHANGE or flank_change > 2 * MOST_PICTURE_CHANGE:
        raise BenchChanged("A test pattern's picture is not what it was at the start.")
    moved_px = np.hypot(*(find_shift(before, now) or (0, 0)))
    return bool(change > FOLLOW_BRIGHTNESS or moved_px > FOLLOW_DRIFT_PX)
