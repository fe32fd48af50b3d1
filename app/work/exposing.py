"""How a time-lapse gets each frame out of an instrument that nobody is watching."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from app.instrument import Instrument
from app.instrument.laser import LaserOwner
from app.work.series import Plan
from drivers.errors import DeviceError, Stopped
from drivers.setup import laser_name
from recon.capture import Capture
from recon.errors import InputError
from recon.settings import Region

_log = logging.getLogger(__name__)

LONGEST_PATIENCE_S = 60.0
UNPACED_PATIENCE_S = 5.0
"""Without an interval, this is also what keeps a dropout from using up the whole plan at once."""
RETRY_S = 0.1


@contextmanager
def unattended(
    instrument: Instrument, take: Callable[[], Capture], plan: Plan, stop: threading.Event
) -> Iterator[Callable[[], Capture]]:
    """Keep the computer awake and the light as it is, and yield a `take` that sits out a dropout.

    If the recording ends by itself, the lasers that were switched on here go off: nobody may be there.
    """
    from wakepy import keep

    if plan.lasers_per_frame and not instrument.lasers:
        raise InputError("This rig has no lasers that DuoHolo can switch.")
    patience_s = min(plan.interval_s / 2, LONGEST_PATIENCE_S) or UNPACED_PATIENCE_S
    delivered = False

    def attempt() -> Capture:
        if not plan.lasers_per_frame:
            return take()
        try:
            for switching in [laser.switch(True) for laser in instrument.lasers]:
                while wait([switching], RETRY_S).not_done:
                    if stop.is_set():
                        raise Stopped("The recording was stopped before the lasers had lit.")
                switching.result()
            return take()
        finally:
            _switch_off(instrument.lasers)

    def patiently() -> Capture:
        nonlocal delivered
        deadline = time.monotonic() + patience_s
        while True:
            try:
                capture, delivered = attempt(), True
            except DeviceError as error:
                if isinstance(error, Stopped) or time.monotonic() > deadline or stop.wait(RETRY_S):
                    raise
            else:
                return capture

    with keep.running(on_fail="pass") as wakefulness:
        if not wakefulness.active:
            _log.warning("This desktop cannot be kept awake. Turn its automatic suspend off.")
        for laser in instrument.lasers:
            laser.keep_lit = True
        try:
            yield patiently
        finally:
            for laser in instrument.lasers:
                laser.keep_lit = False
            if delivered and not stop.is_set():
                _switch_off([laser for laser in instrument.lasers if laser.lit_here])


def _switch_off(lasers: Sequence[LaserOwner]) -> None:
    """One that cannot be reached goes off as soon as it can be."""
    for switching in [laser.switch(False) for laser in lasers]:
        if error := switching.exception():
            _log.warning("%s", error)


def set_as_for(instrument: Instrument, earlier: Capture, plan: Plan) -> None:
    """Bring back the exposure, gain, crop and powers of an earlier frame. Nothing moves or lights."""
    devices = earlier.metadata.get("devices", {})
    camera, then = instrument.camera, devices.get("camera", {})
    if (now := camera.info) is None:
        raise DeviceError(f"Camera: {camera.health.message}")
    if then.get("serial", now.serial) != now.serial:
        raise InputError(f"This time-lapse was recorded with another camera, serial {then['serial']}.")
    lit = [(instrument.laser(one["wavelength_m"]), one) for one in devices.get("lasers", []) if one["on"]]
    for laser, one in lit:
        if laser and not (plan.lasers_per_frame or (laser.status and laser.status.on)):
            name = laser_name(one["wavelength_m"])
            raise DeviceError(f"The {name} laser was on for this time-lapse. Switch it on, and resume again.")
    commands: list[Future[Any]] = [laser.set_power(one["set_power_w"]) for laser, one in lit if laser]
    if "region" in then and (region := Region(*then["region"])) != now.region:
        commands.append(camera.set_region(region))
    if then.get("gain_db") not in (None, now.gain_db):
        commands.append(camera.set_gain(then["gain_db"]))
    if then.get("exposure_s") not in (None, now.exposure_s):
        commands.append(camera.set_exposure(then["exposure_s"]))
    for command in commands:
        command.result()
