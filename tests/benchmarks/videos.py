"""The walks, cadences and processing times of ordinary videos, through the pose model.

    GAITBENCH_POSE_MODEL=... python tests/benchmarks/videos.py OUT

OUT gets each video's masks and contact sheet. Look at the sheets.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import recordings

from gaitbench.analysis.video.footage import Footage
from gaitbench.bench import api


def main(out):
    for video in [
        *sorted((recordings.DATA / "silhouette/videos").iterdir()),
        *recordings.kth_videos(),
    ]:
        start = np.array([time.perf_counter(), time.process_time()])
        walks = api.write_silhouettes(video, out / video.stem, force=True)
        wall_s, processor_s = [time.perf_counter(), time.process_time()] - start
        plays_s = Footage(video).times_s[-1]
        print(f"{video.name}: plays {plays_s:.1f} s, took {wall_s:.1f} s ({processor_s:.1f} s CPU)")
        for number, walk in enumerate(walks, start=1):
            found = f"  {walk.subject}, frames {walk.first_frame} to {walk.last_frame}"
            with suppress(api.InputError):  # From behind, there is no cadence.
                cycle = api.find_cycle(api.read_history(walk.path, fps=walk.fps))
                table = out / f"{video.stem}-{number}.csv"
                api.extract_skeleton(video, table, crossing=number, force=True)
                joints = api.measure_gait(api.read_recording(table))
                by_joints = joints.summary["cadence_per_min"].mean
                found += f": {60 / cycle.step_period_s:.1f} a minute, by joints {by_joints:.1f}"
            print(found + ", moving camera" * walk.moving_camera)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
