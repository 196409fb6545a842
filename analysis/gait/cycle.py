"""The gait cycle, from the second-order moments of a walk.

Seen from the side, the body is widest in double support, just after a heel strikes, and narrowest
at mid-stance. From the front its width says nothing, but it sways once every two steps.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gaitbench.analysis.errors import InputError, Remedy
from gaitbench.analysis.gait.history import Array, History, Travel
from gaitbench.analysis.gait.rhythm import Regularity, Rhythm, candidate_periods, steady_rhythm

# The limits on swing, sway and steadiness were chosen on CASIA A and on the synthetic walker. Lower
# ones find a period in more walks, and at times a false one in the noise of ragged masks.
MIN_FRAMES = 10
HEEL_STRIKE_LEAD_STEPS = 0.05  # Double support lasts about 0.2 of a step, and is widest early.
MIN_SWING = 0.07  # The amplitude of the logarithm of the spread.
SIDE_SWING = {"body": 0.17, "lower": 0.36}  # Only a view from the side gives more.
MIN_SWAY = 0.002  # The amplitude of the lean, in radians.
TREADMILL_HEIGHTS_PER_STEP = 0.08  # A real step is about 0.4.
HUMAN_CADENCE_PER_MIN = (50, 170)
STRIDE_S = (0.83, 1.7)  # From 145 to 70 steps a minute.
STEPPING = Regularity(explained=0.55, periods=1.6)
SWAYING = Regularity(explained=0.75, periods=2.0)


class NoCycle(InputError):
    """The step period cannot be told. The message says why."""


@dataclass(frozen=True)
class Cycle:
    """A walk's gait cycle. Events index the history, and what is unknown is None or empty."""

    step_frames: float
    step_period_s: float | None
    speed_heights_s: float | None
    heel_strikes: tuple[int, ...]
    double_supports: tuple[int, ...]
    mid_stances: tuple[int, ...]
    signal: Array = field(repr=False)  # What the cycle was read from.
    signal_name: str
    notes: tuple[str, ...]  # Why something is missing, or doubtful.

    @property
    def steps(self) -> int:
        """The whole steps from one heel strike to the next."""
        return int(np.sum(np.diff(self.heel_strikes) < 1.5 * self.step_frames))

    @property
    def cadence_per_min(self) -> float | None:
        return None if self.step_period_s is None else 60 / self.step_period_s


def find_cycle(history: History) -> Cycle:
    """Estimate a walk's step period, phases and speed from its second-order moments.

    A sinusoid is fitted around each frame to the logarithm of the spread, √(mu20 / mu02). From the
    front or back, the lean mu11 / mu02 is used instead, which gives the period alone. Raises
    NoCycle if the walk is too short, or has no steady rhythm.
    """
    history = history.bridged()
    mu20, mu11, mu02 = history["mu20"], history["mu11"], history["mu02"]
    valid = (mu20 > 0) & (mu02 > 0) & history.whole
    if valid.sum() < MIN_FRAMES:
        raise NoCycle(
            f"{history.name} is too short: it has {valid.sum()} usable frames of {len(history)}, "
            "and a step period takes about two steps with the whole body in the picture."
        )
    mu02 = np.where(valid, mu02, np.nan)
    spread = np.sqrt(mu20 / mu02)
    swing, travel = np.log(spread), Travel.of(history)
    if not travel.frontal:
        stepping = steady_rhythm(swing, candidate_periods(swing), MIN_SWING, STEPPING)
        if stepping and (
            travel.in_depth or stepping.typical_amplitude < SIDE_SWING[history.region]
        ):
            stepping = _oblique_steps(history, swing, stepping)
        if stepping:
            return _from_steps(history, spread, stepping)
        if abs(travel.across_heights) > 0.2 or np.nanstd(swing) > MIN_SWING:
            raise NoCycle(
                f"The step period of {history.name} cannot be told: its {valid.sum()} usable "
                "frames are too short a walk, or too ragged, to show two regular steps."
            )
    return _from_sway(history, mu11 / mu02)


def _oblique_steps(history: History, swing: Array, found: Rhythm) -> Rhythm | None:
    """Seen at an angle, one step looks wider than the next, so the rhythm may be the stride's."""
    if history.fps is None:
        raise NoCycle(
            f"The step period of {history.name} cannot be told: in an oblique view, only time "
            "tells a step from a stride.",
            Remedy("give the frame rate", "fps"),
        )
    if found.period_frames / history.fps < STRIDE_S[0]:
        return found
    rest = swing - found.amplitude * np.cos(2 * np.pi * found.turns)
    return steady_rhythm(rest, [found.period_frames / 2], MIN_SWING, STEPPING)


def _from_steps(history: History, spread: Array, rhythm: Rhythm) -> Cycle:
    step_frames, trusted = rhythm.period_frames, rhythm.trusted

    def events(phase: float) -> tuple[int, ...]:
        count = np.floor(rhythm.turns - phase)
        before = np.flatnonzero((np.diff(count) > 0) & trusted[:-1] & trusted[1:])
        at = count[before + 1] + phase
        nearer_next = rhythm.turns[before + 1] - at < at - rhythm.turns[before]
        return tuple((before + nearer_next).tolist())

    heights_per_step, notes = _heights_per_step(history, step_frames, trusted)
    if unclear := int((history.usable & ~trusted).sum()):
        notes.append(f"{unclear} frames show no regular stepping, and have no events.")
    if history.fps is None:
        notes.append("The frame rate is unknown, so there are no times.")
    period_s = step_frames / history.fps if history.fps else None
    if period_s and not HUMAN_CADENCE_PER_MIN[0] <= 60 / period_s <= HUMAN_CADENCE_PER_MIN[1]:
        notes.append(
            f"People do not walk at {60 / period_s:.0f} steps a minute. Check the frame rate: "
            f"every time and speed here assumes that it was filmed at {history.fps:g} a second."
        )
    return Cycle(
        step_frames=step_frames,
        step_period_s=period_s,
        speed_heights_s=heights_per_step / period_s if heights_per_step and period_s else None,
        heel_strikes=events(-HEEL_STRIKE_LEAD_STEPS),
        double_supports=events(HEEL_STRIKE_LEAD_STEPS),
        mid_stances=events(0.5),
        signal=spread,
        signal_name="spread, √(mu20 / mu02)",
        notes=tuple(notes),
    )


def _heights_per_step(
    history: History, step_frames: float, trusted: NDArray[np.bool_]
) -> tuple[float | None, list[str]]:
    if history.moving_camera:
        return None, ["No speed: the camera or the ground moves."]
    lag = round(step_frames)
    cx = np.where(trusted, history["cx"], np.nan)
    moves_px = np.abs(cx[lag:] - cx[:-lag]) * step_frames / lag
    if np.isnan(moves_px).all():
        return None, ["No speed: the centroid was not measured."]
    if Travel.of(history).in_depth:
        return None, ["No speed: the distance from the camera changes, by an unknown length."]
    # A walker is at full height only around mid-stance.
    heights = float(np.nanmedian(moves_px) / np.percentile(history.heights_px, 80))
    if heights < TREADMILL_HEIGHTS_PER_STEP:
        return None, [
            "No speed: the walker stays in place, as on a treadmill or in centred frames."
        ]
    return heights, []


def _from_sway(history: History, lean: Array) -> Cycle:
    """Only a clear sway at a walking pace counts: shadows and ragged masks wander slowly too."""
    swaying = steady_rhythm(lean, candidate_periods(lean), MIN_SWAY, SWAYING)
    if swaying and history.fps and history.region == "body":
        stride_frames = swaying.period_frames
        if STRIDE_S[0] < stride_frames / history.fps < STRIDE_S[1]:
            return Cycle(
                step_frames=stride_frames / 2,
                step_period_s=stride_frames / 2 / history.fps,
                speed_heights_s=None,
                heel_strikes=(),
                double_supports=(),
                mid_stances=(),
                signal=lean,
                signal_name="lean, mu11 / mu02",
                notes=(
                    "Seen from the front or back: the period is half that of the sway, and "
                    "neither phases nor speed can be told.",
                ),
            )
    raise NoCycle(
        f"The step period of {history.name} cannot be told: the legs do not open and close, as "
        "in a view from the front or back. The sway would tell it only if it were clear, over four "
        "steps, of the whole body and at a known frame rate. Film from the side."
    )
