"""Counts against closed forms."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torchvision.ops import DeformConv2d

from benchmark.stages.cost.meter import OUTSIDE_TORCH, metered

DEVICES = pytest.mark.parametrize("device", ["cpu", "meta"])


def counted(model, given, call=None):
    with torch.no_grad(), metered(model) as meter:
        (call or model.eval())(given)
    return meter


def size(model):
    return sum(parameter.numel() for parameter in model.parameters())


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_known_network(mode):
    layers, image = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 2, 1)), torch.rand(1, 3, 100, 100)
    with mode(), metered(layers) as meter:
        for _ in range(3):
            layers(image)
    assert meter.multiply_adds == 3 * 100 * 100 * (3 * 8 * 9 + 8 * 2)
    assert (meter.parameters, meter.uncounted) == (size(layers), set())
    assert meter.peak == 4 * (100 * 100 * (3 + 8 + 2) + size(layers))


@DEVICES
@pytest.mark.parametrize("need_weights", [False, True])
def test_multi_head_attention(device, need_weights):
    layer, tokens = nn.MultiheadAttention(32, 2, batch_first=True).eval(), torch.rand(5, 64, 32, device=device)
    meter = counted(layer, tokens, lambda x: layer(x, x, x, need_weights=need_weights))
    assert meter.multiply_adds == 5 * 64 * (4 * 32 * 32 + 2 * 64 * 32)
    assert (meter.parameters, meter.uncounted) == (size(layer), set())


@DEVICES
def test_a_deformable_convolution(device):
    layer, image = DeformConv2d(8, 6, 3, padding=1, groups=2), torch.rand(1, 8, 10, 12, device=device)
    meter = counted(layer, image, lambda x: layer(x, x.new_zeros(1, 18, 10, 12)))
    assert (meter.multiply_adds, meter.uncounted) == (10 * 12 * 6 * 4 * 9, set())


def filled_by_a_kernel(x):
    result = torch.empty_like(x)  # A compiled extension would write to it unseen.
    return result + x


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (torch.fft.rfft2, "Fourier transforms"),
        (lambda x: torch.from_numpy(x.numpy() @ x.numpy()), OUTSIDE_TORCH),
        (filled_by_a_kernel, OUTSIDE_TORCH),
    ],
)
def test_what_cannot_be_counted_is_named(call, words):
    assert counted(nn.Identity(), torch.rand(8, 8), call).uncounted == {words}


class Branches(nn.Module):
    """A 1x1 layer and a 3x3 in a row, which it folds at each call or when it is set to evaluate."""

    def __init__(self, folds_once):
        super().__init__()
        self.first, self.second, self.folds_once = nn.Conv2d(3, 16, 1, bias=False), nn.Conv2d(16, 4, 3), folds_once
        self.only_for_training = nn.Conv2d(4, 4, 3)

    def fold(self):
        return F.conv2d(self.second.weight.data, self.first.weight.permute(1, 0, 2, 3)) * torch.tensor([1.0])

    def train(self, mode=True):
        self.folded = self.fold() if self.folds_once else None
        return super().train(mode)

    def forward(self, x):
        return F.conv2d(x, self.folded if self.folds_once else self.fold(), self.second.bias, padding=1)


@DEVICES
@pytest.mark.parametrize("folds_once", [False, True])
def test_branches_count_as_their_folded_layer(device, folds_once):
    meter = counted(Branches(folds_once), torch.rand(1, 3, 20, 20, device=device))
    assert (meter.parameters, meter.multiply_adds) == (4 * 3 * 9 + 4, 20 * 20 * 4 * 3 * 9)


def test_a_table_counts_as_itself_and_a_layer_on_coordinates_is_no_folding():
    model = nn.ModuleList([nn.Embedding(5, 1), nn.Linear(2, 40)])
    meter = counted(
        model, torch.rand(40), lambda x: x + model[0](torch.arange(40) % 5)[:, 0] + model[1](torch.ones(100, 2))
    )
    assert (meter.parameters, meter.multiply_adds) == (size(model), 100 * 2 * 40)


def test_experts_count_whichever_the_picture_chooses():
    experts = nn.ModuleList(nn.Linear(4, 4) for _ in range(3))
    meter = counted(experts, torch.rand(4), lambda x: experts[int(x[:3].argmax())](x))
    assert (meter.parameters, meter.multiply_adds) == (size(experts), 16)
