import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from torch import Tensor, nn

from methods.basicsr.facts import BasicSr
from methods.catalogue import find_class
from methods.interface import Input
from methods.module.modules import CalledPart, pad_reflected
from methods.provenance.registries import restore_dropped_module
from methods.provenance.repositories import Repository, inside
from zoomkit.errors import UserError
from zoomkit.nets.checkpoints import State, read_state


def import_basicsr() -> Any:
    """Returns the installed package, even while a repository with its own copy is running."""
    restore_dropped_module()
    try:
        with warnings.catch_warnings(), inside(Repository()):
            warnings.simplefilter("ignore")
            import basicsr
    except ImportError as error:
        raise UserError(
            f"basicsr cannot be imported ({error}): run `pip install --no-deps basicsr`, with Python 3.11 or 3.12."
        ) from error
    return basicsr


class BasicSrPart(CalledPart[BasicSr]):
    @cached_property
    def options(self) -> dict[str, Any]:
        if (path := self.settings.options) is None and self.settings.architecture:
            return {"network_g": {}}
        if path is None:
            raise UserError("basicsr needs the network's options file: give it as --options=FILE, or in its row.")
        try:
            options = yaml.safe_load(path.read_bytes())
            options["network_g"]["type"]
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise UserError(f"{path} gives no `network_g` that BasicSR can build ({error}): correct it.") from error
        if options.get("scale", self.spec.scale) != self.spec.scale:
            raise UserError(f"{path} is for x{options['scale']}, not x{self.spec.scale}: correct it or the scale.")
        return options

    def make(self) -> nn.Module:
        args = self.options["network_g"] | self.settings.args
        in_file = args.pop("type", "")
        name = self.settings.architecture or in_file
        if self.settings.network:
            return self.construct(find_class(self.settings.network, True, self.settings.argv), args)
        with inside(Repository()):
            registered = dict(iter(import_basicsr().utils.registry.ARCH_REGISTRY))
        if not (kind := registered.get(name) or registered.get(f"{name}_basicsr")):
            raise UserError(
                f"{self.settings.options or 'the row'} asks for {name}, which the installed basicsr lacks: name its "
                f"file in the setting `network`, as in archs/my_arch.py:{name}."
            )
        return self.construct(kind, args)

    def unasked(self, kind: Callable[..., Any]) -> dict[str, Any]:
        """BasicSR passes only what the options say."""
        return {}

    def window(self) -> int:
        window = (self.options["network_g"] | self.settings.args).get("window_size")
        return window if isinstance(window, int) else 1

    def read_weights(self, path: Path) -> State:
        state = read_state(
            path, self.settings.weights_key or (self.options.get("path") or {}).get("param_key_g", "params")
        )
        # Weights that are scored as they are must be whole, or part of the network would be random.
        return self._filled(state, path) if self.spec.train and not self.settings.strict else state

    def _filled(self, state: State, path: Path) -> State:
        """Returns the network's own tensors, with the file's in the place of those of the same name and shape."""
        own = self.network.state_dict()
        fitting = {name: tensor for name, tensor in state.items() if name in own and tensor.shape == own[name].shape}
        if not fitting:
            raise UserError(f"no tensor of {path} fits {self.settings.shown_title()}: correct one of them.")
        if len(fitting) < len(own):
            self.found_departures += (f"{len(own) - len(fitting)} of its {len(own)} tensors started at random",)
        return own | fitting

    def forward(self, low: Input) -> Tensor:
        return self.call_padded(low, pad_reflected)
