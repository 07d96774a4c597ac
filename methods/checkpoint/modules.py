import warnings
from pathlib import Path

from spandrel import ImageModelDescriptor, ModelLoader
from torch import Tensor, nn

from methods.interface import Input
from methods.modules import NetworkPart
from methods.network import NetworkMethod
from zoomkit.errors import UserError
from zoomkit.nets.checkpoints import State, read_state


class SpandrelPart(NetworkPart[NetworkMethod]):
    """Also the given weights of a method whose architecture spandrel has under the method's title."""

    def build(self) -> nn.Module:
        return nn.Identity()  # the weights decide

    def fit_to(self, state: State) -> None:
        path, title = self.spec.weights, self.settings.facts.title
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                model = ModelLoader().load_from_state_dict(state)  # strict
        except Exception as error:  # a near miss fails in the architecture's own code
            raise UserError(f"{path} is no whole network that spandrel recognises: give another file.") from error
        if title not in ("spandrel", model.architecture.name):
            raise UserError(f"{path} is {model.architecture.name}, not {title}: run it as the method spandrel.")
        if not isinstance(model, ImageModelDescriptor) or (model.input_channels, model.output_channels) != (3, 3):
            raise UserError(f"{path} does not map RGB to RGB: give another file.")
        if model.scale != self.spec.scale:
            raise UserError(f"{path} is for x{model.scale}, not x{self.spec.scale}: correct the file or the scale.")
        self.model, self.network = model, model.model

    def load_given(self, path: Path) -> None:
        self.fit_to(read_state(path))

    def forward(self, low: Input) -> Tensor:
        # Copies both ways: some networks write to their input, and spandrel returns an inference-mode tensor.
        return self.model(low.pixels.clone()).clone()
