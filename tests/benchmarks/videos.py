"""The walks, cadences and processing times of seven ordinary videos, through the pose model.

    GAITBENCH_POSE_MODEL=... python tests/benchmarks/videos.py OUT

OUT gets each video's masks, contact sheet and joints. Look at the sheets.
"""

import sys
import time
from pathlib import Path

import numpy as np
import recordings

from gaitbench.analysis.video.joints import joints_of
from gaitbench.bench import api

# Steps a minute, as the recordings' README gives them.
CADENCES = {
    "feet-at-edge": [109],
    "wall-shadow": [104],
    "two-in-turn": [118, 106],
    "tracking-camera": [112],
    "pale-and-sped-up": [336],
}
