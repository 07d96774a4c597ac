"""What a method costs on one input, per-image training included."""

import re
import statistics
import time
import weakref
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from benchmark.datasets.pairs import StoredPair
from benchmark.stages.predict import load_zoomer, zoom_seeded
from benchmark.stages.tasks import Measure
from benchmark.store import Store
from benchmark.store.records import CostRecord
from benchmark.system.machine import machine
from benchmark.terminal import Progress
from methods.inference import with_halo, with_multiple

_SIDE = 128  # of the input, at most
# torch counts attention only as a GPU computes it.
_COUNTERS = flop_registry | {
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: flop_registry[
        torch.ops.aten._scaled_dot_product_flash_attention
    ]
}
_HEAVY = r"attention|transformer|conv(?!ert)|fft|rnn|lstm|gru|linalg_(?!vector_norm|check)|cdist|^(add)?mv$|trilinear"


class Meter(TorchDispatchMode):
    """Counts the multiply-adds of convolutions and matrix products, the parameters used, and the tensors alive."""

    def __init__(self) -> None:
        super().__init__()
        self.multiply_adds = self.alive = self.peak = 0
        self.uncounted: set[str] = set()
        self.parameters: dict[int, Tensor] = {}
        self._storages: dict[int, int] = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, count = kwargs or {}, _COUNTERS.get(func.overloadpacket)
        inputs = [each for each in tree_leaves(args) if isinstance(each, Tensor)]
        self.parameters |= {id(each): each for each in inputs if isinstance(each, nn.Parameter)}
        if count is None and torch.is_inference_mode_enabled():  # where operations arrive undecomposed
            with self:
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        result = func(*args, **kwargs)
        if count:
            self.multiply_adds += count(*args, **kwargs, out_val=result) // 2
        elif re.search(_HEAVY, name := func.overloadpacket.__name__):
            self.uncounted.add(name.strip("_"))
        for tensor in inputs + [each for each in tree_leaves(result) if isinstance(each, Tensor)]:
            self._track(tensor.untyped_storage())
        return result

    def _track(self, storage: torch.UntypedStorage) -> None:
        if id(storage) not in self._storages:
            self._storages[id(storage)] = storage.nbytes()
            self.alive += storage.nbytes()
            self.peak = max(self.peak, self.alive)
            weakref.finalize(storage, self._forget, id(storage))

    def _forget(self, identity: int) -> None:
        self.alive -= self._storages.pop(identity)


def measure(task: Measure, store: Store, progress: Progress) -> None:
    like = task.prediction
    zoomer, pair = load_zoomer(like, store), StoredPair(store, like.pair)
    contract = zoomer.method.contract(zoomer.scale, like.data)
    picture, views = pair.small_input(_SIDE, contract.views, zoomer.scale)

    # Measuring these is no part of the method's own cost.
    contract = with_halo(zoomer, with_multiple(zoomer, contract, picture), picture)

    def once() -> float:
        started = time.perf_counter()
        zoom_seeded(zoomer, picture, views, like.tile, like.seed, contract)  # It ends on the CPU, so a GPU is done.
        return time.perf_counter() - started

    with Meter() as meter:  # also warms up
        once()
    seconds = [once()]
    while len(seconds) < 5 and sum(seconds) < 1:
        seconds.append(once())
    record = CostRecord(
        parameters=sum(parameter.numel() for parameter in meter.parameters.values()),
        multiply_adds=meter.multiply_adds,
        seconds=statistics.median(seconds),
        peak_bytes=meter.peak,
        size=picture.size,
        machine=machine(),
        versions=like.code.versions(),
        uncounted=tuple(sorted(meter.uncounted)),
        device=torch.cuda.get_device_name()
        if zoomer.device.type == "cuda"
        else f"{torch.get_num_threads()} CPU threads",
    )
    store.write("costs", task.key, record)
