"""FLOPs as fvcore counts them, and activations, which NTIRE's challenges on efficiency report."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from benchmark.stages.cost.meter import Meter, metered

_PRODUCTS = {"convolution", "_convolution", "mm", "addmm", "bmm", "mv", "dot"}  # All that fvcore knows.
_RESIZING = {"nearest": 1, "bilinear": 4}  # For each element of the output.
# The place of a normalisation's weight among its arguments, and its FLOPs for each element without and with one.
_NORMS = {F.batch_norm: (3, 1, 2), F.instance_norm: (3, 4, 5), F.group_norm: (2, 4, 5), F.layer_norm: (2, 4, 5)}
_LAYERS = (nn.Conv1d, nn.Conv2d, nn.ConvTranspose2d, nn.Linear)


class ChallengeMeter(TorchFunctionMode):
    """A multiply-add is one FLOP. Unlike papers' multiply-adds, these include normalisation, pooling and resizing."""

    def __init__(self, meter: Meter) -> None:
        super().__init__()
        self.meter = meter
        self.activations = self._other_flops = self._in_fused_attention = 0

    @property
    def flops(self) -> int:
        return sum(self.meter.by_operation[name] for name in _PRODUCTS) - self._in_fused_attention + self._other_flops

    @property
    def uncounted(self) -> set[str]:
        """What fvcore passes over is left out here too, so that the figures agree with the challenge's."""
        unknown = {name for name, count in self.meter.by_operation.items() if count and name not in _PRODUCTS}
        words = {"fused attention" if "attention" in name else f"the operator {name}" for name in unknown}
        return self.meter.uncounted | words | ({"fused attention"} if self._in_fused_attention else set())

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, before = kwargs or {}, self.meter.by_operation["bmm"]
        result = func(*args, **kwargs)
        is_fused_layer = func is F.multi_head_attention_forward and not kwargs.get("need_weights", True)
        if is_fused_layer or func is F.scaled_dot_product_attention:  # Without values, it runs as plain products.
            self._in_fused_attention += self.meter.by_operation["bmm"] - before
        self._other_flops += _flops_beside_products(func, args, kwargs, result)
        return result

    def add_activations(self, layer: nn.Module, given: Any, output: Tensor) -> None:
        self.activations += output.numel()


def _flops_beside_products(func: Any, args: Any, kwargs: dict[str, Any], result: Any) -> int:
    if func in _NORMS:
        place, plain, affine = _NORMS[func]
        weight = args[place] if len(args) > place else kwargs.get("weight")
        return result.numel() * (plain if weight is None else affine)
    if func is F.interpolate and result.ndim == 4 and not kwargs.get("antialias"):
        if kwargs["mode"] == "area":  # That is adaptive pooling.
            return args[0].numel()
        return result.numel() * _RESIZING.get(kwargs["mode"], 0)
    if func is F.adaptive_avg_pool2d:
        return args[0].numel()
    return 4 * result.numel() if func is F.grid_sample else 0


@contextmanager
def metered_as_in_challenge(model: nn.Module) -> Iterator[ChallengeMeter]:
    with metered(model) as meter, ChallengeMeter(meter) as counter, ExitStack() as hooks:
        for layer in model.modules():
            if isinstance(layer, _LAYERS):
                hooks.enter_context(layer.register_forward_hook(counter.add_activations))
        yield counter
