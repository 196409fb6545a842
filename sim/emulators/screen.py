"""A desktop with two monitors on Xvfb, from whose frame buffer the LCD's picture is read back."""

import mmap
import shutil
import socket
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from select import select
from typing import IO, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitbench.drivers.errors import BenchError

PROGRAMS = ("Xvfb", "xrandr")
MAIN_WIDTH = 640
START_TIMEOUT_S = 30.0
_X11_GREETING = struct.pack("<cxHHHHxx", b"l", 11, 0, 0, 0)


class VirtualDesktop:
    """The operator's monitor `MAIN` and, to its right, the LCD `SLM`."""

    def __init__(self, display: str, frame_buffer: mmap.mmap, shape: tuple[int, int]) -> None:
        self.display = display
        # An XWD file: a header, a colour map of 12 bytes an entry, then rows of BGRX pixels.
        header = struct.unpack_from(">20I", frame_buffer)
        header_bytes, height, row_bytes, colours = header[0], header[5], header[12], header[19]
        pixels = np.ndarray(
            (height, row_bytes // 4, 4), np.uint8, frame_buffer, header_bytes + 12 * colours
        )
        self.main_pixels = pixels[:, :MAIN_WIDTH, :3]
        self._slm_bgrx = pixels[:, MAIN_WIDTH : MAIN_WIDTH + shape[1]]
        self.slm_pixels = self._slm_bgrx[..., :3]

    def read_slm(self) -> NDArray[np.uint8]:
        """Return the LCD's grey levels. A monochrome panel takes them from the green channel."""
        return np.asarray(cv2.extractChannel(self._slm_bgrx, 1), np.uint8)

    def set_monitor(self, name: str, left: int, width: int, height: int) -> None:
        """Plug in a monitor. The one called `MAIN` is the primary, and has the only output."""
        geometry = f"{width}/{width // 4}x{height}/{height // 4}+{left}+0"
        if name == "MAIN":
            self._xrandr("--setmonitor", f"*{name}", geometry, "screen")
        else:
            self._xrandr("--setmonitor", name, geometry, "none")

    def unplug(self, name: str) -> None:
        self._xrandr("--delmonitor", name)

    def _xrandr(self, *arguments: str) -> None:
        command = ["xrandr", "--display", self.display, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=START_TIMEOUT_S)
        if done.returncode:
            raise BenchError(f"xrandr could not arrange the virtual monitors: {done.stderr}")


@contextmanager
def virtual_desktop(shape: tuple[int, int], *, dpi: int = 96) -> Iterator[VirtualDesktop]:
    """Run an X server on a free display, with an LCD of `shape` rows and columns."""
    if not all(map(shutil.which, PROGRAMS)):
        raise BenchError(
            "The virtual bench needs Xvfb and xrandr. On Debian or Ubuntu: "
            "apt install xvfb x11-xserver-utils."
        )
    rows, cols = shape
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="gaitbench-"))
        options = f"-screen 0 {MAIN_WIDTH + cols}x{rows}x24 -dpi {dpi} -s 0 -nocursor"
        options += " -nolisten tcp -displayfd 1 -terminate -extension GLX"
        server = subprocess.Popen(
            ["Xvfb", *options.split(), "-fbdir", folder],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        stack.enter_context(server)
        stack.callback(server.terminate)
        ready, _, _ = select([cast(IO[str], server.stdout)], [], [], START_TIMEOUT_S)
        number = ready[0].readline().strip() if ready else ""
        if not number:
            raise BenchError("Xvfb did not start. Run it by hand to see why.")
        # The server ends with its last client, so it cannot outlive a killed program.
        client = stack.enter_context(socket.socket(socket.AF_UNIX))
        client.connect(f"/tmp/.X11-unix/X{number}")
        client.sendall(_X11_GREETING)
        client.recv(1)
        with Path(folder, "Xvfb_screen0").open("rb") as file:
            frame_buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        desktop = VirtualDesktop(f":{number}", frame_buffer, shape)
        desktop.set_monitor("MAIN", 0, MAIN_WIDTH, rows)
        desktop.set_monitor("SLM", MAIN_WIDTH, cols, rows)
        yield desktop
