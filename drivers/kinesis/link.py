"""Finding a controller, and the conversation with it over a serial port or D2XX."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from drivers.common.limits import choose_by_serial
from drivers.common.ports import INSTALL_PYSERIAL, Port, cannot_open, usb_ports
from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError, DeviceLost
from drivers.kinesis import d2xx
from drivers.kinesis.models import CONTROLLERS

INSTALL_APT = "The Kinesis stage needs thorlabs-apt-protocol: run `pip install thorlabs-apt-protocol`."
USB_VENDOR, USB_PRODUCT = 0x0403, 0xFAF0
D2XX = "D2XX"
"""Stands for the name of the port where a controller has none."""
CONTROLLER, HOST = 0x50, 0x01
BAUD = 115200
READ_S, REPLY_S = 0.01, 1.0


def not_found(kind: str = "Kinesis controller") -> str:
    return (
        f"No {kind} was found. Check its cable and its power, and close Kinesis. On Windows, install Kinesis "
        "for its USB driver; Load VCP need not be ticked."
    )


def list_controllers() -> list[Port]:
    """Each comes once, by its COM port if it has one. Windows adds a letter to the serial number's digits."""
    ports = [Port(port.name, port.serial[:8]) for port in usb_ports(USB_VENDOR, USB_PRODUCT)]
    with_port = {port.serial for port in ports}
    try:
        ports += [
            Port(D2XX, one) for one in d2xx.list_serials(USB_VENDOR, USB_PRODUCT) if one not in with_port
        ]
    except DeviceError:
        if not ports:
            raise
    return [port for port in ports if port.serial[:2] in CONTROLLERS]


def find_port(kind: str, fits: Callable[[str], bool], serial: str, name: str) -> Port:
    """Choose among the controllers whose serial number `fits`. A port that was only named has none."""
    ports = [port for port in list_controllers() if fits(port.serial)]
    serials = [port.serial for port in ports]
    if name and serial not in serials:
        return next((port for port in ports if port.name == name), Port(name, ""))
    if not ports:
        raise DeviceError(not_found(kind))
    return ports[choose_by_serial(kind, serials, serial)]


class Link:
    """`overhear` is given every message that arrives. `send` suits any thread."""

    def __init__(self, port: Port, overhear: Callable[[Any], object] = lambda message: None) -> None:
        self._apt = import_vendor("thorlabs_apt_protocol", INSTALL_APT)
        self._overhear = overhear
        self._writing = threading.Lock()
        self._port: Any
        try:
            if port.name == D2XX:
                self._port = d2xx.D2xxPort(port.serial, BAUD, READ_S, REPLY_S)
            else:
                self._port = import_vendor("serial", INSTALL_PYSERIAL).Serial(
                    port.name, BAUD, rtscts=True, timeout=READ_S, write_timeout=REPLY_S, exclusive=True
                )
        except OSError as error:
            if port.name == D2XX:
                raise DeviceError(
                    f"The controller {port.serial} is in use. Close Kinesis and any other copy of DuoHolo."
                ) from error
            raise cannot_open(port.name, error, "Kinesis") from error
        self._messages = self._apt.Unpacker(self._port)  # it skips what is left of a broken message

    def send(self, request: str, *arguments: int) -> None:
        message = getattr(self._apt, request)(CONTROLLER, HOST, *arguments)
        with self._writing, _lost_on_failure():
            self._port.write(message)

    def ask(self, request: str, *arguments: int) -> Any:
        """Return the reply, noting the announcements before it. A lost request is sent once more."""
        reply = request.replace("_req_", "_get_")
        with _lost_on_failure():
            deadline = time.monotonic() + REPLY_S
            while self._port.in_waiting and time.monotonic() < deadline:
                self._take()  # or a late reply would pass for this one, and each after it would lag
            for _ in range(2):
                self.send(request, *arguments)
                deadline = time.monotonic() + REPLY_S
                while time.monotonic() < deadline:
                    if (message := self._take()) and message.msg == reply:
                        return message
        raise DeviceLost("The stage's controller does not answer. Check its cable and its power.")

    def close(self) -> None:
        with self._writing:
            with suppress(Exception):  # termios has an error class of its own
                deadline = time.monotonic() + REPLY_S
                while self._port.out_waiting and time.monotonic() < deadline:  # it may be a stop
                    time.sleep(0.005)
                if self._port.out_waiting:  # bytes held up by flow control would block the closing
                    self._port.reset_output_buffer()
            self._port.close()

    def _take(self) -> Any:
        """Return the next message; None may also mean that half of one has come."""
        if message := next(self._messages, None):
            self._overhear(message)
        return message


@contextmanager
def _lost_on_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DeviceLost("The connection to the stage was lost. Check its cable and its power.") from error
