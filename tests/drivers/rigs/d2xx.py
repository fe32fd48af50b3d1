"""The controls of the stand-in for FTDI's library, which the real ftd2xx loads."""

import ctypes
import importlib.util
import re
from pathlib import Path

from tests.drivers.rigs.scene import compile_library


def build(folder):
    """ftd2xx looks up every function as it is imported, so those that do not matter here just succeed."""
    bindings = Path(importlib.util.find_spec("ftd2xx").origin).with_name("_ftd2xx_linux.py").read_text()
    names = set(re.findall(r"\]\.(FT_\w+)", bindings))
    (rest := folder / "rest.c").write_text(
        "".join(f"__attribute__((weak)) long {name}(void) {{ return 0; }}\n" for name in names)
    )
    library = compile_library("ftd2xx.c", folder / "libftd2xx.so", rest, "-Wl,-soname,libftd2xx.so")
    return ctypes.CDLL(str(library))  # once it is loaded, its bare name finds it


class D2xxRig:
    def __init__(self, library, controller):
        for name, text in (("rig_path", controller.port), ("rig_serial", str(controller.serial))):
            ctypes.memmove(
                ctypes.addressof(ctypes.c_char.in_dll(library, name)), text.encode() + b"\0", len(text) + 1
            )
        self.held, self.open = (ctypes.c_int.in_dll(library, name) for name in ("rig_held", "rig_open"))
        self.held.value = 0
