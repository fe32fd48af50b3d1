"""An IDS uEye camera, set to give raw frames."""

import ctypes
import math
from contextlib import ExitStack, suppress
from typing import Any

from drivers.common.acquisition import DamagedFrame, StreamingCamera
from drivers.common.limits import SMALLEST_SIDE, choose_by_serial, covering_region, within
from drivers.errors import DeviceError
from drivers.protocols import CameraInfo
from drivers.setup import CameraSetup
from drivers.ueye.library import Handle, list_cameras, text
from drivers.ueye.processing import switch_processing_off
from recon.capture import Pixels
from recon.settings import Region

BUFFERS = 3
PATTERNS = ("RGGB", "GBRG", "BGGR")
"""By the first pixel: red, green, blue. Green could also be GRBG; GBRG is the UI-3370's flipped RGGB."""


class UEyeCamera(StreamingCamera):
    def __init__(self, setup: CameraSetup) -> None:
        listings = list_cameras()
        self._listing = listings[
            choose_by_serial("uEye camera", [found.serial for found in listings], setup.serial)
        ]
        self._camera = Handle(self._listing)
        self._ueye = self._camera.ueye
        self._stream = ExitStack()
        try:
            self._configure(setup)
        except BaseException:
            self.close()
            raise

    def set_exposure(self, exposure_s: float) -> None:
        exposure_s = within("exposure", exposure_s, self.info.exposure_range_s, "ms")
        self._pause()
        self._write_exposure(exposure_s)
        self._read_back()

    def set_gain(self, gain_db: float) -> None:
        percent = round(100 * 10 ** (within("gain", gain_db, self.info.gain_range_db, "dB") / 20))
        self._pause()
        self._camera.ask("is_SetHWGainFactor", self._ueye.IS_SET_MASTER_GAIN_FACTOR, percent)
        self._read_back()

    def set_region(self, region: Region | None) -> None:
        self._pause()
        ueye, camera = self._ueye, self._camera
        position = camera.command("is_AOI", ueye.IS_AOI_IMAGE_GET_POS_INC, ueye.IS_POINT_2D())
        least = self._size(ueye.IS_AOI_IMAGE_GET_SIZE_MIN)
        region = covering_region(
            region,
            self._sensor_shape,
            (position.s32Y.value, position.s32X.value),
            self._size(ueye.IS_AOI_IMAGE_GET_SIZE_INC),
            (max(least[0], SMALLEST_SIDE), max(least[1], SMALLEST_SIDE)),
        )
        exposure_s = self._exposure_s(ueye.IS_EXPOSURE_CMD_GET_EXPOSURE)
        rectangle = ueye.IS_RECT(s32X=region.x, s32Y=region.y, s32Width=region.width, s32Height=region.height)
        camera.command("is_AOI", ueye.IS_AOI_IMAGE_SET_AOI, rectangle)
        self._write_exposure(exposure_s)  # a new region changes the timing
        self._read_back()

    def close(self) -> None:
        if not self._closed:
            with suppress(DeviceError):
                self._pause()
            self._closed = True
            self._camera.ask("is_ExitCamera")

    def _configure(self, setup: CameraSetup) -> None:
        ueye, camera = self._ueye, self._camera
        self._sensor = sensor = ueye.SENSORINFO()
        camera.call("is_GetSensorInfo", sensor)
        camera.call("is_SetDisplayMode", ueye.IS_SET_DM_DIB)
        self._choose_depth(setup.bit_depth)
        rows = sensor.nMaxHeight.value
        if text(sensor.strSensorName).replace("-", "").startswith("UI337"):
            # Its bottom two rows may be dark, which would read as an opaque edge in the sample.
            step = self._size(ueye.IS_AOI_IMAGE_GET_SIZE_INC)[0]
            rows -= step * math.ceil(2 / step)
        self._sensor_shape = rows, sensor.nMaxWidth.value
        self._still_on = switch_processing_off(camera)
        self._set_pixel_clock(setup.pixel_clock_hz)
        self._triggered = camera.offers("is_SetExternalTrigger", ueye.IS_SET_TRIGGER_SOFTWARE)
        self._read_back()

    def _choose_depth(self, bit_depth: int | None) -> None:
        """RAW16 holds the sensor's 12 bits at the top, so it is shifted down; the others start at bit 0."""
        ueye, camera = self._ueye, self._camera
        for bits in (bit_depth,) if bit_depth else (12, 16, 10, 8):
            mode = getattr(ueye, f"IS_CM_SENSOR_RAW{bits}", None)
            if mode is not None and camera.offers("is_SetColorMode", mode):
                self._mode_bits, self._bit_depth = bits, min(bits, 12)
                break
        else:
            raise DeviceError(f"This camera gives no raw data{f' at {bit_depth} bits' if bit_depth else ''}.")
        if camera.ask("is_SetColorMode", ueye.IS_GET_COLOR_MODE) != mode:
            raise DeviceError("The camera did not change to its raw format.")
        depth = ueye.c_uint(int(getattr(ueye, f"IS_SENSOR_BIT_DEPTH_{self._bit_depth}_BIT")))
        camera.offers(
            "is_DeviceFeature", ueye.IS_DEVICE_FEATURE_CMD_SET_SENSOR_BIT_DEPTH, depth, ueye.sizeof(depth)
        )

    def _set_pixel_clock(self, clock_hz: float | None) -> None:
        """The sensor's gain varies with the clock, so it is set once, and recorded with every capture."""
        ueye, camera = self._ueye, self._camera
        low, high, _ = (
            value.value
            for value in camera.command(
                "is_PixelClock", ueye.IS_PIXELCLOCK_CMD_GET_RANGE, (ueye.c_uint * 3)()
            )
        )
        if clock_hz is None:
            default = camera.command("is_PixelClock", ueye.IS_PIXELCLOCK_CMD_GET_DEFAULT, ueye.c_uint()).value
            clock_mhz = min(max(default, low), high)
        else:
            clock_mhz = round(within("pixel clock", clock_hz, (low * 1e6, high * 1e6), "MHz") / 1e6)
        camera.command("is_PixelClock", ueye.IS_PIXELCLOCK_CMD_SET, ueye.c_uint(clock_mhz))

    def _size(self, command: int) -> tuple[int, int]:
        size = self._camera.command("is_AOI", command, self._ueye.IS_SIZE_2D())
        return size.s32Height.value, size.s32Width.value

    def _exposure_s(self, command: int, exposure_s: float = 0.0) -> float:
        return float(
            self._camera.command("is_Exposure", command, self._ueye.c_double(exposure_s * 1e3)).value / 1e3
        )

    def _frame_times_s(self) -> tuple[float, float]:
        shortest, longest, step = (self._ueye.c_double() for _ in range(3))
        self._camera.call("is_GetFrameTimeRange", shortest, longest, step)
        return shortest.value, longest.value

    def _write_exposure(self, exposure_s: float) -> None:
        """The frame time limits the exposure, so it goes first."""
        shortest_s, longest_s = self._frame_times_s()
        frame_time_s = min(max(1.05 * exposure_s + 1e-3, shortest_s), longest_s)
        self._camera.call("is_SetFrameRate", 1 / frame_time_s, self._ueye.c_double())
        self._exposure_s(self._ueye.IS_EXPOSURE_CMD_SET_EXPOSURE, exposure_s)

    def _gain_db(self, command: int) -> float:
        percent = self._camera.ask("is_SetHWGainFactor", command, 100)
        if percent < 100:
            self._camera.check("is_SetHWGainFactor", percent or self._ueye.IS_NO_SUCCESS)
        return 20 * math.log10(percent / 100)

    def _read_back(self) -> None:
        ueye, camera, sensor = self._ueye, self._camera, self._sensor
        area = camera.command("is_AOI", ueye.IS_AOI_IMAGE_GET_AOI, ueye.IS_RECT())
        clock_mhz = camera.command("is_PixelClock", ueye.IS_PIXELCLOCK_CMD_GET, ueye.c_uint()).value
        has_gain = bool(sensor.bMasterGain.value)
        colour = ord(sensor.nColorMode.value) == ueye.IS_COLORMODE_BAYER
        self.info = CameraInfo(
            model=self._listing.model,
            serial=self._listing.serial,
            sensor_shape=self._sensor_shape,
            region=Region(area.s32X.value, area.s32Y.value, area.s32Width.value, area.s32Height.value),
            bit_depth=self._bit_depth,
            bayer_pattern=PATTERNS[ord(sensor.nUpperLeftBayerPixel.value)] if colour else None,
            exposure_s=self._exposure_s(ueye.IS_EXPOSURE_CMD_GET_EXPOSURE),
            exposure_range_s=(
                self._exposure_s(ueye.IS_EXPOSURE_CMD_GET_EXPOSURE_RANGE_MIN),
                self._frame_times_s()[1],
            ),
            gain_db=self._gain_db(ueye.IS_GET_MASTER_GAIN_FACTOR) if has_gain else None,
            gain_range_db=(0.0, self._gain_db(ueye.IS_INQUIRE_MASTER_GAIN_FACTOR)) if has_gain else None,
            pitch_m=sensor.wPixelSize.value / 1e8 or None,
            details={
                "pixel format": f"RAW{self._mode_bits}",
                "trigger": "software" if self._triggered else "free-running",
                "pixel clock": f"{clock_mhz} MHz",
                **{name: "On" if on else "Off" for name, on in self._still_on.items()},
            },
            warnings=tuple(f"Its {name} stays on." for name, on in self._still_on.items() if on),
        )

    def _start(self) -> None:
        """Each step's undoing goes on a stack that `_stop` unwinds, even if the camera has gone."""
        ueye, camera, undo = self._ueye, self._camera, self._stream.callback
        _, _, width, height = self.info.region
        bits = 8 if self._mode_bits == 8 else 16
        buffers = [(ueye.c_mem_p(), ueye.c_int()) for _ in range(BUFFERS)]
        for memory, number in buffers:
            camera.call("is_AllocImageMem", width, height, bits, memory, number)
            undo(camera.ask, "is_FreeImageMem", memory, number)
        undo(camera.ask, "is_ClearSequence")
        for memory, number in buffers:
            camera.call("is_AddToSequence", memory, number)
        layout = [ueye.c_int() for _ in range(4)]
        camera.call("is_InquireImageMem", *buffers[0], *layout)
        self._layout = [value.value for value in layout]  # width, height, bits, pitch
        camera.call("is_ImageQueue", ueye.IS_IMAGE_QUEUE_CMD_INIT, None, 0)
        undo(camera.ask, "is_ImageQueue", ueye.IS_IMAGE_QUEUE_CMD_EXIT, None, 0)
        undo(camera.ask, "is_StopLiveVideo", ueye.IS_FORCE_VIDEO_STOP)
        if not self._triggered:
            camera.call("is_CaptureVideo", ueye.IS_DONT_WAIT)

    def _stop(self) -> None:
        self._stream.close()

    def _trigger(self) -> None:
        self._camera.call("is_FreezeVideo", self._ueye.IS_DONT_WAIT)

    def _fetch(self, timeout_s: float) -> Pixels | None:
        ueye, camera = self._ueye, self._camera
        memory, number, request = ueye.c_mem_p(), ueye.c_int(), ueye.IMAGEQUEUEWAITBUFFER()
        request.timeout = math.ceil(timeout_s * 1e3)
        request.ppcMem = ctypes.cast(ctypes.pointer(memory), type(request.ppcMem))
        request.pnMemId = ctypes.pointer(number)
        code = camera.ask("is_ImageQueue", ueye.IS_IMAGE_QUEUE_CMD_WAIT, request, ueye.sizeof(request))
        if code == ueye.IS_TIMED_OUT:
            return None
        if code in (ueye.IS_CAPTURE_STATUS, ueye.IS_TRANSFER_ERROR):
            raise DamagedFrame
        camera.check("is_ImageQueue", code)
        try:
            return self._copied(memory)
        finally:
            camera.call("is_UnlockSeqBuf", number, memory)

    def _copied(self, memory: Any) -> Pixels:
        width, height, bits, pitch = self._layout
        rows = self._ueye.get_data(memory, width, height, bits, pitch, False).reshape(height, pitch)
        pixels: Pixels = rows[:, : width * bits // 8].copy().view("u1" if bits == 8 else "<u2")
        return pixels >> 4 if self._mode_bits == 16 else pixels
