"""Open the device that a setup names. A vendor's library is imported only here, and only when needed."""

from contextlib import ExitStack

from drivers.protocols import Camera, Laser, Stage
from drivers.setup import CameraSetup, LaserSetup, StageSetup
from drivers.simulated import Bench
from drivers.simulated.devices import SimulatedCamera, SimulatedLaser, SimulatedMotor
from drivers.stage import GuardedStage


def open_camera(setup: CameraSetup, bench: Bench | None = None) -> Camera:
    """Open a camera and apply its settings. Simulated devices that share a `bench` act on each other."""
    camera: Camera = SimulatedCamera(bench or Bench())
    with ExitStack() as on_failure:
        on_failure.callback(camera.close)
        camera.set_region(setup.region)
        if setup.gain_db is not None:
            camera.set_gain(setup.gain_db)
        if setup.exposure_s is not None:
            camera.set_exposure(setup.exposure_s)
        on_failure.pop_all()
    return camera


def open_stage(setup: StageSetup, bench: Bench | None = None) -> Stage:
    """Open a stage without moving it."""
    return GuardedStage(SimulatedMotor(bench or Bench()), setup)


def open_laser(setup: LaserSetup, bench: Bench | None = None) -> Laser:
    """Open a laser without changing its emission."""
    return SimulatedLaser(bench or Bench(), setup)
