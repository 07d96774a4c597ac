"""Finding pictures that share some of their very pixels, though either may be flipped or turned by right angles."""

from collections.abc import Sequence

import numpy as np

from benchmark.datasets.leaks.hashing import CodeTable
from zoomkit.imaging.landmarks import FRAMES

_LEAST_LANDMARKS, _LEAST_SHARE = 6, 0.12
_LEAST_TURNED_OVERLAP = 0.35  # Of one picture's landmarks.
_MOST_TRIED = 8


class CropFinder:
    def __init__(self, landmarks: Sequence[np.ndarray]) -> None:
        self._pictures, self._all = landmarks, np.concatenate(landmarks)
        self._owners = np.repeat(np.arange(len(landmarks), dtype=np.int32), [len(own) for own in landmarks])
        # With as few bits as keep chance matches rare, more of the true ones survive compression.
        self._kept = np.uint32(2 ** int(np.clip(len(self._all).bit_length() + 1, 18, 32)) - 1)
        self._table = CodeTable(self._all["code"] & self._kept)

    def find(self, landmarks: np.ndarray) -> int | None:
        """Returns the place of a picture whose landmarks agree with these, over much of the area that they share.

        A watermark or a date that many pictures carry agrees too, but over little of them.
        """
        known, given = self._table.equal(landmarks["code"] & self._kept)
        theirs, ours, owners = self._all[known], landmarks[given], self._owners[known]
        turns = FRAMES[theirs["frame"]].transpose(0, 2, 1) @ FRAMES[ours["frame"]]
        offsets = _points(theirs) - np.einsum("nij,nj->ni", turns, _points(ours))
        placings = np.column_stack([owners, turns.reshape(-1, 4), offsets])
        distinct, votes = np.unique(placings, axis=0, return_counts=True)
        for placing in distinct[np.argsort(-votes, kind="stable")[: min((votes > 1).sum(), _MOST_TRIED)]]:
            # Compression moves a landmark by up to a pixel.
            agreeing = (abs(placings - placing) <= (0, 0, 0, 0, 0, 1, 1)).all(axis=1).sum()
            if agreeing < _LEAST_LANDMARKS:
                continue
            owner, turn, offset = int(placing[0]), placing[1:5].reshape(2, 2), placing[5:]
            shared = _in_shared_area(_points(self._pictures[owner]), _points(landmarks) @ turn.T + offset)
            possible = min(own.sum() for own in shared)
            # Turned about a symmetric logo in their corner, two pictures would share nothing else.
            is_wide_enough = max(own.mean() for own in shared) >= _LEAST_TURNED_OVERLAP
            if agreeing >= _LEAST_SHARE * possible and (is_wide_enough or np.array_equal(turn, np.eye(2))):
                return owner
        return None


def _points(landmarks: np.ndarray) -> np.ndarray:
    return np.stack([landmarks["y"], landmarks["x"]], axis=1).astype(int)


def _in_shared_area(*points: np.ndarray) -> list[np.ndarray]:
    """Returns for each of two pictures which of its landmarks lie in both."""
    low, high = np.maximum(*(own.min(axis=0) for own in points)), np.minimum(*(own.max(axis=0) for own in points))
    return [((own >= low) & (own <= high)).all(axis=1) for own in points]
