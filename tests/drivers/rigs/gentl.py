"""A Bayer camera behind a real GenTL producer.

genicam's viky.cti does the enumeration, the streams, the buffer queues and the events. Hooks give its
devices another node map and put the scene into its buffers. Untriggered, a buffer shows the scene as it was
when the buffer was queued, which is as stale as a real camera's can be.
"""

import ctypes
import importlib.util
import re
import struct
import time
from collections import deque
from pathlib import Path

import numpy as np

from drivers.setup import CameraSetup
from tests.drivers.rigs import node_map
from tests.drivers.rigs.scene import at_depth, compile_library, look_at, small_bench

VIKY = Path(importlib.util.find_spec("genicam").origin).with_name("viky.cti")
HOOK = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_uint64] * 6)
HOOKED = re.findall(r"^HOOKED\((\w+)\)", Path(__file__).with_name("producer.c").read_text(), re.MULTILINE)
ACCESS_DENIED, IO_ERROR, TIMEOUT, NOT_AVAILABLE = -1005, -1010, -1011, -1014
BASLER_COLOUR = {
    "LightSourcePreset": ("Daylight5000K", "Off"),
    "BslLightSourcePreset": ("Daylight5000K", "Off"),
    "LightSourceSelector": ("Daylight", "Off"),
    "BslColorSpace": ("sRgb", "Off"),
    "BslColorSpaceMode": ("sRGB", "RGB"),
}
STRING, UINT64, BOOL8, SIZE = 1, 8, 11, 12
VIKY_SMALL_AND_FAST = ((0x50000000, 100), (0x50000004, 100), (0x50000008, 200))  # width, height, frame rate


def pack(pixels, name, padding):
    """Encode as the PFNC and GigE Vision standards say, bit by bit and apart from the driver's decoder."""
    depth = int(re.search(r"\d+", name)[0])

    def line(values):
        if name.endswith("Packed"):
            pairs = np.append(values, [0] * (values.size % 2)).astype(int).reshape(-1, 2)
            high, low = np.divmod(pairs, 2 ** (depth - 8))
            triples = np.stack([high[:, 0], low[:, 0] + 16 * low[:, 1], high[:, 1]], axis=1)
            return triples.astype(np.uint8).tobytes()[: -(-values.size * 3 // 2)]
        if name.endswith("IDS"):
            each = 8 // (depth - 8)
            groups = np.append(values, [0] * (-values.size % each)).astype(int).reshape(-1, each)
            high, low = np.divmod(groups, 2 ** (depth - 8))
            return np.c_[high, low @ (2 ** (depth - 8)) ** np.arange(each)].astype(np.uint8).tobytes()
        if name.endswith("p"):
            return np.packbits(values[:, None] >> np.arange(depth) & 1, bitorder="little").tobytes()
        return values.astype("u1" if depth == 8 else "<u2").tobytes()

    return b"".join(line(row) + b"\xff" * padding for row in pixels) if padding else line(pixels.ravel())


class Producer:
    """The compiled library. Its hooks go to whichever `GenTlRig` was made last."""

    def __init__(self, folder):
        self.path = compile_library(
            "producer.c", folder / "rig.cti", "-Wl,--no-as-needed", VIKY, f"-Wl,-rpath,{VIKY.parent}"
        )
        viky, self._library = ctypes.CDLL(str(VIKY)), ctypes.CDLL(str(self.path))
        self.viky = {name: HOOK((name, viky)) for name in HOOKED}
        self._hooks = {name: HOOK(lambda *a, name=name: getattr(self.rig, name)(*a)) for name in HOOKED}
        for name, hook in self._hooks.items():
            ctypes.c_void_p.in_dll(self._library, f"hook_{name}").value = ctypes.cast(
                hook, ctypes.c_void_p
            ).value


def _answer(kind_at, value_at, size_at, kind, data):
    if kind_at:
        ctypes.c_int32.from_address(kind_at).value = kind
    if value_at:
        ctypes.memmove(value_at, data, len(data))
    ctypes.c_size_t.from_address(size_at).value = len(data)
    return 0


class GenTlRig:
    def __init__(self, producer, bench=None, formats=None, padding=6, without=(), changed=None):
        self._viky, producer.rig = producer.viky, self
        self.bench = bench or small_bench()
        self.scene = look_at(self.bench)
        order = self.bench.setup.bayer_pattern[:2]
        formats = formats or ["RGB8", "Mono8", f"Bayer{order}8", f"Bayer{order}12p", f"Bayer{order}12"]
        features = node_map.features_of(self.bench.setup.shape, formats) | (changed or {})
        self.features = {
            name: feature for name, feature in features.items() if not name.startswith(tuple(without))
        }
        self._xml = producer.path.with_name("rig.xml")
        self.describe()
        self.setup = CameraSetup("genicam", serial="1", producer=str(producer.path))
        self.padding, self.image_offset = padding, 0
        self.sends_format = None
        """What it really sends, whatever it was told."""
        self.hidden_facts = ()
        """BUFFER_INFO commands that the producer does not answer."""
        self.refusal = NOT_AVAILABLE
        self.arming_s = 0.0
        """How long after the start of a stream it ignores triggers."""
        self.denied_triggers, self._started = 0, 0.0
        self.incomplete = self.lost_triggers = self.open_devices = 0
        self.unplugged = self.silent = self.busy = False
        self._values, self._exposed, self._triggered, self._facts = {}, {}, deque(), {}

    def describe(self):
        """Publish `features`, for the next connection."""
        self._xml.write_text(node_map.node_map_xml(self.features, self.bench.setup.shape))

    def unplug(self):
        self.unplugged = True

    def plug_in(self):
        self.unplugged = self.silent = False

    def value(self, name, selected=None):
        feature = self.features[name]
        selected = selected or (feature.selected_by and self.value(feature.selected_by))
        return self._values.get((name, selected), feature.value)

    def _waits_for(self, trigger):
        return "TriggerMode" in self.features and self.value("TriggerMode", trigger) == "On"

    def _expose(self):
        exposure_us = next(
            (self.value(name) for name in self.features if name.startswith("ExposureTime")), 5e3
        )
        if "GainSelector" in self.features:  # factors, as IDS has them
            counts = self.scene(exposure_us / 1e6, 20 * np.log10(self.value("Gain", "AnalogAll"))).copy()
            counts[::2, ::2] = np.minimum(counts[::2, ::2] * self.value("Gain", "DigitalRed"), 4095)
        else:
            counts = self.scene(exposure_us / 1e6, self.value("Gain") if "Gain" in self.features else 0)
        if any(self.value(name) not in ("Off", "RGB") for name in BASLER_COLOUR if name in self.features):
            counts = (4095 * (counts / 4095) ** 0.4).astype(np.uint16)
        x, y, width, height = map(self.value, ("OffsetX", "OffsetY", "Width", "Height"))
        return counts[y : y + height, x : x + width]

    # The hooks, named as in the GenTL standard.

    def GCGetPortURLInfo(self, port, index, command, kind_at, value_at, size_at):
        url, size = ctypes.create_string_buffer(512), ctypes.c_size_t(512)
        kind = ctypes.c_int32()
        self._viky["GCGetPortURLInfo"](port, index, 0, *map(ctypes.addressof, (kind, url, size)))
        if command & 0xFFFF == 0 and b"Remotedevice" in url.value:
            for address, value in VIKY_SMALL_AND_FAST:
                data, size = ctypes.c_uint32(value), ctypes.c_size_t(4)
                self._viky["GCWritePort"](port, address, ctypes.addressof(data), ctypes.addressof(size), 0, 0)
            return _answer(kind_at, value_at, size_at, STRING, self._xml.as_uri().encode() + b"\0")
        return self._viky["GCGetPortURLInfo"](port, index, command, kind_at, value_at, size_at)

    def _feature_at(self, address):
        index = (address - node_map.BASE) // 8
        return list(self.features.items())[index] if 0 <= index < len(self.features) else (None, None)

    def GCReadPort(self, port, address, data_at, *rest):
        name, feature = self._feature_at(address)
        if name is None:
            return self._viky["GCReadPort"](port, address, data_at, *rest)
        value = feature.choices.get(self.value(name), self.value(name))
        ctypes.memmove(data_at, struct.pack("<d" if isinstance(value, float) else "<q", value or 0), 8)
        return IO_ERROR if self.unplugged else 0

    def GCWritePort(self, port, address, data_at, *rest):
        name, feature = self._feature_at(address)
        if self.unplugged:
            return IO_ERROR
        if name is None:
            self._triggered.clear()
            self._started = time.monotonic()
            return self._viky["GCWritePort"](port, address, data_at, *rest)
        if name == "TriggerSoftware":
            if self.denied_triggers:
                self.denied_triggers -= 1
                return ACCESS_DENIED
            if time.monotonic() < self._started + self.arming_s:
                return 0
            if self.lost_triggers:
                self.lost_triggers -= 1
            elif self.value("TriggerSource", "FrameStart") == "Software":
                self._triggered.append(self._expose())
            return 0
        (value,) = struct.unpack(
            "<d" if isinstance(feature.value, float) else "<q", ctypes.string_at(data_at, 8)
        )
        names = {code: entry for entry, code in feature.choices.items()}
        self._values[name, feature.selected_by and self.value(feature.selected_by)] = names.get(value, value)
        return 0

    def IFOpenDevice(self, *arguments):
        if self.unplugged or self.busy:
            return ACCESS_DENIED if self.busy else IO_ERROR
        code = self._viky["IFOpenDevice"](*arguments)
        self.open_devices += code == 0
        return code

    def DevClose(self, *arguments):
        self.open_devices -= 1
        self._exposed.clear()
        return self._viky["DevClose"](*arguments) or (IO_ERROR if self.unplugged else 0)

    def DSQueueBuffer(self, stream, buffer, *rest):
        self._stream = stream
        self._exposed[buffer] = None if self._waits_for("FrameStart") else self._expose()
        return self._viky["DSQueueBuffer"](stream, buffer, *rest)

    def EventGetData(self, event, data_at, *rest):
        if self.unplugged:
            return IO_ERROR
        if code := self._viky["EventGetData"](event, data_at, *rest):
            return code
        buffer = ctypes.c_uint64.from_address(data_at).value
        waits = self._waits_for("AcquisitionStart") or (self._waits_for("FrameStart") and not self._triggered)
        if self.silent or waits:
            self._viky["DSQueueBuffer"](self._stream, buffer, 0, 0, 0, 0)
            return TIMEOUT
        self._fill(buffer, self._triggered.popleft() if self._triggered else self._exposed[buffer])
        return 0

    def _fill(self, buffer, counts):
        name = self.sends_format or self.value("PixelFormat")
        damaged, self.incomplete = self.incomplete > 0, max(self.incomplete - 1, 0)
        data = pack(at_depth(counts * (not damaged), int(re.search(r"\d+", name)[0])), name, self.padding)
        kind, base, size = ctypes.c_int32(), ctypes.c_uint64(), ctypes.c_size_t(8)
        self._viky["DSGetBufferInfo"](self._stream, buffer, 0, *map(ctypes.addressof, (kind, base, size)))
        ctypes.memmove(base.value + self.image_offset, data, len(data))
        sizes = {10: counts.shape[1], 11: counts.shape[0], 14: self.padding, 18: self.image_offset}
        self._facts = {command: (SIZE, struct.pack("N", value)) for command, value in sizes.items()}
        self._facts[7] = BOOL8, bytes([damaged])
        self._facts[20] = UINT64, struct.pack("Q", node_map.FORMAT_CODES[name])

    def DSGetBufferInfo(self, stream, buffer, command, *answer_at):
        if command & 0xFFFF in self.hidden_facts:
            return self.refusal
        if fact := self._facts.get(command & 0xFFFF):
            return _answer(*answer_at, *fact)
        return self._viky["DSGetBufferInfo"](stream, buffer, command, *answer_at)
