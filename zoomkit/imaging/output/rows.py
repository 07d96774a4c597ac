"""An image that arrives piece by piece and is read from the top down, so that it is never in memory as a whole."""

from collections.abc import Iterator

import numpy as np

from zoomkit.tiling import Box

Pieces = Iterator[tuple[Box, np.ndarray]]  # They cover an image (C, H, W) once, row by row and from left to right.


class Rows:
    def __init__(self, pieces: Pieces, shape: tuple[int, ...]) -> None:
        self.shape = shape  # The height and the width.
        self._pieces, self._arrived = pieces, 0
        self._held: list[tuple[Box, np.ndarray]] = []

    def between(self, top: int, bottom: int) -> np.ndarray:
        """(C, bottom - top, W). The rows above `top` cannot be asked for again."""
        wanted = Box(top, 0, bottom, self.shape[1])
        while self._arrived < bottom:
            self._take_row(wanted)
        first = self._held[0][1]
        rows = np.empty((len(first), *wanted.shape), first.dtype)
        for box, pixels in self._held:
            part = box.clipped(wanted)
            rows[part.within(wanted).index] = pixels[part.within(box).index]
        return rows

    def _take_row(self, wanted: Box) -> None:
        """Lets go of all that lies above `wanted`, and takes the next row of pieces."""
        self._held = [
            (part, pixels[part.within(box).index].copy())
            for box, pixels in self._held
            if min((part := box.clipped(wanted)).shape)
        ]
        while True:
            box, pixels = next(self._pieces)
            self._held.append((box, pixels))
            if box.right == self.shape[1]:
                self._arrived = box.bottom
                return
