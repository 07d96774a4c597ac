"""The arguments that one of spandrel's architectures is really built with."""

import json
import warnings
from collections.abc import Mapping
from typing import Any

import torch

from methods.checkpoint.architectures import build_architecture, find_architecture


def all_arguments(architecture: str, args: Mapping[str, Any], scale: int) -> str:
    """Returns `args` and all the defaults as JSON, in which 1, 1.0 and true differ."""
    with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
        network = build_architecture(find_architecture(architecture), args, scale)
    return json.dumps(network.hyperparameters, sort_keys=True, default=repr)
