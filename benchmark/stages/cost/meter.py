"""Watching a method's operations as they run."""

import sys
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from benchmark.stages.cost import operations
from benchmark.stages.cost.weights import Weights

OUTSIDE_TORCH = "work done outside torch"
_READS_VALUES = ("_local_scalar_dense", "nonzero", "is_nonzero", "equal")
_FEW_NUMBERS = 49  # As in a fixed kernel of 7 x 7.


class Meter(TorchDispatchMode):
    """Counts the multiply-adds of convolutions and matrix products, the parameters used, and the tensors alive.

    Work on the weights alone is left out, since it can be done once for all pictures. Real weights may be applied to
    a picture on the `meta` device, which has a shape and no values.
    """

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.weights = Weights(model)
        self.by_operation: Counter[str] = Counter()  # The multiply-adds.
        self.alive = self.peak = 0
        self.uncounted: set[str] = set()
        self.reads_values = False  # If so, another picture may take another way through the network.
        self._storages: dict[int, int] = {}
        self._blank: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise torch imports its compiler, which takes seconds. `metered` turns that off instead."""
        return False

    @property
    def multiply_adds(self) -> int:
        return self.by_operation.total()

    @property
    def parameters(self) -> int:
        return self.weights.parameters(with_alternatives=self.reads_values)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, operations.name_of(func)
        if not operations.has_formula(func) and torch.is_inference_mode_enabled():  # Operations arrive undecomposed.
            with self:
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        inputs = _tensors((args, kwargs))
        if any(tensor.is_meta for tensor in inputs):
            args, kwargs = tree_map_only(Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
        result = func(*args, **kwargs)
        outputs = _tensors(result)
        if name in _READS_VALUES:
            self.reads_values |= self.weights.origins(inputs[0]) is None
        # What takes only a tensor's type, or a few typed numbers, does not depend on the picture.
        is_new = name.startswith("new_") or (name == "lift_fresh" and outputs[0].numel() <= _FEW_NUMBERS)
        is_random = torch.Tag.nondeterministic_seeded in func.tags
        if not self.weights.follow([] if is_new else inputs, outputs, is_random):
            if operations.has_formula(func):
                self.by_operation[name] += operations.multiply_adds(func, args, kwargs, result)
            elif kind := operations.uncounted_kind(func):
                self.uncounted.add(kind)
        self._watch_blanks(func, inputs, outputs)
        for tensor in inputs + outputs:
            self._track(tensor.untyped_storage())
        return result

    def _watch_blanks(self, func: Any, inputs: list[Tensor], outputs: list[Tensor]) -> None:
        """A tensor that is read though no operation wrote to it was filled by a kernel that torch does not see."""
        name, storages = operations.name_of(func), [tensor.untyped_storage() for tensor in inputs]
        if "empty" in name:
            self._blank.update(tensor.untyped_storage() for tensor in outputs if tensor.numel())
        elif func._schema.is_mutable:
            self._blank.difference_update(storages)
        elif not func.is_view and not name.endswith("_like") and any(each in self._blank for each in storages):
            self.uncounted.add(OUTSIDE_TORCH)

    def _track(self, storage: torch.UntypedStorage) -> None:
        if id(storage) not in self._storages:
            self._storages[id(storage)] = storage.nbytes()
            self.alive += storage.nbytes()
            self.peak = max(self.peak, self.alive)
            weakref.finalize(storage, self._forget, id(storage))

    def _forget(self, identity: int) -> None:
        self.alive -= self._storages.pop(identity)


class _Exits(TorchFunctionMode):
    """Notices a picture that leaves torch. Under such a mode, torch's attention layers also run unfused."""

    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self.meter = meter

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.numpy, Tensor.__array__, Tensor.tolist) and self.meter.weights.origins(args[0]) is None:
            self.meter.reads_values = True
            if func is not Tensor.tolist:
                self.meter.uncounted.add(OUTSIDE_TORCH)
        return func(*args, **(kwargs or {}))


@contextmanager
def metered(model: nn.Module) -> Iterator[Meter]:
    """Yields the meter of whatever runs within. `model` holds the weights."""
    uncompiled = torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
    with uncompiled, Meter(model) as meter, _Exits(meter):
        yield meter


def _tensors(values: Any) -> list[Tensor]:
    return [each for each in tree_leaves(values) if isinstance(each, Tensor) and each.layout == torch.strided]
