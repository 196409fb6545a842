"""What cleaning keeps of real masks, judged against the untouched ones, and how fast it reads.

A frame's body is taken to be whatever is lit in its column: within 0.3 heights of the largest
blob's centre, with the height that the tallest blobs of the nearby frames have.
"""

import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import recordings
from scipy import ndimage

from gaitbench.analysis.masks.cleaning import clean_source
from gaitbench.bench.api import digital_table, open_source, source_from_masks
from gaitbench.bench.api.runs import describe_statuses

VIEWS = {"00": "side", "45": "oblique", "90": "frontal"}


def largest_blob(mask):
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    rows, cols = np.nonzero(labels == np.bincount(labels[mask]).argmax())
    return np.ptp(rows) + 1, cols.mean()


def judged(masks):
    """Yield each frame's status, and the share of the body's column that cleaning lost."""
    heights, axes = np.transpose([largest_blob(mask) for mask in masks])
    reaches = 0.3 * ndimage.maximum_filter1d(heights, 15)
    cleaned = clean_source(source_from_masks(masks, "walk", None))
    for mask, axis, reach, one in zip(masks, axes, reaches, cleaned, strict=True):
        column = np.abs(np.arange(mask.shape[1]) - axis) <= reach
        kept = one.body.mask[:, column[one.body.left :][: one.body.width]]
        yield one.status, 1 - kept.sum() / mask[:, column].sum()


def reading_ms_a_frame():
    stacks = sorted(recordings.unpacked("silhouette/casia-b-packed.tar.xz").glob("00*/*/090.npy"))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.npy") for number in range(len(stacks))]
        for path, stack in zip(paths, stacks, strict=True):
            np.save(path, np.unpackbits(np.load(stack), axis=-1) * 255)
        start = time.process_time()
        frames = sum(len(digital_table(open_source(path))) for path in paths)
        return 1000 * (time.process_time() - start) / frames


def main():
    for view, name in VIEWS.items():
        frames = []
        for walk in recordings.casia_walks(view):
            frames += judged([frame.mask for frame in open_source(walk.path)])
        statuses = Counter(status for status, _ in frames)
        lost = [share for status, share in frames if status == "ok"]
        print(
            f"{name}: {describe_statuses(statuses)}; "
            f"{len(lost) / (len(frames) - statuses['at-edge']):.1%} in the picture are ok, "
            f"of which {np.sum(np.array(lost) > 0.2)} lose a fifth of the column"
        )
    print(f"Size-normalised stacks: {reading_ms_a_frame():.3f} ms a frame, to the moments table")


if __name__ == "__main__":
    main()
