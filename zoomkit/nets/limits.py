"""Telling an input that is too large for a device from any other fault."""

import re

import torch

# Many CUDA kernels index with 32 bits, so a card with much memory meets these before it runs out.
_TOO_MANY_ELEMENTS = re.compile(r"32-bit index|32BitIndexMath|INT_MAX|numeric_limits<int(32_t)?>::max")


def is_too_large(fault: Exception) -> bool:
    return isinstance(fault, torch.OutOfMemoryError | MemoryError) or bool(_TOO_MANY_ELEMENTS.search(str(fault)))
