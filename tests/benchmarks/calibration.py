"""How well a full calibration recovers hidden values, what each flaw costs, and what is blamed.

`recovery` compares with the simulator's truth. `costs` and `ruinous` enlarge one flaw of `sim-lab`.
`refresh` calibrates panels of three rates. `speed` times the command beside other installations'.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import defaultdict

import numpy as np

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routine import BUILT_IN, installed_routines
from gaitbench.calibration.routines.camera import CameraResponse
from gaitbench.calibration.routines.focus import Focus
from gaitbench.calibration.routines.geometry import Geometry
from gaitbench.calibration.routines.lcd import GreyCurve
from gaitbench.calibration.routines.verification import Verification
from gaitbench.calibration.runner import run_routines
from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.flaws import RUINOUS
from gaitbench.sim.truth import draw_truth

SEEDS = {"sim": 5, "sim-rough": 5, "sim-green": 5, "sim-lab": 5}
LARGE = {
    "none": [],
    "wedge": ["sim.polarizer.wedge=3 arcmin"],
    "echo": ["sim.camera.echo=0.1"],
    "stop": ["sim.beam.stop_diameter=23 mm"],
    "crosstalk": ["sim.lcd.crosstalk=0.06", "sim.lcd.row_smear=0.15"],
    "ripple": ["sim.beam.ripple_waves=0.07"],
    "non-flatness": ["sim.beam.wavefront_waves=0.6"],
    "ghost": ["sim.beam.ghost=0.04"],
    "speckle": ["sim.beam.speckle=0.05"],
    "vibration": ["sim.beam.vibration_px=1"],
    "power-swing": ["sim.laser.swing=0.1"],
}


def errors(bench, seed):
    profile = load_profile(bench, [f"sim.seed={seed}", f"sim.noise_seed={seed}"])
    truth = draw_truth(profile)
    routines = installed_routines()[: BUILT_IN["amplitude"].index("geometry") + 1]
    with open_rig(profile) as rig:
        outcome = run_routines(rig, profile.known_optics, profile.measurement, routines=routines)

    found, settings = outcome.calibration, outcome.calibration.settings
    camera, focus, geometry = map(found.result, (CameraResponse, Focus, Geometry))
    hot = {(col, row) for row, col in camera.hot_pixels.tolist()}

    axis_px = truth.axis_px_at(0, settings.angle_deg)

    def percent(value, true_value):
        return 100 * (value / true_value - 1)

    return {
        "Extinction (deg)": (settings.angle_deg - truth.extinction_deg + 90) % 180 - 90,
        "Scale (%)": percent(geometry.scale, truth.scale),
        "Rotation (deg)": geometry.rotation_deg - truth.rotation_deg,
        "Mirroring wrong": geometry.mirrored != truth.mirrored,
        "Axis (px)": np.hypot(*np.subtract((focus.axis_col, focus.axis_row), axis_px)),
        "Defocus (mm)": 1e3 * (focus.defocus_m - truth.defocus_m),
        "Contrast (%)": percent(found.result(GreyCurve).contrast, truth.contrast),
        "Settling (%)": percent(settings.settling_s, truth.settling_s(0.003)),
        "Black level (counts)": camera.black_counts - truth.black_level_counts,
        "Gain (%)": percent(camera.gain_e_per_count, truth.gain_e_per_count),
        "Saturation (counts)": camera.saturation_counts - truth.saturation_counts,
        "Hot pixels missed": len(set(truth.hot_pixels) - hot),
        "Hot pixels invented": len(hot - set(truth.hot_pixels)),
    }


def recovery(benches):
    for bench in benches:
        columns, calibrated = defaultdict(list), 0
        for seed in range(SEEDS[bench]):
            try:
                for name, error in errors(bench, seed).items():
                    columns[name].append(abs(error))
                calibrated += 1
            except CalibrationRefused as refusal:
                print(f"{bench}, seed {seed}: {refusal}")
        print(f"\n{bench}: {calibrated} of {SEEDS[bench]} seeds calibrate. Median, worst:")
        for name, values in columns.items():
            print(f"  {name:22}{np.median(values):10.3g}{max(values):10.3g}", flush=True)


def outcome_of(seed, *overrides):
    """Return the errors that `sim-lab` reaches on the check shapes, or its refusal."""
    profile = load_profile("sim-lab", [f"sim.seed={seed}", f"sim.noise_seed={seed}", *overrides])
    with open_rig(profile) as rig:
        try:
            found = run_routines(rig, profile.known_optics, profile.measurement).calibration
        except CalibrationRefused as refusal:
            sizes = refusal.survey.values if refusal.survey else {}
            survey = " ".join(f"{name} {size:.2f}" for name, size in sizes.items())
            return f"refused for {', '.join(refusal.causes)}\n    {refusal}\n    {survey}"
    return " / ".join(f"{100 * error:.2g}" for error in found.result(Verification).errors.values())


def refresh(seeds):
    for rate_hz in (50, 60, 75):
        rows = []
        for seed in seeds:
            keys = f"sim.seed={seed}", f"sim.noise_seed={seed}", f"sim.lcd.refresh_hz={rate_hz}"
            profile = load_profile("sim", [*keys, "sim.lcd.flicker=0.03"])
            with open_rig(profile) as rig:
                found = run_routines(rig, profile.known_optics, profile.measurement).calibration
            rows.append(list(found.result(Verification).errors.values()))
        medians = " / ".join(f"{100 * error:.2f}" for error in np.median(rows, axis=0))
        print(f"{rate_hz} Hz: {medians}% in area / order 2 / order 3", flush=True)


def speed(other_pythons):
    """Print the least processor time of three runs of `gaitbench calibrate`, taken in turns."""
    seconds = defaultdict(list)
    for python in [sys.executable, *other_pythons] * 3:
        with tempfile.TemporaryDirectory() as home:
            command = [python, "-m", "gaitbench.bench.cli", "calibrate"]
            before_s, environment = sum(os.times()[2:4]), os.environ | {"GAITBENCH_HOME": home}
            subprocess.run(command, env=environment, cwd=home, capture_output=True, check=True)
            seconds[python].append(sum(os.times()[2:4]) - before_s)
    for python, taken in seconds.items():
        print(f"{min(taken):.1f} s: {python}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["recovery", "ruinous", "costs", "refresh", "speed"])
    parser.add_argument("only", nargs="*", help="benches, flaws, seeds for refresh, or Pythons")
    parser.add_argument("--seed", type=int, default=0, help="for ruinous and costs")
    given = parser.parse_args()
    if given.table == "recovery":
        recovery(given.only or SEEDS)
    elif given.table == "refresh":
        refresh(given.only or range(3))
    elif given.table == "speed":
        speed(given.only)
    elif given.table == "ruinous":
        for flaw in given.only or RUINOUS:
            print(f"{flaw}: {outcome_of(given.seed, f'sim.ruinous={flaw}')}", flush=True)
    else:
        for flaw in given.only or LARGE:
            print(f"{flaw} {LARGE[flaw]}: {outcome_of(given.seed, *LARGE[flaw])}", flush=True)


if __name__ == "__main__":
    main()
