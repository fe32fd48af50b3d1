"""Versions, the GPU, and which vendors' libraries load. No device is searched for."""

import platform
from collections.abc import Callable, Iterator
from importlib import metadata

from app.folders import settings_folder
from app.instrument.doctor.finding import Finding, Verdict
from drivers.common.vendor import import_vendor
from drivers.errors import LibraryMissing
from drivers.genicam import producers
from drivers.kinesis import d2xx
from drivers.kinesis.link import INSTALL_APT
from drivers.obis.link import INSTALL_PYVISA
from drivers.ueye import library as ueye
from recon.version import __version__


def check_software() -> Iterator[Finding]:
    yield Finding(
        "DuoHolo", Verdict.OK, f"{__version__}, Python {platform.python_version()}, {platform.platform()}"
    )
    yield Finding("Settings", Verdict.OK, str(settings_folder()))
    packages = _versions(
        "numpy", "scipy", "h5py", "PySide6-Essentials", "pyqtgraph", "opencv-python-headless"
    )
    yield Finding("Packages", Verdict.OK, packages)
    yield _gpu()
    yield _library("GenICam", _genicam)
    yield _library("uEye", lambda: f"{_versions('pyueye')}; {ueye.load().get_dll_file}")
    yield _library("Kinesis", _kinesis)
    yield _library("D2XX", _d2xx)
    yield _library("OBIS", _obis)


def _versions(*packages: str) -> str:
    def version(package: str) -> str:
        try:
            return metadata.version(package)
        except metadata.PackageNotFoundError:
            return "(version unknown)"

    return ", ".join(f"{package} {version(package)}" for package in packages)


def _gpu() -> Finding:
    try:
        import torch
    except (ImportError, OSError) as error:
        return Finding(
            "GPU", Verdict.FAILED, f"torch does not load, so nothing can be reconstructed: {error}"
        )
    if not torch.cuda.is_available():
        why = "finds no GPU" if torch.version.cuda else "is built without CUDA"
        return Finding("GPU", Verdict.NOTE, f"torch {torch.__version__} {why}; the CPU does the work.")
    from recon.compute.device import gpu_problem

    if problem := gpu_problem():
        return Finding("GPU", Verdict.FAILED, problem)
    card = torch.cuda.get_device_properties(0)
    return Finding(
        "GPU", Verdict.OK, f"{card.name}, {card.total_memory / 1e9:.0f} GB, torch {torch.__version__}"
    )


def _library(subject: str, load: Callable[[], str]) -> Finding:
    """A missing library is only a note: it fails the report through a device that needs it."""
    try:
        return Finding(subject, Verdict.OK, load())
    except LibraryMissing as error:
        return Finding(subject, Verdict.NOTE, str(error))


def _genicam() -> str:
    producers.harvesters()
    return f"{_versions('harvesters', 'genicam')}; {', '.join(map(str, producers.producer_files()))}"


def _kinesis() -> str:
    import_vendor("thorlabs_apt_protocol", INSTALL_APT)
    return _versions("thorlabs-apt-protocol", "pyserial")


def _d2xx() -> str:
    d2xx.load()
    return _versions("ftd2xx")


def _obis() -> str:
    import_vendor("pyvisa_py", INSTALL_PYVISA)
    return _versions("pyvisa", "pyvisa-py")
