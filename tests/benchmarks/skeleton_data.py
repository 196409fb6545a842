"""The GIST set and the clinics' walks, as labelled examples, and a way to print results."""

import tempfile
from pathlib import Path

import recordings

from gaitbench.analysis.files.listing import find_walks
from gaitbench.analysis.files.manifest import write_manifest
from gaitbench.analysis.skeleton.classifier.examples import read_examples
from gaitbench.analysis.skeleton.classifier.training import Example
from gaitbench.analysis.skeleton.readers.files import read_recording
from gaitbench.bench.cli.skeleton_results import show
from gaitbench.bench.report.skeleton_account import Account

DIAGNOSES = ("cerebral-palsy", "toe-walking", "foot-deformity")  # All from one clinic.
PATTERN = "human{subject}_{label}{walk}/*.csv"


def examples() -> list[Example]:
    """All 1,260 files, read through a manifest as the commands read them."""
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "gaits.csv")
        write_manifest(find_walks(recordings.pathological_gaits(), PATTERN), manifest)
        return read_examples(manifest)


def clinic_walks(*groups: str) -> list[Example]:
    """The walks in some of the clinics' folders, labelled by folder, each as its own subject."""
    root = recordings.unpacked("skeleton/clinics.tar.xz")
    paths = [path for group in groups for path in sorted((root / group).glob("*.c3d"))]
    return [Example(read_recording(p), str(p.relative_to(root)), p.parent.name, "") for p in paths]


def print_account(account: Account) -> None:
    show(False, {}, account)
