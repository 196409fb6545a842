from types import SimpleNamespace

import pytest

from gaitbench.calibration.diagnosis.flaws import FLAWS, diagnose
from gaitbench.calibration.diagnosis.survey import survey
from gaitbench.calibration.errors import CalibrationRefused, Unexplained
from gaitbench.calibration.routines import axis, lcd, polarizer
from gaitbench.calibration.runner import run_routines
from gaitbench.config.measurement import Measurement

pytestmark = pytest.mark.slow


@pytest.fixture
def surveyed(calibrated_until, open_sim):
    """Survey the standard bench with a flaw that it has gained since its first routines."""

    def run(*flaws):
        calibration, _ = calibrated_until("lcd")
        rig, _ = open_sim(*flaws)
        calibration.apply(rig)
        return survey(rig, calibration)

    return run


@pytest.mark.parametrize(
    ("flaw", "cause", "figure", "size"),
    [
        ("sim.beam.ghost=0.15", "ghost", "ghost", 0.15),
        ("sim.camera.echo=0.15", "echo", None, None),
        ("sim.beam.ripple_waves=0.12", "ripple", None, None),
        ("sim.beam.stop_diameter=14 mm", "stop", "vignetting", 1),
        ("sim.beam.vibration_px=1.5", "vibration", "blur_px", 1.5),
        ("sim.beam.speckle=0.2", "speckle", None, None),
        ("sim.lcd.crosstalk=0.15", "lcd-crosstalk", None, None),
        ("sim.laser.swing=0.25", "power-swing", "swing", 0.5),
        ("sim.beam.etalon=0.3", "etalon", None, None),
        ("sim.lens.defocus=25 mm", "defocus", None, None),
    ],
)
def test_a_large_flaw_is_named_first(surveyed, flaw, cause, figure, size):
    found = surveyed(flaw)
    text, causes = diagnose(found)
    assert causes[0] == cause
    assert "No one flaw" not in text
    if figure:
        assert getattr(found, figure) == pytest.approx(size, rel=0.3)


def test_no_flaw_is_blamed_on_a_sound_bench(surveyed):
    assert diagnose(surveyed())[0].startswith("No one flaw is large enough")


def test_a_routine_that_cannot_say_why_it_failed_gets_a_survey(open_sim, calibrated_until):
    def fail(rig, optics, measurement, earlier):
        raise Unexplained("Shapes come out wrong.")

    rig, truth = open_sim("sim.beam.ghost=0.15")
    routines = [polarizer, axis, lcd, SimpleNamespace(name="last", needs=("lcd",), run=fail)]
    previous, _ = calibrated_until("lcd")
    with pytest.raises(CalibrationRefused, match=r"`last`. Shapes come out wrong.*Tilt") as refusal:
        run_routines(
            rig, truth.optics, Measurement(), ["last"], previous=previous, routines=routines
        )
    assert refusal.value.causes[0] == "ghost"


@pytest.mark.parametrize(
    "flaw", [flaw for flaw in FLAWS if flaw.mimicked_by], ids=lambda f: f.figure
)
def test_a_flaw_is_not_blamed_for_what_another_large_one_would_mimic(flaw):
    tolerances = {one.figure: one.tolerance for one in FLAWS}

    def causes(**excesses):
        figures = {name: excesses.get(name, 0) * size for name, size in tolerances.items()}
        return diagnose(SimpleNamespace(**figures))[1]

    own = causes(**{flaw.figure: 4})[0]
    assert own not in causes(**{flaw.figure: 4, flaw.mimicked_by[0]: 3})
    assert own in causes(**{flaw.figure: 4, flaw.mimicked_by[0]: 1.5})
