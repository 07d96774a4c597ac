"""The time of one call of a method."""

import time
from contextlib import ExitStack
from dataclasses import replace

import torch
from torch import nn

from methods.interface import Input, Zoomer
from methods.module.modules import PlainPart
from methods.modules import NetworkZoomer


def seconds_of_a_call(zoomer: Zoomer, whole: Input) -> float:
    """For a plain network it is the time within its `forward`, without the copies that we make around that."""
    given, inside = replace(whole, pixels=whole.pixels.clone()), list[float]()  # A method may write to its input.
    with ExitStack() as hooks:
        if (network := _plain_network(zoomer)) is not None:
            hooks.enter_context(network.register_forward_pre_hook(lambda *_: inside.append(_now(zoomer.device))))
            hooks.enter_context(network.register_forward_hook(lambda *_: inside.append(_now(zoomer.device))))
        started = _now(zoomer.device)
        zoomer.predict(given, zoomer.adapt(given))
        ended = _now(zoomer.device)
    return max(inside) - min(inside) if inside else ended - started


def _plain_network(zoomer: Zoomer) -> nn.Module | None:
    """Returns the network that does all of a method's work, unless a bicubic enlargement or a colour step helps it."""
    part = zoomer.parts["network"] if type(zoomer) is NetworkZoomer else None
    if not isinstance(part, PlainPart) or isinstance(part.network, torch.jit.ScriptModule):  # That takes no hooks.
        return None
    is_helped = part.found_departures or any(getattr(part.settings, name, False) for name in ("skip", "after_bicubic"))
    return None if is_helped else part.network


def _now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()
