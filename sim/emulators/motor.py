"""The mechanics of an emulated rotation stage."""

import math


class Motor:
    """A mount that turns at constant speed, with a counter that is true only once homed."""

    def __init__(self, angle_deg: float) -> None:
        self.angle_deg = angle_deg
        self.stuck = False
        self.jams_left = 0
        self.reset()

    def reset(self) -> None:
        """Lose power: the mount stays where it is, and the counter starts there from zero."""
        self._counter_zero_deg = self.angle_deg
        self._target_deg = self.angle_deg
        self.velocity_deg_s = 0.0
        self.moving = self.homing = self.homed = self.jammed = False

    @property
    def counter_deg(self) -> float:
        """The angle that the controller believes."""
        return self.angle_deg - self._counter_zero_deg

    def move_to(self, counter_deg: float, speed_deg_s: float) -> None:
        self._start(counter_deg + self._counter_zero_deg, speed_deg_s)

    def home(self, speed_deg_s: float) -> None:
        self._start(0.0, speed_deg_s)
        self.homing, self.homed = True, False

    def stop(self) -> None:
        self.moving = self.homing = False

    def advance(self, seconds: float) -> bool:
        """Let time pass, and return whether a move ended in it."""
        if not self.moving or self.stuck:
            return False
        step_deg = self.velocity_deg_s * seconds
        if self.jams_left:
            self.jams_left -= 1
            self.jammed = True
        elif abs(step_deg) <= abs(self._target_deg - self.angle_deg):
            self.angle_deg += step_deg
            return False
        else:
            self.angle_deg = self._target_deg
            if self.homing:
                self._counter_zero_deg, self.homed = 0.0, True
        self.stop()
        return True

    def _start(self, target_deg: float, speed_deg_s: float) -> None:
        self._target_deg = target_deg
        self.velocity_deg_s = math.copysign(speed_deg_s, target_deg - self.angle_deg)
        self.moving, self.homing, self.jammed = True, False, False
