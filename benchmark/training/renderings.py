"""RAW pictures rendered once for a training, in one scratch file that all its processes and their loaders map."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from shutil import disk_usage
from tempfile import gettempdir
from typing import Any

import numpy as np

from benchmark.datasets.pairs import StoredPicture
from benchmark.store.arrays import StoredArray
from benchmark.system.scratch import ScratchFile
from zoomkit.imaging.isp import render
from zoomkit.settings import Domain
from zoomkit.tiling import Box

_MOST_BYTES = 8e9
Places = dict[StoredArray, tuple[int, tuple[int, ...]]]  # Each picture's offset and shape.


def render_into(scratch: ScratchFile, pictures: Sequence[StoredPicture]) -> Places:
    """It stops where it would take more than it leaves free, so that several trainings at once cannot fill a disk.

    The other pictures are rendered crop by crop.
    """
    file, places = scratch.file, Places()
    file.seek(0)
    for picture in pictures:
        size = 12 * picture.array.mapped().size
        if file.tell() + size > min(_MOST_BYTES, disk_usage(gettempdir()).free - size):
            break
        rendered = np.ascontiguousarray(render(picture.load()), np.float32)
        places[picture.array] = file.tell() // 4, rendered.shape
        file.write(rendered.data)
    file.flush()
    return places


@dataclass
class Renderings:
    scratch: ScratchFile | None = None
    places: Places = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """An open file cannot be sent to a running process, so a loader is given it as it starts."""
        return {"scratch": None, "places": self.places}

    @cached_property
    def _mapped(self) -> np.ndarray:
        assert self.scratch is not None
        return np.frombuffer(self.scratch.mapped(), np.float32)

    def crop(self, picture: StoredPicture, box: Box, domain: Domain) -> np.ndarray:
        """Returns what `picture.crop` would."""
        if domain != "rgb" or picture.array not in self.places:
            return picture.crop(box, domain)
        offset, shape = self.places[picture.array]
        return self._mapped[offset : offset + math.prod(shape)].reshape(shape)[box.index]
