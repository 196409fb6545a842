"""What a capture is given, and what it tells its listener."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.analysis.moments.estimate import Estimator as Estimator
    from gaitbench.bench.capture.batch import Batch as Batch
    from gaitbench.bench.capture.control import Stopped as Stopped
    from gaitbench.bench.capture.headers import MAX_REPEATS as MAX_REPEATS, Choices as Choices
    from gaitbench.bench.capture.walk import require_usable_output as require_usable_output
    from gaitbench.bench.methods.table import DEFAULT_METHOD as DEFAULT_METHOD, METHODS as METHODS
    from gaitbench.bench.workflows.demo import demo_files as demo_files
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
