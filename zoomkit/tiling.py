"""Covering an image with tiles that each see a margin of their neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from types import EllipsisType


@dataclass(frozen=True)
class Box:
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def at(cls, top: int, left: int, height: int, width: int) -> "Box":
        return cls(top, left, top + height, left + width)

    @property
    def index(self) -> tuple[EllipsisType, slice, slice]:
        """Selects the box from the last two axes of an array."""
        return ..., slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def times(self, factor: int) -> "Box":
        return Box(self.top * factor, self.left * factor, self.bottom * factor, self.right * factor)

    def over(self, factor: int) -> "Box":
        return Box(self.top // factor, self.left // factor, self.bottom // factor, self.right // factor)

    def grown(self, margin: int, height: int, width: int) -> "Box":
        """Larger by `margin` on each side, as far as an image of this size allows."""
        return Box(
            max(self.top - margin, 0),
            max(self.left - margin, 0),
            min(self.bottom + margin, height),
            min(self.right + margin, width),
        )

    def within(self, outer: "Box") -> "Box":
        """The same box in the coordinates of `outer`."""
        return Box.at(self.top - outer.top, self.left - outer.left, *self.shape)

    def clipped(self, other: "Box") -> "Box":
        """The part that lies in `other`; it has no rows or no columns if there is none."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        return Box(top, left, max(min(self.bottom, other.bottom), top), max(min(self.right, other.right), left))

    def middle(self, height: int, width: int) -> "Box":
        """A box of at most this size in its middle."""
        rows, columns = self.shape
        height, width = min(height, rows), min(width, columns)
        return Box.at(self.top + (rows - height) // 2, self.left + (columns - width) // 2, height, width)

    def split(self, size: int) -> Iterator["Box"]:
        for top in range(self.top, self.bottom, size):
            for left in range(self.left, self.right, size):
                yield Box(top, left, min(top + size, self.bottom), min(left + size, self.right))


def tiles(height: int, width: int, size: int, halo: int) -> Iterator[tuple[Box, Box]]:
    """(core, core with its halo) for cores that cover the image once."""
    for core in Box(0, 0, height, width).split(size):
        yield core, core.grown(halo, height, width)
