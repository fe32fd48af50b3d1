"""A Kinesis controller's messages. The rules of motion are in `drivers.common.stage`."""

import math
import time
from contextlib import closing, suppress
from typing import Any

from drivers.common.ports import Port
from drivers.common.stage import Reading
from drivers.errors import DeviceError, DeviceLost
from drivers.kinesis.link import Link, find_port
from drivers.kinesis.models import BRUSHLESS, CONTROLLERS, DC_SERVO, STAGES, STEPPER
from drivers.protocols import Homing
from drivers.setup import StageSetup

CHANNEL = 1
ENABLE = ABRUPTLY = 1
REVERSE, REVERSE_SWITCH = 2, 1
SWITCH_STOPS_THE_MOTOR = (2, 3)
"""When it makes, or when it breaks. The other modes ignore the switch, or heed it only while homing."""
SWITCHES_SWAPPED = 0x80
STANDSTILL_S = 1.0
"""A motor that stands this long with a reason to has given up; one just told to move may not have started."""


class Controller:
    """Only a brushless motor tells its controller what it is, so the scale comes from the setup."""

    def __init__(self, setup: StageSetup) -> None:
        self._stage, self._drive = setup.stage_model, setup.stage_model.drive
        self._counts_per_m = setup.counts_per_mm * 1e3
        self._awaited = ""  # the message that ends the motion last started
        self._done = self._stopped = False
        self._still_since = 0.0
        self._kind = "KDC101" if setup.driver == "kdc101" else "Kinesis controller"
        port = find_port(self._kind, self._is_of_kind, setup.serial, setup.port)
        self._link = Link(port, self._overhear)
        try:
            self._greet(port, setup.serial)
        except BaseException:
            self.close()
            raise

    def read(self) -> Reading:
        self._link.send("mot_ack_dcstatusupdate")  # without these it falls silent after 50 reports
        request = "mot_req_statusupdate" if self._drive is STEPPER else "mot_req_dcstatusupdate"
        status = self._link.ask(request, CHANNEL)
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

    def homing(self) -> Homing:
        if self._drive is BRUSHLESS:  # it seeks a mark on its own encoder, by a routine of its own
            return Homing(downwards=False)
        home = self._link.ask("mot_req_homeparams", CHANNEL)
        switches = self._link.ask("mot_req_limswitchparams", CHANNEL)
        velocity_m_per_s = home.home_velocity / (self._counts_per_m * self._drive.velocity_unit)
        offset_m = home.offset_distance / self._counts_per_m
        modes = (mode & ~SWITCHES_SWAPPED for mode in (switches.cw_hardlimit, switches.ccw_hardlimit))
        switches_work = all(mode in SWITCH_STOPS_THE_MOTOR for mode in modes)
        faults = {
            "to ignore a limit switch": not switches_work,
            "to home forwards": (home.home_dir, home.limit_switch) != (REVERSE, REVERSE_SWITCH),
            f"to home at {velocity_m_per_s * 1e3:.3g} mm/s": not (
                1e-5 <= velocity_m_per_s <= 2 * self._stage.top_velocity_m_per_s
            ),
            f"to a home offset of {offset_m * 1e3:.3g} mm": not 0 <= offset_m < self._stage.travel_m,
        }
        wrong = " and ".join(fault for fault, found in faults.items() if found)
        refusal = wrong and (
            f"The controller is set {wrong}, which does not suit the {self._stage.name}. "
            "In Kinesis, load that stage's settings and persist them to the device."
        )
        return Homing(True, offset_m, velocity_m_per_s, switches_work, refusal)

    def start_move(self, position_m: float, *, relative: bool) -> None:
        request = "mot_move_relative" if relative else "mot_move_absolute"
        self._begin("mot_move_completed", request, CHANNEL, round(position_m * self._counts_per_m))

    def start_home(self) -> None:
        self.read()  # takes in the end of any earlier homing
        self._begin("mot_move_homed", "mot_move_home", CHANNEL)

    def set_velocity(self, velocity_m_per_s: float) -> None:
        acceleration = self._stage.acceleration_m_per_s2 * self._counts_per_m * self._drive.acceleration_unit
        velocity = velocity_m_per_s * self._counts_per_m * self._drive.velocity_unit
        self._link.send("mot_set_velparams", CHANNEL, 0, round(acceleration), round(velocity))

    def halt(self) -> None:
        self._link.send("mot_move_stop", CHANNEL, ABRUPTLY)

    def close(self) -> None:
        self._link.close()

    def _is_of_kind(self, serial: str) -> bool:
        return serial[:2] in CONTROLLERS and self._kind in (
            "Kinesis controller",
            CONTROLLERS[serial[:2]].name,
        )

    def _greet(self, port: Port, serial: str) -> None:
        link, kind, stage = self._link, self._kind, self._stage
        try:
            link.send("hw_stop_updatemsgs")  # an interrupted program leaves it streaming
            info = link.ask("hw_req_info")
        except DeviceLost:
            raise DeviceError(
                f"No {kind} answers on {port.name}. Check the port, and that it is switched on."
            ) from None
        self.serial = port.serial or str(info.serial_number)  # a KST101 may call itself 26000000
        if not self._is_of_kind(self.serial):
            raise DeviceError(f"The controller on {port.name}, serial {self.serial}, is not a {kind}.")
        name = info.model_number.partition(b"\0")[0].decode("ascii", "replace").strip()
        if serial not in ("", self.serial):
            raise DeviceError(f"The {name} on {port.name} has the serial number {self.serial}, not {serial}.")
        if CONTROLLERS[self.serial[:2]].drive is not stage.drive:
            raise DeviceError(f"A {name} cannot drive the {stage.name}. Choose the stage that it has.")
        if stage.drive is BRUSHLESS and (told := _stage_told(link)) not in ("", stage.name):
            raise DeviceError(f"The {name} drives a {told}, not a {stage.name}.")
        self.model = f"Thorlabs {name} with {stage.name}"
        if stage.actuator_code is not None:
            link.send("mot_set_tssactuatortype", stage.actuator_code)
        link.send("mot_resume_endofmovemsges")
        link.send("mot_set_genmoveparams", CHANNEL, 0)  # its own backlash move knows nothing of our limits

    def _begin(self, awaited: str, request: str, *arguments: int) -> None:
        self._awaited, self._done, self._stopped = awaited, False, False
        self._link.send("mod_set_chanenablestate", CHANNEL, ENABLE)
        self._link.send(request, *arguments)
        self._still_since = time.monotonic()

    def _overhear(self, message: Any) -> None:
        self._done |= message.msg == self._awaited
        self._stopped |= message.msg == "mot_move_stopped"

    def _reason(self, status: Any) -> str:
        if self._drive is DC_SERVO and not status.motor_connected:  # a working KST101 leaves the bit clear
            return "no motor is plugged into the controller"
        if status.motion_error:
            return "the motor is blocked or cannot keep up"
        if status.forward_limit_switch or status.reverse_limit_switch:
            return "it stands at a limit switch"
        return "it was stopped at the controller" if self._stopped else ""


def stage_on(port: Port) -> str:
    """Name the stage that a controller drives. Empty means that it cannot tell, and the operator must."""
    if CONTROLLERS[port.serial[:2]].drive is BRUSHLESS:
        with suppress(DeviceError), closing(Link(port)) as link:
            return _stage_told(link)
    return ""


def _stage_told(link: Link) -> str:
    """It is known by its scale and travel, since Thorlabs has sold one stage under several names."""
    with suppress(DeviceLost):
        axis = link.ask("mot_req_stageaxisparams", CHANNEL)
        for stage in STAGES.values():
            travel_counts = stage.travel_m * 1e3 * stage.counts_per_mm
            same_travel = math.isclose(axis.max_pos - axis.min_pos, travel_counts, rel_tol=0.05)
            if axis.counts_per_unit == stage.counts_per_mm and same_travel:
                return stage.name
    return ""
