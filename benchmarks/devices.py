"""The simulated camera's cost, the unpacking of camera data, and how soon a stop acts."""

import statistics
import time
from functools import partial

import numpy as np

from app.instrument import Instrument
from drivers.genicam.formats import decode, raw_format
from drivers.setup import BenchSetup, Devices
from drivers.simulated import Bench


def median_ms(work, repeats=7):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1e3 * statistics.median(times)


def stop_ms():
    with Instrument(Devices(bench=BenchSetup(stage_speedup=0.01))) as instrument:
        move = instrument.stage.move_to(1e-3)
        while not instrument.stage.status.moving:
            time.sleep(0.01)
        return median_ms(lambda: (instrument.stop(), move.exception()), repeats=1)


def rows():
    for side in (512, 2048):
        bench, size = Bench(BenchSetup(shape=(side, side))), f"{side}²"
        bench.expose()
        yield "Simulated frame, stage at rest", size, median_ms(bench.expose), "ms"
        distances_m = iter(np.linspace(5e-3, 9e-3, 3))
        moved_ms = median_ms(lambda bench=bench, distances_m=distances_m: bench.expose(next(distances_m)), 3)
        yield "Simulated frame after a move", size, moved_ms, "ms"
    data = np.random.default_rng(0).integers(0, 256, 2 * 2048**2, np.uint8)
    for name in ("BayerRG12", "BayerRG12p", "BayerRG12Packed"):
        unpack = partial(decode, data, raw_format(name), (2048, 2048), 0)
        yield f"Unpacking {name}", "2048²", median_ms(unpack), "ms"
    yield "Stop, until the simulated stage rests", "512², live", stop_ms(), "ms"
