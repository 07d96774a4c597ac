"""Which network of a training framework's checkpoint is loaded."""

import pytest
import torch
from torch import nn

from zoomkit.nets.checkpoints import load_network_in, load_whole, read_state


def loaded(network, checkpoint, path):
    torch.save(checkpoint, path)
    load_network_in(read_state(path), lambda state: load_whole(network, state, path, "it"), path)
    return network


@pytest.mark.parametrize(
    ("plain", "average"),
    [("params", "params_ema"), ("model", "ema"), ("state_dict", "state_dict_ema"), ("generator", "EMA_generator")],
)
def test_the_average_wins(tmp_path, plain, average):
    last, averaged = nn.Conv2d(3, 3, 1), nn.Conv2d(3, 3, 1)
    checkpoint = {plain: last.state_dict(), average: averaged.state_dict(), "epoch": 3}
    assert loaded(nn.Conv2d(3, 3, 1), checkpoint, tmp_path / "a.pth").weight.equal(averaged.weight)


def test_torchs_own_averaged_model(tmp_path):
    averaged = torch.optim.swa_utils.AveragedModel(nn.Conv2d(3, 3, 1))
    checkpoint = {"model": nn.Conv2d(3, 3, 1).state_dict(), "ema": averaged.state_dict()}
    assert loaded(nn.Conv2d(3, 3, 1), checkpoint, tmp_path / "a.pth").weight.equal(averaged.module.weight)


@pytest.mark.parametrize("names", [["module"], ["module", "tail"]])
def test_a_layer_may_be_called_module(tmp_path, names):
    saved, fresh = (nn.ModuleDict({name: nn.Conv2d(3, 3, 1) for name in names}) for _ in range(2))
    assert loaded(fresh, saved.state_dict(), tmp_path / "a.pth").module.weight.equal(saved.module.weight)
