"""The end that the lightweight networks share: one convolution and a pixel shuffle."""

from torch import nn

from zoomkit.nets.blocks import conv


def sub_pixel_conv(width: int, scale: int) -> nn.Sequential:
    """Features (B, width, h, w) to RGB (B, 3, scale h, scale w)."""
    return nn.Sequential(conv(width, 3 * scale**2), nn.PixelShuffle(scale))
