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
from gaitbench.bench.api import write_silhouettes  # Imported now, so that importing is not timed.


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def timed_walks(video, out):
    """Print the seconds that each second of video takes, on the wall and of the processor."""
    marks = [clocks()]
    walks = write_silhouettes(video, out, force=True, progress=lambda *_: marks.append(clocks()))
    took_s = np.array([marks[-1], clocks()]) - marks[0]
    footage = Footage(video)
    plays_s = footage.times_s[-1] * len(footage) / (len(footage) - 1)
    found, written = ("{:.2f} (processor {:.2f})".format(*one) for one in took_s / plays_s)
    print(f"{video.name}, {plays_s:.1f} s: {found} to find the masks, {written} with writing them")
    return walks


def main(out):
    ordinary = recordings.ordinary_videos()
    for video in [*ordinary, *recordings.kth_videos()]:
        for number, walk in enumerate(timed_walks(video, out / video.stem), start=1):
            found = f"  {walk.subject}, frames {walk.first_frame} to {walk.last_frame}"
            with suppress(api.InputError):  # From behind, there is no cadence.
                cycle = api.find_cycle(api.read_history(walk.path, fps=walk.fps))
                found += f": {cycle.cadence_per_min:.1f} a minute"
                if video in ordinary:
                    table = out / f"{video.stem}-{number}.csv"
                    api.extract_skeleton(video, table, crossing=number, force=True)
                    joints = api.measure_gait(api.read_recording(table))
                    found += f", by joints {joints.summary['cadence_per_min'].mean:.1f}"
            print(found + ", moving camera" * walk.moving_camera)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
