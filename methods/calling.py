"""Building and calling a network that was not written for this harness, whatever its signature and its output."""

import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from inspect import Parameter, signature
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from methods.provenance.loading import once_a_command, users_modules
from methods.provenance.scripts import same_gpus
from methods.provenance.state import restored
from methods.remedies import has_users_frames, own_frames, place_of
from zoomkit.errors import UserError, first_few
from zoomkit.seeds import seeded

T = TypeVar("T")
_IN_CHANNELS = re.compile(r"(num_|n_)?(in|inp|input|img)_?(ch|chans?|channels?|nc|c)|n_?colou?rs")
_OUT_CHANNELS = re.compile(r"(num_|n_)?(out|output)_?(ch|chans?|channels?|nc|c)")
# `forward` is given these only if it cannot do without them, since their names could mean something else.
_OTHER_SCALES = ("s", "r", "factor", "ratio", "sr_scale", "sr_factor", "upsample_factor")
_SIZES = ("size", "out_size", "output_size", "target_size", "hr_size", "out_shape", "output_shape")
_IMPOSSIBLE = {
    r"expected 5, got 4": "takes several frames of a video, and not one picture: choose a network for pictures.",
    r"name '\w+_(ext|cuda)' is not defined|No module named '[\w.]+_(ext|cuda)'": (
        "needs a compiled extension that is not built here: build it as its repository says, for a GPU."
    ),
}


def build_network(kind: Callable[..., Any], args: Mapping[str, Any], unasked: Mapping[str, Any]) -> nn.Module:
    """It is also given those of the `unasked` arguments that it takes, unless `args` has them."""
    name, parameters = getattr(kind, "__name__", type(kind).__name__), _parameters(kind)
    given = {key: value for key, value in unasked.items() if key in parameters} | deepcopy(
        dict(args)
    )  # It may change them.
    try:
        network = kind(**{key: _with_attributes(value) for key, value in given.items()})
    except TypeError as error:
        fault = f"{error}{place_of(error)}"
        raise UserError(
            f"{name} cannot be built ({fault}): correct `args`. It takes {', '.join(parameters)}."
        ) from error
    if not isinstance(network, nn.Module):
        raise UserError(f"{name} gives no nn.Module: name the network's class.")
    return network


class _Options(dict):
    """Many networks take their program's parsed options as one object, for which YAML can only write a mapping."""

    def __init__(self, *items: Any) -> None:
        super().__init__(*items)
        self.__dict__ = self


def _with_attributes(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return _Options({name: _with_attributes(item) for name, item in value.items()})


def channel_arguments(kind: Callable[..., Any], inputs: int, outputs: int) -> dict[str, int]:
    """Values for the numbers of channels for which the class has no default."""
    required = _required(_parameters(kind))
    counts = ((_IN_CHANNELS, inputs), (_OUT_CHANNELS, outputs))
    return {name: count for names, count in counts for name in required if names.fullmatch(name)}


def _parameters(function: Callable[..., Any]) -> dict[str, Parameter]:
    with suppress(ValueError, TypeError):  # Compiled code has no signature.
        return dict(signature(function).parameters)
    return {}


def _required(parameters: Mapping[str, Parameter]) -> list[str]:
    named = (each for each in parameters.values() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    return [each.name for each in named if each.default is each.empty]


def unasked_arguments(network: nn.Module, given: Collection[str], scales: Collection[str]) -> list[tuple[str, ...]]:
    """The sets of arguments with which `forward` may be told the scale or the output's size, the likeliest first."""
    title, parameters = type(network).__name__, dict(list(_parameters(network.forward).items())[1:])
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    if not takes_any and (strange := [name for name in given if name not in parameters]):
        raise UserError(f"{title}'s forward takes no `{strange[0]}`: correct `forward_args`.")
    required = tuple(name for name in _required(parameters) if name not in given)
    if lacking := [name for name in required if name not in (*scales, *_OTHER_SCALES, *_SIZES)]:
        raise UserError(
            f"{title}'s forward also needs {', '.join(lacking)}: give each a value in the setting `forward_args`, "
            f"as in `forward_args: {{{lacking[0]}: 1}}`."
        )
    optional = [name for name in parameters if name in (*scales, *_SIZES) and name not in (*given, *required)]
    return [required, *((*required, name) for name in optional[:1])]


def call_network(
    network: nn.Module,
    pixels: Tensor,
    shape: tuple[int, ...],
    unasked: Collection[str],
    given: Mapping[str, Any],
    chosen: int | str | None,
) -> Tensor:
    """Returns the image among its outputs. It has this `shape`, unless the input is of the wrong size."""
    told = {name: shape[2:] if name in _SIZES else shape[2] // pixels.shape[2] for name in unasked}
    image = _image_in(network(pixels, **told, **given), shape, chosen, type(network).__name__)
    if image.shape[2:] == shape[2:] and image.shape != shape:
        raise UserError(
            f"{type(network).__name__} turns {pixels.shape[1]} channels into {image.shape[1]}, not {shape[1]}: "
            "correct its `args` or its `domain`, which is `raw-to-rgb` for four planes in and three out."
        )
    return image


def _image_in(output: Any, shape: tuple[int, ...], chosen: int | str | None, title: str) -> Tensor:
    """A network may return several things only as it trains, so a lone tensor is always the image."""
    if isinstance(output, Tensor):
        return output
    tensors = dict(_tensors_in(output))
    if not tensors:
        raise UserError(f"{title} returns a {type(output).__name__} with no tensor in it: make it return the image.")
    if chosen is not None:
        with suppress(LookupError, ValueError):
            return tensors[_place_named(output, str(chosen))]
        raise UserError(f"{title} returns no `output: {chosen}`: choose from {first_few(list(tensors), 8)}.")
    fitting = {place: tensor for place, tensor in tensors.items() if tensor.shape == shape}
    if len(set(map(id, fitting.values()))) > 1:
        raise UserError(
            f"{title} returns several images of the output's size: say which is meant with the setting `output`, "
            f"from {first_few(list(fitting), 8)}."
        )
    return max((fitting or tensors).values(), key=lambda tensor: (tensor.shape[:2] == shape[:2], tensor.numel()))


def _members(value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    if isinstance(value, list | tuple):
        return {str(index): item for index, item in enumerate(value)}
    return {} if isinstance(value, nn.Module | type) else getattr(value, "__dict__", {})


def _tensors_in(value: Any, levels: int = 3) -> Iterator[tuple[str, Tensor]]:
    """Yields each with its place, as in "0" or "stages.2"."""
    for name, member in _members(value).items():
        if isinstance(member, Tensor):
            yield name, member
        elif levels:
            yield from ((f"{name}.{place}", tensor) for place, tensor in _tensors_in(member, levels - 1))


def _place_named(value: Any, chosen: str) -> str:
    """An index may count from the end, and a named tuple's item may be given by its name."""
    names = []
    for name in chosen.split("."):
        if isinstance(value, list | tuple):
            fields = getattr(value, "_fields", ())
            name = str(fields.index(name) if name in fields else range(len(value))[int(name)])
        names.append(name)
        value = _members(value)[name]
    return ".".join(names)


def rehearsed(key: Hashable, rehearse: Callable[[], T]) -> T:
    """Returns what a trial of a spare network finds. It runs once, and leaves the user's modules as they were."""

    def unnoticed() -> T:
        with same_gpus(), seeded(0), restored(users_modules), torch.no_grad():
            return rehearse()

    return once_a_command((rehearsed, key), unnoticed)


@contextmanager
def refusing_the_impossible(title: str) -> Iterator[None]:
    """Gives one line for an error that no edit of the user's could mend, where a traceback would only mislead."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        if reason := next((reason for sign, reason in _IMPOSSIBLE.items() if re.search(sign, str(error))), ""):
            raise UserError(f"{title} {reason}") from error
        if own_frames(error) and not has_users_frames(error):
            raise UserError(
                f"{title} cannot enlarge a picture ({error!r}{place_of(error)}): correct its `args`, or name another."
            ) from error
        raise
