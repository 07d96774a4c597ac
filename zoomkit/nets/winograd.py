"""A 3x3 convolution by Winograd's F(4x4, 3x3), with a quarter of the multiplications. It is for inference on a CPU.

Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", CVPR 2016. cuDNN has its own.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def _transforms() -> tuple[Tensor, Tensor, Tensor]:
    """For the input (36, 36), the filter (36, 9) and the output (16, 36), by Toom-Cook interpolation."""
    points = torch.tensor([0, 1, -1, 2, -0.5], dtype=torch.float64)  # With infinity. These round less than 2 and -2.

    def powers(count: int) -> Tensor:
        return torch.cat([points[:, None] ** torch.arange(count), torch.eye(count, dtype=torch.float64)[-1:]])

    along_one_axis = (powers(6).inverse().T, powers(3), powers(4).T)
    first, second, third = (torch.kron(each.contiguous(), each.contiguous()) for each in along_one_axis)
    return first, second, third


class WinogradConv(nn.Module):
    """What a `Conv2d` of size 3, stride 1 and padding 1 gives, to rounding, for one image (1, C, H, W)."""

    into: Tensor
    filters: Tensor
    out_of: Tensor
    bias: Tensor

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        assert conv.bias is not None
        into, of_filter, out_of = _transforms()
        filters = torch.einsum("pt,oit->pio", of_filter, conv.weight.detach().double().flatten(2))
        for name, tensor in {"into": into, "filters": filters, "out_of": out_of, "bias": conv.bias.detach()}.items():
            self.register_buffer(name, tensor.float().contiguous(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        (_, channels, height, width), outputs = x.shape, len(self.bias)
        rows, columns = -(-height // 4), -(-width // 4)
        padded = F.pad(x[0].permute(1, 2, 0), (0, 0, 1, 4 * columns - width + 1, 1, 4 * rows - height + 1))
        tiles = padded.unfold(0, 6, 4).unfold(1, 6, 4).permute(3, 4, 0, 1, 2)  # (6, 6, rows, columns, C)
        result = x.new_empty(rows, 4, columns, 4, outputs)
        # A few tiles at once stay in the cache. Wide layers take more, since reading their filters costs more still.
        step = max(outputs**2 // 256, 96, columns) // columns
        for top in range(0, rows, step):
            transformed = self.into @ tiles[:, :, top : top + step].reshape(36, -1)
            products = torch.bmm(transformed.view(36, -1, channels), self.filters)
            blocks = (self.out_of @ products.flatten(1)).view(4, 4, -1, columns, outputs)
            torch.add(blocks.permute(2, 0, 3, 1, 4), self.bias, out=result[top : top + step])
        whole = result.view(1, 4 * rows, 4 * columns, outputs)[:, :height, :width]
        return whole.permute(0, 3, 1, 2)
