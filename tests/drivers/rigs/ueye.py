"""The controls of the stand-in for IDS's library, which the real pyueye loads."""

import ctypes

import numpy as np

from drivers.setup import CameraSetup
from tests.drivers.rigs.scene import look_at, small_bench

SCENE = ctypes.CFUNCTYPE(None, ctypes.c_double, ctypes.c_int, ctypes.c_void_p)
FIELDS = (
    "rows columns first_pixel mono cameras has_trigger only_mode gamma_sticks high_aligned "
    "unplugged silent busy capture_errors "
    "open allocated clock_mhz sensor_bits automatic hardware_gamma boost gamma hot_pixels mirror colour_gain"
)


class State(ctypes.Structure):
    _fields_ = [("scene", SCENE), *((name, ctypes.c_int) for name in FIELDS.split())]


class UEyeRig:
    def __init__(self, library, bench=None, **state):
        self.bench = bench or small_bench(bayer_pattern="GBRG")
        self.scene = look_at(self.bench)
        self.setup = CameraSetup("ueye")
        self.state = State.in_dll(ctypes.CDLL(str(library)), "rig")
        rows, columns = self.bench.setup.shape
        pattern = self.bench.setup.bayer_pattern
        usual = {"cameras": 1, "has_trigger": 1, "first_pixel": "RGB".index(pattern[:1]), "mono": not pattern}
        for name, value in (dict.fromkeys(FIELDS.split(), 0) | usual | state).items():
            setattr(self.state, name, value)
        self.state.rows, self.state.columns = rows, columns
        self.state.scene = self._callback = SCENE(self._expose)

    def _expose(self, exposure_ms, gain_percent, counts_at):
        counts = self.scene(exposure_ms / 1e3, 20 * float(np.log10(gain_percent / 100)))
        ctypes.memmove(counts_at, counts.astype("<u2").tobytes(), 2 * counts.size)

    def unplug(self):
        self.state.unplugged = 1

    def plug_in(self):
        self.state.unplugged = self.state.silent = 0

    @property
    def open_devices(self):
        return self.state.open + self.state.allocated
