"""Finding equal or similar codes among many, in a time that hardly grows with their number."""

import hashlib
from functools import cache

import numpy as np

BITS = 256
_MOST_PARTNERS = 16  # For one code.
_ONES = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(axis=1, dtype=np.uint8)


class CodeTable:
    def __init__(self, codes: np.ndarray) -> None:
        self._order = np.argsort(codes, kind="stable").astype(np.int32)
        self._sorted = codes[self._order]

    def equal(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the places of equal codes, in the table and in `codes`. A common one gets only its first few."""
        starts, ends = (np.searchsorted(self._sorted, codes, side) for side in ("left", "right"))
        counts = np.minimum(ends - starts, _MOST_PARTNERS)
        within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        return self._order[np.repeat(starts, counts) + within], np.repeat(np.arange(len(codes)), counts)


def sketch(vectors: np.ndarray) -> np.ndarray:
    """Returns (N, 32) bytes. The share of bits in which two differ is about their vectors' angle over pi."""
    return np.packbits(vectors @ _directions(vectors.shape[1]) > 0, axis=1)


@cache
def _directions(length: int) -> np.ndarray:
    """Exported weights carry sketches, so these must never change."""
    bits = np.frombuffer(hashlib.shake_128(b"sketch").digest(BITS // 8 * length), np.uint8)
    return np.unpackbits(bits).reshape(-1, BITS).astype(np.float32) * 2 - 1


class SketchIndex:
    """Similar sketches are found by being equal in a few bits. Each of several tables looks at other bits."""

    def __init__(self, sketches: np.ndarray, tables: int) -> None:
        rng, width = np.random.default_rng(0), int(np.clip(len(sketches).bit_length(), 8, 31))
        self._sketches = sketches
        self._chosen = [rng.choice(BITS, width, replace=False) for _ in range(tables)]
        self._tables = [CodeTable(_codes(sketches, chosen)) for chosen in self._chosen]

    def similar(self, sketches: np.ndarray, least_cosine: float) -> tuple[np.ndarray, np.ndarray]:
        """Returns the places of similar sketches, in the index and in `sketches`, with each pair once."""
        most_bits, count, found = BITS * np.arccos(least_cosine) / np.pi, max(len(sketches), 1), []
        for chosen, table in zip(self._chosen, self._tables, strict=True):
            known, given = table.equal(_codes(sketches, chosen))
            is_near = _ONES[self._sketches[known] ^ sketches[given]].sum(axis=1) < most_bits
            found.append(known[is_near].astype(np.int64) * count + given[is_near])
        return np.divmod(np.unique(np.concatenate(found)), count)


def _codes(sketches: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    bits = (sketches[:, chosen // 8] >> (chosen % 8).astype(np.uint8)) & 1
    return bits @ (1 << np.arange(len(chosen), dtype=np.uint32))
