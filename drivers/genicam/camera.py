"""A GenICam camera, set to give raw frames."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from drivers.common.acquisition import DamagedFrame, StreamingCamera
from drivers.common.limits import SMALLEST_SIDE, covering_region, within
from drivers.common.vendor import import_vendor
from drivers.errors import DeviceError, DeviceLost
from drivers.genicam import producers
from drivers.genicam.features import BEFORE_THE_FORMAT, RAW_SETTINGS, Features, gain_is_factor
from drivers.genicam.formats import choose_format, decode, deeper_but_unknown, raw_format
from drivers.protocols import CameraInfo
from drivers.setup import CameraSetup
from recon.capture import Pixels
from recon.settings import Region

log = logging.getLogger(__name__)


class GenICamCamera(StreamingCamera):
    def __init__(self, setup: CameraSetup) -> None:
        self._core = producers.harvesters()
        self._gentl = import_vendor("genicam.gentl", producers.INSTALL_HARVESTERS)
        self._genapi = import_vendor("genicam.genapi", producers.INSTALL_HARVESTERS)
        self._damaged = False
        with ExitStack() as stack, self._explained():
            self._camera, self._listing = stack.enter_context(
                producers.acquirer(setup.producer, setup.serial)
            )
            self._features = Features(self._camera.remote_device.node_map)
            self._configure(setup.bit_depth)
            self._report_damage()
            self._open = stack.pop_all()

    def set_exposure(self, exposure_s: float) -> None:
        exposure_s = within("exposure", exposure_s, self.info.exposure_range_s, "ms")
        with self._changing():
            self._features.set_nearest(self._exposure_node(), exposure_s * 1e6)

    def set_gain(self, gain_db: float) -> None:
        gain_db = within("gain", gain_db, self.info.gain_range_db, "dB")
        with self._changing():
            node = self._features.node("Gain")
            self._features.set_nearest(node, 10 ** (gain_db / 20) if gain_is_factor(node) else gain_db)

    def set_region(self, region: Region | None) -> None:
        features = self._features
        with self._changing():
            sizes = [features.node(name) for name in ("Height", "Width")]
            y, x = (features.node(name) for name in ("OffsetY", "OffsetX"))
            rows, columns = self._sensor_shape
            region = covering_region(
                region,
                self._sensor_shape,
                (y.inc if features.writable(y) else rows, x.inc if features.writable(x) else columns),
                (sizes[0].inc, sizes[1].inc),
                (max(sizes[0].min, SMALLEST_SIDE), max(sizes[1].min, SMALLEST_SIDE)),
            )
            # Offsets go to zero first, since each limits its size and is limited by it.
            steps = ("OffsetX", 0), ("OffsetY", 0), ("Width", region.width), ("Height", region.height)
            for name, value in (*steps, ("OffsetX", region.x), ("OffsetY", region.y)):
                features.offer(name, value)
        if self.info.region != region:
            raise DeviceError("This camera does not take that region.")

    def close(self) -> None:
        if self._closed:
            return
        with self._open, suppress(DeviceError), self._explained():
            try:
                self._pause()
            finally:
                self._closed = True
            if self._triggered:
                self._features.offer("TriggerMode", "Off")  # or the next program would see no frames

    def _configure(self, bit_depth: int | None) -> None:
        features = self._features
        for name in BEFORE_THE_FORMAT:
            features.offer(name, RAW_SETTINGS[name])
        if any(features.node(name) is None for name in ("PixelFormat", "Width", "Height")):
            raise DeviceError("This device has no image size or pixel format, so it is no camera.")
        node = features.node("PixelFormat")
        self._format = choose_format(node.symbolics, node.value, bit_depth)
        if not features.offer("PixelFormat", self._format.name):
            raise DeviceError(f"The camera does not take the pixel format {self._format.name}.")
        self._format_names = {entry.value: entry.symbolic for entry in node.entries}  # with the maker's own
        details, warnings = features.switch_processing_off()  # some of it exists only in some formats
        gains, gain_warnings = features.neutralise_gains()
        self._details, self._warnings = details | gains, warnings + gain_warnings
        if bit_depth is None and (unknown := deeper_but_unknown(node.symbolics, self._format)):
            self._warnings.append(
                f"It runs at {self._format.bit_depth} bits, as {unknown[0]} cannot be read."
            )
        features.offer("OffsetX", 0)
        features.offer("OffsetY", 0)
        rows, columns = (
            size.max - (size.max - size.min) % size.inc if features.writable(size) else size.value
            for size in (features.node("Height"), features.node("Width"))
        )
        self._sensor_shape = rows, columns
        self._triggered = features.use_software_trigger()
        self._read_back()

    def _report_damage(self) -> None:
        """`try_fetch` gives None for a timeout and for an incomplete buffer; this callback tells which."""
        callback = self._core.Callback()
        callback.emit = lambda context: setattr(self, "_damaged", True)
        self._camera.add_callback(self._camera.Events.INCOMPLETE_BUFFER, callback)

    def _exposure_node(self) -> Any:
        return self._features.node("ExposureTime", "ExposureTimeAbs")

    def _read_back(self) -> None:
        features = self._features
        exposure_s = exposure_range_s = gain_db = gain_range_db = None
        if (exposure := self._exposure_node()) is not None:
            exposure_s = exposure.value / 1e6
            exposure_range_s = (
                (exposure.min / 1e6, exposure.max / 1e6) if features.writable(exposure) else None
            )
        if (gain := features.node("Gain")) is not None:
            gain_db, low, high = (
                20 * math.log10(value) if gain_is_factor(gain) else float(value)
                for value in (gain.value, gain.min, gain.max)
            )
            gain_range_db = (low, high) if features.writable(gain) else None
        pitch_um = features.get("SensorPixelWidth")
        self.info = CameraInfo(
            model=self._listing.model,
            serial=self._listing.serial,
            sensor_shape=self._sensor_shape,
            region=Region(*(features.get(name, 0) for name in ("OffsetX", "OffsetY", "Width", "Height"))),
            bit_depth=self._format.bit_depth,
            bayer_pattern=self._format.bayer_pattern,
            exposure_s=exposure_s,
            exposure_range_s=exposure_range_s,
            gain_db=gain_db,
            gain_range_db=gain_range_db,
            pitch_m=pitch_um and pitch_um / 1e6,
            details={
                "pixel format": self._format.name,
                "trigger": "software" if self._triggered else "free-running",
                **self._details,
            },
            warnings=tuple(self._warnings),
        )

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._explained():
            self._pause()
            yield
            self._read_back()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        genapi = self._genapi
        try:
            yield
        except (genapi.AccessException, genapi.InvalidArgumentException, genapi.OutOfRangeException) as error:
            raise DeviceError(f"The camera refused a setting: {str(error).split(' : ')[0]}") from error
        except producers.library_errors() as error:
            log.warning("GenICam failure: %s", error)
            raise DeviceLost(
                "The connection to the camera was lost. Check its cable and its power."
            ) from error

    def _start(self) -> None:
        with self._explained():
            self._camera.start()

    def _stop(self) -> None:
        with self._explained():
            self._camera.stop()

    def _trigger(self) -> None:
        with self._explained():
            self._features.execute("TriggerSoftware")

    def _fetch(self, timeout_s: float) -> Pixels | None:
        self._damaged = False
        with self._explained():
            buffer = self._camera.try_fetch(timeout=timeout_s, is_raw=True)
            if buffer is None:
                if self._damaged:
                    raise DamagedFrame
                return None
            try:
                return self._decoded(buffer)
            finally:
                buffer.parent.queue_buffer(buffer)

    def _decoded(self, buffer: Any) -> Pixels:
        def fact(name: str, default: Any) -> Any:
            try:
                return getattr(buffer, name)
            except self._gentl.IoException:
                raise
            except self._gentl.GenericException:  # producers refuse an optional query with all sorts of codes
                return default

        code = fact("pixel_format", None)
        name = self._core.dict_by_ints.get(code) or self._format_names.get(code, "")
        form = self._format if code is None else raw_format(name)
        if form is None:
            raise DeviceError("The camera sends a pixel format that is neither mono nor raw Bayer.")
        if form != self._format:  # what arrives counts, not what the camera agreed to
            self._warnings.append(f"It sends {form.name}, though it was set to {self._format.name}.")
            self._format = form
            self._read_back()
        region = self.info.region
        data = np.frombuffer(buffer.raw_buffer, np.uint8, offset=fact("image_offset", 0))
        return decode(
            data,
            form,
            (fact("height", 0) or region.height, fact("width", 0) or region.width),
            fact("padding_x", 0),
        )
