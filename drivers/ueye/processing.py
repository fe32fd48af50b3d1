"""Switching off all that a uEye camera does to its raw data, and reading the state back."""

from drivers.ueye.library import Handle

AUTOMATIC = {
    "auto gain": "GAIN",
    "auto shutter": "SHUTTER",
    "auto frame rate": "FRAMERATE",
    "auto white balance": "WHITEBALANCE",
    "sensor's auto gain": "SENSOR_GAIN",
    "sensor's auto shutter": "SENSOR_SHUTTER",
    "sensor's auto white balance": "SENSOR_WHITEBALANCE",
}


def switch_processing_off(camera: Handle) -> dict[str, bool]:
    """Return whether each function that the camera has is still on."""
    ueye = camera.ueye
    on: dict[str, bool] = {}
    for name, constant in AUTOMATIC.items():
        state, unused = ueye.c_double(0), ueye.c_double(0)
        camera.offers("is_SetAutoParameter", getattr(ueye, f"IS_SET_ENABLE_AUTO_{constant}"), state, unused)
        if camera.offers(
            "is_SetAutoParameter", getattr(ueye, f"IS_GET_ENABLE_AUTO_{constant}"), state, unused
        ):
            on[name] = bool(state.value)

    # These getters return the state in place of a code, so only the "on" value itself means on.
    if camera.offers("is_SetHardwareGamma", ueye.IS_SET_HW_GAMMA_OFF):
        on["hardware gamma"] = (
            camera.ask("is_SetHardwareGamma", ueye.IS_GET_HW_GAMMA) == ueye.IS_SET_HW_GAMMA_ON
        )
    if camera.offers("is_SetGainBoost", ueye.IS_SET_GAINBOOST_OFF):
        on["gain boost"] = camera.ask("is_SetGainBoost", ueye.IS_GET_GAINBOOST) == ueye.IS_SET_GAINBOOST_ON

    gamma = ueye.c_int(100)
    camera.offers("is_Gamma", ueye.IS_GAMMA_CMD_SET, gamma, ueye.sizeof(gamma))
    if camera.offers("is_Gamma", ueye.IS_GAMMA_CMD_GET, gamma, ueye.sizeof(gamma)):
        on["gamma"] = gamma.value != 100

    mode = ueye.c_int()
    camera.offers("is_HotPixel", ueye.IS_HOTPIXEL_DISABLE_CORRECTION, None, 0)
    if camera.offers("is_HotPixel", ueye.IS_HOTPIXEL_GET_CORRECTION_MODE, mode, ueye.sizeof(mode)):
        on["hot-pixel correction"] = mode.value != ueye.IS_HOTPIXEL_DISABLE_CORRECTION

    mirrors = (ueye.IS_SET_ROP_MIRROR_UPDOWN, ueye.IS_SET_ROP_MIRROR_LEFTRIGHT)
    if all([camera.offers("is_SetRopEffect", mirror, 0, 0) for mirror in mirrors]):  # noqa: C419
        on["mirroring"] = camera.ask("is_SetRopEffect", ueye.IS_GET_ROP_EFFECT, 0, 0) != ueye.IS_SET_ROP_NONE

    if camera.offers("is_SetHardwareGain", 0, 0, 0, 0):
        ignored = [ueye.IS_IGNORE_PARAMETER] * 3
        getters = (ueye.IS_GET_RED_GAIN, ueye.IS_GET_GREEN_GAIN, ueye.IS_GET_BLUE_GAIN)
        on["colour gain"] = any(0 < camera.ask("is_SetHardwareGain", get, *ignored) <= 100 for get in getters)
    return on
