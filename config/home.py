"""Where calibrations are kept."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """Return `GAITBENCH_HOME`, or else the user's data folder. It may not exist yet."""
    chosen = os.environ.get("GAITBENCH_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("gaitbench", appauthor=False)
