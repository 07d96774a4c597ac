"""How many multiply-adds each of torch's operations takes, and which heavy ones have no formula."""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.flop_counter import flop_registry

_ATEN = torch.ops.aten
# torch counts attention only as a GPU computes it.
_FLOPS = flop_registry | {
    _ATEN._scaled_dot_product_flash_attention_for_cpu: flop_registry[_ATEN._scaled_dot_product_flash_attention]
}
# Each takes the operation's arguments and its result.
_OWN_FORMULAS: dict[str, Callable[[Any, Any], int]] = {
    "dot": lambda args, result: args[0].numel(),
    "mv": lambda args, result: args[0].numel(),
    "addmv": lambda args, result: args[1].numel(),
    "addbmm": lambda args, result: args[1].numel() * args[2].shape[-1],
    "deform_conv2d": lambda args, result: result.numel() * args[1].shape[1:].numel(),
    # These are the textbook counts for matrices of n rows: n^3 / 3 for an LU factorisation, and n^2 for each column.
    "_linalg_solve_ex": lambda args, result: (args[0].numel() // 3 + result[0].numel()) * args[0].shape[-1],
    "linalg_inv_ex": lambda args, result: args[0].numel() * args[0].shape[-1],
    "linalg_cholesky_ex": lambda args, result: args[0].numel() * args[0].shape[-1] // 6,
    "cholesky_solve": lambda args, result: result.numel() * args[1].shape[-1],
    "linalg_solve_triangular": lambda args, result: result.numel() * args[0].shape[-1] // 2,
}
# What tables call the operations that have no formula, by a pattern of torch's names for them.
_HEAVY = {
    "fft": "Fourier transforms",
    "rnn|lstm|gru": "recurrent layers",
    "linalg_(?!vector_norm|check|cross)|cholesky|triangular_solve": "matrix factorisations",
    "[cp]dist|euclidean_dist": "pairwise distances",
    "trilinear(?!3d)": "bilinear layers",
    "attention|transformer": "fused attention",
    "conv(?!ert)": "special convolutions",
}
_TORCHS_OWN = ("aten", "prim", "prims", "profiler")


def name_of(operation: Any) -> str:
    return operation.overloadpacket.__name__


def has_formula(operation: Any) -> bool:
    return operation.overloadpacket in _FLOPS or name_of(operation) in _OWN_FORMULAS


def multiply_adds(operation: Any, args: Any, kwargs: Any, result: Any) -> int:
    if formula := _OWN_FORMULAS.get(name_of(operation)):
        return formula(args, result)
    return _FLOPS[operation.overloadpacket](*args, **kwargs, out_val=result) // 2


def uncounted_kind(operation: Any) -> str:
    """Returns words for an operation without a formula, or nothing for a light one, which papers never count."""
    if operation.namespace not in _TORCHS_OWN:
        return f"the operator {name_of(operation)}"
    return next((words for pattern, words in _HEAVY.items() if re.search(pattern, name_of(operation))), "")
