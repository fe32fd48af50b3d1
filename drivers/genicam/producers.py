"""Finding GenTL producers, and the cameras behind them."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from drivers.common.limits import choose_by_serial
from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError, LibraryMissing

INSTALL_HARVESTERS = "GenICam cameras need harvesters and genicam: run `pip install harvesters`."
PATH_VARIABLE = "GENICAM_GENTL64_PATH"

# A second Harvester would close the producer under an open camera, so there is one at a time.
_lock = threading.Lock()
_seen_by_open_camera: list["Listing"] = []


class Listing(NamedTuple):
    model: str
    serial: str
    producer: str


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


def list_cameras(chosen: str = "") -> list[Listing]:
    """While a camera is open, return those that were there when it was opened."""
    with _lock:
        if _seen_by_open_camera:
            return list(_seen_by_open_camera)
        with ExitStack() as stack:
            return _scan(stack, chosen)[1]


@contextmanager
def acquirer(chosen: str, serial: str) -> Iterator[tuple[Any, Listing]]:
    """Open one camera, and yield harvesters' ImageAcquirer for it."""
    stack = ExitStack()
    with _lock:
        if _seen_by_open_camera:
            raise DeviceError("A GenICam camera is already open in this program.")
        with stack:
            harvester, listings = _scan(stack, chosen)
            index = choose_by_serial("GenICam camera", [listing.serial for listing in listings], serial)
            camera = _create(harvester, index)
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


def _scan(stack: ExitStack, chosen: str) -> tuple[Any, list[Listing]]:
    files = producer_files(chosen)
    harvester = stack.enter_context(harvesters().Harvester())
    for file in files:
        try:
            harvester.add_file(str(file), check_validity=True)
        except OSError as error:
            if file == files[-1] and not harvester.files:
                raise LibraryMissing(
                    f"The GenTL producer {file} does not load. Install its maker's 64-bit software again."
                ) from error
    harvester.update()
    listings = []
    for device in harvester.device_info_list:
        facts = device.property_dict
        producer = device.parent.parent.parent.path_name  # interface, system, producer
        listings.append(
            Listing(facts["model"] or "GenICam camera", facts["serial_number"] or facts["id_"], producer)
        )
    return harvester, listings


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
