"""Finding a copy or a crop of one set's pictures in another, in time that grows with their sum."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from zoomkit.imaging.landmarks import LANDMARK

VERSION = 1  # Raise it whenever more would be found, so that data which passed is checked again.
_SKETCH_BITS, _TRIES = 256, 64
_SAME_SCENE = 0.9
_MOST_PARTNERS = 16  # For one code.
_LEAST_LANDMARKS, _LEAST_SHARE = 6, 0.12
_AT_ONCE = 4096


def find_copy(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> tuple[int, int] | None:
    """The places of a signature in each list that show the same picture, if there are such."""
    ours, theirs = _fine_structure(first), _fine_structure(second)
    for rows, columns in _alike(_bits(ours), _bits(theirs)):
        likeness = np.einsum("ij,ij->i", ours[rows], theirs[columns])
        if likeness.max() > _SAME_SCENE:
            return int(rows[likeness.argmax()]), int(columns[likeness.argmax()])
    return None


def find_crop(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> tuple[int, int] | None:
    """The places of two pictures' landmarks that agree at one offset, over much of the area that they then share.

    A watermark or a date that many pictures carry agrees too, but over little of them.
    """
    (ours, our_owners), (theirs, their_owners) = _joined(first), _joined(second)
    # With as few bits as keep chance matches rare, more of the true ones survive compression.
    kept = np.uint32(2 ** int(np.clip(len(ours).bit_length() + 1, 20, 32)) - 1)
    rows, columns = _equal(ours["code"] & kept, theirs["code"] & kept)
    down, across = (ours[axis][rows].astype(int) - theirs[axis][columns] for axis in "yx")
    pairs = our_owners[rows].astype(np.int64) * len(second) + their_owners[columns]
    order = np.argsort(pairs, kind="stable")
    found, starts, counts = np.unique(pairs[order], return_index=True, return_counts=True)
    enough = counts >= _LEAST_LANDMARKS
    for pair, start, count in zip(found[enough], starts[enough], counts[enough], strict=True):
        own = order[start : start + count]
        offsets = np.stack([down[own], across[own]], axis=1)
        distinct, votes = np.unique(offsets, axis=0, return_counts=True)
        offset = distinct[votes.argmax()]
        agreeing, (row, column) = (abs(offsets - offset).max(axis=1) <= 1).sum(), divmod(int(pair), len(second))
        if agreeing >= max(_LEAST_LANDMARKS, _LEAST_SHARE * _in_shared_area(first[row], second[column], offset)):
            return row, column
    return None


def _joined(landmarks: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """All of them in one array, and the place of each one's picture."""
    owners = np.repeat(np.arange(len(landmarks), dtype=np.int32), [len(own) for own in landmarks])
    return np.frombuffer(b"".join(own.tobytes() for own in landmarks), LANDMARK), owners


def _in_shared_area(ours: np.ndarray, theirs: np.ndarray, offset: np.ndarray) -> int:
    """How many landmarks could agree, once the second picture is moved by the offset."""
    points = [np.stack([own["y"], own["x"]], axis=1).astype(int) for own in (ours, theirs)]
    points[1] += offset
    low, high = np.maximum(*(own.min(axis=0) for own in points)), np.minimum(*(own.max(axis=0) for own in points))
    return min(int(((own >= low) & (own <= high)).all(axis=1).sum()) for own in points)


def _equal(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places in each array of codes that are equal. A code that is common gets only its first few partners."""
    order, their_order = np.argsort(ours), np.argsort(theirs)
    starts, ends = (np.searchsorted(ours[order], theirs[their_order], side) for side in ("left", "right"))
    counts = np.minimum(ends - starts, _MOST_PARTNERS)
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return order[np.repeat(starts, counts) + within], np.repeat(their_order, counts)


def _alike(ours: np.ndarray, theirs: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Places in two sets of sketches whose bits mostly agree. They are found by being equal in a few chosen bits."""
    rng, width = np.random.default_rng(0), max(len(ours).bit_length(), 8)
    for _ in range(_TRIES):
        chosen, weights = rng.choice(_SKETCH_BITS, width, replace=False), 1 << np.arange(width)
        rows, columns = _equal(ours[:, chosen] @ weights, theirs[:, chosen] @ weights)
        near = (ours[rows] != theirs[columns]).mean(axis=1) < 0.25
        rows, columns = rows[near], columns[near]
        yield from ((rows[at : at + _AT_ONCE], columns[at : at + _AT_ONCE]) for at in range(0, len(rows), _AT_ONCE))


def sketches(signatures: Sequence[np.ndarray]) -> list[str]:
    """256 bits for each, from which a copy can be told but no picture drawn. They may travel with shared weights."""
    return [row.tobytes().hex() for row in np.packbits(_bits(_fine_structure(signatures)), axis=1)]


def find_sketched(known: Sequence[str], signatures: Sequence[np.ndarray]) -> int | None:
    """The place of a signature whose picture one of the `known` sketches shows, if there is one."""
    ours = np.unpackbits(np.frombuffer(bytes.fromhex("".join(known)), np.uint8)).reshape(-1, _SKETCH_BITS) > 0
    theirs = _bits(_fine_structure(signatures))
    for rows, columns in _alike(ours, theirs):
        # The share of bits that differ estimates the angle between two pictures' structures.
        likeness = np.cos(np.pi * (ours[rows] != theirs[columns]).mean(axis=1))
        likeness[~theirs[columns].any(axis=1)] = 0  # A flat picture is like no other.
        if likeness.max() > _SAME_SCENE:
            return int(columns[likeness.argmax()])
    return None


def _fine_structure(signatures: Sequence[np.ndarray]) -> np.ndarray:
    """Unit vectors of mixed differences, to which a shared horizon or gradient adds nothing."""
    detail = np.diff(np.diff(np.array(signatures, np.int16).reshape(-1, 32, 32), axis=1), axis=2)
    vectors = detail.reshape(-1, 31 * 31).astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-6
    return vectors


def _bits(structures: np.ndarray) -> np.ndarray:
    return structures @ _directions() > 0


@cache
def _directions() -> np.ndarray:
    bits = np.frombuffer(hashlib.shake_128(b"sketch").digest(_SKETCH_BITS // 8 * 31 * 31), np.uint8)
    return np.unpackbits(bits).reshape(-1, _SKETCH_BITS).astype(np.float32) * 2 - 1
