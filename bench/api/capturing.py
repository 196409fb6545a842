"""What a capture is given, and what it tells its listener."""

from typing import TYPE_CHECKING

from gaitbench.bench.api._lazy import on_demand

if TYPE_CHECKING:
    from gaitbench.bench.capture.batch import Batch as Batch
    from gaitbench.bench.capture.control import Purpose as Purpose, Stopped as Stopped
    from gaitbench.bench.capture.headers import Choices as Choices, as_rate as as_rate
    from gaitbench.bench.capture.queue import (
        SYNTHETIC as SYNTHETIC,
        QueuedWalk as QueuedWalk,
        WalkReader as WalkReader,
        list_synthetic as list_synthetic,
    )
    from gaitbench.bench.capture.request import CaptureRequest as CaptureRequest
    from gaitbench.bench.capture.runner import (
        QueuePass as QueuePass,
        capture_queued as capture_queued,
    )
    from gaitbench.bench.capture.saved_queue import (
        load_queue as load_queue,
        save_queue as save_queue,
    )
    from gaitbench.bench.capture.walk import CaptureSession as CaptureSession
    from gaitbench.bench.methods.protocol import Scheme as Scheme
    from gaitbench.bench.methods.table import method_names as method_names
    from gaitbench.bench.workflows.demo import demo_files as demo_files
    from gaitbench.bench.workflows.measure import StillPlacement as StillPlacement
    from gaitbench.config.measurement import MAX_REPEATS as MAX_REPEATS
    from gaitbench.config.profile import KnownOptics as KnownOptics
else:
    __getattr__, __dir__, __all__ = on_demand(__name__)
