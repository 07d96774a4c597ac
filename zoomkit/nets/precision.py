"""Training a network's inner layers in bfloat16, where the hardware has it.

Eight bits are too few for linear RAW, so the image's own path, the losses and all inference stay in float32.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.backends import cudnn


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def true_float32(deterministic: bool = True, benchmark: bool = False) -> Iterator[None]:
    """By default a recent NVIDIA GPU rounds a float32 convolution's operands to ten bits, which is called TF32."""
    with _settings_restored():
        cudnn.deterministic, cudnn.benchmark = deterministic, benchmark
        _set_precision("highest", has_tf32_convolutions=False)
        for switch in _switches().values():
            switch.fp32_precision = "ieee"
        yield


@contextmanager
def float32_as_set(benchmark: bool) -> Iterator[None]:
    """Keeps the user's precision, in both of torch's forms: Lightning reads the older, which raises if they differ."""
    switches = _switches()
    with _settings_restored():
        cudnn.benchmark = benchmark
        if switches:
            is_tf32 = {name: switch.fp32_precision == "tf32" for name, switch in switches.items()}
            try:
                products = torch.get_float32_matmul_precision()
            except RuntimeError:
                products = "high" if is_tf32["cuda.matmul"] else "highest"
            _set_precision(products, is_tf32["cudnn.conv"])
        yield


def _set_precision(products: str, has_tf32_convolutions: bool) -> None:
    """Through torch's older settings, which set the newer too."""
    torch.set_float32_matmul_precision(products)
    cudnn.allow_tf32 = has_tf32_convolutions
    if not has_tf32_convolutions:
        for name, switch in _switches().items():
            if name.startswith("cudnn"):  # They would otherwise follow `torch.backends.fp32_precision`.
                switch.fp32_precision = "ieee"


def _switches() -> dict[str, Any]:
    """Returns whatever has an `fp32_precision` for one operation. Before torch 2.9 nothing does."""
    if not hasattr(torch.backends, "fp32_precision"):
        return {}
    names = "cuda.matmul", "cudnn.conv", "cudnn.rnn", "mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn"
    return {name: attrgetter(name)(torch.backends) for name in names}


@contextmanager
def _settings_restored() -> Iterator[None]:
    newer = [(switch, switch.fp32_precision) for switch in _switches().values()]
    algorithms = cudnn.deterministic, cudnn.benchmark
    # The older settings can be read only while the newer do not contradict them.
    for switch, _ in newer:
        switch.fp32_precision = "ieee"
    products, allows_tf32 = torch.get_float32_matmul_precision(), True
    with suppress(RuntimeError):
        allows_tf32 = cudnn.allow_tf32

    def restore() -> None:
        cudnn.deterministic, cudnn.benchmark = algorithms
        torch.set_float32_matmul_precision(products)
        cudnn.allow_tf32 = allows_tf32
        for switch, precision in newer:
            switch.fp32_precision = "none"  # One that only followed its backend's setting goes on following it.
            if switch.fp32_precision != precision:
                switch.fp32_precision = precision

    restore()
    try:
        yield
    finally:
        restore()


@contextmanager
def sped_up(layers: Sequence[nn.Module], mixed: bool, compiled: bool = False) -> Iterator[None]:
    """Each layer takes one tensor and gives one, both still float32."""
    for layer in layers:
        forward = partial(_in_bfloat16, layer.forward) if mixed else layer.forward
        layer.forward = torch.compile(forward) if compiled else forward
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _in_bfloat16(forward: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, torch.bfloat16):
        return forward(x.bfloat16()).float()
