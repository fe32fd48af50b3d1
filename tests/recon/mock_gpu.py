"""A stand-in for a CUDA device. The CPU does the arithmetic, under the rules that torch documents for CUDA.

Tensors of the two devices do not mix, and only the host's become arrays. A graph's recording runs nothing and
allows no transfer; a replay repeats the recorded kernels on the same memory, which must still be allocated.
"""

import contextlib
import weakref
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from recon.compute import replay

GPU = torch.device("cuda", 0)
_MAY_MIX = {"__getitem__", "copy_", "to", "__set__", "_has_compatible_shallow_copy_type"}
_TRANSFERS = {"tolist", "cpu", "tensor", "new_tensor", "as_tensor"}


class BrokenRule(BaseException):
    """No handler in the product may swallow this."""


def _tensors(*trees):
    return [leaf for leaf in tree_leaves(trees) if isinstance(leaf, Tensor)]


class MockGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self._memory = weakref.WeakSet()
        self.recording, self.can_record, self.replays = False, True, 0
        self.failure, self.fraction, self.graphs = None, 1.0, []

    def holds(self, tensor):
        return tensor.untyped_storage() in self._memory

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.__name__
        given = _tensors(args, kwargs)
        there = any(map(self.holds, given))
        if name == "__get__" and there and func.__self__.__name__ in ("device", "is_cpu", "is_cuda"):
            return {"device": GPU, "is_cpu": False, "is_cuda": True}[func.__self__.__name__]
        if name in ("numpy", "__array__") and there:
            raise BrokenRule("a tensor on the GPU was taken for an array")
        hosts = [one for one in given if one.ndim and not self.holds(one)]
        if there and hosts and (name not in _MAY_MIX or (name == "__getitem__" and not self.holds(args[0]))):
            raise BrokenRule(f"{name} was given tensors of both devices")
        if self.recording and (hosts or name in _TRANSFERS):
            raise BrokenRule(f"{name} moves data between host and device in a recording")
        if name in ("_parse_to", "device"):
            return func(*args, **kwargs)
        named = [leaf for leaf in tree_leaves((args, kwargs)) if _is_device(leaf)]
        wanted = torch.device(named[0]).type == "cuda" if named else there and name != "cpu"
        args, kwargs = tree_map(lambda leaf: "cpu" if _is_device(leaf) else leaf, (args, kwargs))
        if wanted and self.failure:
            raise self.failure
        made = func(*args, **kwargs)
        if name in ("to", "cpu") and wanted != self.holds(made):
            made = made.clone()
        if wanted:
            self._memory.update(one.untyped_storage() for one in _tensors(made))
        return made

    def install(self, monkeypatch):
        monkeypatch.setattr(torch, "Generator", _Generator)
        for name, fresh in {
            "recon.compute.replay._recorders": replay._Recorders(),
            "recon.compute.replay.without_graphs": set(),
            "recon.compute.device._problems": {},
            "recon.compute.default_device._name": None,
            "app.gpu_check._ready": set(),
        }.items():
            monkeypatch.setattr(name, fresh)
        for name, stand_in in {
            "is_available": lambda: True,
            "device_count": lambda: 1,
            "get_device_capability": lambda device: (7, 5),
            "current_device": lambda: 0,
            "get_device_name": lambda device=None: "Mock",
            "get_device_properties": lambda device: SimpleNamespace(name="Mock", total_memory=4 * 2**30),
            "mem_get_info": lambda device: (3 * 2**30, 4 * 2**30),
            "memory_allocated": lambda device: 0,
            "memory_reserved": lambda device: 0,
            "get_per_process_memory_fraction": lambda device: self.fraction,
            "set_per_process_memory_fraction": lambda fraction, device: setattr(self, "fraction", fraction),
            "synchronize": lambda device=None: None,
            "device": contextlib.nullcontext,
            "stream": contextlib.nullcontext,
            "Stream": object,
            "current_stream": lambda device=None: torch.cpu.Event(),
            "CUDAGraph": lambda: _Graph(self),
        }.items():
            monkeypatch.setattr(torch.cuda, name, stand_in)


class _Generator(torch.Generator):
    def __new__(cls, device=None):
        return super().__new__(cls)

    def __init__(self, device=None):
        pass


def _is_device(leaf):
    return isinstance(leaf, torch.device) or (isinstance(leaf, str) and leaf.startswith(("cuda", "cpu")))


class _Address:
    """Where a tensor lay. Like a kernel's pointer, it does not keep the memory allocated."""

    def __init__(self, tensor):
        self._memory = weakref.ref(tensor.untyped_storage())
        self._place = tensor.storage_offset(), tensor.shape, tensor.stride()
        self._dtype, self._conj, self._neg = tensor.dtype, tensor.is_conj(), tensor.is_neg()

    def tensor(self):
        if (memory := self._memory()) is None:
            raise BrokenRule("a replay reads memory that has been freed")
        tensor = torch.empty(0, dtype=self._dtype).set_(memory, *self._place)
        return tensor.conj() if self._conj else tensor._neg_view() if self._neg else tensor


class _Graph(TorchDispatchMode):
    def __init__(self, gpu):
        super().__init__()
        self._gpu, self._kernels, self._pool, self._before = gpu, [], set(), {}
        gpu.graphs.append(self)

    def reset(self):
        self._kernels = self._pool = None
        self._gpu.graphs.remove(self)

    def pool(self):
        return 0, 0

    def capture_begin(self, pool, capture_error_mode):
        if not self._gpu.can_record:
            raise RuntimeError("operation not permitted when stream is capturing")
        self._gpu.recording = True
        self.__enter__()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        given = _tensors(args, kwargs)
        gathers = func is torch.ops.aten.index.Tensor and all(one.dtype != torch.bool for one in given[1:])
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(func.tags) and not gathers:
            raise BrokenRule(f"{func} waits for the device in a recording")
        known = {one.untyped_storage() for one in given}
        for memory in known - self._pool - self._before.keys():
            self._before[memory] = memory.clone()
        made = func(*args, **kwargs)
        fresh = [one for one in _tensors(made) if one.untyped_storage() not in known]
        self._pool.update(one.untyped_storage() for one in fresh)
        if fresh or func._schema.is_mutable:
            self._kernels.append(
                (func, tree_map_only(Tensor, _Address, (args, kwargs)), list(map(_Address, fresh)))
            )
        return made

    def capture_end(self):
        self.__exit__(None, None, None)
        self._gpu.recording = False
        with torch._C.DisableTorchFunction():
            while self._before:
                memory, content = self._before.popitem()
                memory.copy_(content)

    def replay(self):
        if self._kernels is None:
            raise BrokenRule("a graph was replayed after its reset")
        self._gpu.replays += 1
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            for func, given, outputs in self._kernels:
                args, kwargs = tree_map_only(_Address, _Address.tensor, given)
                for address, made in zip(outputs, _tensors(func(*args, **kwargs)), strict=False):
                    address.tensor().copy_(made)
