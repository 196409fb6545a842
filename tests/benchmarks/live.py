"""How late a live frame's moments are, and how many frames are skipped.

The delay runs on the bench's clock, from when a frame is due until a listener hears of it. The
processor's time comes on top, and includes simulating the bench.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from gaitbench.bench import api

FPS, FRAMES = 30, 150
BRIGHT = ["sim.laser.optical_density=-1.5"]
CASES = {
    "`sim`, by `reference`": ("sim", [], "reference"),
    "`sim`, bright": ("sim", BRIGHT, "tiles"),
    "`sim-lab`, bright": ("sim-lab", BRIGHT, "tiles"),
}


class Stopwatch(api.Listener):
    def __init__(self, clock):
        self._clock, self.delays_s = clock, []

    def masks(self):
        masks = api.synthetic_walk(frames=FRAMES, treadmill=True).masks
        self._began_s, self.cpu_began_s = self._clock.now_s(), time.process_time()
        yield from masks

    def frame_stored(self, captured):
        if captured.body is not None:
            due_s = self._began_s + captured.result.optical.frame / FPS
            self.delays_s.append(self._clock.now_s() - due_s)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("GAITBENCH_HOME", folder)
        for number, (name, (bench, overrides, method)) in enumerate(CASES.items()):
            profile = api.load_profile(bench, overrides)
            with api.open_rig(profile) as rig:
                watch = Stopwatch(rig.clock)
                source, out = api.open_live(watch.masks(), FPS), Path(folder, f"{number}.run")
                summary = api.capture(source, out, rig, profile, listener=watch, method=method)
            cpu_ms = 1e3 * (time.process_time() - watch.cpu_began_s) / len(watch.delays_s)
            median_ms, most_ms = 1e3 * np.percentile(watch.delays_s, [50, 100])
            print(
                f"{name}: {summary.statuses}; delay {median_ms:.0f} ms, at most {most_ms:.0f}; "
                f"{cpu_ms:.0f} ms of CPU a measured frame"
            )


if __name__ == "__main__":
    main()
