import pytest
import torch
from torch.nn import functional as F

from zoomkit.nets.losses.quick_convolutions import EnlargingConv, PlainConv


@pytest.mark.parametrize(("size", "stride"), [(None, 1), (None, 2), ((10, 14), 1), ((11, 15), 1)])
def test_outputs_and_gradients_are_those_of_a_convolution(size, stride):
    x = torch.randn(2, 6, 5, 7, dtype=torch.float64, requires_grad=True)
    layer = (EnlargingConv(6, 4) if size else PlainConv(6, 4, 2 + stride, stride)).double()
    ours = layer(x, size) if size else layer(x)
    theirs = F.conv2d(F.interpolate(x, size, mode="bilinear") if size else x, layer.weight, None, stride, 1)
    torch.testing.assert_close(ours, theirs)
    direction = torch.randn_like(theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y, (x, layer.weight), direction) for y in (ours, theirs)))
