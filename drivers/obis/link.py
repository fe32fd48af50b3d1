"""The conversation with an OBIS on one serial port, which the heads behind a controller share."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from drivers.common.ports import cannot_open
from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError, DeviceLost

INSTALL_PYVISA = "OBIS lasers need pyvisa and pyvisa-py: run `pip install pyvisa pyvisa-py`."
REPLY_S = 1.0
PAUSE_S = 0.01
"""After a command that may get no reply, so that the next does not run into it."""
ERRORS = {
    "-100": "it does not know the command",
    "-102": "the command's syntax is wrong",
    "-109": "a value is missing",
    "-220": "the value is out of range",
    "-221": "it conflicts with another setting",
    "-241": "that part of the laser is not available",
}

_registry_lock = threading.Lock()
_open_links: dict[str, "Link"] = {}


def resource_name(port: str) -> str:
    return f"ASRL{re.sub(r'(?i)^COM(?=[0-9]+$)', '', port)}::INSTR"


class Link:
    """Get one from `Link.to(port)`, and `release` it once."""

    @staticmethod
    def to(port: str) -> "Link":
        key = os.path.realpath(port) if os.name == "posix" else port.upper()
        with _registry_lock:
            if (link := _open_links.get(key)) and link._answers():
                link._users += 1
            else:
                link = _open_links[key] = Link(port, key)
            return link

    def __init__(self, port: str, key: str) -> None:
        self.port, self._key, self._users = port, key, 1
        self._lock = threading.RLock()
        self._lost = False
        self._visa = import_vendor("pyvisa", INSTALL_PYVISA)
        import_vendor("pyvisa_py", INSTALL_PYVISA)
        try:
            self._resource = self._visa.ResourceManager("@py").open_resource(resource_name(port))
        except (OSError, ValueError, self._visa.Error) as error:
            cause = error if isinstance(error, OSError) else OSError()
            raise cannot_open(port, cause, "Coherent Connection") from error
        try:
            self._greet()
        except BaseException:
            self._close()
            raise

    def release(self) -> None:
        with _registry_lock:
            self._users -= 1
            if not self._users:
                self._close()
                if _open_links.get(self._key) is self:
                    del _open_links[self._key]

    def ask(self, command: str) -> str:
        """Send a command or query, and return what came before its OK."""
        with self._lock, self._lost_on_failure():
            try:
                *lines, last = self._exchange(command)
            except TimeoutError:
                self._synchronise()
                *lines, last = self._exchange(command)
        if last != "OK":
            code = last.removeprefix("ERR")
            raise DeviceError(f"The laser refused {command}: {ERRORS.get(code, f'error {code}')}.")
        return lines[-1] if lines else ""

    def _greet(self) -> None:
        resource = self._resource
        try:  # Linux would let a second program in; VISA has no attribute for pyserial's lock
            resource.visalib.sessions[resource.session].interface.exclusive = True
        except OSError as error:
            raise cannot_open(self.port, error, "Coherent Connection") from error
        try:
            with self._lost_on_failure():
                resource.baud_rate, resource.encoding, resource.timeout = 115200, "latin-1", REPLY_S * 1e3
                resource.write_termination, resource.read_termination = "\r\n", "\n"
                if is_obis := "obis" in (name := self._name()).lower():
                    for command in ("SYST:COMM:HAND ON", "SYST:COMM:PROM OFF"):
                        resource.write(command)
                        time.sleep(PAUSE_S)
                    self._synchronise()
        except DeviceLost:
            raise DeviceError(
                f"No OBIS answers on {self.port}. Check the port and the laser's power."
            ) from None
        if not is_obis:
            raise DeviceError(f"{self.port} has no OBIS, but {name}.")

    def _name(self) -> str:
        """Ask what it is, which changes nothing and works with the handshake on or off.

        Coherent's meters and other lasers share the USB vendor and the commands, and their settings persist.
        """
        self._resource.write("")  # ends any command that an interrupted program left half sent
        time.sleep(PAUSE_S)
        self._resource.write("*IDN?")
        deadline = time.monotonic() + 2 * REPLY_S
        while "coherent" not in (line := self._line(deadline)).lower():
            pass
        return line

    def _answers(self) -> bool:
        with suppress(DeviceError):
            self.ask("*IDN?")
        return not self._lost

    def _synchronise(self) -> None:
        """Read up to replies that can be recognised, so that no late one is taken for the next answer.

        The mark is its name twice and then something else, since one name could be a late reply itself.
        """
        self._resource.flush(self._visa.constants.BufferOperation.discard_read_buffer)
        deadline = time.monotonic() + 2 * REPLY_S
        unsent, names = ["*IDN?", "*IDN?", "SYST:ERR:CLE"], [""]
        while [bool(name) for name in names[-3:]] != [True, True, False]:
            if unsent:
                self._resource.write(unsent.pop(0))
            names.append(next((line for line in self._reply(deadline) if "coherent" in line.lower()), ""))
        self.identity = names[-2]

    def _exchange(self, command: str) -> list[str]:
        self._resource.write(command)
        return self._reply(time.monotonic() + REPLY_S)

    def _reply(self, deadline: float) -> list[str]:
        """Return the lines up to and including OK or ERR."""
        lines = [self._line(deadline)]
        while not (lines[-1] == "OK" or lines[-1].startswith("ERR")):
            lines.append(self._line(deadline))
        return lines

    def _line(self, deadline: float) -> str:
        """Return the next line that holds more than the prompt."""
        while time.monotonic() <= deadline:
            try:
                if line := self._resource.read_raw().decode("latin-1").strip("> \r\n\0"):
                    return str(line)
            except self._visa.VisaIOError as error:
                if error.error_code != self._visa.constants.StatusCode.error_timeout:
                    raise
        raise TimeoutError

    @contextmanager
    def _lost_on_failure(self) -> Iterator[None]:
        """A missing port comes as pyserial's or termios' error, not as VISA's. It is closed at once."""
        try:
            yield
        except Exception as error:
            self._close()
            raise DeviceLost("The laser does not answer. Check its cable and its power.") from error

    def _close(self) -> None:
        with self._lock:
            if not self._lost:
                self._lost = True
                session = self._resource.session
                with suppress(OSError, self._visa.Error):
                    self._resource.close()
                self._resource.visalib.sessions.pop(session, None)  # pyvisa-py would keep it for ever
