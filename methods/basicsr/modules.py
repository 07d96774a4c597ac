import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import Tensor, nn

from methods.basicsr.facts import BasicSr
from methods.interface import Input
from methods.modules import NetworkPart
from zoomkit.errors import UserError
from zoomkit.nets.checkpoints import State, read_state
from zoomkit.nets.resample import pad_mirrored


def import_basicsr() -> Any:
    """basicsr 1.4.2 imports one function from a module that torchvision has dropped."""
    from torchvision.transforms import functional

    sys.modules.setdefault("torchvision.transforms.functional_tensor", functional)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import basicsr
    except ImportError as error:
        raise UserError(
            f"basicsr cannot be imported ({error}): in zoombench's folder, run "
            "`pip install '.[basicsr]'` and `pip install --no-deps basicsr`."
        ) from error
    return basicsr


class BasicSrPart(NetworkPart[BasicSr]):
    def build(self) -> nn.Module:
        path, build_network = self.settings.options, import_basicsr().archs.build_network
        if path is None:
            raise UserError("basicsr needs the network's options file: give it as --options=FILE, or in its row.")
        try:
            options = yaml.safe_load(path.read_bytes())
            network = build_network(options["network_g"])
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise UserError(f"{path} gives no `network_g` that BasicSR can build ({error}): correct it.") from error
        if options.get("scale", self.spec.scale) != self.spec.scale:
            raise UserError(f"{path} is for x{options['scale']}, not x{self.spec.scale}: correct it or the scale.")
        self.wrapper = (options.get("path") or {}).get("param_key_g", "params")
        # SwinIR needs whole windows, and RRDBNet unshuffles its input at x2.
        self.multiple = options["network_g"].get("window_size", 2 if options["network_g"].get("scale") == 2 else 1)
        return network

    def read_weights(self, path: Path) -> State:
        return read_state(path, self.wrapper)

    def load_given(self, path: Path) -> None:
        """An options file need not state its scale, so try the network."""
        super().load_given(path)
        side = self.multiple * -(-16 // self.multiple)
        with torch.no_grad():
            scale = self.network.eval()(torch.zeros(1, 3, side, side)).shape[-1] / side
        if scale != self.spec.scale:
            raise UserError(f"{path} is for x{scale:g}, not x{self.spec.scale}: correct the file or the scale.")

    def forward(self, low: Input) -> Tensor:
        (height, width), scale = low.pixels.shape[2:], self.spec.scale
        padded = pad_mirrored(low.pixels, 0, -height % self.multiple, 0, -width % self.multiple)
        return self.network(padded.contiguous())[..., : height * scale, : width * scale]
