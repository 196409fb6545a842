"""What the author of a measuring method needs."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.moments.modes import modes_of as modes_of
    from gaitbench.analysis.moments.reading import (
        Cause as Cause,
        Reading as Reading,
        Rejection as Rejection,
    )
    from gaitbench.bench.methods.protocol import (
        Allocation as Allocation,
        Method as Method,
        Scheme as Scheme,
        Setup as Setup,
    )
    from gaitbench.bench.methods.table import (
        method_named as method_named,
        method_names as method_names,
    )
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
