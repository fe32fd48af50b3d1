"""Repeating one step of a solver. A GPU replays it as a CUDA graph, which needs no compiler."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import torch

from recon.compute.exhaustion import is_out_of_memory

NO_GRAPHS = "DUOHOLO_NO_CUDA_GRAPHS"
without_graphs: set[int] = set()
"""The indices of the cards on which nothing is recorded."""
_log = logging.getLogger(__name__)


@dataclass
class _Recorder:
    """One thread's recordings on one GPU. They take turns, so they share a stream and a pool of memory."""

    stream: torch.cuda.Stream
    graphs: list[torch.cuda.CUDAGraph] = field(default_factory=list)
    """Kept until all can go: the end of one frees a cuBLAS workspace that the stream's others still use."""
    failed: bool = False

    def record(self, step: Callable[[], None]) -> Callable[[], None]:
        """Return what replays `step`, or the step itself where recording fails. It is not run."""
        graph = torch.cuda.CUDAGraph()
        try:
            # `torch.cuda.graph` would also wait for the GPU and empty its cache, at every round.
            with torch.cuda.stream(self.stream):
                graph.capture_begin(self.graphs[0].pool() if self.graphs else None, "thread_local")
                try:
                    step()
                finally:
                    graph.capture_end()
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            _log.warning("CUDA graphs do not work here, so solving will be slower", exc_info=True)
            self.failed = True
            return step
        self.graphs.append(graph)
        return graph.replay

    def release(self, device: torch.device) -> None:
        graphs, self.graphs = self.graphs, []
        with suppress(RuntimeError):  # A card that has failed cannot be tidied up.
            torch.cuda.synchronize(device)
            for graph in graphs:
                graph.reset()


class _Recorders(threading.local):
    def __init__(self) -> None:
        self.by_device: dict[torch.device, _Recorder] = {}
        self.solves: list[object] = []


_recorders = _Recorders()


@contextmanager
def recordings() -> Iterator[None]:
    """Hold a solve. When the last of a thread's solves ends, its graphs and their memory go as a whole."""
    recorders, solves = _recorders.by_device, _recorders.solves  # Another thread may end a generator.
    solves.append(solve := object())
    try:
        yield
    finally:
        solves.remove(solve)
        if not solves:
            for device, recorder in recorders.items():
                recorder.release(device)


def has_recorded() -> bool:
    """Whether this thread has used CUDA graphs, and none has failed."""
    recorders = _recorders.by_device.values()
    return bool(recorders) and not any(recorder.failed for recorder in recorders)


class Repeated:
    """Runs a step that changes its tensors in place, and moves no value between the host and the device.

    A replay repeats the step's arithmetic and none of its Python. So the step must not branch on what it
    finds or rebind anything, and all that it reads must outlive it.
    """

    def __init__(self, step: Callable[[], None], device: torch.device) -> None:
        self._step, self._device = step, device
        self._again: Callable[[], None] | None = None

    def __call__(self) -> None:
        if self._device.type != "cuda" or self._device.index in without_graphs or os.environ.get(NO_GRAPHS):
            return self._step()
        with torch.cuda.device(self._device):
            if self._again:
                return self._again()
            self._step()  # The first run makes the FFT plans and fills the caches, as a recording cannot.
            if self._device not in _recorders.by_device:
                _recorders.by_device[self._device] = _Recorder(torch.cuda.Stream())
            recorder = _recorders.by_device[self._device]
            self._again = self._step if recorder.failed else recorder.record(self._step)
        return None
