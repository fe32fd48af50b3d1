"""FTDI's own driver. Only this reaches a controller as Kinesis installs it on Windows: with no COM port."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError, LibraryMissing

INSTALL_D2XX = "FTDI's D2XX library was not found. On Windows it comes with Kinesis."
PURGE_DWELL_S = 0.05
"""Before and after the purge, as Thorlabs' protocol asks."""


def load() -> Any:
    try:
        return import_vendor("ftd2xx", INSTALL_D2XX)
    except AttributeError as error:  # ftd2xx looks up every function as it is imported
        raise LibraryMissing("FTDI's D2XX library is too old. Install Kinesis again.") from error


def list_serials(vendor_id: int, product_id: int) -> list[str]:
    """Without the library there are none. A device that a program holds open does not say what it is."""
    try:
        ftdi = load()
    except LibraryMissing:
        return []
    try:
        if hasattr(ftdi, "setVIDPID"):  # off Windows it sees only FTDI's own product numbers unless told
            ftdi.setVIDPID(vendor_id, product_id)
        devices = [ftdi.getDeviceInfoDetail(index, False) for index in range(ftdi.createDeviceInfoList())]
    except ftdi.DeviceError as error:
        raise DeviceError(f"FTDI's driver cannot list its devices ({error}).") from error
    wanted = vendor_id << 16 | product_id
    return [device["serial"].decode("ascii", "replace") for device in devices if device["id"] == wanted]


class D2xxPort:
    """As much of pyserial's `Serial` as a controller needs, at 8N1 with RTS/CTS. It fails with `OSError`."""

    def __init__(self, serial: str, baud: int, timeout_s: float, write_timeout_s: float) -> None:
        self._ftdi = ftdi = load()
        self._closed = False
        with self._as_os_error(), ExitStack() as on_failure:
            self._device = device = ftdi.openEx(serial.encode(), update=False)
            on_failure.callback(self.close)
            defines = ftdi.defines
            device.setBaudRate(baud)
            device.setDataCharacteristics(defines.BITS_8, defines.STOP_BITS_1, defines.PARITY_NONE)
            time.sleep(PURGE_DWELL_S)
            device.purge()
            time.sleep(PURGE_DWELL_S)
            device.resetDevice()
            device.setFlowControl(defines.FLOW_RTS_CTS, 0, 0)
            device.setRts()
            device.setTimeouts(round(timeout_s * 1e3), round(write_timeout_s * 1e3))
            on_failure.pop_all()

    @property
    def in_waiting(self) -> int:
        with self._as_os_error():
            return int(self._device.getQueueStatus())

    @property
    def out_waiting(self) -> int:
        with self._as_os_error():
            return int(self._device.getStatus()[1])

    def read(self, size: int) -> bytes:
        with self._as_os_error():
            return bytes(self._device.read(size))

    def write(self, data: bytes) -> None:
        with self._as_os_error():
            if self._device.write(data) != len(data):
                raise OSError("the write timed out")

    def reset_output_buffer(self) -> None:
        with self._as_os_error():
            self._device.purge(self._ftdi.defines.PURGE_TX)

    def close(self) -> None:
        with suppress(OSError), self._as_os_error():
            self._closed = True
            self._device.close()

    @contextmanager
    def _as_os_error(self) -> Iterator[None]:
        if self._closed:  # its handle points at freed memory
            raise OSError("the port is closed")
        try:
            yield
        except self._ftdi.DeviceError as error:
            raise OSError(str(error)) from error
