"""Identification through the simulated bench: CASIA B's subjects 075-099, from the side.

To save set-ups, a run holds one walk of every subject, end to end. So no probe shares a run with
an enrolled walk. The background stays digital.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import recordings
from casia_b import SIDE, digital, report, stacks

from gaitbench.bench import api


def captured(listed, rig, profile, out, rate):
    masks = np.concatenate([masks for masks, _ in listed])
    source = api.source_from_masks(masks, "walks", recordings.CASIA_FPS)
    api.capture(source, out, rig, profile, rate=rate)
    history = api.gait.history_of(api.open_run(out).optical(), "walks", "body")
    starts = np.cumsum([0, *(len(masks) for masks, _ in listed)])
    out.unlink()
    for (_, walk), first, stop in zip(listed, starts, starts[1:], strict=False):
        yield replace(walk, history=history.part(first, stop))


def main(bench, rate):
    exact, takes = [], defaultdict(list)
    for masks, walk in stacks(SIDE):
        exact.append(digital(masks, walk))
        if walk.role != "background":
            takes[walk.condition, walk.take].append((masks, walk))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GAITBENCH_HOME"] = scratch
        profile = api.load_profile(bench)
        with api.open_rig(profile) as rig:
            run = Path(scratch, "walks.run")
            optical = [w for one in takes.values() for w in captured(one, rig, profile, run, rate)]
    usable = np.concatenate([walk.history.usable for walk in optical])
    print(f"Frames with values: {usable.sum()} of {len(usable)}")
    background = [walk for walk in exact if walk.role == "background"]
    report("Digital", exact)
    report("Optical", background + optical)
    report("Optical, no background", optical)
    mixed = [w for w in exact if w.role != "probe"] + [w for w in optical if w.role == "probe"]
    report("Enrolled digitally, probed optically", mixed)
    # What the estimator knows without any light: each frame's box, around the mean body.
    mean = np.nanmean(np.vstack([walk.history.bands for walk in optical]), axis=0)
    blind = [
        replace(w, history=replace(w.history, bands=0 * w.history.bands + mean)) for w in optical
    ]
    report("Boxes alone, no background", blind)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", default="sim")
    parser.add_argument("--rate", type=float, help="frames a second")
    main(**vars(parser.parse_args()))
