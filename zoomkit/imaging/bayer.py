"""Bayer geometry. Past the file reader every mosaic is RGGB, packed as the planes R, G, G, B."""

import numpy as np

from zoomkit.imaging.picture import Cfa
from zoomkit.settings import Domain
from zoomkit.tiling import Box

CELL = ((0, 0), (0, 1), (1, 0), (1, 1))
PLANE_COLOURS = [0, 1, 1, 2]


def pack(mosaic: np.ndarray) -> np.ndarray:
    """(H, W) to (4, H/2, W/2). A last odd row or column is dropped."""
    height, width = (side // 2 * 2 for side in mosaic.shape)
    return np.stack([mosaic[row:height:2, column:width:2] for row, column in CELL])


def unpack(planes: np.ndarray) -> np.ndarray:
    """(4, h, w) to (2h, 2w)."""
    _, height, width = planes.shape
    return planes.reshape(2, 2, height, width).transpose(2, 0, 3, 1).reshape(2 * height, 2 * width)


def sample(rgb: np.ndarray, cfa: Cfa = "RGGB") -> np.ndarray:
    """The mosaic (H, W) that a colour filter array lets through of (3, H, W)."""
    mosaic = np.empty_like(rgb[0])
    for (row, column), colour in zip(CELL, cfa, strict=True):
        mosaic[row::2, column::2] = rgb["RGB".index(colour), row::2, column::2]
    return mosaic


def red_corner(cfa: Cfa) -> tuple[int, int]:
    """The row and column from which a mosaic reads as RGGB."""
    return CELL[cfa.index("R")]


def transpose(planes: np.ndarray) -> np.ndarray:
    """Mirror about the diagonal: the one flip or turn that keeps an RGGB pair RGGB and aligned."""
    return planes[[0, 2, 1, 3]].swapaxes(1, 2)


def phases(domain: Domain, scale: int) -> np.ndarray:
    """(C, 2): the row and column in each enlarged plane on which sample (0, 0) of the input is centred.

    Sample n is centred at scale * n + phase. The four Bayer planes differ, and treating them as
    ordinary images shifts the colours against each other.
    """
    if domain == "rgb":
        return np.full((3, 2), (scale - 1) / 2)
    return (scale - 1) * (2 * np.array(CELL) + 1) / 4


def fill_frame(image: np.ndarray, frame: Box) -> np.ndarray:
    """(C, H, W) at the size of its file's frame. Lines that were cut to make it RGGB repeat their neighbours."""
    _, height, width = image.shape
    return np.pad(image, ((0, 0), (-frame.top, frame.bottom - height), (-frame.left, frame.right - width)), "edge")
