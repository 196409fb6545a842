"""A streamed frame against scikit-learn's `predict_proba`, on one thread.

With --real it uses the GIST recordings, which also shows what training on them all takes.
"""

import argparse
import resource
import time

import numpy as np
import skeleton_data
from threadpoolctl import threadpool_limits

from gaitbench.analysis.skeleton.classifier.stream import Stream
from gaitbench.analysis.skeleton.classifier.training import (
    SkeletonSettings,
    new_forest,
    train_skeleton_model,
)
from gaitbench.analysis.skeleton.classifier.windows import Windows
from gaitbench.bench.workflows.synthetic_skeletons import synthetic_examples


def compare(model, examples) -> None:
    """The frame is cleaned, described and judged. The peer is handed the finished window.

    The peer is fitted on 300 windows, so its trees are never the deeper ones.
    """
    some = examples[:: max(1, len(examples) // 40)]
    known = [
        (window.features, example.label)
        for example in some
        for batch, _ in Windows.of(example.recording, model.extractor).batches(10)
        for window in batch
    ][:300]
    rows, labels = map(np.array, zip(*known, strict=True))
    peer = new_forest(model.method, 0).set_params(n_jobs=1).fit(rows, labels)
    ours, theirs = [], []
    for example in some:
        stream, recording = Stream(model), example.recording
        for pose, time_s in zip(recording.positions, recording.times_s.tolist(), strict=True):
            start_s = time.process_time()
            if stream.push(pose, time_s):
                ours.append(time.process_time() - start_s)
        for row in rows[:5]:
            start_s = time.process_time()
            peer.predict_proba(row[None])
            theirs.append(time.process_time() - start_s)
    ours_ms, theirs_ms = 1e3 * np.median(ours), 1e3 * np.median(theirs)
    print(
        f"Skeleton stream, {model.method}: {ours_ms:.2f} ms a frame, predict_proba "
        f"{theirs_ms:.2f} ms: {theirs_ms / ours_ms:.1f}x faster (target 5x)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true")
    real = parser.parse_args().real
    start_s = time.process_time()
    examples = skeleton_data.examples() if real else synthetic_examples()
    print(f"Reading {len(examples)} recordings: {time.process_time() - start_s:.1f} s")
    for settings in (SkeletonSettings(), SkeletonSettings("paper", 60)):
        start_s = time.process_time()
        model = train_skeleton_model(examples, settings)
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"Training {model.method}, window {model.window}: "
            f"{time.process_time() - start_s:.1f} s of CPU, peak memory {peak_gb:.2f} GB"
        )
        with threadpool_limits(1):
            compare(model, examples)


if __name__ == "__main__":
    main()
