"""A device behind a pseudo-terminal, with a lasting port name and a cable that can be pulled."""

import os
import select
import threading
import time
from collections import deque

from tests.drivers.rigs.scene import need_linux


class Terminal:
    """Subclasses define `take(data)`, which returns the bytes it cannot use yet, and may define `tick()`."""

    def __init__(self, path):
        need_linux()
        self.path, self.port = path, str(path)
        self.silent = False
        self.lock = threading.RLock()
        self._thread = None
        self.plug_in()

    def plug_in(self):
        import tty

        self.silent = False
        if self._thread:
            return
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.path.symlink_to(os.ttyname(self._slave))
        self._outbox, self._running = deque(), True
        self._thread = threading.Thread(target=self._serve, name=type(self).__name__)
        self._thread.start()

    def unplug(self):
        if self._thread:
            self._running = False
            self._thread.join()
            self._thread = None
            self.path.unlink()
            os.close(self._master)
            os.close(self._slave)

    def send(self, data, after_s=0.0):
        """Queue bytes; they keep their order, so a late reply holds up those behind it."""
        if not self.silent:
            self._outbox.append((time.monotonic() + after_s, data))

    @property
    def all_sent(self):
        with self.lock:
            return not self._outbox

    def tick(self):
        pass

    def _serve(self):
        unused = b""
        while self._running:
            readable = select.select([self._master], [], [], 0.001)[0]
            with self.lock:
                self.tick()
                if readable:
                    unused = self.take(unused + os.read(self._master, 4096))
                if self._outbox and self._outbox[0][0] <= time.monotonic():
                    data = self._outbox.popleft()[1]
                    if select.select([], [self._master], [], 0)[1]:  # with nobody reading, it overflows
                        os.write(self._master, data)
