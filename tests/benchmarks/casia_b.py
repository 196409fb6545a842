"""CASIA B by the field's protocol, for the benchmarks of identification."""

from dataclasses import replace

import numpy as np
import recordings

from gaitbench.bench import api

VIEWS, SIDE = ("000", "054", "072", "090", "108"), "090"
CONDITIONS = "nm", "bg", "cl"


def stacks(view):
    """Each walk's masks, beside a Walk that has no history yet."""
    folder = recordings.unpacked("silhouette/casia-b-packed.tar.xz")
    for path in sorted(folder.glob(f"*/*/{view}.npy")):
        subject, (condition, take) = path.parts[-3], path.parts[-2].split("-")
        tested = "gallery" if condition == "nm" and take <= "04" else "probe"
        role = "background" if subject <= "074" else tested
        masks = np.unpackbits(np.load(path), axis=-1).view(bool)
        yield masks, api.gait.Walk(None, subject, view, condition, take, role)


def digital(masks, walk):
    name = f"{walk.subject}/{walk.condition}-{walk.take}/{walk.view}"
    table = api.digital_table(api.source_from_masks(masks, name, recordings.CASIA_FPS))
    return replace(walk, history=api.gait.history_of(table, name, "body"))


def shares(right):
    return " / ".join(f"{100 * np.mean(right[condition]):.1f}" for condition in CONDITIONS)


def rank1(trials):
    return shares({c: [t.rank == 1 for t in trials if t.condition == c] for c in CONDITIONS})


def report(title, walks):
    result = api.evaluate_gait(walks)
    print(f"{title}: {rank1(result.trials)}", result.answers(), result.answers(strangers=True))
