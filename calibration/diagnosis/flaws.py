"""From a survey's figures to the flaws to blame, each with its remedy and a test of it.

A tolerance is a few times what a survey finds on simulated benches of ordinary parts. It never
decides whether a bench is refused, only which flaws are named, and in what order.
"""

from dataclasses import dataclass

from gaitbench.calibration.diagnosis.survey import Survey

MOST_NAMED = 3
"""A longer list would more often hold the true cause, and less often be read."""
RUNNER_UP = 0.4
"""A flaw is named if it is at least this part as far over its tolerance as the worst."""


@dataclass(frozen=True)
class Flaw:
    """One flaw that a survey can find: its figure, its tolerance, and what to tell the operator."""

    causes: tuple[str, ...]
    """What the figure cannot tell apart."""
    figure: str
    """The field of `Survey` that shows it."""
    tolerance: float
    finding: str
    """What was seen, with a place for the figure; how to be sure of the cause; and what to do."""
    mimicked_by: tuple[str, ...] = ()
    """Figures whose flaws raise this one too."""


FLAWS = (
    Flaw(
        ("power-swing",),
        "swing",
        0.25,
        "The laser's power swings by {:.0%} within a minute. Let it warm up, and use a polarized "
        "one: behind a polarizer, an unpolarized tube swings as its modes drift.",
    ),
    Flaw(
        ("vibration", "camera-crosstalk"),
        "blur_px",
        0.7,
        "Fringes are blurred by {:.1f} pixels: the bench vibrates, or the camera's pixels "
        "leak into each other. If the spot dances at the shortest exposure, it is vibration: "
        "tighten the mounts, and take fans off the table. If not, switch off the camera's "
        "filtering, or use a longer lens.",
    ),
    Flaw(
        ("vibration",),
        "shake_waves",
        0.015,
        "The picture shakes between exposures, by {:.3f} wave at the reference apertures. "
        "Tighten the mounts, and take fans and pumps off the table.",
        ("air_waves",),
    ),
    Flaw(
        ("moving-air",),
        "air_waves",
        0.007,
        "The wavefront changes by {:.3f} wave between exposures, as in moving air. Enclose the "
        "beam; if that changes nothing, look for a loose part.",
        ("blur_px",),
    ),
    Flaw(
        ("etalon", "dust"),
        "unevenness",
        0.15,
        "The light varies by {:.0%} from place to place on the LCD. Look at the beam on a card: "
        "straight fringes come from an uncoated plate, so tilt or replace that; blots are dust.",
        ("ghost", "swing", "ripple", "veil"),
    ),
    Flaw(
        ("ghost",),
        "ghost",
        0.06,
        "A ghost with {:.0%} of the spot's field lies beside it. Tilt each plate in the beam in "
        "turn: the one that moves the ghost reflects it. Tilt that further, or use a coated one.",
    ),
    Flaw(
        ("ripple",),
        "ripple",
        0.05,
        "The wavefront has ripple a few millimetres across, which scatters the spots of "
        "neighbouring apertures by {:.0%} of their radius. A shear plate after each part shows "
        "which has it; usually that is a film polarizer. Use one that is cemented in flat glass.",
        ("ghost", "veil"),
    ),
    Flaw(
        ("echo",),
        "echo",
        0.05,
        "Broad fringes lie over every spot, as from an echo of {:.0%} of the field between the "
        "sensor and its cover glass. If so, they turn with the camera. Tilt it by a few degrees, "
        "or use one with a coated or wedged window.",
        ("ripple", "veil", "curvature", "crosstalk"),
    ),
    Flaw(
        ("defocus", "non-flatness"),
        "curvature",
        0.1,
        "The wavefront is curved, which moves small apertures' spots by {:.0%} of their radius. "
        "If moving the camera along the beam shrinks the spot, it was out of focus. If not, a part "
        "is not flat or is clamped too hard: a shear plate shows which.",
        ("ripple",),
    ),
    Flaw(
        ("stop",),
        "vignetting",
        0.75,
        "Just outside the reference apertures, {:.0%} of the light is missing: a stop or a mount "
        "cuts the beam, or the beam is narrow. A card before the lens shows a stop's sharp edge. "
        "Open it, or move the small part towards the camera.",
    ),
    Flaw(
        ("decentre",),
        "lopsidedness",
        0.6,
        "One side of the LCD gets far more light than the other (they differ by {:.0%} of their "
        "sum). Centre the beam on it, and look with a card for a mount that cuts one side.",
        ("ripple", "ghost", "swing", "unevenness"),
    ),
    Flaw(
        ("lcd-crosstalk", "row-smear", "video-mode"),
        "crosstalk",
        0.2,
        "Patterns one pixel fine pass {:.0%} more or less field than they should: the LCD's pixels "
        "leak into their neighbours or smear along the row, or the picture is rescaled. Show "
        "stripes one pixel wide under a magnifier. If they beat, set the panel's own resolution; "
        "if only upright ones fade, adjust its pixel clock or use a digital cable.",
        ("veil", "swing", "ripple"),
    ),
    Flaw(
        ("speckle", "pixel-scatter", "room-light"),
        "veil",
        0.1,
        "A dark panel veils the picture with {:.0%} of a reference's light. Block the laser: "
        "if the veil stays, it is room light. If not, it is speckle scattered by dust, a rough "
        "part or the LCD's uneven pixels: clean the parts, and take each out in turn.",
    ),
    Flaw(
        ("leak", "input-polarization"),
        "leak",
        0.025,
        "A dark panel leaks {:.1%} of a lit one's light. Turn the input polarizer: if no angle "
        "is darker, the panel itself leaks, or leaks unevenly.",
    ),
)


def diagnose(survey: Survey) -> tuple[str, list[str]]:
    """Return the findings in words, and their causes by name, likeliest first."""
    excess = {flaw.figure: getattr(survey, flaw.figure) / flaw.tolerance for flaw in FLAWS}
    ranked = [
        flaw
        for flaw in sorted(FLAWS, key=lambda flaw: -excess[flaw.figure])
        if all(excess[other] < max(excess[flaw.figure] * 2 / 3, 1) for other in flaw.mimicked_by)
    ]
    worst = excess[ranked[0].figure]
    least = max(RUNNER_UP * worst, 1) if worst >= 1 else 0
    named = [flaw for flaw in ranked if excess[flaw.figure] >= least][:MOST_NAMED]
    if worst < 1:
        opening = "No one flaw is large enough to explain that. These come nearest."
    else:
        opening = "A survey of the bench found why." if len(named) == 1 else "A survey found these."
    findings = [flaw.finding.format(getattr(survey, flaw.figure)) for flaw in named]
    return " ".join([opening, *findings]), [cause for flaw in named for cause in flaw.causes]
