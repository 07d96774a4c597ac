"""Finding out how a network wants to be called, by trying a spare one.

The network that trains or predicts is never tried: it might fold its layers in evaluation mode, or keep what it
computed from weights that have yet to be loaded.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from methods.calling import unasked_arguments
from methods.module.facts import SCALE_ARGUMENTS, CalledNetwork, Channels
from methods.probing import WrongScale, size_multiple
from zoomkit.errors import UserError
from zoomkit.settings import CHANNELS


@dataclass(frozen=True)
class Convention:
    channels: Channels | None = None
    unasked: tuple[str, ...] = ()  # The arguments of `forward` that are given the scale or the output's size.
    multiple: int = 1  # Of the sides that it takes.
    is_lazy: bool = False  # Whether its first call makes some of its weights.


Run = Callable[[nn.Module, Convention, Tensor], Tensor]


def find_convention(network: nn.Module, run: Run, settings: CalledNetwork, factor: int, window: int) -> Convention:
    """`factor` is how much it must enlarge its planes, and `window` a number that their sides must be a multiple of."""
    network.eval()
    names, has_lazy_layers = list(network.state_dict()), any(map(is_lazy, network.parameters()))
    domain, errors = settings.domains[0], []
    guesses: list[Channels | None] = [None, "luma", "rgba"] if domain == "rgb" else [None, "each"]
    for unasked in unasked_arguments(network, settings.forward_args, SCALE_ARGUMENTS):
        for channels in [settings.channels] if settings.channels else guesses:
            convention = Convention(channels, unasked)
            try:
                multiple = size_multiple(partial(run, network, convention), CHANNELS[domain], factor, window)
            except Exception as error:  # It is the user's code, and another way of calling it may suit it.
                errors.append(error)
                continue
            if channels != settings.channels and channels != "luma":
                raise UserError(f"{type(network).__name__} {_CHOICES[domain]}")
            is_made_late = has_lazy_layers or list(network.state_dict()) != names
            return replace(convention, multiple=multiple, is_lazy=is_made_late)
    raise _likeliest(errors, type(network).__name__, factor)


_CHOICES = {
    "rgb": "takes four channels: set `domain: raw` if they are RAW's planes, or `channels: rgba` if one is alpha.",
    "raw": "takes one channel: set `channels: each` to enlarge each of RAW's planes by itself, or `domain: rgb`.",
}


def _likeliest(errors: list[Exception], title: str, factor: int) -> Exception:
    """An attempt that gave a picture of the wrong size came nearest, unless it only left the size as it was."""
    scales = [error.factor for error in errors if isinstance(error, WrongScale)]
    if found := next((scale for scale in scales if scale != 1), None):
        return UserError(f"{title} is for x{found}, not x{factor}: correct its `args`, or the scale.")
    # A network of one channel gets further in the second attempt than in the first.
    error = next((error for error in errors[:2] if isinstance(error, UserError)), errors[0])
    if isinstance(error, WrongScale):
        return UserError(
            f"{title} does not enlarge: correct its `args`, or set `after_bicubic: true` if it restores a bicubic "
            "enlargement, as SRCNN does."
        )
    return error
