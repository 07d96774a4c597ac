"""Enlarging a picture that is partly transparent, with a method that knows only colours."""

import numpy as np
from scipy import ndimage

from zoomkit.imaging.decoding.decoded import as_floats
from zoomkit.imaging.resize import resize
from zoomkit.tiling import Box

_REACH = 2  # Of the bicubic kernel.
_FAINTEST = 1e-5


def without_hidden_colours(pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Gives the clear pixels of (H, W, C) the nearest visible colour, or a method would sharpen an edge to theirs."""
    is_clear = alpha[..., 0] == 0
    if is_clear.all() or not is_clear.any():
        return pixels
    rows, columns = ndimage.distance_transform_edt(is_clear, return_distances=False, return_indices=True)
    return pixels[rows, columns]


def with_alpha(piece: np.ndarray, box: Box, planes: np.ndarray, alpha: np.ndarray, scale: int) -> np.ndarray:
    """(4, h, w) from the `piece` (3, h, w) that a method made at `box`, out of `planes` (3, H, W).

    Alpha (1, H, W) is enlarged by bicubic. A pixel should spread its colour only as far as it is opaque, so the
    difference which that makes to bicubic is added to the method's colours.
    """
    around = box.over(scale).grown(_REACH, *alpha.shape[1:])
    colours, opacity = as_floats(planes[around.index]), as_floats(alpha[around.index])
    if opacity.min() == opacity.max():
        return np.concatenate([piece, np.full_like(piece[:1], opacity.max())])

    def enlarged(image: np.ndarray) -> np.ndarray:
        return resize(image, *around.times(scale).shape)[box.within(around.times(scale)).index]

    cover, plain = enlarged(opacity), enlarged(colours)
    weighted = np.where(cover > _FAINTEST, enlarged(colours * opacity) / cover.clip(_FAINTEST), plain)
    return np.concatenate([piece + weighted - plain, cover]).clip(0, 1)
