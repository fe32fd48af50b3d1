"""A small process that switches a laser off if the app dies while it is on.

It waits on a pipe. A byte stands it down; the pipe's end without one means that the app was killed.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress

TRYING_S = 5.0
COMMAND = "guard-laser"
"""In the installed app there is no interpreter to call, so the app itself takes this command."""


class Guard:
    def __init__(self, port: str, head: int | None) -> None:
        # A session or group of its own keeps it from the Ctrl-C or hang-up that ends the app.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        entry = [COMMAND] if getattr(sys, "frozen", False) else ["-P", "-m", __name__]
        self._process = subprocess.Popen(
            [sys.executable, *entry, port, str(head or "")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=flags,
        )

    def stand_down(self) -> None:
        try:
            self._process.communicate(b".", timeout=TRYING_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def keep_watch(port: str, head: str) -> None:
    if os.read(0, 1):
        return
    from drivers.errors import DeviceError
    from drivers.obis.link import Link

    deadline = time.monotonic() + TRYING_S
    while time.monotonic() < deadline:
        with suppress(DeviceError):  # the dying app, or the other laser's guard, may still hold the port
            link = Link.to(port)
            try:
                link.ask(f"SOUR{head}:AM:STAT OFF")
                return
            finally:
                link.release()
        time.sleep(0.1)


if __name__ == "__main__":
    keep_watch(*sys.argv[1:])
