"""An operator's hand on the simulated polarizer."""

from gaitbench.drivers.plugin import Context
from gaitbench.drivers.protocols import Clock
from gaitbench.drivers.stages.manual import HAND_KEY
from gaitbench.sim.bench import SimulatedBench


class SimulatedHand:
    """Makes the turns that the `manual` driver asks for, taking time on `clock`."""

    def __init__(self, bench: SimulatedBench, clock: Clock) -> None:
        self._bench, self._clock = bench, clock
        self.unattended = bench.truth.settings.hand.unattended
        self.asked_deg: list[float] = []
        """The angle of every turn so far."""

    @classmethod
    def offer(cls, context: Context, bench: SimulatedBench, clock: Clock) -> "SimulatedHand":
        """Let a `manual` polarizer of this context find a hand.

        Only a simulated camera offers one, so a real bench never goes without its operator.
        """
        context.shared[HAND_KEY] = hand = cls(bench, clock)
        return hand

    def turn_to(self, angle_deg: float) -> None:
        self.asked_deg.append(angle_deg)
        self._clock.sleep(self._bench.truth.settings.hand.duration_s)
        self._bench.turn_by_hand(angle_deg)
