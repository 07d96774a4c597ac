"""Telling a trained model's network from what only its training needed, such as a critic or a VGG."""

import numpy as np
import torch

from benchmark.commands.trained import TrainedModel
from benchmark.stages.parts import stored_weights
from benchmark.stages.predicting.predict import zoom_seeded
from benchmark.terminal import say
from benchmark.training.examples import example_input
from methods.exported import NETWORK
from methods.modules import NetworkPart
from zoomkit.errors import UserError
from zoomkit.nets.checkpoints import State

_SIDE = 64


def bare_network(trained: TrainedModel) -> State:
    """Returns the network's tensors under its own names, or none if the model needs more than them to predict."""
    records = {name: trained.manifest.parts[key].record for name, key in trained.model.parts.items()}
    predicting = [name for name, record in records.items() if getattr(record.spec, "inference", True)]
    if len(predicting) != 1 or trained.retired:
        return {}
    state = stored_weights(trained.run.store, trained.model.parts[predicting[0]])
    network = {name.removeprefix(NETWORK): each for name, each in state.items() if name.startswith(NETWORK)}
    if not network or len(network) == len(state):
        return network
    try:
        return network if _predicts_alone(trained, predicting[0]) else {}
    except UserError as error:
        say(f"{trained.row.name} is written with all that its part holds, since it could not be tried: {error}")
        return {}


def _predicts_alone(trained: TrainedModel, name: str) -> bool:
    """Whether a prediction stays the same when all else in the part is disturbed."""
    zoomer = trained.load()
    part = zoomer.parts[name]
    if not isinstance(part, NetworkPart) or zoomer.method.fits_each_image():
        return False
    data = part.spec.domain_in
    picture, views = example_input(zoomer.method.contract(zoomer.scale, data), zoomer.scale, data, _SIDE)
    before = zoom_seeded(zoomer, picture, views, None, 0).picture.pixels
    own = {tensor.data_ptr() for tensor in part.network.state_dict().values()}
    for tensor in part.state_dict().values():
        if tensor.data_ptr() not in own:
            tensor.copy_(tensor * 0.5 + 1 if tensor.dtype != torch.bool else ~tensor)
    try:
        return np.array_equal(zoom_seeded(zoomer, picture, views, None, 0).picture.pixels, before)
    except (ArithmeticError, IndexError, RuntimeError, UserError):  # It used what was disturbed.
        return False
