import numpy as np
import pytest

from gaitbench.analysis.moments.readout import estimates_of
from gaitbench.bench.capture.measurer import Measurer
from gaitbench.bench.methods.table import method_named
from gaitbench.config.measurement import Measurement


class OneAtATime(Measurer):
    """Measures single bodies, and takes none of them again."""

    def __init__(self, rig, calibration, method, **settings):
        super().__init__(rig, calibration, Measurement(**settings), method_named(method))
        self.check_at_setup()

    def estimate(self, body, box, repeats=1):
        group = self.encode([body])
        outcomes = self.decode(group, self.acquire(group, repeats))
        return estimates_of(outcomes, [box], self.scheme.regularisation_bias)[0]

    def exposures(self, body):
        return np.array(self.acquire(self.encode([body])).exposures)


@pytest.fixture(scope="session")
def measurer_on():
    return OneAtATime
