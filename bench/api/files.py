"""Writing outputs safely, and telling why it failed."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.errors import DiskFull as DiskFull
    from gaitbench.analysis.files.manifest import require_unlisted as require_unlisted
    from gaitbench.analysis.files.output import (
        require_distinct as require_distinct,
        require_free as require_free,
        require_suffix as require_suffix,
        writing as writing,
    )
    from gaitbench.analysis.progress import Progress as Progress
    from gaitbench.bench.report.remedies import advising as advising
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
