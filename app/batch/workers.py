"""Where a batch is solved. Frames go out and results come back, so a worker needs none of the files."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from recon.capture import Capture
from recon.compute.process import tune_process
from recon.errors import DuoHoloError, InputError
from recon.result import Result
from recon.settings import Settings

Solver = Callable[[Capture, Settings], Result]
_CONNECT_S = 15


@dataclass(frozen=True)
class Workers:
    slots: int
    """How many holograms may be under way at once, which also bounds the memory used."""
    submit: Callable[[Capture, Settings], Future[Result]]


def solve_one(capture: Capture, settings: Settings) -> Result:
    from app.gpu_check import prepare_device
    from recon.methods import reconstruct

    prepare_device(settings.device)
    return reconstruct(capture, settings)


def local_devices(choice: str | None) -> list[str]:
    """Every GPU that works, unless devices are named, as in "cuda:0,cuda:2"."""
    import torch

    from app.gpu_check import prepare_device
    from recon.compute.device import gpu_problem, pick_device

    def works(index: int) -> bool:
        if not gpu_problem(index):
            prepare_device(f"cuda:{index}")
        return not gpu_problem(index)

    indices = range(torch.cuda.device_count()) if choice in (None, "cuda") else ()
    if gpus := [f"cuda:{index}" for index in indices if works(index)]:
        return gpus
    return [str(pick_device(name.strip())) for name in (choice or "cpu").split(",")]


@contextmanager
def local_workers(devices: Sequence[str | None], solver: Solver = solve_one) -> Iterator[Workers]:
    """One device works in this process; several get a process each, so that none waits for Python's lock."""

    def here(capture: Capture, settings: Settings) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(solver(capture, replace(settings, device=devices[0])))
        return future

    if len(devices) == 1:
        yield Workers(1, here)
        return

    def new_pool() -> ProcessPoolExecutor:
        fresh = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        return ProcessPoolExecutor(1, fresh, initializer=tune_process)

    pools = [new_pool() for _ in devices]
    running: dict[int, Future[Result]] = {}

    def submit(capture: Capture, settings: Settings) -> Future[Result]:
        free = next(index for index in range(len(devices)) if index not in running or running[index].done())
        settings = replace(settings, device=devices[free])
        try:
            running[free] = pools[free].submit(solver, capture, settings)
        except BrokenProcessPool:  # the hologram before this one took its process down
            pools[free].shutdown()
            pools[free] = new_pool()
            running[free] = pools[free].submit(solver, capture, settings)
        return running[free]

    try:
        yield Workers(len(devices), submit)
    finally:
        for pool in pools:
            pool.shutdown(cancel_futures=True)


@contextmanager
def cluster_workers(address: str, solver: Solver = solve_one) -> Iterator[Workers]:
    """An existing Dask cluster, whose scheduler hands a lost worker's hologram to another."""
    try:
        import dask.config
        import distributed
    except ImportError as error:
        raise DuoHoloError('A cluster needs Dask; install it with: pip install "duoholo[cluster]"') from error

    # Frames travel inside their task, since scattered data would be lost with the worker that held it.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "8 GB"}):
        connect: Callable[..., Any] = distributed.Client  # which is untyped
        try:
            client = connect(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}.") from error
        with client:
            if not (threads := sum(client.nthreads().values())):
                raise InputError(f"The Dask scheduler at {address} has no workers.")
            executor = client.get_executor(pure=False)
            yield Workers(threads + 1, lambda capture, settings: executor.submit(solver, capture, settings))
