"""How well a full calibration recovers the simulator's hidden values, and what it costs."""

import argparse
import time
from collections import defaultdict

import numpy as np

from gaitbench.calibration.errors import CalibrationRefused
from gaitbench.calibration.routines.camera import CameraResponse
from gaitbench.calibration.routines.focus import Focus
from gaitbench.calibration.routines.geometry import Geometry
from gaitbench.calibration.routines.lcd import GreyCurve
from gaitbench.calibration.runner import run_routines
from gaitbench.config.loading import load_profile
from gaitbench.drivers.opening import open_rig
from gaitbench.sim.truth import draw_truth

SEEDS = {"sim": 50, "sim-rough": 10, "sim-green": 10}


def errors(bench, seed):
    profile = load_profile(bench, [f"sim.seed={seed}", f"sim.noise_seed={seed}"])
    truth = draw_truth(profile)
    started_s = time.process_time()
    with open_rig(profile) as rig:
        outcome = run_routines(rig, profile.known_optics, profile.measurement)
    computing_s = time.process_time() - started_s

    found, settings = outcome.calibration, outcome.calibration.settings
    camera, focus, geometry = map(found.result, (CameraResponse, Focus, Geometry))
    hot = {(col, row) for row, col in camera.hot_pixels.tolist()}

    def percent(value, true_value):
        return 100 * (value / true_value - 1)

    return {
        "Extinction (deg)": (settings.angle_deg - truth.extinction_deg + 90) % 180 - 90,
        "Scale (%)": percent(geometry.scale, truth.scale),
        "Rotation (deg)": geometry.rotation_deg - truth.rotation_deg,
        "Mirroring wrong": geometry.mirrored != truth.mirrored,
        "Axis (px)": np.hypot(*np.subtract((focus.axis_col, focus.axis_row), truth.axis_px)),
        "Defocus (mm)": 1e3 * (focus.defocus_m - truth.defocus_m),
        "Contrast (%)": percent(found.result(GreyCurve).contrast, truth.contrast),
        "Settling (%)": percent(settings.settling_s, truth.settling_s(0.003)),
        "Black level (counts)": camera.black_counts - truth.black_level_counts,
        "Gain (%)": percent(camera.gain_e_per_count, truth.gain_e_per_count),
        "Saturation (counts)": camera.saturation_counts - truth.saturation_counts,
        "Hot pixels missed": len(set(truth.hot_pixels) - hot),
        "Hot pixels invented": len(hot - set(truth.hot_pixels)),
        "Exposures": outcome.exposures,
        "Bench time (s)": outcome.bench_seconds,
        "Computing (s)": computing_s,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", choices=SEEDS, help="only this bench")
    chosen = parser.parse_args().bench
    for bench in [chosen] if chosen else SEEDS:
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


if __name__ == "__main__":
    main()
