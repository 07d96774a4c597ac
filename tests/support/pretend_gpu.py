"""A pretend GPU, `cpu:1`. It computes on the CPU, and keeps CUDA's rules about which tensors may be mixed.

It does not cover missing kernels, NCCL, or code that asks whether a device's type is "cuda".
Its trainings start loaders as those on a real one do.
"""

import sys
import weakref

import torch
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from benchmark.scoring import perceptual
from methods import inference

GPU, CPU = torch.device("cpu", 1), torch.device("cpu")
_ACROSS_DEVICES = {
    "copy_",
    "_has_compatible_shallow_copy_type",
    "__set__",
    "expand_as",
    "view_as",
    "backward",
    "_parse_to",
}


def _tensors(values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]


class PretendGpu(TorchFunctionMode):
    def __init__(self, monkeypatch):
        super().__init__()
        self.operations = 0
        self._storages = weakref.WeakSet()  # By storage, so that views and parameters follow.
        perceptual.load.cache_clear()  # What an earlier pretend GPU held is not on this one.
        real = inference.best_device
        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get("best_device") is real:
                monkeypatch.setattr(module, "best_device", lambda: GPU)
        monkeypatch.setattr(SingleDeviceStrategy, "root_device", property(lambda strategy: GPU))

    def _holds(self, tensor):
        return tensor.untyped_storage() in self._storages

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        tensors = _tensors((args, kwargs))
        is_there = any(map(self._holds, tensors))
        self.operations += is_there
        if name == "__get__" and func.__self__.__name__ == "device":
            return GPU if is_there else func(*args)
        if name in ("to", "cpu", "type_as") and isinstance(args[0], Tensor):
            return self._move(func, args, kwargs)
        if is_there:
            self._check(name, args, tensors)
        if name in ("__getitem__", "__setitem__"):
            is_there = self._holds(args[0])
        if kwargs.get("device") is not None:
            is_there = torch.device(kwargs["device"]) == GPU
            kwargs = kwargs | {"device": CPU} if is_there else kwargs
        if is_there and kwargs.get("generator") is not None:
            raise RuntimeError("expected a 'cuda' device type for generator but found 'cpu'")
        result = func(*args, **kwargs)
        if is_there and name not in ("copy_", "__set__"):
            given = {id(each.untyped_storage()) for each in tensors}
            self._storages.update(t.untyped_storage() for t in _tensors(result) if id(t.untyped_storage()) not in given)
        return result

    def _move(self, func, args, kwargs):
        places = [
            self._holds(place) if isinstance(place, Tensor) else torch.device(place) == GPU
            for place in (*args[1:], kwargs.get("device"))
            if isinstance(place, Tensor | torch.device | str)
        ]
        was_there = self._holds(args[0])
        goes_there = func.__name__ != "cpu" and (places[0] if places else was_there)
        plain = [CPU if isinstance(each, torch.device) else each for each in args]
        result = func(*plain, **(kwargs | {"device": CPU} if kwargs.get("device") else kwargs))
        if goes_there != was_there:
            result = result.clone()
        if goes_there:
            self._storages.add(result.untyped_storage())
        return result

    def _check(self, name, args, tensors):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in ("__getitem__", "__setitem__"):
            if not self._holds(args[0]) and any(self._holds(each) and each.ndim for each in _tensors(args[1])):
                raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor")
        elif name not in _ACROSS_DEVICES and any(each.ndim and not self._holds(each) for each in tensors):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")
        if name == "_fused_adam_":  # Only the CUDA kernel insists on this.
            for group in zip(*args[:4], strict=True):
                if len({tuple(s for s, n in zip(t.stride(), t.shape, strict=True) if n > 1) for t in group}) > 1:
                    raise RuntimeError("params, grads and moments must have the same layout")
