"""Where an export writes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from benchmark.datasets.pairs import temporary_store
from benchmark.store import Store, write_text
from benchmark.store.folders import is_locked, is_writable
from zoomkit.errors import UserError


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yields a hidden folder, whose files move into `folder` once they are all there.

    Files of an earlier export would pass for this one's, and so would half of this one. So `folder` must be empty, but
    for what a killed export left.
    """
    work = folder / ".unfinished-export"
    scratch, listing, lock = work / "files", work / "moving", work / "lock"
    moved = listing.read_text("utf-8").splitlines() if listing.exists() else []
    present = list(folder.iterdir()) if folder.exists() else []
    if is_locked(lock) or any(path != work and path.name not in moved for path in present):
        raise UserError(f"{folder} exists: move or delete it first, or pass another --to.")
    for path in present:
        if path != work:
            path.rename(scratch / path.name)
    shutil.rmtree(work, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        with FileLock(lock):
            yield scratch
    except BaseException:
        shutil.rmtree(work)
        raise
    written = list(scratch.iterdir())
    write_text(listing, "".join(f"{path.name}\n" for path in written))
    for path in written:
        path.rename(folder / path.name)
    listing.unlink()
    shutil.rmtree(work)


@contextmanager
def writable(store: Store) -> Iterator[Store]:
    """The store, or a temporary one in which to prepare pairs if it is read-only."""
    with temporary_store() as scratch:
        yield scratch if store.out.exists() and not is_writable(store.out) else store
