"""Finding the pictures of one set that show what another's do, in time that grows with the sum of the two.

Each picture is read once. Only what is known of the scored ones stays in memory.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from typing import TypeVar

import cv2
import numpy as np

from benchmark.datasets.leaks.copies import find_copies
from benchmark.datasets.leaks.crops import CropFinder
from benchmark.datasets.leaks.shots import Shot, ShotFinder
from benchmark.datasets.pairs import signature
from benchmark.terminal import working
from zoomkit.imaging.landmarks import grey_of, landmarks
from zoomkit.imaging.picture import Picture

VERSION = 2  # Raise it whenever more would be found, so that data which passed is checked again.
_MOST_THREADS = 8  # Each holds a whole picture.
_AT_ONCE = 64
Item = TypeVar("Item")
Done = TypeVar("Done")


class Likeness(Enum):
    COPY = "show the same scene"
    CROP = "show parts of the same picture"
    SHOT = "show the same scene, at another size or from another angle"


@dataclass(frozen=True)
class Leak:
    seen: int  # The places of the two pictures in their lists.
    scored: int
    likeness: Likeness


def find_leaks(seen: Sequence[Item], scored: Sequence[Item], load: Callable[[Item], Picture]) -> list[Leak]:
    """Returns one leak for each seen picture that shows what a scored one does."""
    if not seen or not scored:
        return []

    def describe(item: Item) -> tuple[np.ndarray, np.ndarray, tuple[Shot, Shot]]:
        grey = grey_of(picture := load(item))
        return signature(picture), landmarks(grey), (shot := Shot.of(grey), shot.mirrored())

    scored_signatures, marks, both_ways = zip(*_each(describe, scored), strict=True)
    crops, shots = CropFinder(marks), ShotFinder([shot for both in both_ways for shot in both])

    def look_up(place: int) -> tuple[np.ndarray, Leak | None]:
        picture = load(seen[place])
        own, grey = signature(picture), grey_of(picture)
        if (found := crops.find(landmarks(grey))) is not None:
            return own, Leak(place, found, Likeness.CROP)
        if (found := shots.find(Shot.of(grey))) is not None:
            return own, Leak(place, found // 2, Likeness.SHOT)
        return own, None

    signatures, in_part = zip(*_each(look_up, range(len(seen))), strict=True)
    copies = find_copies(signatures, scored_signatures)
    leaks = (
        Leak(place, copies[place], Likeness.COPY) if place in copies else leak for place, leak in enumerate(in_part)
    )
    return [leak for leak in leaks if leak]


def _each(function: Callable[[Item], Done], items: Sequence[Item]) -> Iterator[Done]:
    """Decoders and OpenCV release Python's lock, so threads share the work."""
    with ThreadPoolExecutor(min(max(cv2.getNumThreads(), 1), _MOST_THREADS)) as threads:
        for start in working(range(0, len(items), _AT_ONCE), "check for leaks"):
            yield from threads.map(function, items[start : start + _AT_ONCE])
