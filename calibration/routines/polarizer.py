"""Find the polarizer angle at which the LCD's darkest grey is extinguished.

Behind a turning polarizer, any light follows Malus's law, I = a + b cos 2θ + c sin 2θ. A
twisted-nematic cell has two nulls, about a right angle apart: one for each end of its grey scale. A
coarse sweep says where they are, but an unsteady laser hides which is deeper, so the contrast is
measured at both. A fine sweep about the deeper one then gives the angle. No polarizer is quite
parallel-sided, so the spot is found again after every turn.
"""

import math
from collections import defaultdict

import numpy as np

from gaitbench.analysis.moments.estimate import Floats
from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.malus import MalusLaw
from gaitbench.calibration.photometer import Light, Photometer
from gaitbench.calibration.photometry import TRIAL_GREYS, contrast_text
from gaitbench.calibration.record import Calibration
from gaitbench.calibration.result import Array, Plot, Reading, Result, RigSettings, Series, Sweep
from gaitbench.calibration.routines.axis import find_axis, locate_spot
from gaitbench.config.measurement import Measurement
from gaitbench.config.profile import KnownOptics
from gaitbench.drivers.rig import Rig
from gaitbench.drivers.stages.manual import ManualPolarizer

GREYS = (0, 64, 128, 192, 255)
"""Read at each coarse angle. The middle ones serve a cell that is darkest inside its scale."""
COARSE_DEG = {"motor": (0, 45, 90, 135), "manual": (0, 60, 120)}
"""Three angles fix the law. A motor's turns are cheap, so it adds a fourth as a check."""
FINE_DEG = {"motor": (-6, -3, 3, 6), "manual": (-6, 6)}
"""About the null. Wider steps see more light, and lean more on the law."""
MOST_TURNS_BY_HAND = len(COARSE_DEG["manual"]) + 2 + len(FINE_DEG["manual"]) + 1
"""Both sweeps, a turn to each of two nulls, and one to the result."""
UNSTEADINESS = 0.003
"""The least scatter of a reading, as a fraction of it. It keeps the brightest readings, whose shot
noise is the smallest, from ruling the fit."""
LEAST_MODULATION = 0.3
"""Turning, and changing the grey, must each change the light by this part of the most seen. A lower
limit would take an unsteady laser for a working bench."""
MOST_RESIDUAL = {False: 0.07, True: 0.2}
"""The rms departure from the law that is refused, as a fraction of the most light. More is allowed
if the fine sweep holds a minimum, which proves a null: marks on the polarizer turn with it, and
change the share of the light that the coarse sweep sees."""
COARSE_DEPTH_ERROR = 0.03
"""How far the coarse sweep may misjudge a null's depth, under a laser that swings by as much."""
SUSPECT_RESIDUAL, GLANCE_S = 0.025, 21
"""Above this departure from the law, the laser is watched for that long. A steady bench stays
under it, and a swing of ±30% gives 0.03 or more."""
MOST_POWER_SWING = 0.65
"""The laser's range over its mean. The sweep compares readings taken seconds apart: at ±30% it
still finds the null within 0.7°, and at ±70% it may choose the wrong one."""
LEAST_CONTRAST = 5
"""Below this there is no null to speak of. `lcd` asks for more, once it has the best grey."""
MOST_MISS_DEG, HARMLESS_MISS_DEG = 4.0, 1.5
"""Misses of the null, judged by the light that they would leak. The first is refused. Within the
second, a hand-turned polarizer keeps its last angle, which saves seven turns."""
SHARED_NULL_DEG, SHARED_NULL_DEPTH = 15, 0.15
"""Greys whose nulls are this close and this deep leave the panel polarized alike."""


class Extinction(Result):
    """The null that was found. A fixed polarizer has no angle, only the contrast where it
    stands.
    """

    routine = "polarizer"

    angle_deg: float | None = None
    """On the mount's scale. Half a turn away is as dark, but a wedge puts the spot elsewhere."""
    angle_sd_deg: float | None = None
    contrast: float
    """The brightest grey over the darkest, of those tried; a lower bound if noise hides that."""
    other_contrast: float | None = None
    """That at the cell's other null, if it came near enough to be measured."""
    residual: float | None = None
    """The rms departure from Malus's law over all angles, as a fraction of the most light."""
    walk_px: float | None = None
    """The radius of the circle on which the spot moves as the polarizer turns."""
    dark_grey: int
    wait_s: float
    """A lavish settling time, which serves until the true one is measured."""
    sweep_deg: Array = np.empty(0)
    sweep: Array = np.empty(0)

    def summary(self) -> str:
        contrast = contrast_text(self.contrast)
        if self.angle_deg is None:
            return f"fixed, with a contrast of {contrast}"
        line = f"extinction at {self.angle_deg:.2f}°, contrast {contrast}"
        if self.other_contrast:
            line += f" ({contrast_text(self.other_contrast)} at the other null)"
        if self.walk_px and self.walk_px > 1:
            line += f"; turning walks the spot on a circle of {self.walk_px:.0f} px radius"
        return line

    def readings(self) -> list[Reading]:
        if self.angle_deg is None:
            return []
        angle_deg, sd_deg = self.angle_deg % 180, self.angle_sd_deg
        return [
            Reading(name="Extinction", value=angle_deg, sd=sd_deg, unit="°", period=180),
            Reading(name="Radius of the spot's walk", value=self.walk_px or math.nan, unit="px"),
        ]

    def plots(self) -> list[Plot]:
        if self.angle_deg is None:
            return []
        law = MalusLaw.fitted(self.sweep_deg, self.sweep, abs(self.sweep) + 1e-6)
        angles_deg = np.linspace(self.sweep_deg.min() - 2, self.sweep_deg.max() + 2, 200)
        return [
            Sweep(
                title=f"Polarizer sweep at grey {self.dark_grey}",
                x_label="angle (°)",
                y_label="relative brightness",
                series=(
                    Series(label="measured", x=self.sweep_deg, y=self.sweep),
                    Series(label="Malus's law", x=angles_deg, y=law.at(angles_deg), style="line"),
                ),
                marks={"extinction": self.angle_deg},
                caption="The light that a dark panel passes, near the null. On a good bench the "
                "points lie on the curve, with its minimum between them. Points off the "
                "curve mean an unsteady laser or a loose mount.",
            )
        ]

    def settings(self) -> RigSettings:
        return RigSettings(angle_deg=self.angle_deg, settling_s=self.wait_s)


name = Extinction.routine
needs = ()


def run(
    rig: Rig, optics: KnownOptics, measurement: Measurement, earlier: Calibration
) -> Extinction:
    """Sweep the polarizer and return the deeper null. A fixed one is only measured."""
    sweep = _Sweep(rig, optics, earlier.version)
    if rig.motion == "fixed":
        lit, dark = sweep.extremes()
        contrast = sweep.photometer.contrast(lit, dark)
        return Extinction(contrast=contrast, dark_grey=dark, wait_s=rig.settling_s)
    motor = rig.motion == "motor"
    return _search(sweep, float(np.clip(rig.angle_deg(), 5, 220)) if motor else 0)


def rerun(
    rig: Rig, optics: KnownOptics, measurement: Measurement, previous: Calibration
) -> Extinction:
    """Spare the operator new turns, if the contrast is what it was at the last angle."""
    before = previous.result(Extinction)
    if before.angle_deg is None or not previous.turn_back(rig):
        return run(rig, optics, measurement, previous)
    sweep = _Sweep(rig, optics, previous.version)
    contrast = sweep.photometer.contrast(sweep.extremes()[0], before.dark_grey)
    if _as_good(contrast, before.contrast, HARMLESS_MISS_DEG):
        return before.model_copy(update={"wait_s": rig.settling_s})
    return _search(sweep, before.angle_deg)


def _search(sweep: "_Sweep", start_deg: float) -> Extinction:
    if not isinstance(polarizer := sweep.rig.polarizer, ManualPolarizer):
        return _find_null(sweep, start_deg)
    with polarizer.counting_turns(MOST_TURNS_BY_HAND):
        return _find_null(sweep, start_deg)


def _find_null(sweep: "_Sweep", start_deg: float) -> Extinction:
    rig, photometer = sweep.rig, sweep.photometer
    for step_deg in COARSE_DEG[rig.motion]:
        sweep.turn(start_deg + step_deg, *GREYS)
    sweep.require_response()
    sweep.require_turned_polarization()

    contrasts, nulls_deg = {}, {}
    for grey in sweep.dark_candidates():
        nulls_deg[grey] = sweep.visit(sweep.law(grey).darkest_deg(sweep.angles_deg[-1]), grey)
        contrasts[grey] = photometer.contrast(sweep.brightest_at(nulls_deg[grey]), grey)
    dark, *others = sorted(contrasts, key=lambda grey: -contrasts[grey])
    for step_deg in FINE_DEG[rig.motion]:
        sweep.visit(nulls_deg[dark] + step_deg, dark)
    residual = sweep.require_malus(dark)

    # The fit only proposes an angle. What is measured there decides, and gives the fit's error.
    angle_deg = _fine_law(*sweep.near_null(dark)).darkest_deg(nulls_deg[dark])
    sweep.visit(angle_deg, dark)
    angles_deg, light, noise = sweep.near_null(dark)
    contrast = photometer.contrast(sweep.brightest_at(angle_deg), dark)
    _require_null(contrast, contrasts[dark], angle_deg)
    return Extinction(
        angle_deg=angle_deg,
        angle_sd_deg=_fine_law(angles_deg, light, noise).darkest_sd_deg,
        contrast=contrast,
        other_contrast=contrasts[others[0]] if others else None,
        residual=residual,
        walk_px=sweep.walk_px(),
        dark_grey=dark,
        wait_s=rig.settling_s,
        sweep_deg=angles_deg,
        sweep=light / light.max(),
    )


def _fine_law(angles_deg: Floats, light: Floats, noise: Floats) -> MalusLaw:
    return MalusLaw.fitted(angles_deg, light, np.hypot(UNSTEADINESS * light, noise))


def _as_good(contrast: float, expected: float, miss_deg: float) -> bool:
    """Whether the extra leak is within the noise and what missing the null by that much gives."""
    return 1 / contrast < 1.2 / expected + math.sin(math.radians(miss_deg)) ** 2


def _require_null(contrast: float, seen_before: float, angle_deg: float) -> None:
    if seen_before >= LEAST_CONTRAST and not _as_good(contrast, seen_before, MOST_MISS_DEG):
        raise CalibrationRefused(
            f"The contrast at {angle_deg:.1f}° is {contrast:.0f}:1, though it was "
            f"{seen_before:.0f}:1 near there a moment ago. Check that the polarizer is tight in "
            "its mount, and that each angle was set as asked.",
            ["polarizer-mount"],
        )
    if not contrast >= LEAST_CONTRAST:
        raise poor_contrast(contrast, fixed=False)


def poor_contrast(contrast: float, *, fixed: bool) -> CalibrationRefused:
    """Return the refusal for an LCD whose dark level leaks too much, with the likely causes."""
    seen = f"The LCD's best contrast is only {contrast:.1f}:1."
    if fixed:
        return CalibrationRefused(
            f"{seen} Turn the fixed polarizer until a black panel is darkest, or set "
            "polarizer.driver to manual to be guided there. Check too that the LCD has power and "
            "that the patterns go to its screen.",
            ["polarizer-angle"],
        )
    return CalibrationRefused(
        f"{seen} Either the light enters it polarized off its axes, or the panel or a polarizer "
        "leaks. To tell which, show black and turn the input polarizer and the second in turn: "
        "if the light falls, it was the first. If not, cross the two with the LCD taken out.",
        ["input-polarization", "leak"],
    )


class _Sweep:
    """Turns the polarizer, keeps the photometer on the spot, and notes the light at each angle."""

    def __init__(self, rig: Rig, optics: KnownOptics, version: int) -> None:
        self.rig, self._optics = rig, optics
        self._watches_laser = version >= 3  # Earlier recordings hold no exposures for that.
        first = find_axis(rig, optics, TRIAL_GREYS)
        self.photometer = Photometer(rig, optics, first.width_px, first.clip_counts)
        self.photometer.aim(first.col, first.row)
        rig.settling_s = self.photometer.rough_wait_s()
        self.angles_deg: list[float] = []
        self._places: list[complex] = []
        self.halos: dict[int, list[tuple[float, Light]]] = defaultdict(list)
        self._spots: dict[int, list[Light]] = defaultdict(list)

    def turn(self, angle_deg: float, *greys: int) -> float:
        reached_deg = self.rig.rotate_to(angle_deg)
        try:
            col, row = locate_spot(self.rig, self._optics)
        except CalibrationRefused as refusal:
            raise CalibrationRefused(
                f"The spot left the sensor when the polarizer turned to {reached_deg:.0f}°, so the "
                "polarizer is a wedge. Use one that deviates the beam by under "
                f"{self._tolerable_arcmin():.1f} arc minutes, mount it just before the camera, or "
                "set it by eye and make it `fixed`. If the spot does not circle in the camera's "
                "viewer as it turns, its mount blocks the beam or the laser has gone off.",
                ["wedge"],
            ) from refusal
        self.photometer.aim(col, row)
        self.angles_deg.append(reached_deg)
        self._places.append(complex(col, row))
        for grey in greys:
            self.halos[grey].append((reached_deg, self.photometer.halo(grey)))
        return reached_deg

    def visit(self, angle_deg: float, grey: int) -> float:
        """Turn to near a grey's null, where its spot itself is dim enough to be read."""
        reached_deg = self.turn(angle_deg, grey)
        self._spots[grey].append(self.photometer.spot(grey))
        return reached_deg

    def near_null(self, grey: int) -> tuple[Floats, Floats, Floats]:
        """Return the angle, the light and its noise for each of a grey's visits."""
        spots = self._spots[grey]
        angles_deg, halos = zip(*self.halos[grey][-len(spots) :], strict=True)
        light, noise = np.transpose(halos if any(spot.saturated for spot in spots) else spots)
        return np.array(angles_deg), light, noise

    def extremes(self) -> tuple[int, int]:
        """Return the brightest and the darkest grey, where the polarizer stands."""
        dark, *_, lit = sorted(GREYS, key=self.photometer.halo)
        return lit, dark

    def law(self, grey: int) -> MalusLaw:
        """Fit all of a grey's readings. Its misfit is a fraction of the most light."""
        angles_deg, light = np.transpose([(at, seen.value) for at, seen in self.halos[grey]])
        most = max(seen.value for halos in self.halos.values() for _, seen in halos)
        return MalusLaw.fitted(angles_deg, light / most, 1)

    def brightest_at(self, angle_deg: float) -> int:
        return max(GREYS, key=lambda grey: float(self.law(grey).at(angle_deg)))

    def dark_candidates(self) -> list[int]:
        """Return the grey of the deepest null, after that of another that may be as deep."""
        laws = {grey: self.law(grey) for grey in GREYS}
        # A cell is darkest at an end of its scale, unless the sweep clearly says otherwise.
        depths = {grey: laws[grey].depth + COARSE_DEPTH_ERROR * (0 < grey < 255) for grey in GREYS}
        best, *others = sorted(GREYS, key=lambda grey: depths[grey])
        for grey in others:
            apart_deg = abs((laws[grey].darkest_deg(0) - laws[best].darkest_deg(0) + 90) % 180 - 90)
            if apart_deg > 30 and depths[grey] < max(depths[best], 0) + 4 * COARSE_DEPTH_ERROR:
                return [grey, best]
        return [best]

    def walk_px(self) -> float:
        """Return the radius of the circle that fits the spot's places, whichever way it turns."""
        fits = []
        for sense in (1j, -1j):
            design = np.vander(np.exp(sense * np.radians(self.angles_deg)), 2)
            terms = np.linalg.lstsq(design, self._places)[0]
            fits.append((np.linalg.norm(design @ terms - self._places), abs(terms[0])))
        return float(min(fits)[1])

    def require_response(self) -> None:
        light = np.array([[seen.value for _, seen in self.halos[grey]] for grey in GREYS])
        if not np.ptp(light, axis=1).max() > LEAST_MODULATION * light.max():
            raise CalibrationRefused(
                "The light hardly changes as the polarizer turns. Check that the polarizer is in "
                "the beam after the LCD, and that it really turns with its mount.",
                ["polarizer-mount"],
            )
        if not np.ptp(light, axis=0).max() > LEAST_MODULATION * light.max():
            raise CalibrationRefused(
                "The light changes with the polarizer's angle but hardly with the grey level, so "
                "the LCD seems frozen. Check its power and video cable, that the patterns go to "
                "its screen, and that the light entering it is polarized along one of its axes.",
                ["frozen-lcd", "input-polarization"],
            )

    def require_turned_polarization(self) -> None:
        """A twisted cell's greys have nulls a right angle apart. A phase panel's share one."""
        laws = [self.law(grey) for grey in GREYS]
        nulls = np.exp(2j * np.radians([law.darkest_deg(0) for law in laws]))
        apart_deg = np.degrees(abs(np.angle(nulls[:, None] / nulls)).max()) / 2
        if apart_deg < SHARED_NULL_DEG and max(law.depth for law in laws) < SHARED_NULL_DEPTH:
            raise CalibrationRefused(
                "Every grey level is dark at the same angle of the polarizer, so the panel does "
                "not turn the light's polarization. It is a phase-only panel, though the profile "
                "says `slm.kind: amplitude`. Set `slm.kind: phase`, and take the polarizer out.",
                ["phase-panel"],
            )

    def require_malus(self, grey: int) -> float:
        """Return the departure from the law, or refuse it with its cause."""
        residual = self.law(grey).misfit
        _, light, _ = self.near_null(grey)
        fits = residual < MOST_RESIDUAL[bool(light.min() < 0.8 * min(light[1], light[-1]))]
        lit = self.brightest_at(self.angles_deg[-1])
        if fits and not (
            self._watches_laser
            and residual > SUSPECT_RESIDUAL
            and self.photometer.swing(lit, GLANCE_S) > MOST_POWER_SWING / 3
        ):
            return residual
        swing = self.photometer.swing(lit)
        if fits and swing < MOST_POWER_SWING:
            return residual
        seen = f"The light departs from Malus's law by {residual:.0%} as the polarizer turns."
        if swing > 2 * residual:
            raise CalibrationRefused(
                f"{seen} It also swings by {swing:.0%} while nothing turns, so the laser is at "
                "fault. Let it warm up, and use a polarized one.",
                ["power-swing"],
            )
        scale = self.rig.devices["polarizer"].details.get("scale")
        raise CalibrationRefused(
            f"{seen} It is steady while nothing turns. Check that the polarizer is clean, is tight "
            "in its mount and turns by the angles asked for"
            f"{f' (the driver assumes {scale})' if scale else ''}.",
            ["polarizer-mount"],
        )

    def _tolerable_arcmin(self) -> float:
        """Return the wedge whose circle takes up half of the sensor's height."""
        sensor, optics = self.rig.camera.sensor, self._optics
        radius_m = min(sensor.width, sensor.height) / 4 * optics.camera_pitch_m
        return 60 * math.degrees(radius_m / optics.focal_length_m)
