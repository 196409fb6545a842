"""The virtual bench: an emulated stage and screen, and a socket that says what they are doing.

Basler's emulator lives in the capturing program, so the light is worked out there, by the
`basler-virtual` driver. It learns from here what was really shown, and where the mount really is.
"""

import json
import socket
import socketserver
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitbench.config.errors import ProfileError
from gaitbench.config.profile import Profile
from gaitbench.drivers.errors import DeviceError
from gaitbench.drivers.lookup import choose_driver, choose_drivers
from gaitbench.sim.emulators.screen import VirtualDesktop, virtual_desktop
from gaitbench.sim.emulators.stages import STAGES, EmulatedStage, emulate_stage
from gaitbench.sim.truth import draw_truth

PANEL_KEYS = "kind", "pitch", "settling"
BY_HAND = "manual"
WATCH_EVERY_S = 0.004
KEPT_PICTURES = 4
REPLY_TIMEOUT_S = 10.0


@dataclass(frozen=True)
class BenchState:
    angle_deg: float
    """NaN for a mount that is turned by hand."""
    shown_at_s: NDArray[np.float64]
    """On `time.monotonic`, which all programs of a machine share."""
    pictures: NDArray[np.uint8]
    """The LCD's latest pictures, oldest first."""


def read_state(address: str, *, after_s: float, stage_stuck: bool) -> BenchState:
    """Ask a virtual bench for its mount's angle, and the pictures that appeared after a time."""
    request = json.dumps({"after_s": after_s, "stage_stuck": stage_stuck})
    try:
        with socket.socket(socket.AF_UNIX) as link:
            link.settimeout(REPLY_TIMEOUT_S)
            link.connect(address)
            link.sendall(f"{request}\n".encode())
            with link.makefile("rb") as stream:
                reply = BytesIO(stream.read())
        return BenchState(float(np.load(reply)), np.load(reply), np.load(reply))
    except (OSError, EOFError, ValueError):
        raise DeviceError(
            "The virtual camera's bench does not answer. Start `gaitbench emulate` again, "
            "and use the profile that it writes."
        ) from None


class VirtualBench(socketserver.UnixStreamServer):
    """Watches the screen and answers `read_state`, while `serve_forever` runs."""

    def __init__(
        self, address: str, desktop: VirtualDesktop, stage: EmulatedStage | None, simulated: Profile
    ) -> None:
        super().__init__(address, socketserver.BaseRequestHandler)
        self.desktop, self.stage = desktop, stage
        self.profile = _behind_real_drivers(simulated, address, desktop, stage)
        self._looked_at_s = time.monotonic()
        self._history = deque([(0.0, desktop.read_slm())], KEPT_PICTURES)

    def serve_forever(self, poll_interval: float = WATCH_EVERY_S) -> None:
        super().serve_forever(poll_interval)

    def service_actions(self) -> None:
        """Note a new picture. It is dated to the last look, so a busy machine adds no lag."""
        looking_at_s = time.monotonic()
        picture = self._history[-1][1]
        # Reading until two agree passes over a picture that was caught half drawn.
        while not np.array_equal(picture, latest := self.desktop.read_slm()):
            picture = latest
        if picture is not self._history[-1][1]:
            self._history.append((self._looked_at_s, picture))
        self._looked_at_s = looking_at_s

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.settimeout(REPLY_TIMEOUT_S)
        with suppress(OSError, ValueError), request.makefile("rb") as stream:  # The asker left.
            asked = json.loads(stream.readline(1000))
            if self.stage:
                self.stage.stuck = asked["stage_stuck"]
            self.service_actions()
            news = [entry for entry in self._history if entry[0] > asked["after_s"]]
            reply = BytesIO()
            np.save(reply, self.stage.angle_deg if self.stage else np.nan)
            np.save(reply, [shown_at_s for shown_at_s, _ in news])
            np.save(reply, [picture for _, picture in news])
            request.sendall(reply.getbuffer())


@contextmanager
def serve_bench(
    simulated: Profile, stage: str = "elliptec", *, stage_speedup: float = 1.0
) -> Iterator[VirtualBench]:
    """Put a simulated bench behind real interfaces. Its `profile` names the real drivers.

    The polarizer is turned by hand if `stage` or the profile's driver is `manual`.
    """
    if stage not in (names := (*STAGES, BY_HAND)):
        raise ProfileError(f"No stage is called '{stage}'. They are {', '.join(names)}.")
    motorised = simulated.polarizer and BY_HAND not in (stage, simulated.polarizer.driver)
    for role, device in simulated.devices.items():
        if device.driver not in ("sim", BY_HAND):
            problem = "must be sim: only a simulated bench can be emulated"
            raise ProfileError(simulated.origins.describe((role, "driver"), problem))
    choose_drivers(simulated)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="gaitbench-"))
        desktop = stack.enter_context(virtual_desktop(draw_truth(simulated).panel_shape))
        mount = None
        if motorised:
            mount = stack.enter_context(emulate_stage(stage, speedup=stage_speedup))
        address = str(Path(folder, "bench"))
        bench = stack.enter_context(VirtualBench(address, desktop, mount, simulated))
        choose_driver(bench.profile.written_at(simulated.origins), "camera")
        yield bench


def _behind_real_drivers(
    simulated: Profile, address: str, desktop: VirtualDesktop, stage: EmulatedStage | None
) -> Profile:
    values = simulated.model_dump(mode="json", exclude_unset=True)
    panel = {key: value for key, value in values["slm"].items() if key in PANEL_KEYS}
    screen = {"screen": "SLM", "display": desktop.display, "keep_awake": False}
    values["slm"] = {"driver": "screen", **screen, **panel}
    if stage:
        # The pty's own name may be somebody's terminal by the time an old profile is used again.
        port = Path(address).with_name("stage")
        port.symlink_to(stage.port)
        values["polarizer"] = stage.profile_section | {"port": str(port)}
    elif simulated.polarizer:
        values["polarizer"]["driver"] = BY_HAND
    values["camera"] |= {"driver": "basler-virtual", "address": address}
    return Profile.model_validate(values)
