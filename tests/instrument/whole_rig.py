"""A microscope of test rigs: the camera sees the bench from the emulated stage, in the emulated light."""

from types import SimpleNamespace

from drivers.setup import Devices
from tests.drivers.rigs.obis import Head
from tests.drivers.rigs.scene import small_bench


def whole_rig(rigs, usb=None, camera="genicam", homed=True, **bench_fields):
    bench = small_bench(**bench_fields)
    stage = rigs.stage(position_mm=15.0, homed=homed, latency_s=0)
    lasers = [rigs.laser(Head(647, "R001", delay_s=0.02)), rigs.laser(Head(485, "B001", delay_s=0.02))]
    camera = getattr(rigs, camera)(bench)

    def scene(exposure_s, gain_db):
        bench.exposure_s, bench.gain_db = exposure_s, gain_db
        bench.powers_w = [laser.light_w for laser in lasers]
        return bench.expose(bench.distance_at_m(stage.true_position_m()))

    camera.scene = scene
    if usb:
        usb(stage.port, 0x0403, 0xFAF0, str(stage.serial))
        for laser in lasers:
            usb(laser.port, 0x0D4D, 0x003B)
    devices = Devices(camera.setup, stage.setup, tuple(laser.setup for laser in lasers))
    return SimpleNamespace(bench=bench, camera=camera, stage=stage, lasers=lasers, devices=devices)
