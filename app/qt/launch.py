"""Start the window, with a log file, and an error dialog in place of any crash."""

import ctypes
import faulthandler
import gc
import importlib.util
import logging
import os
import platform
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from app.folders import log_folder
from app.profiles import last_profile, simulated_profile
from app.qt.bridge import queued
from app.qt.errors import show_error
from app.qt.main_window import MainWindow
from app.qt.theme import apply_theme
from recon.errors import DuoHoloError
from recon.version import __version__

_log = logging.getLogger(__name__)
_LOG_BYTES = 2_000_000
_COLLECT_MS = 500
_loading = threading.Lock()


@contextmanager
def logging_to_file() -> Iterator[None]:
    """Write `duoholo.log`, and `crashes.log` for a fault in native code. The app also runs without them."""
    root = logging.getLogger()
    with ExitStack() as stack:
        with suppress(OSError):
            log_folder().mkdir(parents=True, exist_ok=True)
            handler = RotatingFileHandler(log_folder() / "duoholo.log", "a", _LOG_BYTES, 3, "utf-8")
            handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
            root.addHandler(handler)
            stack.callback(handler.close)
            stack.callback(root.removeHandler, handler)
            if not faulthandler.is_enabled():
                faulthandler.enable(stack.enter_context((log_folder() / "crashes.log").open("a")))
                stack.callback(faulthandler.disable)
        for package in ("app", "drivers", "recon"):
            logging.getLogger(package).setLevel(logging.INFO)
        yield


@contextmanager
def errors_in_dialogs(app: QApplication) -> Iterator[None]:
    """Show and log what nothing else caught, from any thread."""
    report = queued(app, lambda error: show_error(None, error))
    hooks = sys.excepthook, threading.excepthook
    sys.excepthook = lambda kind, error, traceback: report(error)
    threading.excepthook = lambda failure: report(failure.exc_value or failure.exc_type())
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook = hooks


def collect_garbage_here(owner: QObject) -> None:
    """Python collects cycles on whichever thread is running, but a widget may only die on this one."""

    def collect() -> None:
        if _loading.locked():  # torch's new objects would take 60 ms to go through
            return
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        if due := [generation for generation, (count, most) in enumerate(counts) if count > most]:
            gc.collect(due[-1])

    gc.disable()
    clock = QTimer(owner, interval=_COLLECT_MS)
    clock.timeout.connect(collect)
    clock.start()


def preload_torch() -> None:
    """Load its large library by a C call, which lets go of the interpreter's lock; an import holds that.

    On Windows torch does so itself. If it fails here, the import loads the library or says why not.
    """
    spec = importlib.util.find_spec("torch")
    if sys.platform != "linux" or spec is None or spec.origin is None:
        return
    with suppress(AttributeError):
        dlopen = ctypes.CDLL(None).dlopen
        dlopen.restype = ctypes.c_void_p
        for name, scope in (("libtorch_global_deps.so", os.RTLD_GLOBAL), ("libtorch.so", os.RTLD_LOCAL)):
            if not dlopen(os.fsencode(Path(spec.origin).with_name("lib") / name), os.RTLD_NOW | scope):
                return


def load_solvers() -> None:
    """Import torch before it is needed, and spare later collections its half a million objects."""
    with _loading:
        preload_torch()
        import recon.methods
        import recon.preview  # noqa: F401

        gc.freeze()


def open_window(files: Sequence[Path] = ()) -> MainWindow:
    """Show the window on the last rig; one that is damaged gives way to the simulated rig."""
    try:
        profile, problem = last_profile(), None
    except DuoHoloError as error:
        profile, problem = simulated_profile(), error
    window = MainWindow(profile)
    window.show()
    if problem:
        show_error(window, problem)
    for path in files:
        window.opener.open(path)
    QTimer.singleShot(300, window, lambda: window.runs.jobs.call(load_solvers))
    return window


def make_application() -> QApplication:
    app = QApplication(sys.argv[:1])
    # The system's own file dialog is always modal and keeps Esc to itself, so Stop would be out of reach.
    app.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    app.setApplicationName("DuoHolo")
    app.setDesktopFileName("duoholo")
    apply_theme(app)
    sys.setswitchinterval(0.001)  # the GUI thread gets its turn sooner while a solver runs
    collect_garbage_here(app)
    return app


def run(files: Sequence[Path] = ()) -> int:
    app = make_application()
    with logging_to_file(), errors_in_dialogs(app):
        _log.info("DuoHolo %s, Python %s, %s", __version__, platform.python_version(), platform.platform())
        try:
            window = open_window(files)
        except Exception as error:
            show_error(None, error)
            app.exec()
            return 1
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: app.exit(130))
        try:
            return app.exec()
        finally:
            window.shut_down()
