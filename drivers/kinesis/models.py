"""The controllers and the stages that they drive.

The scales are those of Kinesis, which pylablib and msl-equipment share for steppers and brushless motors.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Drive:
    """A kind of motor, and its controllers' units for one count per second and per second squared."""

    velocity_unit: float
    acceleration_unit: float


def _servo(period_s: float) -> Drive:
    return Drive(65536 * period_s, 65536 * period_s**2)


DC_SERVO, BRUSHLESS, STEPPER = _servo(2048 / 6e6), _servo(102.4e-6), Drive(53.68, 1 / 90.9)


@dataclass(frozen=True)
class ControllerModel:
    name: str
    drive: Drive


CONTROLLERS = {
    "27": ControllerModel("KDC101", DC_SERVO),
    "83": ControllerModel("TDC001", DC_SERVO),
    "26": ControllerModel("KST101 or KST201", STEPPER),
    "28": ControllerModel("KBD101", BRUSHLESS),
}
"""By the first two digits of the serial number."""


@dataclass(frozen=True)
class StageModel:
    name: str
    drive: Drive
    counts_per_mm: float
    travel_m: float
    top_velocity_m_per_s: float
    acceleration_m_per_s2: float
    actuator_code: int | None = None
    """By which a stepper's controller is told what it drives."""


_Z8, _ZST, _ZFS = 34554.96, 2008645.63, 2184533.33

STAGES = {
    model.name: model
    for model in (
        StageModel("MTS25-Z8", DC_SERVO, _Z8, 25e-3, 2.4e-3, 1.5e-3),
        StageModel("MTS50-Z8", DC_SERVO, _Z8, 50e-3, 2.4e-3, 1.5e-3),
        StageModel("Z806", DC_SERVO, _Z8, 6e-3, 2.6e-3, 1.5e-3),
        StageModel("Z812", DC_SERVO, _Z8, 12e-3, 2.6e-3, 1.5e-3),
        StageModel("Z825", DC_SERVO, _Z8, 25e-3, 2.6e-3, 1.5e-3),
        # A stepper that stalls loses count unnoticed, so these go no faster than their defaults.
        StageModel("ZST206", STEPPER, _ZST, 6e-3, 1e-3, 0.5e-3, 0x30),
        StageModel("ZST213", STEPPER, _ZST, 13e-3, 1e-3, 0.5e-3, 0x31),
        StageModel("ZST225", STEPPER, _ZST, 25e-3, 1e-3, 0.5e-3, 0x32),
        StageModel("ZFS06", STEPPER, _ZFS, 6e-3, 1.5e-3, 1e-3, 0x40),
        StageModel("ZFS13", STEPPER, _ZFS, 13e-3, 1.5e-3, 1e-3, 0x41),
        StageModel("ZFS25", STEPPER, _ZFS, 25e-3, 1.5e-3, 1e-3, 0x42),
        # These could go far faster than anybody can press Stop.
        StageModel("DDS050", BRUSHLESS, 2000.0, 50e-3, 10e-3, 50e-3),
        StageModel("DDS100", BRUSHLESS, 2000.0, 100e-3, 10e-3, 50e-3),
    )
}
MTS25 = STAGES["MTS25-Z8"]


def stages_for(serial: str) -> list[str]:
    """Name the stages that the controller with this serial number can drive; all, if it is unknown."""
    controller = CONTROLLERS.get(serial[:2])
    return [name for name, stage in STAGES.items() if controller is None or stage.drive is controller.drive]
