"""Serial ports. They are listed with pyserial, since pyvisa's listing broadcasts on the network."""

import errno
import sys
from typing import NamedTuple

from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError

INSTALL_PYSERIAL = "Serial devices need pyserial: run `pip install pyserial`."


class Port(NamedTuple):
    name: str
    serial: str


def usb_ports(vendor_id: int, product_id: int | None = None) -> list[Port]:
    return sorted(
        Port(port.device, port.serial_number or "")
        for port in import_vendor("serial.tools.list_ports", INSTALL_PYSERIAL).comports()
        if port.vid == vendor_id and product_id in (None, port.pid)
    )


def cannot_open(port: str, error: OSError, other_program: str) -> DeviceError:
    """Say why a port did not open. On Windows, pyserial gives the cause only as text."""
    windows_denied = sys.platform == "win32" and "PermissionError" in str(error)
    if windows_denied or error.errno in (errno.EAGAIN, errno.EBUSY):
        return DeviceError(f"{port} is in use. Close {other_program} and any other copy of DuoHolo.")
    if error.errno == errno.EACCES:
        return DeviceError(f"You may not open {port}. Join the dialout group, then log in again.")
    return DeviceError(f"{port} cannot be opened. Check the cable, the power and the port's name.")
