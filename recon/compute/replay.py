"""Repeating one step of a solver. A GPU replays it as a CUDA graph, which needs no compiler."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass

import torch

NO_GRAPHS = "DUOHOLO_NO_CUDA_GRAPHS"
_log = logging.getLogger(__name__)


@dataclass
class _Recorder:
    """One thread's recordings on one GPU. They take turns, so they share a stream and a pool of memory."""

    stream: torch.cuda.Stream
    latest: torch.cuda.CUDAGraph | None = None
    """Keeps the pool alive."""
    failed: bool = False

    def record(self, step: Callable[[], None]) -> Callable[[], None]:
        """Return what replays `step`, or the step itself where recording fails. It is not run."""
        graph = torch.cuda.CUDAGraph()
        try:
            # `torch.cuda.graph` would also wait for the GPU and empty its cache, at every round.
            with torch.cuda.stream(self.stream):
                graph.capture_begin(self.latest.pool() if self.latest else None, "thread_local")
                try:
                    step()
                finally:
                    graph.capture_end()
        except torch.cuda.OutOfMemoryError:
            raise
        except RuntimeError:
            _log.warning("CUDA graphs do not work here, so solving will be slower", exc_info=True)
            self.failed = True
            return step
        self.latest = graph
        return graph.replay


class _Recorders(threading.local):
    def __init__(self) -> None:
        self.by_device: dict[torch.device, _Recorder] = {}


_recorders = _Recorders()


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
        if self._device.type != "cuda" or os.environ.get(NO_GRAPHS):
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
