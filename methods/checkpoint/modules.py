import warnings
from functools import partial
from pathlib import Path

import torch
from spandrel import ImageModelDescriptor, ModelLoader
from torch import Tensor, nn

from methods.checkpoint.architectures import build_architecture, find_architecture
from methods.checkpoint.facts import Spandrel
from methods.module.arguments import plain_arguments
from methods.module.channels import DEPARTURES, TAKEN, through
from methods.module.facts import Channels
from methods.module.modules import PlainPart, pad_reflected
from zoomkit.errors import UserError
from zoomkit.nets.checkpoints import State, load_network_in, read_state


def describe(state: State, path: Path | None) -> ImageModelDescriptor:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model = ModelLoader().load_from_state_dict(dict(state))  # strict
    except Exception as error:  # a near miss fails in the architecture's own code
        raise UserError(f"{path} is no whole network that spandrel recognises: give another file.") from error
    if not isinstance(model, ImageModelDescriptor) or model.input_channels != model.output_channels:
        raise UserError(f"{path} does not map a picture to one with the same channels: give another file.")
    return model


def _channels_for(model: ImageModelDescriptor, chosen: Channels | None) -> Channels | None:
    count, name = model.input_channels, model.architecture.name
    if chosen and TAKEN[chosen] != count:
        raise UserError(f"this {name} takes {count} channels, which `channels: {chosen}` does not give: change that.")
    if not chosen and count not in (1, 3):
        raise UserError(
            f"this {name} takes {count} channels: set `channels: rgba` if they are RGB and alpha, or run its class "
            "as `module`, with `domain: raw` for RAW's planes."
        )
    return chosen or ("luma" if count == 1 else None)


def _run(model: ImageModelDescriptor, network: nn.Module, pixels: Tensor) -> Tensor:
    (height, width), sizes = pixels.shape[2:], model.size_requirements
    right, down = sizes.get_padding(width, height)
    if right or down:
        pixels = pad_reflected(pixels, down, right)
    batches = pixels.split(1) if _takes_one_image(model) else [pixels]
    # Calling the descriptor would clamp the output and turn off gradients, and it has no public way round that.
    output = torch.cat([model._call_fn(network, batch) for batch in batches])
    return output[..., : height * model.scale, : width * model.scale]


def _takes_one_image(model: ImageModelDescriptor) -> bool:
    """spandrel makes these networks' noise maps, or cuts their patches, for a batch of one."""
    return model.architecture.id in ("DRUNet", "IPT") or "FDnCNN" in model.tags


class SpandrelPart(PlainPart[Spandrel]):
    """Also the given weights of a method whose architecture spandrel has under the method's title."""

    model: ImageModelDescriptor

    def build(self) -> nn.Module:
        if self.spec.weights or not isinstance(self.settings, Spandrel) or not self.settings.architecture:
            return nn.Identity()  # the weights decide
        architecture = find_architecture(self.settings.architecture)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            network = build_architecture(architecture, self.settings.args, self.spec.scale)
            # Its own loader knows which sizes it takes, and how it is called.
            model = architecture.load(network.state_dict())
        assert isinstance(model, ImageModelDescriptor)
        self._take(model, network)
        self.found_arguments = plain_arguments(type(network), getattr(network, "hyperparameters", {}), {})
        return network

    def fit_to(self, state: State) -> None:
        path, title, model = self.spec.weights, self.settings.shown_title(), describe(state, self.spec.weights)
        if title != "spandrel" and find_architecture(title).id != model.architecture.id:
            raise UserError(f"{path} is {model.architecture.name}, not {title}: run it as the method spandrel.")
        # A network that does not enlarge is put after bicubic only for a user who has named it.
        is_after_bicubic = model.scale == 1 and isinstance(self.settings, Spandrel) and self.settings.architecture
        if model.scale != self.spec.scale and not is_after_bicubic:
            raise UserError(f"{path} is for x{model.scale}, not x{self.spec.scale}: correct the file or the scale.")
        self._take(model, model.model.train(self.training))

    def _take(self, model: ImageModelDescriptor, network: nn.Module) -> None:
        self.model, self.network, notes = model, network, []
        self.channels = _channels_for(model, self.settings.channels if isinstance(self.settings, Spandrel) else None)
        if self.channels:
            notes.append(DEPARTURES[self.channels])
        if model.scale == 1:
            notes.append("applied after bicubic, since it does not enlarge")
        self.found_departures = tuple(notes)

    def load_given(self, path: Path) -> None:
        if isinstance(self.settings, Spandrel) and self.settings.args:
            raise UserError(f"{path} decides its network's size, so `args` would do nothing: leave them out.")
        load_network_in(read_state(path), self.fit_to, path)

    def call(self, pixels: Tensor) -> Tensor:
        """From RGB to RGB at the part's scale, whatever the network's own channels and scale."""
        network = partial(_run, self.model, self.network)
        if self.model.scale == 1:
            return through(self.channels, network, self.enlarge(pixels), lambda colour: colour)
        return through(self.channels, network, pixels, self.enlarge)
