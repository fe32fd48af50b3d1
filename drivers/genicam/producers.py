"""Finding GenTL producers, and the cameras behind them."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from drivers.common.limits import choose_by_serial
from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError, LibraryMissing

log = logging.getLogger(__name__)

INSTALL_HARVESTERS = "GenICam cameras need harvesters and genicam: run `pip install harvesters`."
PATH_VARIABLE = "GENICAM_GENTL64_PATH"

# A second Harvester would close the producer under an open camera, so each has one at a time.
_lock = threading.Lock()
_seen_by_open_camera: list["Listing"] = []


class Listing(NamedTuple):
    model: str
    serial: str
    producer: str


class _Seen(NamedTuple):
    listing: Listing
    harvester: Any
    place: int


def harvesters() -> Any:
    core = import_vendor("harvesters.core", INSTALL_HARVESTERS)
    logger = logging.getLogger("harvesters.core")  # it prints tracebacks of errors that it also raises
    logger.handlers[:] = [logging.NullHandler()]
    logger.propagate = True
    return core


@cache
def library_errors() -> tuple[type[Exception], ...]:
    """The transport's and the node map's exceptions have no common base."""
    return tuple(
        import_vendor(f"genicam.{part}", INSTALL_HARVESTERS).GenericException for part in ("gentl", "genapi")
    )


def producer_files(chosen: str = "") -> list[Path]:
    if chosen:
        if not Path(chosen).is_file():
            raise LibraryMissing(f"The GenTL producer {chosen} does not exist.")
        return [Path(chosen).resolve()]
    folders = filter(None, os.environ.get(PATH_VARIABLE, "").split(os.pathsep))
    files = list(
        dict.fromkeys(file.resolve() for folder in folders for file in sorted(Path(folder).glob("*.cti")))
    )
    if not files:
        raise LibraryMissing(
            "No GenTL producer was found. Install the camera maker's software, which adds its .cti file to "
            f"{PATH_VARIABLE}, or choose that file in the device settings."
        )
    return files


def list_cameras(chosen: str = "", note: Callable[[str], object] = log.warning) -> list[Listing]:
    """While a camera is open, return those that were there when it was opened.

    `note` is told of each producer that fails while another works.
    """
    with _lock:
        if _seen_by_open_camera:
            return list(_seen_by_open_camera)
        with ExitStack() as stack:
            return [camera.listing for camera in _scan(stack, chosen, note)]


@contextmanager
def acquirer(chosen: str, serial: str) -> Iterator[tuple[Any, Listing]]:
    """Open one camera, and yield harvesters' ImageAcquirer for it."""
    stack = ExitStack()
    with _lock:
        if _seen_by_open_camera:
            raise DeviceError("A GenICam camera is already open in this program.")
        with stack:
            cameras = _scan(stack, chosen, log.warning)
            listings = [camera.listing for camera in cameras]
            index = choose_by_serial("GenICam camera", [listing.serial for listing in listings], serial)
            _, harvester, place = cameras[index]
            camera = _create(harvester, place)
            stack.callback(_destroy, harvester, camera)
            stack = stack.pop_all()
        _seen_by_open_camera[:] = listings
    try:
        yield camera, listings[index]
    finally:
        with _lock:
            _seen_by_open_camera.clear()
            with suppress(*library_errors()):
                stack.close()


def _scan(stack: ExitStack, chosen: str, note: Callable[[str], object]) -> list[_Seen]:
    """Each producer gets a Harvester of its own, since one gives up on all of its producers at a failure."""
    files = producer_files(chosen)
    cameras, failures = [], []
    for file in files:
        harvester = harvesters().Harvester()
        stack.callback(_reset, harvester)
        try:
            harvester.add_file(str(file), check_validity=True)
            harvester.update()
            for place, device in enumerate(harvester.device_info_list):
                facts = device.property_dict
                model, serial = facts["model"] or "GenICam camera", facts["serial_number"] or facts["id_"]
                cameras.append(_Seen(Listing(model, serial, str(file)), harvester, place))
            fault = "" if harvester.has_revised_device_info_list else "cannot list its cameras"
        except OSError:
            fault = "does not load"
        except library_errors():
            fault = "cannot list its cameras"
        if fault:
            failures.append(f"The GenTL producer {file} {fault}. Install its maker's 64-bit software again.")
    if len(failures) == len(files) and not cameras:
        raise LibraryMissing(" ".join(failures))
    for failure in failures:
        note(failure)
    return cameras


def _reset(harvester: Any) -> None:
    with suppress(*library_errors()):
        harvester.__exit__(None, None, None)


def _create(harvester: Any, index: int) -> Any:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        core = harvesters()
        without_chunks = core.ParameterSet({core.ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False})
        return harvester.create(index, config=without_chunks)
    except library_errors() as error:
        raise DeviceError("The camera cannot be opened. Close any other program that uses it.") from error
    finally:
        if on_interrupt is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)  # harvesters takes Ctrl-C over


def _destroy(harvester: Any, camera: Any) -> None:
    """Release as much as an unplugged camera allows, so that it can be opened again."""
    ignoring_failure = suppress(*library_errors())
    harvester.image_acquirers.clear()  # or a failure here would keep it from closing the producer
    with ignoring_failure:
        camera.stop()
    # harvesters' stop ends at the first write that fails. A stream that still runs cannot be emptied.
    kill = import_vendor("genicam.gentl", INSTALL_HARVESTERS).ACQ_STOP_FLAGS_LIST.ACQ_STOP_FLAGS_KILL
    for stream in camera.data_streams:
        with ignoring_failure:
            stream.stop_acquisition(kill)
    # The finalizers of these two refer to their owners, so until they are called, the node map and a buffer
    # stay in memory. Neither library offers a public way to call the first.
    with ignoring_failure:
        camera._chunk_adapter._finalizer()
    with ignoring_failure:
        camera.__exit__(None, None, None)
