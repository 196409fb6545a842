"""The paper's classifier on CASIA A, from one moment and from sets, digitally and through light.

Three walks of each person are enrolled and the fourth probes, in turn. Each view and take is one
run with all the people end to end, so no probe shares a run with an enrolled walk. CASIA B's
subjects 075-099, on whom nothing in `hmh` was chosen, are a second, digital test.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import casia_b
import numpy as np
import recordings

from gaitbench.bench import api

HIGHER = {"order": 8, "zernike": 10}
CHOICES = "hu5", "hu", "zernike8", "zernike"


def report(title, walks, choices=CHOICES):
    for choice in choices:
        evaluation = api.evaluate_gait(walks, api.gait.GaitMethod("hmh", choice))
        for protocol in evaluation.protocols:
            cells = evaluation.table(protocol).items()
            rates = (f"{view}{condition}: {rate}" for (_, view, condition), rate in cells)
            print(f"{title}, {choice}, {protocol}:", ", ".join(rates), flush=True)


def through_light(entries, rig, profile, out, rate):
    """Yield the walks of these entries, from one run."""
    stacks = [[frame.mask for frame in api.open_source(entry.path)] for entry in entries]
    gap = [np.zeros_like(stacks[0][0])] * 8  # So that cleaning judges no frame by another walk.
    masks = [mask for stack in stacks for mask in (*stack, *gap)]
    source = api.source_from_masks(masks, "walks", recordings.CASIA_FPS)
    api.capture(source, out, rig, profile, region="lower", rate=rate, force=True)
    table = api.open_run(out).optical(**HIGHER)
    print(f"{entries[0].view}_{entries[0].walk}: {table!r}", flush=True)
    history, first = api.gait.history_of(table, "", "lower"), 0
    for entry, stack in zip(entries, stacks, strict=True):
        own = replace(history.part(first, first + len(stack)), name=str(entry.path))
        yield api.gait.Walk(own, entry.subject, entry.view, take=entry.walk)
        first += len(stack) + len(gap)


def boxes_alone(walk):
    """What is known without light: each frame's bounding box, filled."""
    sizes = np.nan_to_num(walk.history.boxes[:, 2:]).astype(int)
    masks = np.zeros((len(sizes), *(sizes.max(axis=0)[::-1] + 4)), bool)
    for mask, (width, height) in zip(masks, sizes, strict=True):
        mask[2 : 2 + height, 2 : 2 + width] = True
    source = api.source_from_masks(masks, "boxes", recordings.CASIA_FPS)
    table = api.digital_table(source, clean=False, **HIGHER)
    filled = api.gait.history_of(table, walk.history.name, "lower")
    return replace(walk, history=replace(walk.history, values=filled.values))


def unseen_people():
    for masks, walk in casia_b.stacks(casia_b.SIDE):
        if walk.role != "background" and walk.condition == "nm":
            source = api.source_from_masks(masks, "walk", recordings.CASIA_FPS)
            table = api.digital_table(source, "lower", **HIGHER)
            yield replace(walk, history=api.gait.history_of(table, walk.subject, "lower"))


def main(bench, views, rate):
    digital = api.read_walks(recordings.casia_walks(), fps=recordings.CASIA_FPS, region="lower")
    report("Digital", digital)
    report("Boxes alone", list(map(boxes_alone, digital)), ("zernike",))
    entries = [entry for entry in recordings.casia_walks() if entry.view in views]
    report("CASIA B", list(unseen_people()), ("hu5", "zernike"))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GAITBENCH_HOME"] = scratch
        profile, optical = api.load_profile(bench), []
        with api.open_rig(profile) as rig:
            for take in dict.fromkeys((entry.view, entry.walk) for entry in entries):
                listed = [entry for entry in entries if (entry.view, entry.walk) == take]
                optical += through_light(listed, rig, profile, Path(scratch, "walks.run"), rate)
    report("Optical", optical, ("hu5", "zernike"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", default="sim-lab")
    parser.add_argument("--views", nargs="+", default=["00"], help="to capture, of 00, 45 and 90")
    parser.add_argument("--rate", help="frames a second, or max")
    main(**vars(parser.parse_args()))
