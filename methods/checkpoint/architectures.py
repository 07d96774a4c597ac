"""Building spandrel's architectures from scratch, which spandrel itself only does from a checkpoint."""

import sys
from collections.abc import Mapping
from typing import Any

from spandrel import MAIN_REGISTRY, Architecture
from torch import nn

from methods.calling import build_network
from methods.module.facts import SCALE_ARGUMENTS
from zoomkit.errors import UserError, unknown

_RGB = {"num_in_ch": 3, "num_out_ch": 3}
# What the classes need, or leave at values with which they do not enlarge RGB.
_ARGUMENTS: dict[str, dict[str, Any]] = {
    **{name: {"upsampler": "pixelshuffle"} for name in ("GRL", "ATD", "DRCT")},
    **{name: {"upsampler": "pixelshuffle", "window_size": 8} for name in ("SwinIR", "Swin2SR")},
    "HAT": {"window_size": 16},
    "SPAN": _RGB,
    "MMRealSR": _RGB,
    "SAFMN": {"dim": 36},
    "SAFMNBCIE": {"dim": 64},
    "DnCNN": {"in_nc": 3, "out_nc": 3},
    "DRUNet": {"in_nc": 4, "out_nc": 3},
}
_UNFIT = {
    "LaMa": "fills holes",
    "GFPGAN": "takes only 512-pixel faces",
    "RestoreFormer": "takes only 512-pixel faces",
    "AuraSR": "draws its output at random, at one size",
}


def trainable() -> dict[str, Architecture]:
    return {each.architecture.id: each.architecture for each in MAIN_REGISTRY if each.architecture.id not in _UNFIT}


def find_architecture(name: str) -> Architecture:
    for architecture in (each.architecture for each in MAIN_REGISTRY):
        if name.lower() in (architecture.id.lower(), architecture.name.lower()):
            if architecture.id in _UNFIT:
                raise UserError(f"{architecture.name} {_UNFIT[architecture.id]}, so it cannot be trained to zoom.")
            return architecture
    raise UserError(unknown("architecture", name, map(str.lower, trainable())))


def build_architecture(architecture: Architecture, args: Mapping[str, Any], scale: int) -> nn.Module:
    """One that does not enlarge is built as it is, and is then given bicubic enlargements."""
    defined = vars(sys.modules[type(architecture).__module__])
    kinds = [each for each in defined.values() if isinstance(each, type) and issubclass(each, nn.Module)]
    kind, arguments = kinds[0], _ARGUMENTS.get(architecture.id, {}) | dict(args)
    if architecture.id == "RealCUGAN":  # It has a class for each scale.
        if scale > 4:
            raise UserError(f"RealCUGAN has no x{scale}: choose 2, 3 or 4.")
        kind = defined[f"UpCunet{scale}x"]
    elif architecture.id == "MMRealSR" and scale != 4:  # Its other scales give one branch the wrong channels.
        raise UserError(f"MMRealSR has no x{scale}: choose 4.")
    elif architecture.id == "IPT":  # It can hold several scales.
        arguments = {"scale": [scale]} | arguments
    return build_network(
        kind, arguments, dict.fromkeys(SCALE_ARGUMENTS, 2 if architecture.id == "SAFMNBCIE" else scale)
    )
