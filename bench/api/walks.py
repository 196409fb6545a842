"""Finding and opening walks."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.files.manifest import (
        NAME_COLUMNS as NAME_COLUMNS,
        is_manifest as is_manifest,
    )
    from gaitbench.analysis.masks.cleaning import BodyPart as BodyPart
    from gaitbench.analysis.masks.sources import Source as Source
    from gaitbench.analysis.video.joints import extract_skeleton as extract_skeleton
    from gaitbench.analysis.video.opening import open_walk as open_walk
    from gaitbench.analysis.video.pose_model import fetch_pose_model as fetch_pose_model
    from gaitbench.bench.workflows.silhouettes import (
        CONTACT_SHEET as CONTACT_SHEET,
        MANIFEST as MANIFEST,
    )
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
