"""Finding pictures that show the same at another size or angle, such as a second shot or a crop of a resized copy.

SIFT features only propose how two pictures might lie on each other. Their pixels then decide.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from benchmark.datasets.leaks.hashing import SketchIndex, sketch
from zoomkit.imaging.picture import quantise

_FULL_SIDE = 160  # A larger picture is reduced to the geometric mean of this and its own side.
_PIXELS_FOR_A_FEATURE, _FEWEST_FEATURES = 200, 200
_TABLES, _SIMILAR_FEATURES = 24, 0.75
_LEAST_MATCHES, _MOST_TRIED = 4, 4
_MATCHES_FOR_PERSPECTIVE = 20
_MOST_ZOOM = 8
_COMPARED_SIDE, _BLOCK = 192, 12
_LEAST_OVERLAP = 0.25  # Of the smaller picture.
_SAME_BLOCK, _LEAST_BLOCKS, _LEAST_SHARE = 0.8, 8, 0.5


@dataclass(frozen=True)
class Shot:
    grey: np.ndarray  # Reduced, in 8 bits.
    points: np.ndarray  # (N, 4): each feature's x, y, size and angle.
    sketches: np.ndarray  # Of their descriptors.

    @classmethod
    def of(cls, grey: np.ndarray) -> Self:
        factor = min((_FULL_SIDE / grey.size**0.5) ** 0.5, 1)
        small = cv2.resize(
            grey, [max(round(side * factor), 1) for side in grey.shape[::-1]], None, 0, 0, cv2.INTER_AREA
        )
        dark, bright = np.percentile(small[::2, ::2], (0.5, 99.5)).tolist()
        return cls._described(quantise((small - dark) / max(bright - dark, 1e-3), np.uint8))

    def mirrored(self) -> Self:
        return self._described(cv2.flip(self.grey, 1))

    @classmethod
    def _described(cls, grey: np.ndarray) -> Self:
        most = max(grey.size // _PIXELS_FOR_A_FEATURE, _FEWEST_FEATURES)
        found, descriptors = cv2.SIFT.create(most, 3, 0.02).detectAndCompute(grey, None)
        points = np.array([(*point.pt, point.size, point.angle) for point in found], np.float32).reshape(-1, 4)
        cells = np.sqrt(descriptors).reshape(-1, 16, 8) if found else np.empty((0, 16, 8), np.float32)
        # All descriptors are strong in the middle cells and in the first direction, which would make them all alike.
        cells -= cells.mean(axis=1, keepdims=True)
        cells -= cells.mean(axis=2, keepdims=True)
        return cls(grey, points, sketch(cells.reshape(-1, 128)))


class ShotFinder:
    def __init__(self, shots: Sequence[Shot]) -> None:
        self._greys, self._points = [shot.grey for shot in shots], np.concatenate([shot.points for shot in shots])
        self._owners = np.repeat(np.arange(len(shots)), [len(shot.points) for shot in shots])
        self._index = SketchIndex(np.concatenate([shot.sketches for shot in shots]), _TABLES)

    def find(self, shot: Shot) -> int | None:
        """Returns the place of a shot that shows the same as this one, if there is one."""
        known, given = self._index.similar(shot.sketches, _SIMILAR_FEATURES)
        theirs, ours, owners = self._points[known], shot.points[given], self._owners[known]
        for owner, own in _likeliest(owners, ours, theirs):
            if any(_show_the_same(shot.grey, self._greys[owner], warp) for warp in _warps(ours[own], theirs[own])):
                return owner
        return None


def _likeliest(owners: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yields the few pictures with the most matches of about one turn and zoom, each with a mask of those matches."""
    turns = np.rint((theirs[:, 3] - ours[:, 3]) / 30).astype(int) % 12
    zooms = np.rint(np.log2(theirs[:, 2] / ours[:, 2])).astype(int)
    # A feature votes once in a bin, or a picture with a repeating pattern would outvote the right one.
    ballots = np.unique(np.column_stack([owners, turns, zooms, ours[:, :2].astype(int)]), axis=0)
    bins, votes = np.unique(ballots[:, :3], axis=0, return_counts=True)
    bins = bins[np.argsort(-votes, kind="stable")]
    best_of_each = np.sort(np.unique(bins[:, 0], return_index=True)[1])
    for owner, turn, zoom in bins[best_of_each[:_MOST_TRIED]]:
        own = (owners == owner) & ((turns - turn + 1) % 12 <= 2) & (abs(zooms - zoom) <= 1)
        if own.sum() >= _LEAST_MATCHES:
            yield int(owner), own


def _warps(ours: np.ndarray, theirs: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the maps from our pixels to theirs on which enough matches agree."""
    source, goal = np.ascontiguousarray(ours[:, :2]), np.ascontiguousarray(theirs[:, :2])
    similarity, inliers = cv2.estimateAffinePartial2D(source, goal, ransacReprojThreshold=3, maxIters=500)
    if similarity is None or (agreeing := len(np.unique(goal[inliers.ravel() > 0], axis=0))) < _LEAST_MATCHES:
        return
    yield np.vstack([similarity, [0, 0, 1]])
    if agreeing >= _MATCHES_FOR_PERSPECTIVE:
        homography, _ = cv2.findHomography(source, goal, cv2.RANSAC, 2)
        if homography is not None:
            yield homography


def _show_the_same(first: np.ndarray, second: np.ndarray, warp: np.ndarray) -> bool:
    """Whether the pictures overlap widely, and most of the detail there is the same. `warp` maps first to second."""
    zoom = abs(np.linalg.det(warp[:2, :2])) ** 0.5
    if not 1 / _MOST_ZOOM < zoom < _MOST_ZOOM:
        return False
    if first.size * zoom**2 < second.size:  # They are compared in the frame of the one that shows less.
        first, second, warp, zoom = second, first, np.linalg.inv(warp), 1 / zoom
    factor = min(_COMPARED_SIDE / second.size**0.5, 1 / zoom, 1)
    (moving, to_moving), (fixed, to_fixed) = _reduced(first, factor * zoom), _reduced(second, factor)
    if min(fixed.shape) < _BLOCK:
        return False
    warp, size = to_fixed @ warp @ np.linalg.inv(to_moving), fixed.shape[::-1]
    moved = cv2.warpPerspective(moving, warp, size, borderMode=cv2.BORDER_REPLICATE)
    is_shared = _block_means(cv2.warpPerspective(np.ones_like(moving), warp, size)) > 0.9
    if is_shared.mean() < _LEAST_OVERLAP:
        return False
    ours, theirs = (cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 2) for grey in (moved, fixed))
    our_energy, their_energy = _block_means(ours**2), _block_means(theirs**2)
    has_detail = is_shared & (np.maximum(our_energy, their_energy) > 1)
    is_same = has_detail & (_block_means(ours * theirs) > _SAME_BLOCK * np.sqrt(our_energy * their_energy) + 1e-3)
    # Blank blocks count a little, or two skies with one watermark would pass.
    return is_same.sum() >= max(_LEAST_BLOCKS, _LEAST_SHARE * has_detail.sum(), 0.15 * is_shared.sum())


def _reduced(grey: np.ndarray, factor: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the picture in floats, and the map of pixels' centres onto it."""
    height, width = (max(round(side * factor), 1) for side in grey.shape)
    down, across = height / grey.shape[0], width / grey.shape[1]
    onto = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    return cv2.resize(grey.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA), onto


def _block_means(plane: np.ndarray) -> np.ndarray:
    rows, columns = (side // _BLOCK for side in plane.shape)
    return plane[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK).mean(axis=(1, 3))
