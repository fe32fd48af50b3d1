"""The one way from other threads to widgets. A call is dropped once its owner has been deleted."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

import shiboken6
from PySide6.QtCore import QCoreApplication, QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from app.qt.errors import show_error

P = ParamSpec("P")
T = TypeVar("T")


class _Courier(QObject):
    """It outlives every widget, so no thread ever emits from an object that is being deleted."""

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__(QCoreApplication.instance())
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def _deliver(self, call: Callable[[], object]) -> None:
        call()


_courier = cache(_Courier)


def queued(owner: QObject, callback: Callable[P, object]) -> Callable[P, None]:
    """Return a function that any thread may call; `callback` then runs on the GUI thread, in order."""
    courier = _courier()

    def post(*args: P.args, **kwargs: P.kwargs) -> None:
        courier.posted.emit(lambda: shiboken6.isValid(owner) and callback(*args, **kwargs))

    return post


def newest(owner: QObject, callback: Callable[P, object]) -> Callable[P, None]:
    """Like `queued`, but a call replaces any that is still waiting."""
    lock = threading.Lock()
    waiting: list[Callable[[], object]] = []

    def take() -> None:
        with lock:
            call = waiting.pop()
        call()

    wake = queued(owner, take)

    def post(*args: P.args, **kwargs: P.kwargs) -> None:
        with lock:
            was_idle = not waiting
            waiting[:] = [partial(callback, *args, **kwargs)]
        if was_idle:
            wake()

    return post


def watch(
    owner: QObject,
    future: Future[T],
    on_result: Callable[[T], object] | None = None,
    on_error: Callable[[BaseException], object] | None = None,
) -> None:
    """Hand a future's outcome to the GUI thread. An error that nobody takes is shown in a dialog."""

    def finish(done: Future[T]) -> None:
        if done.cancelled() or isinstance(error := done.exception(), CancelledError):
            return
        if error is None:
            if on_result:
                on_result(done.result())
        elif on_error:
            on_error(error)
        else:
            show_error(owner if isinstance(owner, QWidget) else None, error)

    future.add_done_callback(queued(owner, finish))


def in_background(
    owner: QObject,
    function: Callable[[], T],
    on_result: Callable[[T], object] | None = None,
    on_error: Callable[[BaseException], object] | None = None,
) -> Future[T]:
    """Run `function` on a thread of its own. The program waits for it before it exits."""
    future: Future[Any] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

    watch(owner, future, on_result, on_error)
    threading.Thread(target=run, name="background").start()
    return future
