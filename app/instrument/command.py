"""The future of a device's command."""

from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

GLANCE_S = 0.05


class Command(Future[T]):
    """Waiting for it lets Ctrl+C through.

    On Windows before Python 3.14, a wait for a lock cannot be interrupted (CPython issue 125541), so a plain
    future would let the stage run to its end first.
    """

    def exception(self, timeout: float | None = None) -> BaseException | None:
        while timeout is None:
            with suppress(TimeoutError):
                return super().exception(GLANCE_S)
        return super().exception(timeout)

    def result(self, timeout: float | None = None) -> T:
        self.exception(timeout)
        return super().result()
