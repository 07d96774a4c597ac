"""Published files in a cache that all runs share. A file enters it only whole and checked, and is checked at each use.

The cache holds each file as HOST/PATH, as a mirror does, so one machine's cache can be another's mirror.
"""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from rich.filesize import decimal

from benchmark.store import key_of
from benchmark.store.downloads import archives
from benchmark.store.downloads.checking import digest_of
from benchmark.store.downloads.remote import Bundle, DownloadError, RemoteFile, WrongFile
from benchmark.terminal import say, stages
from zoomkit.mirror import find_mirror
from zoomkit.paths import cache_folder

if TYPE_CHECKING:
    from benchmark.store.downloads.transfer import Transfer

__all__ = [
    "Bundle",
    "DownloadError",
    "NotDownloaded",
    "RemoteFile",
    "WrongFile",
    "cache_folder",
    "changed",
    "contents",
    "describe",
    "fetch",
    "missing",
    "no_downloads",
]
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_may_download = ContextVar("may_download", default=True)


class NotDownloaded(DownloadError):
    """The cache lacks some files, and the command is one that downloads nothing."""

    def __init__(self, description: str) -> None:
        super().__init__(f"the cache lacks {description}: fetch it with `download`.")
        self.description = description


@contextmanager
def no_downloads() -> Iterator[None]:
    """Within it `fetch` only looks in the cache, and raises NotDownloaded for what is not there."""
    token = _may_download.set(False)
    try:
        yield
    finally:
        _may_download.reset(token)


def fetch(bundle: Bundle) -> tuple[Path, ...]:
    """Returns the checked path of each file, in order. With all in the cache, it needs no network, nor to write."""
    if wanted := missing(bundle):
        if not _may_download.get():
            raise NotDownloaded(describe(bundle, wanted))
        try:
            _fetch_missing(bundle, wanted)
        except OSError as error:
            if error.errno not in _READ_ONLY or not Path(error.filename or "").is_relative_to(cache_folder()):
                raise
            raise DownloadError(
                f"the cache lacks {describe(bundle, wanted)}, and {error.filename} cannot be written: "
                "run `download` where it can, or set ZOOMBENCH_CACHE to a folder of your own."
            ) from error
    return tuple(file.path for file in bundle.files)


def contents(file: RemoteFile) -> list[Path]:
    """Returns the files that a fetched one gives: itself, or those in the archive."""
    return archives.files_in(file.path) if file.unpack else [file.path]


def missing(bundle: Bundle) -> list[RemoteFile]:
    """Returns the files that the cache lacks, or holds with other bytes. It downloads nothing."""
    return [file for file in dict.fromkeys(bundle.files) if not _is_ready(file)]


def changed(bundle: Bundle) -> list[Path]:
    """Returns the cached files that are no longer as published. `fetch` would replace them."""
    return [file.path for file in dict.fromkeys(bundle.files) if file.path.exists() and not _is_ready(file)]


def describe(bundle: Bundle, files: list[RemoteFile]) -> str:
    """Returns words such as "Set5 (5 files, 851.9 kB; licence: none stated)"."""
    sizes = [file.size for file in files if file.size is not None]
    size = decimal(sum(sizes)) if len(sizes) == len(files) else "size not stated"
    count = f"{len(files)} files, " if len(files) > 1 else ""
    return f"{bundle.name} ({count}{size}; licence: {bundle.licence})"


def _is_saved(file: RemoteFile) -> bool:
    return file.saved_as.is_file() and file.has_digest(digest_of(file.saved_as))


def _is_ready(file: RemoteFile) -> bool:
    return archives.is_unpacked(file.path) if file.unpack else _is_saved(file)


def _fetch_missing(bundle: Bundle, wanted: list[RemoteFile]) -> None:
    # These take long to import, and most runs find everything in the cache.
    import requests

    from benchmark.store.downloads.transfer import Transfer

    absent = [file for file in wanted if not _is_saved(file)]
    for file in absent:
        if file.by_hand:
            _ask_for(file, bundle)
    if absent:
        say(f"Downloading {describe(bundle, absent)}{' from the mirror' if find_mirror() else ''} to {cache_folder()}")
    total, done = sum(file.size or 0 for file in wanted), 0
    with requests.Session() as session, stages(bundle.name) as report:

        def report_bytes(before: int, own: int) -> None:
            report("kB downloaded", (before + own) // 1000, max(total, before + own) // 1000)

        for file in wanted:
            _fetch_one(file, Transfer(session), partial(report_bytes, done))
            done += file.size or 0


def _ask_for(file: RemoteFile, bundle: Bundle) -> None:
    """Raises, unless a mirror may have it. What the user has put in its place is never replaced."""
    if file.saved_as.exists() and not _is_saved(file):
        raise WrongFile(f"{file.saved_as} has another SHA-256 than the catalogue gives: replace it from {file.url}")
    mirror = find_mirror()
    if not mirror or (isinstance(mirror, Path) and not (mirror / file.place).is_file()):
        raise DownloadError(
            f"{describe(bundle, [file])} must be fetched by hand: "
            f"get {file.name} from {file.url} and save it as {file.saved_as}"
        )


def _fetch_one(file: RemoteFile, transfer: "Transfer", report: Callable[[int], None]) -> None:
    unfinished = cache_folder() / ".unfinished" / key_of(file.sha256)
    unfinished.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(unfinished.with_suffix(".lock")):
        if not _is_saved(file):  # Another process may have fetched it while this one waited.
            if file.saved_as.exists():
                say(f"{file.saved_as} is not as it was published, and will be fetched again.")
            transfer.bring(file, unfinished, report)
            with unfinished.open("rb+") as whole:
                os.fsync(whole.fileno())
            file.saved_as.parent.mkdir(parents=True, exist_ok=True)
            unfinished.replace(file.saved_as)
        if file.unpack and not archives.is_unpacked(file.path):
            say(f"Unpacking {file.name}")
            archives.unpack(file.saved_as, file.path)
