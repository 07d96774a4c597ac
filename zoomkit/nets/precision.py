"""Training a network's inner layers in bfloat16, where the hardware has it.

Eight bits are too few for linear RAW, so the image's own path, the losses and all inference stay in float32.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def true_float32(deterministic: bool = True) -> Iterator[None]:
    """By default a recent NVIDIA GPU rounds a float32 convolution's operands to ten bits."""
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=deterministic, allow_tf32=False):
            yield
    finally:
        torch.set_float32_matmul_precision(before)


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
