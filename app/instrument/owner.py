"""One thread that opens a device, runs its commands in order, watches it in between and closes it."""

import logging
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, Protocol, TypeVar

from app.instrument.command import Command
from drivers.errors import DeviceError, DeviceLost
from recon.errors import DuoHoloError

log = logging.getLogger(__name__)

FIRST_RETRY_S, LONGEST_RETRY_S = 0.1, 2.0
"""The pause between attempts to get a lost device back doubles from the one to the other."""


class State(Enum):
    CLOSED = "not connected"
    CONNECTING = "connecting"
    READY = "connected"
    FAILED = "could not connect"
    LOST = "connection lost"


@dataclass(frozen=True)
class Health:
    name: str
    state: State
    message: str
    """The model and serial number when ready; otherwise what is wrong and what to do."""


class Closable(Protocol):
    def close(self) -> None: ...


D = TypeVar("D", bound=Closable)
T = TypeVar("T")


@dataclass(frozen=True)
class _Job:
    work: Callable[[], Any]
    future: Future[Any]
    after: Sequence[Future[Any]]
    abandon: Callable[[], bool]


class Order:
    """Makes frames and changes to the scene take turns in the order asked, though on different threads."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.frames: list[Future[Any]] = []
        self.changes: list[Future[Any]] = []

    def add(self, unfinished: list[Future[Any]], future: Future[T]) -> Future[T]:
        def remove(done: Future[T]) -> None:
            with self.lock:
                unfinished.remove(done)

        unfinished.append(future)
        future.add_done_callback(remove)
        return future


class Owner(ABC, Generic[D]):
    """A device that was connected once and is lost is opened again by itself, for as long as that takes."""

    poll_interval_s = 0.1
    repeats_commands = True
    """Whether a command that finds the device lost, or loses it, gets one more try on a new connection."""

    def __init__(self, name: str, order: Order, notify: Callable[[], None]) -> None:
        self.health = Health(name, State.CLOSED, "Not connected.")
        self._order, self._notify = order, notify
        self._device: D | None = None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closing = False
        self._was_ready = False
        self._retry_s, self._retry_at = FIRST_RETRY_S, 0.0
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)

    @abstractmethod
    def _open(self) -> D: ...

    @abstractmethod
    def _describe(self, device: D) -> str:
        """Take in a newly opened device, and return its line for the operator."""

    @abstractmethod
    def _poll(self, device: D) -> None: ...

    @abstractmethod
    def _forget(self) -> None:
        """Drop the readings of a device that has gone."""

    @property
    def ready(self) -> bool:
        return self.health.state is State.READY

    def connect(self) -> Future[None]:
        """Open the device unless it is open. This is also how to reconnect."""
        with self._order.lock:
            return self._order.add(self._order.changes, self._enqueue(self._connect))

    def begin_closing(self) -> None:
        with self._order.lock:
            self._closing = True
            self._jobs.put(None)

    def join(self, timeout_s: float) -> None:
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(timeout_s)

    def _submit(
        self,
        work: Callable[[D], T],
        after: Sequence[Future[Any]] = (),
        abandon: Callable[[], bool] = lambda: False,
    ) -> Future[T]:
        """Queue `work`, to start when all of `after` is done or `abandon()` ends the wait."""

        def on_device() -> T:
            if self.repeats_commands:
                if self._device is not None:
                    try:
                        return work(self._device)
                    except DeviceLost as error:
                        self._drop(State.LOST, str(error))
                self._recover()
            if self._device is None:
                raise DeviceLost(f"{self.health.name}: {self.health.message}")
            return work(self._device)

        return self._enqueue(on_device, after, abandon)

    def _change(self, work: Callable[[D], T], abandon: Callable[[], bool] = lambda: False) -> Future[T]:
        """Queue a change to the scene: it waits for frames asked for earlier, and later ones wait for it."""
        with self._order.lock:
            return self._order.add(
                self._order.changes, self._submit(work, tuple(self._order.frames), abandon)
            )

    def _enqueue(
        self,
        work: Callable[[], T],
        after: Sequence[Future[Any]] = (),
        abandon: Callable[[], bool] = lambda: False,
    ) -> Future[T]:
        future: Future[T] = Command()
        with self._order.lock:
            if self._closing:
                future.set_exception(DeviceError("The instrument has been closed."))
                return future
            if self._thread.ident is None:
                self._thread.start()
            self._jobs.put(_Job(work, future, after, abandon))
        return future

    def _serve(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=self._idle_s())
            except queue.Empty:
                self._watch()
                continue
            if job is None:
                self._drop(State.CLOSED, "Not connected.")
                return
            self._run(job)
            del job  # its future may hold frames

    def _idle_s(self) -> float | None:
        if self._device is not None:
            return self.poll_interval_s
        return max(0.0, self._retry_at - time.monotonic()) if self._was_ready else None

    def _run(self, job: _Job) -> None:
        while not (self._closing or job.future.done() or job.abandon()):
            if not (unfinished := [earlier for earlier in job.after if not earlier.done()]):
                break
            if wait(unfinished, timeout=0.01).not_done:
                self._watch()
        if not job.future.set_running_or_notify_cancel():
            return
        try:
            if self._closing:
                raise DeviceError("The instrument has been closed.")
            result = job.work()
        except Exception as error:
            failure = self._explained(error)
            if self._device and isinstance(failure, DeviceLost):
                self._drop(State.LOST, str(failure))
            job.future.set_exception(failure)
        else:
            job.future.set_result(result)
        self._notify()

    def _watch(self) -> None:
        if self._device is None:
            if time.monotonic() >= self._retry_at:
                self._recover()
            return
        try:
            self._poll(self._device)
        except Exception as error:
            self._drop(State.LOST, str(self._explained(error)))

    def _explained(self, error: Exception) -> DuoHoloError:
        if isinstance(error, DuoHoloError):
            return error
        log.error("%s failed unexpectedly", self.health.name, exc_info=error)
        return DeviceLost(f"The driver failed unexpectedly ({type(error).__name__}: {error}).")

    def _connect(self) -> None:
        if self._device is not None:
            self._watch()  # a device that has just gone is opened again, too
        if self._device is not None:
            return
        self._set_health(State.CONNECTING, "Connecting…")
        try:
            self._take_on()
        except Exception as error:
            failure = self._explained(error)
            self._drop(State.FAILED, str(failure))
            raise failure from None

    def _recover(self) -> None:
        """Try once to get a lost device back. Until that works, its health says why it was lost."""
        if self._was_ready and not self._closing:
            try:
                self._take_on()
            except Exception as error:
                log.debug("%s is still lost: %s", self.health.name, error)
                self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
                self._drop(self.health.state, self.health.message)

    def _take_on(self) -> None:
        self._device = self._open()
        self._set_health(State.READY, self._describe(self._device))
        self._was_ready, self._retry_s = True, FIRST_RETRY_S

    def _drop(self, state: State, message: str) -> None:
        device, self._device = self._device, None
        if device is not None:
            try:
                device.close()
            except Exception as error:
                log.warning("%s did not close cleanly: %s", self.health.name, error)
        self._forget()
        self._retry_at = time.monotonic() + self._retry_s
        if (state, message) != (self.health.state, self.health.message):
            self._set_health(state, message)

    def _set_health(self, state: State, message: str) -> None:
        self.health = Health(self.health.name, state, message)
        log.info("%s: %s", self.health.name, message)
        self._notify()
