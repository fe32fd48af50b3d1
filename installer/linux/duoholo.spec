"""PyInstaller's recipe. Commands, solvers and vendors' libraries are imported by name, so they are listed."""

import sys
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

root = Path(SPECPATH).parents[1]
sys.path.insert(0, str(root))
from installer.linux.contents import unneeded_modules
from installer.qt_parts import is_shipped

own = [
    ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    for package in ("app", "drivers", "recon", "resources")
    for file in (root / package).rglob("*.py")
]
whole = ("genicam", "harvesters", "imagecodecs", "pyvisa", "pyvisa_py", "serial", "thorlabs_apt_protocol")
figure_formats = [f"matplotlib.backends.backend_{name}" for name in ("agg", "pdf", "svg")]


def wanted(module):
    return "testsuite" not in module and ".test" not in module


analysis = Analysis(
    [str(root / "installer" / "start.py")],
    pathex=[str(root)],
    hiddenimports=[
        *own,
        *figure_formats,
        *(module for package in whole for module in collect_submodules(package, wanted)),
        "pyueye.ueye",
        "diffusers.models.unets.unet_2d",
        "diffusers.schedulers.scheduling_ddpm",
    ],
    binaries=collect_dynamic_libs("genicam", search_patterns=["*.so", "*.so.*"]),
    datas=[
        (str(root / "resources" / "icons"), "resources/icons"),
        (str(root / "docs"), "resources/manual"),
        *collect_data_files("x3pio"),
        *copy_metadata("duoholo", recursive=True),  # doctor and diffusers read the versions
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
    module_collection_mode={"diffusers": "py"},  # it lists its own files to import them lazily
    excludes=[*unneeded_modules(), "readline", "tkinter"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="duoholo", upx=False)
files = [entry for entry in (*analysis.binaries, *analysis.datas) if is_shipped(Path(entry[0]))]
COLLECT(program, files, name="duoholo", upx=False)
