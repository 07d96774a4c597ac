"""RAW pictures rendered once for a training, in one scratch file that every loader process maps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from shutil import disk_usage
from typing import Any

import numpy as np

from benchmark.datasets.pairs import StoredPicture
from benchmark.store.arrays import StoredArray
from zoomkit.imaging.isp import render
from zoomkit.settings import Domain
from zoomkit.tiling import Box

_MOST_BYTES = 8e9  # And at most half of what the disk has free. The other pictures are rendered crop by crop.


@dataclass
class Renderings:
    file: Path | None = None
    # Each picture's offset and shape.
    places: dict[StoredArray, tuple[int, tuple[int, ...]]] = field(default_factory=dict)
    _mapped: np.ndarray | None = None

    @classmethod
    def of(cls, pictures: Sequence[StoredPicture], file: Path) -> "Renderings":
        room, places = min(_MOST_BYTES, disk_usage(file.parent).free / 2), {}
        with file.open("wb") as scratch:
            for picture in pictures:
                if scratch.tell() + 12 * picture.array.mapped().size > room:
                    break
                rendered = np.ascontiguousarray(render(picture.load()), np.float32)
                places[picture.array] = scratch.tell() // 4, rendered.shape
                scratch.write(rendered.data)
        return cls(file, places)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_mapped": None}

    def crop(self, picture: StoredPicture, box: Box, domain: Domain) -> np.ndarray:
        """What `picture.crop` gives."""
        if domain != "rgb" or not self.file or picture.array not in self.places:
            return picture.crop(box, domain)
        if self._mapped is None:
            self._mapped = np.asarray(np.memmap(self.file, np.float32, "r"))
        offset, shape = self.places[picture.array]
        return self._mapped[offset : offset + shape[0] * shape[1] * shape[2]].reshape(shape)[box.index]
