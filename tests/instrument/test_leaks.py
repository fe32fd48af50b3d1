"""Rounds of connect, stream, fault and reconnect, through the real libraries."""

import ctypes
import gc
import logging
import threading
import tracemalloc
from dataclasses import replace

import psutil
import pytest

from app.instrument import Instrument, State
from tests.drivers.rigs.fixtures import eventually
from tests.instrument.whole_rig import whole_rig

ROUNDS = 200
WARM_UP = 10


class MallocInfo(ctypes.Structure):
    _fields_ = [("sizes", ctypes.c_size_t * 10)]


def allocated_bytes():
    """Return what C code holds. Resident memory would also count freed buffers that malloc keeps."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    sizes = mallinfo().sizes
    return sizes[4] + sizes[7]  # hblkhd and uordblks


def held():
    gc.collect()
    process = psutil.Process()
    counts = threading.active_count(), process.num_threads(), process.num_fds(), len(process.children())
    return counts, tracemalloc.get_traced_memory()[0], allocated_bytes()


@pytest.fixture(autouse=True)
def quick_and_quiet(monkeypatch):
    monkeypatch.setattr("app.instrument.stage.SETTLING_S", 0)
    monkeypatch.setattr("drivers.obis.laser.POLL_S", 0.002)
    monkeypatch.setattr("drivers.obis.link.PAUSE_S", 0)
    logging.disable()  # pytest keeps every record
    yield
    logging.disable(logging.NOTSET)
    tracemalloc.stop()


@pytest.mark.parametrize("camera", ["genicam", "ueye"])
def test_200_rounds_leak_no_thread_handle_or_memory(rigs, camera):
    rig = whole_rig(rigs, camera=camera, sample="empty", shape=(128, 128))
    devices, cables = (
        replace(rig.devices, lasers=rig.devices.lasers[:1]),
        [rig.camera, rig.stage, rig.lasers[0]],
    )
    if camera == "ueye":  # the stage and the laser have had their rounds beside the other camera
        devices, cables = replace(devices, stage=None, lasers=()), cables[:1]

    def one_round(number):
        with Instrument(devices) as instrument:
            if instrument.stage and number % 20 == 0:
                instrument.stage.move_by(1e-5)
                instrument.lasers[0].switch(True)
            instrument.camera.fresh_frames(2).result()
            for cable in cables:
                cable.unplug()
            eventually(lambda: instrument.camera.health.state is State.LOST)
            for cable in cables:
                cable.plug_in()
            assert {health.state for health in instrument.connect().result()} == {State.READY}
            assert instrument.camera.fresh_frame().result().pixels.shape[1] == 128

    tracemalloc.start()
    for number in range(WARM_UP):
        one_round(number)
    counts, python_bytes, c_bytes = held()
    for number in range(ROUNDS):
        one_round(number)
    after = held()
    assert all(now <= before for now, before in zip(after[0], counts, strict=True))
    assert rig.camera.open_devices == 0
    assert after[1] - python_bytes < ROUNDS * 1000
    assert after[2] - c_bytes < ROUNDS * 8000  # a frame is 32 kB, and caches fill for a while
