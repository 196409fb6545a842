"""Saving a gait model without risk to a good one."""

from pathlib import Path

from gaitbench.analysis.gait.model import Model, write_model
from gaitbench.bench.runs.output import writing


def save_gait_model(model: Model, out: Path | str, *, force: bool = False) -> None:
    """A model is biometric data, so only its owner may read the file."""
    with writing(Path(out), force=force) as scratch:
        write_model(model, scratch)
        scratch.chmod(0o600)
