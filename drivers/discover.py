"""Looking for the real devices that are attached. Nothing is moved or switched."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from drivers.common.limits import choose_by_serial
from drivers.common.ports import usb_ports
from drivers.errors import DeviceError
from drivers.genicam import producers
from drivers.kinesis import kdc101
from drivers.obis import head as obis
from drivers.setup import CameraSetup, Devices, LaserSetup, StageSetup, laser_name
from drivers.ueye import library as ueye

S = TypeVar("S", CameraSetup, StageSetup, LaserSetup)


@dataclass(frozen=True)
class Found(Generic[S]):
    label: str
    setup: S


@dataclass
class Discovery:
    cameras: list[Found[CameraSetup]] = field(default_factory=list)
    stages: list[Found[StageSetup]] = field(default_factory=list)
    lasers: list[Found[LaserSetup]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What could not be searched, and why."""

    def lasers_at(self, wavelength_m: float) -> list[Found[LaserSetup]]:
        return [laser for laser in self.lasers if laser.setup.serves(wavelength_m)]

    def as_devices(
        self, old: Devices, wavelengths_m: Sequence[float], camera: str = "", stage: str = ""
    ) -> Devices:
        """Make a rig of what was found, by serial number where there is a choice.

        A device that `old` has too keeps its settings. So does one that was not found: it may only be off.
        """
        if old.simulated:
            old = Devices(CameraSetup("genicam"), None, ())
        new_camera = _pick("camera", self.cameras, camera)
        if (new_camera.driver, new_camera.serial) == (old.camera.driver, old.camera.serial):
            new_camera = replace(old.camera, producer=new_camera.producer)
        new_stage = old.stage
        if self.stages or stage:
            found = _pick("stage", self.stages, stage)
            new_stage = replace(old.stage, serial=found.serial) if old.stage else found
        lasers = []
        for wavelength_m in wavelengths_m:
            laser = old.laser(wavelength_m)
            if candidates := self.lasers_at(wavelength_m):
                new = _pick(f"{laser_name(wavelength_m)} laser", candidates, "")
                laser = replace(new, power_w=laser.power_w) if laser and laser.serial == new.serial else new
            lasers += [laser] if laser else []
        return Devices(new_camera, new_stage, tuple(lasers))


def _pick(kind: str, found: Sequence[Found[S]], serial: str) -> S:
    return found[choose_by_serial(kind, [one.setup.serial for one in found], serial)].setup


def discover(producer: str = "") -> Discovery:
    """Search with every driver. This takes seconds, and a GigE producer broadcasts on its networks."""
    found = Discovery()

    @contextmanager
    def noting_failure() -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            found.notes.append(str(error))

    with noting_failure():
        for model, serial, file in producers.list_cameras(producer):
            found.cameras.append(
                Found(f"{model}, serial {serial} (GenICam)", CameraSetup("genicam", serial, file))
            )
    with noting_failure():
        for model, serial, _ in ueye.list_cameras():
            found.cameras.append(Found(f"{model}, serial {serial} (uEye)", CameraSetup("ueye", serial)))
    with noting_failure():
        for port, serial in kdc101.list_controllers():
            found.stages.append(
                Found(f"Thorlabs KDC101, serial {serial}, on {port}", StageSetup("kdc101", serial))
            )
        if not found.stages:
            found.notes.append(kdc101.NOT_FOUND)
    with noting_failure():
        for port, _ in usb_ports(obis.USB_VENDOR):
            with noting_failure():
                for head, info in obis.list_heads(port):
                    where = f"{port}, head {head}" if head else port
                    label = f"{info.model}, {laser_name(info.wavelength_m)}, serial {info.serial}, on {where}"
                    if all(one.setup.serial != info.serial for one in found.lasers):  # a head has USB too
                        found.lasers.append(
                            Found(label, LaserSetup(info.wavelength_m, "obis", info.serial, port, head))
                        )
    return found
