"""The flow network, the two discriminators and the two backbones. At width 64 they have the published sizes."""

import torch
from spandrel.architectures.RCAN import RCAN
from torch import Tensor, nn

from baselines.edsr import start_as_interpolator
from baselines.vdsr import plain_stack
from zoomkit.nets.blocks import conv
from zoomkit.nets.resample import Bicubic

MULTIPLE = 16  # of the sides that the flow network takes


def _normalised(layer: nn.Conv2d, slope: float) -> nn.Sequential:
    """These networks only ever see their one batch, so they keep no running statistics."""
    return nn.Sequential(
        layer, nn.BatchNorm2d(layer.out_channels, track_running_stats=False), nn.LeakyReLU(slope, inplace=True)
    )


class FlowNet(nn.Module):
    """A shortened FlowNet-S: two images (B, 3, h, w) to a flow (B, 2, h, w) in pixels, x first."""

    def __init__(self, width: int, warm_start: bool = False) -> None:
        super().__init__()

        def layer(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
            return _normalised(conv(inputs, outputs, size, stride=stride, bias=False), 0.1)

        w = width
        self.encoder = nn.ModuleList(
            [
                layer(6, w, 7),
                layer(w, w, 5, 2),
                layer(w, 2 * w, 5, 2),
                nn.Sequential(layer(2 * w, 4 * w, 5, 2), layer(4 * w, 4 * w, 3)),
                nn.Sequential(layer(4 * w, 8 * w, 3, 2), layer(8 * w, 8 * w, 3)),
            ]
        )
        raised = (2 * w, w, w, w // 2)
        joined = [8 * w, *(skip + up + 2 for skip, up in zip((4 * w, 2 * w, w, w), raised, strict=True))]
        self.flows = nn.ModuleList(conv(channels, 2) for channels in joined)
        self.raise_features = nn.ModuleList(
            nn.Sequential(nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.1, inplace=True))
            for inputs, outputs in zip(joined, raised, strict=False)
        )
        self.raise_flows = nn.ModuleList(nn.ConvTranspose2d(2, 2, 4, 2, 1, bias=False) for _ in raised)
        for each in self.modules():
            if isinstance(each, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.xavier_uniform_(each.weight)
                if each.bias is not None:
                    nn.init.uniform_(each.bias)
        if warm_start:
            self._start_as_pyramid()

    @torch.no_grad()
    def _start_as_pyramid(self) -> None:
        """No flow at first, and each level adding to the coarser one's, so that large shifts are learned quickly."""
        line = torch.tensor([0.25, 0.75, 0.75, 0.25])
        for level, head in enumerate(self.flows):
            for parameter in head.parameters():
                parameter.zero_()
            if level:
                head.get_parameter("weight")[:, -2:, 1, 1] = torch.eye(2)
        for layer in self.raise_flows:
            layer.get_parameter("weight").copy_(1.5 * torch.eye(2)[..., None, None] * torch.outer(line, line))

    def forward(self, moving: Tensor, fixed: Tensor) -> Tensor:
        x, skips = torch.cat([moving, fixed], dim=1).contiguous(memory_format=torch.channels_last), []
        for layer in self.encoder:
            skips.append(x := layer(x))
        for skip, head, features, flow in zip(
            skips[-2::-1], self.flows, self.raise_features, self.raise_flows, strict=False
        ):
            x = torch.cat([skip, features(x), flow(head(x))], dim=1)
        return self.flows[-1](x)


def spatial_critic(width: int) -> nn.Sequential:
    """(B, 3, h, w) to logits (B, 1, h/8, w/8)."""
    steps = ((width, 2 * width, 2), (2 * width, 4 * width, 2), (4 * width, 8 * width, 1))
    return nn.Sequential(
        nn.Conv2d(3, width, 4, 2, 1),
        nn.LeakyReLU(0.2, inplace=True),
        *(_normalised(nn.Conv2d(a, b, 4, stride, 1, bias=False), 0.2) for a, b, stride in steps),
        nn.Conv2d(8 * width, 1, 2, padding=1),
    )


def frequency_critic(width: int) -> nn.Sequential:
    """Log spectra (B, 3, h, w) to logits (B, 1, 1, 1)."""
    steps = ((width, width), (width, 2 * width), (2 * width, 4 * width), (4 * width, 8 * width))
    return nn.Sequential(
        conv(3, width),
        nn.LeakyReLU(0.2, inplace=True),
        *(_normalised(conv(a, b, stride=2), 0.2) for a, b in steps),
        nn.AdaptiveAvgPool2d(1),
        conv(8 * width, 8 * width, 1),
        nn.LeakyReLU(0.2, inplace=True),
        conv(8 * width, 1, 1),
    )


class RcanBackbone(nn.Module):
    """RCAN on RGB in [0, 1]. It has no mean shift, unless it is to take RCAN's official weights."""

    def __init__(
        self, scale: int, width: int, groups: int, blocks: int, warm_start: bool, mean_shift: bool = False
    ) -> None:
        super().__init__()
        self.body = RCAN(scale=scale, n_resgroups=groups, n_resblocks=blocks, n_feats=width, norm=mean_shift)
        for shift in (self.body.sub_mean, self.body.add_mean):
            shift.requires_grad_(False)
        if warm_start:
            start_as_interpolator(self.body)

    def forward(self, low: Tensor) -> Tensor:
        return self.body(low.clone(memory_format=torch.channels_last))  # it scales its input in place


class VdsrBackbone(nn.Module):
    """VDSR without biases, on the bicubic enlargement's RGB."""

    def __init__(self, scale: int, width: int, layers: int) -> None:
        super().__init__()
        self.enlarge = Bicubic("rgb", scale)
        self.body = plain_stack([3, *[width] * (layers - 1), 3], bias=False)
        for weight in self.body.parameters():
            nn.init.kaiming_normal_(weight, mode="fan_out" if weight.shape[1] == 3 else "fan_in")
        self.body[-1].get_parameter("weight").data *= 0.1

    def forward(self, low: Tensor) -> Tensor:
        enlarged = self.enlarge(low)
        return enlarged + self.body(enlarged.contiguous(memory_format=torch.channels_last))
