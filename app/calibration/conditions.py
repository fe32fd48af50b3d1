"""Read today's conditions off the instrument."""

from app.calibration.record import Conditions
from app.instrument import Instrument
from drivers.errors import DeviceError
from drivers.setup import laser_name


def conditions_of(instrument: Instrument) -> Conditions:
    """Return the settings as last read back. It does not wait for any device."""
    camera = instrument.camera.info
    if camera is None:
        raise DeviceError(f"Camera: {instrument.camera.health.message}")
    stage = instrument.stage.status if instrument.stage else None
    stage_info = instrument.stage.info if instrument.stage else None
    return Conditions(
        camera.region,
        camera.bit_depth,
        camera.bayer_pattern,
        camera.exposure_s,
        camera.gain_db,
        stage.position_m if stage else None,
        {
            laser_name(laser.wavelength_m): status.set_power_w if status.lit else 0.0
            for laser in instrument.lasers
            if (status := laser.status)
        },
        stage_info.homing.offset_m if stage_info else None,
    )
