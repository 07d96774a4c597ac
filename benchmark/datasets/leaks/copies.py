"""Finding a copy of a whole picture by its signature: resized, compressed, changed in tone, flipped or turned."""

from collections.abc import Sequence

import numpy as np

from benchmark.datasets.leaks.hashing import BITS, SketchIndex, sketch

_TABLES = 64
_SAME_PICTURE, _WORTH_COMPARING = 0.9, 0.75  # Cosines.
_ORIENTATIONS = 8
_AT_ONCE = 1024


def find_copies(seen: Sequence[np.ndarray], scored: Sequence[np.ndarray]) -> dict[int, int]:
    """For the place of each seen signature that shows a scored picture, returns that picture's place."""
    turned, found = _in_every_orientation(scored), dict[int, int]()
    index = SketchIndex(_sketches(turned), _TABLES)
    for start in range(0, len(seen), _AT_ONCE):
        structures = _fine_structure(seen[start : start + _AT_ONCE])
        known, given = index.similar(sketch(structures), _WORTH_COMPARING)
        is_same = np.einsum("ij,ij->i", _fine_structure(turned[known]), structures[given]) > _SAME_PICTURE
        found |= zip((start + given[is_same]).tolist(), (known[is_same] // _ORIENTATIONS).tolist(), strict=True)
    return found


def sketches(signatures: Sequence[np.ndarray]) -> list[str]:
    """256 bits for each, from which a copy can be told but no picture drawn. They may travel with shared weights."""
    return [row.tobytes().hex() for row in _sketches(signatures)]


def find_sketched(known: Sequence[str], signatures: Sequence[np.ndarray]) -> int | None:
    """Returns the place of a signature whose picture one of the `known` sketches shows, if there is one."""
    given = np.frombuffer(bytes.fromhex("".join(known)), np.uint8).reshape(-1, BITS // 8)
    given = given[given.any(axis=1)]  # A flat picture is like no other.
    if not len(given):
        return None
    places, _ = SketchIndex(_sketches(_in_every_orientation(signatures)), _TABLES).similar(given, _SAME_PICTURE)
    return int(places[0]) // _ORIENTATIONS if len(places) else None


def _in_every_orientation(signatures: Sequence[np.ndarray]) -> np.ndarray:
    upright = np.array(signatures, np.uint8).reshape(-1, 32, 32)
    turned = [np.rot90(side, turn, (1, 2)) for side in (upright, upright[:, :, ::-1]) for turn in range(4)]
    return np.stack(turned, axis=1).reshape(-1, 32, 32)


def _sketches(signatures: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    starts = range(0, max(len(signatures), 1), _AT_ONCE)
    return np.concatenate([sketch(_fine_structure(signatures[start : start + _AT_ONCE])) for start in starts])


def _fine_structure(signatures: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Unit vectors of mixed differences, to which a shared horizon or gradient adds nothing."""
    detail = np.diff(np.diff(np.array(signatures, np.int16).reshape(-1, 32, 32), axis=1), axis=2)
    vectors = detail.reshape(-1, 31 * 31).astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-6
    return vectors
