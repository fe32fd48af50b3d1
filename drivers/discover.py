"""Looking for the real devices that are attached. Nothing is moved or switched."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from drivers.common.limits import choose_by_serial
from drivers.common.ports import usb_ports
from drivers.errors import DeviceError
from drivers.genicam import producers
from drivers.kinesis import link as kinesis
from drivers.kinesis.controller import stage_on
from drivers.kinesis.models import CONTROLLERS, stages_for
from drivers.obis import head as obis
from drivers.setup import CameraSetup, Devices, LaserSetup, StageSetup, laser_name
from drivers.ueye import library as ueye
from recon.errors import InputError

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
        self,
        old: Devices,
        wavelengths_m: Sequence[float],
        camera: str = "",
        stage: str = "",
        stage_model: str = "",
        ask_model: Callable[[Found[StageSetup]], str] = lambda controller: "",
    ) -> Devices:
        """Make a rig of what was found, by serial number where there is a choice.

        A device that `old` has too keeps its settings. So does one that was not found: it may only be off.
        `ask_model` names the stage of a new controller that cannot tell, unless `stage_model` does.
        """
        if old.simulated:
            old = Devices(_pick("camera", self.cameras, camera).setup, None, ())
        new_camera = self._camera(old.camera, camera)
        new_stage = old.stage
        if self.stages or stage:
            found = _pick("stage", self.stages, stage, old.stage.serial if old.stage else "")
            new_stage = _stage(old.stage, found, stage_model, ask_model)
        elif stage_model:
            raise DeviceError(kinesis.not_found())
        lasers = []
        for wavelength_m in wavelengths_m:
            laser = old.laser(wavelength_m)
            if candidates := self.lasers_at(wavelength_m):
                name = f"{laser_name(wavelength_m)} laser"
                new = _pick(name, candidates, "", laser.serial if laser else "").setup
                laser = replace(new, power_w=laser.power_w) if laser and laser.serial == new.serial else new
            lasers += [laser] if laser else []
        return Devices(new_camera, new_stage, tuple(lasers))

    def _camera(self, old: CameraSetup, serial: str) -> CameraSetup:
        """IDS peak lists uEye cameras too, and producers overlap, so a camera may be found twice."""
        new = _pick("camera", self.cameras, serial, old.serial).setup
        ways = [one.setup for one in self.cameras if one.setup.serial == new.serial]
        files = [way.producer for way in ways if old.is_same_camera(way)]
        if not files:
            return old if old.serial == new.serial else new
        return replace(old, serial=new.serial, producer=old.producer if old.producer in files else files[0])


def _pick(kind: str, found: Sequence[Found[S]], serial: str, old_serial: str = "") -> Found[S]:
    serials = [one.setup.serial for one in found]
    return found[choose_by_serial(kind, serials, serial or old_serial * (old_serial in serials))]


def _stage(
    old: StageSetup | None,
    found: Found[StageSetup],
    model: str,
    ask_model: Callable[[Found[StageSetup]], str],
) -> StageSetup:
    """Soft limits outlast a change of controller, but not a change of stage."""
    serial, model = found.setup.serial, model or found.setup.model
    if not model and old and old.serial in ("", serial) and old.stage_model.name in stages_for(serial):
        model = old.stage_model.name
    model = model or ask_model(found)
    if model and model not in stages_for(serial):
        raise InputError(
            f"The controller {serial} drives one of {', '.join(stages_for(serial))}, not {model}."
        )
    if old and old.stage_model.name == model:
        return old.on_controller(serial)
    return StageSetup("kinesis", serial, model=model)


def discover(producer: str = "") -> Discovery:
    """Search with every driver. This takes seconds, and a GigE producer broadcasts on its networks."""
    found = Discovery()

    @contextmanager
    def noting_failure() -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            found.notes.append(str(error))

    with noting_failure():  # first, as the driver made for them is the better one
        for model, serial, _ in ueye.list_cameras():
            found.cameras.append(Found(f"{model}, serial {serial} (uEye)", CameraSetup("ueye", serial)))
    with noting_failure():
        for model, serial, file in producers.list_cameras(producer, found.notes.append):
            found.cameras.append(
                Found(f"{model}, serial {serial} (GenICam)", CameraSetup("genicam", serial, file))
            )
    with noting_failure():
        for controller in kinesis.list_controllers():
            serial, model = controller.serial, stage_on(controller)
            label = f"Thorlabs {CONTROLLERS[serial[:2]].name}, serial {serial}, on {controller.name}"
            found.stages.append(Found(label, StageSetup("kinesis", serial, model=model)))
        if not found.stages:
            found.notes.append(kinesis.not_found())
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
