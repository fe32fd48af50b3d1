"""Open the device that a setup names. Its vendor's library is imported only then."""

from contextlib import ExitStack

from drivers.common.stage import GuardedStage
from drivers.genicam.camera import GenICamCamera
from drivers.kinesis.controller import Controller
from drivers.obis.laser import Obis
from drivers.protocols import Camera, Laser, Stage
from drivers.setup import CameraSetup, LaserSetup, StageSetup
from drivers.simulated import Bench
from drivers.simulated.devices import SimulatedCamera, SimulatedLaser, SimulatedMotor
from drivers.ueye.camera import UEyeCamera


def open_camera(setup: CameraSetup, bench: Bench | None = None) -> Camera:
    """Open a camera and apply its settings. Simulated devices that share a `bench` act on each other."""
    camera: Camera
    if setup.driver == "simulated":
        camera = SimulatedCamera(bench or Bench())
    else:
        camera = GenICamCamera(setup) if setup.driver == "genicam" else UEyeCamera(setup)
    with ExitStack() as on_failure:
        on_failure.callback(camera.close)
        camera.set_region(setup.region)
        if setup.gain_db is not None and camera.info.gain_range_db:
            camera.set_gain(setup.gain_db)
        if setup.exposure_s is not None and camera.info.exposure_range_s:
            camera.set_exposure(setup.exposure_s)
        on_failure.pop_all()
    return camera


def open_stage(setup: StageSetup, bench: Bench | None = None) -> Stage:
    """Open a stage without moving it."""
    setup.require_model()
    return GuardedStage(
        SimulatedMotor(bench or Bench()) if setup.driver == "simulated" else Controller(setup), setup
    )


def open_laser(setup: LaserSetup, bench: Bench | None = None) -> Laser:
    """Open a laser without changing its emission."""
    return Obis(setup) if setup.driver == "obis" else SimulatedLaser(bench or Bench(), setup)
