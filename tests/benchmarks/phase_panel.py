"""Calibrate simulated phase panels blind, and compare with their hidden values and with slmsuite.

    python tests/benchmarks/phase_panel.py [--bench sim-lcos] [--seeds 10]
    python tests/benchmarks/phase_panel.py --slmsuite FOLDER --bench sim-lcos-small --seeds 3

slmsuite asks for a second package that provides cv2, so it is installed apart:

    pip install --no-deps --target FOLDER slmsuite==0.5.0 tqdm

It gets every advantage: the true map from the panel to the camera, a centred camera that sees both
first orders, and whichever filter lets it expose for one refresh. Errors are rms, in waves: of the
phase curve less its mean, and of the wavefront over the whole panel less its tilt.
"""

import argparse
import sys

import numpy as np
from scipy import fft, optimize

from gaitbench.bench import api
from gaitbench.calibration.routine import installed_routines
from gaitbench.calibration.routines.phase.flicker import Flicker
from gaitbench.calibration.runner import run_routines
from gaitbench.sim.beam import wavefront_waves

LEVELS = 8, 16
SUPERPIXEL_ROWS = 6, 12


def curve_error(waves, truth):
    return min(np.std(waves - sign * truth.lcd.phase_waves) for sign in (1, -1))


def wavefront_error(waves, truth):
    """Either sign will do, and so will a map that is wrapped."""
    true, found = wavefront_waves(truth)[::8, ::8], waves[::8, ::8]
    y, x = np.indices(true.shape)

    def error(sign):
        left = np.exp(2j * np.pi * (found - sign * true))
        spectrum = fft.fft2(left, (1024, 1024))
        row, col = np.unravel_index(abs(spectrum).argmax(), spectrum.shape)

        def misses(plane):
            flat = np.exp(-2j * np.pi * (plane[0] + plane[1] * x + plane[2] * y))
            return np.angle(left * flat).ravel() / (2 * np.pi)

        start = np.angle(spectrum[row, col]) / (2 * np.pi), col / 1024, row / 1024
        return np.std(optimize.least_squares(misses, start).fun)

    return min(error(1), error(-1))


def calibrated(profile):
    """Run every routine but `tiles`, whose figures are the rate benchmark's."""
    routines = [routine for routine in installed_routines("phase") if routine.name != "tiles"]
    with api.open_rig(profile) as rig:
        return run_routines(rig, profile.known_optics, profile.measurement, routines=routines)


def figures(profile):
    outcome, truth = calibrated(profile), api.draw_truth(profile)
    found = outcome.calibration
    curve, matrix = found.result(api.calibration.PhaseCurve), found.result(api.calibration.PanelMap)
    sign, period_s = -1 if truth.lcd.inverted else 1, found.result(Flicker).period_s
    return {
        "Bench time (s)": outcome.bench_seconds,
        "Exposures": outcome.exposures,
        "Exposures for the phase curve": found.entry("phase").exposures,
        "Exposures for the map and the wavefront": sum(
            found.entry(name).exposures for name in ("geometry", "wavefront")
        ),
        "Phase curve's error (waves)": curve_error(curve.waves, truth),
        "Wavefront's error (waves)": wavefront_error(
            found.result(api.calibration.Wavefront).waves(), truth
        ),
        "Map's error (%)": 100
        * np.linalg.norm(matrix.matrix - sign * truth.frequency_matrix, 2)
        / truth.frequency_step,
        "Flicker's rate found": bool(period_s) and abs(period_s * truth.lcd.flicker_hz - 1) < 0.02,
    }


def slmsuite_on(rig):
    """Return slmsuite's camera and modulator on our rig, with the true Fourier calibration."""
    from slmsuite.hardware.cameras.camera import Camera
    from slmsuite.hardware.cameraslms import FourierSLM
    from slmsuite.hardware.slms.slm import SLM

    truth, sensor = rig.camera.bench.truth, rig.camera.sensor
    optics = truth.optics

    pitch_um, wavelength_um = 1e6 * optics.slm_pitch_m, 1e6 * optics.wavelength_m

    class Panel(SLM):
        def __init__(self):
            size, pitches = rig.slm.shape[::-1], (pitch_um, pitch_um)
            super().__init__(size, wav_um=wavelength_um, pitch_um=pitches, settle_time_s=0)

        def _set_phase_hw(self, display):
            rig.show_grey(np.array(display, np.uint8))

        def close(self):
            pass

    class Sensor(Camera):
        def __init__(self):
            super().__init__((sensor.width, sensor.height), sensor.bits)

        def _get_exposure_hw(self):
            return rig.exposure_s

        def _set_exposure_hw(self, exposure_s):
            rig.set_exposure(exposure_s)

        def _get_image_hw(self, timeout_s):
            return rig.expose()

        def flush(self, timeout_s=1):
            """Our camera holds no old pictures, and flushing must not count as exposures."""

        def close(self):
            pass

    both = FourierSLM(Sensor(), Panel())
    # It takes the phase to fall as the grey level rises.
    to_pixels = np.linalg.inv(truth.frequency_matrix) * (1 if truth.lcd.inverted else -1)
    both.fourier_calibrate_analytic(to_pixels * pitch_um / wavelength_um, truth.axis_px)
    return both


def choose_filter(rig, where, level):
    """Bring the pattern shown to a part of the range in one refresh, in some pixels."""
    density, top = 3.0, rig.camera.sensor.max_counts
    for _ in range(4):
        rig.camera.bench.adjust(optical_density=density)
        counts = np.sort(rig.expose()[where], axis=None)
        density += np.log10(max(counts[-5] - counts[0], 10) / (level * top))
    rig.camera.bench.adjust(optical_density=density)


def slmsuite_figures(profile):
    found = {}
    with api.open_rig(profile) as rig:
        both, truth = slmsuite_on(rig), rig.camera.bench.truth
        rig.set_exposure(1 / rig.refresh_hz)
        stripes = np.arange(rig.slm.shape[1]) // 8 % 2 * np.ones((rig.slm.shape[0], 1))
        rig.show_grey(np.uint8(96 + 64 * stripes))
        choose_filter(rig, np.s_[:], 0.25)
        for count in LEVELS:
            before, levels = rig.exposure_count, np.rint(np.linspace(0, 255, count))
            both.pixel_calibrate(levels, periods=[16], orders=[-1, 1], directions="x")
            both.pixel_calibration_process()
            name = f"slmsuite's phase curve from {count} levels"
            found[f"{name}: exposures"] = rig.exposure_count - before
            found[f"{name}: error (waves)"] = curve_error(both.slm.gamma, truth)

        point = np.add(truth.axis_px, np.array([0.11, 0.09]) / truth.frequency_step)
        for rows in SUPERPIXEL_ROWS:
            size = rig.slm.shape[0] // rows
            # Two superpixels interfere with 4 times one's light, which fills 70% of the range.
            rig.show_grey(blazed_square(rig, truth, size, point))
            col, row = point.astype(int)
            choose_filter(rig, np.s_[row - 40 : row + 40, col - 40 : col + 40], 0.7 / 4)
            before = rig.exposure_count
            both.wavefront_calibrate_superpixel(point, size, plot=-1)
            name = f"slmsuite's wavefront from superpixels of {size}"
            found[f"{name}: exposures"] = rig.exposure_count - before
            found[f"{name}: error (waves)"] = min(
                wavefront_error(processed["phase"] / (2 * np.pi), truth)
                for smooth in (False, 2, True)
                for processed in [
                    both.wavefront_calibration_superpixel_process(smooth=smooth, r2_threshold=0.5)
                ]
            )
    return found


def blazed_square(rig, truth, size, point):
    fx, fy = truth.frequency_matrix @ (point - truth.axis_px)
    y, x = np.ogrid[:size, :size]
    order = np.argsort(truth.lcd.phase_waves)
    greys = np.zeros(rig.slm.shape, np.uint8)
    top, left = (np.array(greys.shape) - size) // 2
    blaze = np.interp((fx * x + fy * y) % 1, truth.lcd.phase_waves[order], order)
    greys[top : top + size, left : left + size] = blaze
    return greys


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bench", default="sim-lcos")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--slmsuite", metavar="FOLDER")
    given = parser.parse_args()
    rows = []
    for seed in range(given.seeds):
        settings = [f"sim.seed={seed}", "sim.noise_seed=0"]
        if given.slmsuite:
            sys.path.append(given.slmsuite)
            settings.append("sim.camera.offset_y_px=0")
        profile = api.load_profile(given.bench, settings)
        rows.append(figures(profile) | (slmsuite_figures(profile) if given.slmsuite else {}))
    print(f"{given.bench}, {given.seeds} seeds: mean (least to most)")
    for name in rows[0]:
        values = np.array([row[name] for row in rows], float)
        print(f"{name}: {values.mean():.3g} ({values.min():.3g} to {values.max():.3g})")


if __name__ == "__main__":
    main()
