"""JPEG's losses: by libjpeg itself, and by the imitation on tensors with which Real-ESRGAN trains."""

from functools import cache

import cv2
import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional as F

from zoomkit.degradations.operations import beside

_BLOCK = 8
# The quantisation tables of the standard's annex K.
_LUMA_STEPS = np.array(
    [
        [16, 11, 10, 16, 24, 40, 51, 61],
        [12, 12, 14, 19, 26, 58, 60, 55],
        [14, 13, 16, 24, 40, 57, 69, 56],
        [14, 17, 22, 29, 51, 87, 80, 62],
        [18, 22, 37, 56, 68, 109, 103, 77],
        [24, 35, 55, 64, 81, 104, 113, 92],
        [49, 64, 78, 87, 103, 121, 120, 101],
        [72, 92, 95, 98, 112, 100, 103, 99],
    ]
)
_CHROMA_STEPS = np.pad(
    [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]], (0, 4), constant_values=99
)
_TO_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
_LEAST_FACTOR = 1e-4  # At quality 100 the steps would be 0.


def through_libjpeg(image: Tensor, quality: int) -> Tensor:
    """For (1, 3, H, W). It is encoded on the CPU."""
    levels = (image[0].flip(0).permute(1, 2, 0) * 255).round().clamp(0, 255).byte().contiguous().cpu().numpy()
    encoded = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return beside(image, np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)).transpose(2, 0, 1)[None, ::-1]) / 255


def imitated_jpeg(images: Tensor, quality: float) -> Tensor:
    """Like BasicSR's, it pads with black, transposes the tables, repeats the chroma, and rounds only coefficients."""
    height, width = images.shape[2:]
    factor = max(50 / quality if quality < 50 else 2 - quality / 50, _LEAST_FACTOR)
    to_ycbcr, to_rgb, cosines, luma_steps, chroma_steps = _constants(images.device)
    padded = F.pad(images.clamp(0, 1), (0, -width % (2 * _BLOCK), 0, -height % (2 * _BLOCK)))
    planes = (to_ycbcr @ padded.flatten(2)).view_as(padded)
    chroma = _quantised(F.avg_pool2d(planes[:, 1:], 2), cosines, factor * chroma_steps)
    planes[:, :1] = _quantised(planes[:, :1] - 128, cosines, factor * luma_steps) + 128
    planes[:, 1:] = F.interpolate(chroma, scale_factor=2)
    return (to_rgb @ planes.flatten(2)).view_as(padded)[..., :height, :width].clamp(0, 1)


def _quantised(planes: Tensor, cosines: Tensor, steps: Tensor) -> Tensor:
    blocks = planes.unflatten(3, (-1, _BLOCK)).unflatten(2, (-1, _BLOCK)).transpose(3, 4)
    coefficients = (blocks.flatten(4) @ cosines.T).div_(steps).round_().mul_(steps)
    return (coefficients @ cosines).view(blocks.shape).transpose(3, 4).reshape(planes.shape)


@cache
def _constants(device: torch.device) -> list[Tensor]:
    cosines = dct(np.eye(_BLOCK), norm="ortho", axis=0)
    colours = 255 * _TO_YCBCR, np.linalg.inv(_TO_YCBCR) / 255
    arrays = *colours, np.kron(cosines, cosines), _LUMA_STEPS.T.ravel(), _CHROMA_STEPS.T.ravel()
    return [torch.tensor(array, dtype=torch.float32, device=device) for array in arrays]
