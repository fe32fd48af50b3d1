"""The KDC101's messages. The rules of motion are in `drivers.common.stage`."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from drivers.common.limits import choose_by_serial
from drivers.common.ports import INSTALL_PYSERIAL, Port, cannot_open, usb_ports
from drivers.common.stage import Reading
from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError, DeviceLost
from drivers.setup import StageSetup

INSTALL_APT = "The Kinesis stage needs thorlabs-apt-protocol: run `pip install thorlabs-apt-protocol`."
NOT_FOUND = (
    "No KDC101 was found. Check its cable and its power; on Windows, also tick Load VCP on the Advanced tab "
    "of its APT device in the Device Manager, and plug it in again."
)
USB_VENDOR, USB_PRODUCT = 0x0403, 0xFAF0
SERIAL_PREFIX = "27"
CONTROLLER, HOST, CHANNEL = 0x50, 0x01, 1
ENABLE = ABRUPTLY = 1
SERVO_PERIOD_S = 2048 / 6e6
ACCELERATION_M_PER_S2 = 1.5e-3
REPLY_S = 1.0
STANDSTILL_S = 1.0
"""A motor that stands this long with a reason to has given up; one just told to move may not have started."""


def list_controllers() -> list[Port]:
    """Windows adds a letter to the eight digits of the serial number."""
    ports = usb_ports(USB_VENDOR, USB_PRODUCT)
    return [Port(port.name, port.serial[:8]) for port in ports if port.serial.startswith(SERIAL_PREFIX)]


def _port_of(setup: StageSetup) -> str:
    ports = list_controllers()
    serials = [port.serial for port in ports]
    if setup.port and setup.serial not in serials:
        return setup.port
    if not ports:
        raise DeviceError(NOT_FOUND)
    return ports[choose_by_serial("KDC101", serials, setup.serial)].name


class Kdc101:
    """The controller cannot tell which stage it drives, so the scale comes from the setup."""

    model = "Thorlabs KDC101"

    def __init__(self, setup: StageSetup) -> None:
        self._apt = import_vendor("thorlabs_apt_protocol", INSTALL_APT)
        self._counts_per_m = setup.counts_per_mm * 1e3
        self._writing = threading.Lock()
        self._awaited = ""  # the message that ends the motion last started
        self._done = self._stopped = False
        self._still_since = 0.0
        name = _port_of(setup)
        try:
            self._port = import_vendor("serial", INSTALL_PYSERIAL).Serial(
                name, 115200, rtscts=True, timeout=0.01, write_timeout=REPLY_S, exclusive=True
            )
        except OSError as error:
            raise cannot_open(name, error, "Kinesis") from error
        try:
            self._greet(name, setup.serial)
        except BaseException:
            self.close()
            raise

    def read(self) -> Reading:
        self._send("mot_ack_dcstatusupdate")  # without these it falls silent after 50 reports
        status = self._ask("mot_get_dcstatusupdate", "mot_req_dcstatusupdate", CHANNEL)
        moving = any(
            getattr(status, flag)
            for flag in ("moving_forward", "moving_reverse", "jogging_forward", "jogging_reverse", "homing")
        )
        if moving:
            self._still_since, self._stopped = time.monotonic(), False
        gave_up = self._awaited and not self._done and time.monotonic() - self._still_since > STANDSTILL_S
        homed = status.homed and not status.homing
        fault = self._reason(status) if gave_up else ""
        return Reading(status.position / self._counts_per_m, homed, moving, self._done, fault)

    def start_move(self, position_m: float, *, relative: bool) -> None:
        request = "mot_move_relative" if relative else "mot_move_absolute"
        self._begin("mot_move_completed", request, CHANNEL, round(position_m * self._counts_per_m))

    def start_home(self) -> None:
        self.read()  # takes in the end of any earlier homing
        self._begin("mot_move_homed", "mot_move_home", CHANNEL)

    def set_velocity(self, velocity_m_per_s: float) -> None:
        scale = self._counts_per_m * 65536 * SERVO_PERIOD_S
        acceleration = round(ACCELERATION_M_PER_S2 * scale * SERVO_PERIOD_S)
        self._send("mot_set_velparams", CHANNEL, 0, acceleration, round(velocity_m_per_s * scale))

    def halt(self) -> None:
        self._send("mot_move_stop", CHANNEL, ABRUPTLY)

    def close(self) -> None:
        with self._writing:
            with suppress(Exception):  # termios has an error class of its own
                deadline = time.monotonic() + REPLY_S
                while self._port.out_waiting and time.monotonic() < deadline:  # it may be a stop
                    time.sleep(0.005)
                if self._port.out_waiting:  # bytes held up by flow control would block the closing
                    self._port.reset_output_buffer()
            self._port.close()

    def _greet(self, port: str, serial: str) -> None:
        self._messages = self._apt.Unpacker(self._port)  # it skips what is left of a broken message
        try:
            self._send("hw_stop_updatemsgs")  # an interrupted program leaves it streaming
            self.serial = str(self._ask("hw_get_info", "hw_req_info").serial_number)
        except DeviceLost:
            raise DeviceError(
                f"No KDC101 answers on {port}. Check the port, and that it is switched on."
            ) from None
        if not self.serial.startswith(SERIAL_PREFIX):
            raise DeviceError(f"The controller on {port}, serial {self.serial}, is not a KDC101.")
        if serial not in ("", self.serial):
            raise DeviceError(f"The KDC101 on {port} has the serial number {self.serial}, not {serial}.")
        self._send("mot_resume_endofmovemsges")
        self._send("mot_set_genmoveparams", CHANNEL, 0)  # its own backlash move knows nothing of our limits

    def _begin(self, awaited: str, request: str, *arguments: int) -> None:
        self._awaited, self._done, self._stopped = awaited, False, False
        self._send("mod_set_chanenablestate", CHANNEL, ENABLE)
        self._send(request, *arguments)
        self._still_since = time.monotonic()

    def _reason(self, status: Any) -> str:
        if not status.motor_connected:
            return "no motor is plugged into the controller"
        if status.motion_error:
            return "the motor is blocked or cannot keep up"
        if status.forward_limit_switch or status.reverse_limit_switch:
            return "it stands at a limit switch"
        return "it was stopped at the controller" if self._stopped else ""

    def _send(self, request: str, *arguments: int) -> None:
        message = getattr(self._apt, request)(CONTROLLER, HOST, *arguments)
        with self._writing, _lost_on_failure():
            self._port.write(message)

    def _ask(self, reply: str, request: str, *arguments: int) -> Any:
        """Return the reply, noting the announcements before it. A lost request is sent once more."""
        with _lost_on_failure():
            deadline = time.monotonic() + REPLY_S
            while self._port.in_waiting and time.monotonic() < deadline:
                self._take()  # or a late reply would pass for this one, and each after it would lag
            for _ in range(2):
                self._send(request, *arguments)
                deadline = time.monotonic() + REPLY_S
                while time.monotonic() < deadline:
                    if (message := self._take()) and message.msg == reply:
                        return message
        raise DeviceLost("The stage's controller does not answer. Check its cable and its power.")

    def _take(self) -> Any:
        """Return the next message; None may also mean that half of one has come."""
        if message := next(self._messages, None):
            self._done |= message.msg == self._awaited
            self._stopped |= message.msg == "mot_move_stopped"
        return message


@contextmanager
def _lost_on_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DeviceLost("The connection to the stage was lost. Check its cable and its power.") from error
