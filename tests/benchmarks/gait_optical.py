"""Identification from optical runs on the simulated bench: the 60 side walks of CASIA A.

An argument names a folder in which to keep the runs, or to find them from an earlier time.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import recordings
from gait_identification import TAKES, one_walk_enrolled, with_strangers

from gaitbench.analysis.files.manifest import write_manifest
from gaitbench.analysis.gait.evaluation import Rate, evaluate_gait, run_trials
from gaitbench.analysis.gait.methods import BANDS, describe_walks
from gaitbench.analysis.moments.bands import POWERS
from gaitbench.bench.capture.batch import MANIFEST_NAME
from gaitbench.bench.workflows.histories import read_walks


def captured(entries, folder):
    write_manifest(entries, folder / "sources.csv", force=True)
    command = [Path(sys.executable).with_name("gaitbench"), "capture", folder / "sources.csv"]
    options = ["--out", folder / "runs", "--fps", str(recordings.CASIA_FPS), "--resume"]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return read_walks(folder / "runs" / MANIFEST_NAME)


def across(enrolled, probed):
    """Each fourth walk of one kind, against the other three of the other kind."""
    enrolled, probed = describe_walks(enrolled, BANDS), describe_walks(probed, BANDS)
    trials = []
    for take in TAKES:
        known = [one for one in enrolled if one.first.take != take]
        trials += run_trials(known, [one for one in probed if one.first.take == take], BANDS)
    return Rate.of(trials)


def main():
    entries = recordings.casia_walks("00")
    digital = read_walks(entries, fps=recordings.CASIA_FPS)
    with tempfile.TemporaryDirectory() as scratch:
        optical = captured(entries, Path(sys.argv[1] if sys.argv[1:] else scratch))
    truth, measured = (np.vstack([w.history.bands for w in walks]) for walks in (digital, optical))
    print(f"Frames with values: {np.isfinite(measured).sum() / np.isfinite(truth).sum():.1%}")
    error = np.sqrt(np.nanmean((measured - truth) ** 2)) / np.nanmean(truth[:, ::POWERS])
    print(f"RMS error of a band moment, over a band's mean area: {error:.2%}")
    print("Digital:", evaluate_gait(digital).rate)
    print("Optical:", evaluate_gait(optical).rate)
    print("Enrolled digitally, probed optically:", across(digital, optical))
    print("The same, with 5 unenrolled:", with_strangers(digital, optical))
    print("Optical, with 5 unenrolled:", with_strangers(optical))
    print("Optical, one walk enrolled:", one_walk_enrolled(optical))


if __name__ == "__main__":
    main()
