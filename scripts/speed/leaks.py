"""The search for leaks among four times the pictures."""

import time

import cv2
import numpy as np

from benchmark.datasets.leaks import find_leaks
from zoomkit.imaging.picture import Picture

_COUNTS = (500, 2000, 8000)
_SIDE = 96


def _picture(seed: int) -> Picture:
    coarse = np.random.default_rng(seed).random((_SIDE // 6, _SIDE // 6), np.float32)
    return Picture(np.stack([cv2.resize(coarse, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC).clip(0, 1)] * 3))


def growth() -> str:
    """A fifth of the pictures are scored, so comparing every pair would take four times as long for each."""
    figures = []
    for count in _COUNTS:
        started = time.process_time()
        found = find_leaks(range(count // 5, count), range(count // 5), _picture)
        figures.append(f"{1000 * (time.process_time() - started) / count:.1f} ms at {count} ({len(found)} leaks)")
    return f"processor time for each picture: {', '.join(figures)}"
