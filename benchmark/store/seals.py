"""Knowing that a stored file still holds the bytes that were written, without reading it on every run."""

from pathlib import Path

from benchmark.store import Store, say_damaged
from zoomkit.digests import sha256_of, stamp_of
from zoomkit.settings import Settings


class Seal(Settings):
    """What a record keeps of its file."""

    size: int
    sha256: str
    stamp: str

    @classmethod
    def of(cls, path: Path) -> "Seal":
        return cls(size=path.stat().st_size, sha256=sha256_of(path), stamp=stamp_of(path))

    def holds(self, path: Path, store: Store) -> bool:
        """Whether the file is there and undamaged. One that was copied or written to is read once to find out."""
        stamp = stamp_of(path)
        if not stamp:
            return False
        if stamp == self.stamp or store.digest(path) == self.sha256:
            return True
        say_damaged(path)
        return False
