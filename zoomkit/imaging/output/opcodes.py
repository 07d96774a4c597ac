"""The corrections that a DNG lists as opcodes. The specification lays them out in big-endian order."""

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from zoomkit.errors import UserError
from zoomkit.imaging import bayer
from zoomkit.imaging.picture import Cfa
from zoomkit.tiling import Box

_NAMES = (
    *("WarpRectilinear", "WarpFisheye", "FixVignetteRadial", "FixBadPixelsConstant", "FixBadPixelsList", "TrimBounds"),
    *("MapTable", "MapPolynomial", "GainMap", "DeltaPerRow", "DeltaPerColumn", "ScalePerRow", "ScalePerColumn"),
    "WarpRectilinear2",
)
# The first list is for the counts as stored, the second for the linear mosaic, and the third for demosaiced colours.
_STORED, _DEMOSAICED = 1, 3


def read_opcodes(
    lists: Mapping[int, bytes], shape: tuple[int, int], visible: Box, cfa: Cfa, path: Path
) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """Returns the gains that even out the shading of the mosaic, and the names of the other corrections.

    `shape` is the active area's. The mosaic is its part `visible`, which starts with `cfa`.
    """
    gains, left_out = None, []
    try:
        for stage, name, body in _opcodes(lists):
            if stage == _STORED or name not in ("GainMap", "FixVignetteRadial"):
                left_out.append(name)
                continue
            gains = np.ones(visible.shape, np.float32) if gains is None else gains
            for (row, column), colour in zip(bayer.CELL, cfa, strict=True):
                rows = np.arange(visible.top + row, visible.bottom, 2)
                columns = np.arange(visible.left + column, visible.right, 2)
                if name == "GainMap":
                    plane = "RGB".index(colour) if stage == _DEMOSAICED else 0
                    gains[row::2, column::2] *= _gain_map(body, rows, columns, shape, plane)
                else:
                    gains[row::2, column::2] *= _radial_gains(body, rows, columns, shape)
    except (struct.error, ValueError, IndexError) as error:
        raise UserError(f"{path} has a damaged gain map or other opcode: copy it again, or remove it.") from error
    return gains, tuple(dict.fromkeys(left_out))


def _opcodes(lists: Mapping[int, bytes]) -> Iterator[tuple[int, str, bytes]]:
    """Yields each one's list, name and parameters."""
    for stage, opcodes in lists.items():
        start = 4
        for _ in range(int.from_bytes(opcodes[:start])):
            kind, _, _, length = struct.unpack_from(">4I", opcodes, start)
            name = _NAMES[kind - 1] if 0 < kind <= len(_NAMES) else f"opcode {kind}"
            yield stage, name, opcodes[start + 16 : start + 16 + length]
            start += 16 + length


def _gain_map(body: bytes, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], plane: int) -> np.ndarray:
    """(rows, columns) for one plane. It is 1 outside the lines and planes that the map is for."""
    top, left, bottom, right, first, count, row_step, column_step, down, across = struct.unpack_from(">10I", body)
    row_spacing, column_spacing, row_origin, column_origin, planes = struct.unpack_from(">4dI", body, 40)
    if bottom <= top or right <= left:  # An empty area stands for the whole image.
        top, left, bottom, right = 0, 0, *shape
    table = np.frombuffer(body, ">f4", down * across * planes, 76).reshape(down, across, planes)
    vertical = _interpolation((rows + 0.5) / shape[0], down, row_spacing, row_origin)
    horizontal = _interpolation((columns + 0.5) / shape[1], across, column_spacing, column_origin)
    gains = vertical @ table[..., min(plane, planes - 1)].astype(np.float32) @ horizontal.T
    applies = np.outer(
        np.isin(rows, range(top, min(bottom, shape[0]), row_step)),
        np.isin(columns, range(left, min(right, shape[1]), column_step)),
    )
    return np.where(applies & (first <= plane < first + count), gains, np.float32(1))


def _interpolation(places: np.ndarray, count: int, spacing: float, origin: float) -> np.ndarray:
    """(places, count): linear weights on a map's points, for places from 0 to 1."""
    at = ((places - origin) / (spacing or 1)).clip(0, count - 1)
    return (1 - abs(at[:, None] - np.arange(count))).clip(0).astype(np.float32)


def _radial_gains(body: bytes, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns) of 1 + k0 r^2 + ... + k4 r^10, where r is 1 at the corner farthest from the optical centre."""
    *coefficients, across, down = struct.unpack_from(">7d", body)
    height, width = shape
    farthest = (max(down, 1 - down) * height) ** 2 + (max(across, 1 - across) * width) ** 2
    squares = np.add.outer((rows + 0.5 - down * height) ** 2, (columns + 0.5 - across * width) ** 2) / farthest
    return np.polynomial.polynomial.polyval(squares, [1, *coefficients])
