"""How to get a complete, fresh frame out of a real camera within a deadline, whatever its library."""

import time
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from drivers.errors import DeviceError, DeviceLost
from drivers.protocols import CameraInfo
from recon.capture import Frame, Pixels

PATIENCE_S = 2.0
"""How long after its exposure a frame may take to arrive."""
ATTEMPTS = 2
"""The stream is restarted between attempts; a camera that fails them all is lost."""
ARMING_S = 0.1
"""Allowed after a start to a camera that has ignored a trigger sent at once."""


class DamagedFrame(Exception):
    """A frame arrived with parts missing."""


class StreamingCamera(ABC):
    """With a software trigger every frame is fresh. Without one, a fresh frame restarts the stream.

    Settings are changed with the stream stopped. The first frame after a start is dropped: it may have been
    under way already, and some sensors take a new exposure or gain one frame late.
    """

    info: CameraInfo
    _triggered = False
    _running = False
    _closed = False
    _number = 0
    _slow_to_arm = False

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _stop(self) -> None:
        """Stop the stream and discard the frames that wait in it."""

    @abstractmethod
    def _trigger(self) -> None: ...

    @abstractmethod
    def _fetch(self, timeout_s: float) -> Pixels | None:
        """Return a copy of the oldest frame that waits, None on a timeout, or raise `DamagedFrame`."""

    def grab(self, *, fresh: bool = False) -> Frame:
        if self._closed or (fresh and not self._triggered):
            self._pause()
        damaged = False
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                if frame := self._attempt():
                    return frame
            except DamagedFrame:
                damaged = True
            except BaseException as error:
                self._pause()  # a triggered frame may still arrive, and would pass for the next one
                if not (attempts_left and isinstance(error, DeviceError)):
                    raise
            self._pause()
        if damaged:
            raise DeviceLost("The camera sends only incomplete frames. Check its cable and its bandwidth.")
        raise DeviceLost("The camera sends no frames. Check its cable and its power.")

    def _pause(self) -> None:
        if self._closed:
            raise DeviceError("The camera has been closed.")
        if self._running:
            self._running = False
            self._stop()

    def _attempt(self) -> Frame | None:
        if not (self._running or self._begin()) or (arrival := self._next(PATIENCE_S)) is None:
            return None
        pixels, started = arrival
        if pixels.max() >= 2**self.info.bit_depth:
            raise DeviceError(
                f"The camera sends values beyond {self.info.bit_depth} bits. Choose another bit depth."
            )
        self._number += 1
        return Frame(pixels, number=self._number, time=started, exposure_s=self.info.exposure_s)

    def _begin(self) -> bool:
        """Start the stream, and return whether its first frame came.

        A trigger that gets no answer is not simply repeated: if both took, every frame would be one behind.
        """
        self._running = True
        self._start()
        if self._triggered and not self._slow_to_arm:
            with suppress(DamagedFrame):
                if self._next(PATIENCE_S / 8):
                    return True
            self._slow_to_arm = True
            self._pause()
            return self._begin()
        time.sleep(ARMING_S * self._slow_to_arm)
        return self._next(PATIENCE_S) is not None

    def _next(self, patience_s: float) -> tuple[Pixels, datetime] | None:
        """Return the next complete frame, and when its exposure began by the computer's clock."""
        exposure_s = self.info.exposure_s or 0.0
        deadline = time.monotonic() + 2 * exposure_s + patience_s
        while True:
            asked = datetime.now(UTC)
            if self._triggered:
                self._trigger()
            try:
                pixels = self._fetch(max(deadline - time.monotonic(), 0.01))  # zero would mean for ever
            except DamagedFrame:
                if time.monotonic() > deadline:
                    raise
                continue
            if pixels is None:
                return None
            return pixels, asked if self._triggered else datetime.now(UTC) - timedelta(seconds=exposure_s)
