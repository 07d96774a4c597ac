"""Arrays on disk. Several lie one after the other in a file, each as NumPy saves it, and are mapped, not loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmark.store import atomic


@dataclass(frozen=True)
class StoredArray:
    path: Path
    offset: int = 0

    def load(self) -> np.ndarray:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return np.lib.format.read_array(file)

    def mapped(self) -> np.ndarray:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            return np.asarray(np.memmap(file, dtype, "r", file.tell(), shape))


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> tuple[dict[str, int], int]:
    """Returns where each one starts, and the file's size."""
    offsets = {}
    with atomic(path) as scratch, scratch.open("wb") as file:
        for name, array in arrays.items():
            offsets[name], whole = file.tell(), np.ascontiguousarray(array)
            # np.save would report a full disk without its error number.
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(whole))
            file.write(whole.data)
        size = file.tell()
    return offsets, size
