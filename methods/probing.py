"""Measuring what a network does not declare: the sizes that it takes, how far it sees, and whether tiles are exact."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from zoomkit.errors import UserError

Network = Callable[[Tensor], Tensor]  # From (1, C, h, w) to the same view enlarged.
BLENDED_HALO = 32
_LARGEST_MULTIPLE, _LARGEST_HALO, _LEAST_SIDE = 128, 64, 32
_ROUNDING = 2e-5


class WrongSize(UserError, ValueError):
    """A network's output is not its input enlarged by the scale."""


class WrongScale(WrongSize):
    def __init__(self, factor: int, wanted: int) -> None:
        super().__init__(f"the network enlarges by {factor}, not by {wanted}: give it the scale that it is run at.")
        self.factor = factor


def texture(channels: int, height: int, width: int) -> Tensor:
    """It grows brighter towards one corner, so that a network which takes the whole image's mean shows itself."""
    coarse = torch.rand(1, channels, height // 3 + 2, width // 3 + 2, generator=torch.Generator().manual_seed(0))
    ramp = torch.linspace(0, 0.25, height)[:, None] + torch.linspace(0, 0.25, width)
    return 0.4 * F.interpolate(coarse, (height, width), mode="bilinear") + ramp + 0.05


def size_multiple(network: Network, channels: int, factor: int, at_least: int = 1) -> int:
    """The least number whose multiples it enlarges by `factor`. With none, it raises a round size's error."""
    for multiple in range(at_least, _LARGEST_MULTIPLE + 1, at_least):
        # Two sides in a row have no other factor in common.
        count = -(-_LEAST_SIDE // multiple)
        height, width = count * multiple, (count + 1) * multiple
        try:
            shape = network(texture(channels, height, width)).shape
        except UserError:
            raise
        except (NameError, AttributeError, ImportError, OSError):  # No size causes these.
            break
        except Exception:  # A size that does not fit fails in many ways.
            continue
        if len(shape) != 4:
            break
        check_scale(shape, (height, width), factor)
        if shape[2:] == (height * factor, width * factor):
            return multiple
    shape = network(texture(channels, 64, 64)).shape
    if shape[2:] == (64 * factor, 64 * factor):
        raise WrongSize("the network takes only some sizes, such as 64 x 64: make it take every multiple of a number.")
    raise WrongSize(
        f"the network turns 64 x 64 samples into shape {tuple(shape)}, and so does not enlarge them by {factor}: "
        "correct its settings, or name another."
    )


def check_scale(output: Sequence[int], given: Sequence[int], factor: int) -> None:
    """Raises if the output's shape is the given one enlarged by another factor, so that no other size need be tried."""
    height, width = given[-2:]
    if (
        len(output) == 4
        and (found := output[-1] // width) not in (0, factor)
        and tuple(output[-2:]) == (height * found, width * found)
    ):
        raise WrongScale(found, factor)


def exact_halo(network: Network, channels: int, factor: int, multiple: int) -> int | None:
    """How far from a cut its output still differs from the uncut image's. None if that is too far to tile exactly."""
    half, across = (multiple * -(-side // multiple) for side in (2 * _LARGEST_HALO, _LEAST_SIDE))
    # An odd number of multiples shows a network that pads itself to larger windows.
    cut, halo = half + multiple * (half // multiple % 2 == 0), 0
    for axis in (2, 3):
        strip = texture(channels, *((cut + half, across) if axis == 2 else (across, cut + half)))
        whole = network(strip)
        for start, length in ((0, cut), (cut, half)):
            gap = network(strip.narrow(axis, start, length)) - whole.narrow(axis, start * factor, length * factor)
            differs = gap.abs().transpose(0, axis).flatten(1).amax(dim=1) > _ROUNDING
            places = (differs if start else differs.flip(0)).nonzero()
            halo = max(halo, int(places.max()) // factor + 1 if len(places) else 0)
    # What is too faint to see on this picture may be less so on another.
    return halo + 2 if halo <= _LARGEST_HALO else None
