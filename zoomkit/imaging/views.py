"""Views: further pictures that come with an input, such as what a longer lens saw of its middle."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np

from zoomkit.tiling import Box

_KINDS = {"tele": "zoomkit.imaging.alignment.tele:Tele"}


@dataclass(frozen=True)
class View:
    """sRGB (3, sh, sw) on the output's grid, which shows `box` of the input. Each kind of view is a subclass."""

    name: ClassVar[str]  # Contracts ask for it by this name, and an `Input` has its pixels under it.
    box_name: ClassVar[str]  # An `Input`, exported files and figures call its box this.

    pixels: np.ndarray
    box: Box

    def margin(self, input: np.ndarray) -> int:
        """Returns how far beyond its box it may see, in the input's pixels."""
        return 0

    def cropped(self, crop: Box) -> Self:
        """Returns the view that goes with a crop of the input."""
        shown, scale = self.box.clipped(crop), self.pixels.shape[1] // self.box.shape[0]
        return replace(self, pixels=self.pixels[shown.within(self.box).times(scale).index], box=shown.within(crop))

    @classmethod
    def middle_of(cls, crop: Box, scale: int) -> Box:
        """Returns the part of a training crop that it shows, so that the crop looks like a whole pair."""
        side = max(crop.shape[0] // scale, 8)
        return crop.middle(side, side)

    @classmethod
    def as_fields(cls, pixels: Any, box: Box) -> dict[str, Any]:
        """Returns the fields of an `Input` that hold such a view."""
        return {cls.name: pixels, cls.box_name: box}


def view_kind(name: str) -> type[View]:
    return resolve_name(_KINDS[name])
