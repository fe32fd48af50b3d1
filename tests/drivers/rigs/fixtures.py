"""Fixtures for every test that opens a real driver. No test sees the machine's own ports or producers."""

import itertools
import time
from types import SimpleNamespace

import pytest

from drivers.common import acquisition
from drivers.kinesis import d2xx
from drivers.kinesis import link as apt
from drivers.obis import guard, link
from tests.drivers.rigs import d2xx as d2xx_rig
from tests.drivers.rigs.gentl import GenTlRig, Producer
from tests.drivers.rigs.kinesis import KinesisRig
from tests.drivers.rigs.obis import ObisRig
from tests.drivers.rigs.scene import compile_library
from tests.drivers.rigs.ueye import UEyeRig

__all__ = ["impatient", "rigs", "usb"]

_list_serials = d2xx.list_serials
_built = {}  # a library can be loaded only once in a process, whichever folder's tests ask first


def eventually(holds, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not holds():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.002)


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """Return a function that puts a port on pyserial's list, which starts empty."""
    ports = []
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)
    monkeypatch.setattr(d2xx, "list_serials", lambda *ids: [])
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)
    return lambda device, vid, pid, serial=None: ports.append(
        SimpleNamespace(device=device, vid=vid, pid=pid, serial_number=serial)
    )


@pytest.fixture
def impatient(monkeypatch):
    """Return a function that shortens every deadline, for the moment when a device is made to fall silent."""

    def shorten():
        for module, name in ((acquisition, "PATIENCE_S"), (apt, "REPLY_S"), (link, "REPLY_S")):
            monkeypatch.setattr(module, name, 0.1)

    return shorten


@pytest.fixture
def rigs(tmp_path_factory, monkeypatch):
    """Makers of the test rigs: `genicam`, `ueye`, `stage`, `laser`, and `d2xx` around a stage."""
    folder, numbers, made = tmp_path_factory.mktemp("ports"), itertools.count(), []

    def genicam(*args, **options):
        if "producer" not in _built:
            _built["producer"] = Producer(tmp_path_factory.mktemp("gentl"))
        return GenTlRig(_built["producer"], *args, **options)

    def ueye(*args, **options):
        if "ueye" not in _built:
            _built["ueye"] = compile_library(
                "ueye_api.c", tmp_path_factory.mktemp("ueye") / "libueye_api_64.so", "-lm"
            )
        monkeypatch.setenv("PYUEYE_DLL_PATH", str(_built["ueye"].parent))
        made.append(UEyeRig(_built["ueye"], *args, **options))
        return made[-1]

    def behind_d2xx(controller):
        if "d2xx" not in _built:
            _built["d2xx"] = d2xx_rig.build(tmp_path_factory.mktemp("d2xx"))
        monkeypatch.setattr(d2xx, "list_serials", _list_serials)
        return d2xx_rig.D2xxRig(_built["d2xx"], controller)

    def on_terminal(rig_class):
        def make(*args, **options):
            made.append(rig_class(folder / f"tty{next(numbers)}", *args, **options))
            return made[-1]

        return make

    yield SimpleNamespace(
        d2xx=behind_d2xx,
        genicam=genicam,
        ueye=ueye,
        stage=on_terminal(KinesisRig),
        laser=on_terminal(ObisRig),
    )
    while guard.at_work:  # it would wait for its laser for ever
        (process := guard.at_work.pop()).kill()
        process.wait()
    for rig in made:
        rig.unplug()
