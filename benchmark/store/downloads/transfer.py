"""Bringing one file from its host or the mirror, and going on where an earlier try stopped."""

import shutil
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlsplit

import requests

from benchmark.store.downloads.remote import DownloadError, RemoteFile, WrongFile
from zoomkit.digests import sha256_of
from zoomkit.mirror import find_mirror

_CHUNK_BYTES = 1 << 16
_SILENT_SECONDS = 30


class Transfer:
    """The downloads of one bundle, which share their connections."""

    def __init__(self, session: requests.Session) -> None:
        self._session = session
        self._mirror = find_mirror()

    def bring(self, file: RemoteFile, partial: Path, report: Callable[[int], None]) -> None:
        """Leaves the whole, checked file at `partial`. After an error it holds only what is worth resuming."""
        if isinstance(self._mirror, Path):
            source = str(self._mirror / file.place)
            if not Path(source).is_file():
                raise DownloadError(f"the mirror has no {source}: save {file.url} there, or unset ZOOMBENCH_MIRROR.")
            shutil.copyfile(source, partial)
        else:
            url = f"{self._mirror}/{quote(file.place)}" if self._mirror else file.url
            source = _without_password(url)
            if partial.exists():
                self._download(file, url, partial, report)
                if not _fault_in(partial, file):
                    return
                partial.unlink()  # The fault may lie in what the earlier try left.
            self._download(file, url, partial, report)
        if fault := _fault_in(partial, file):
            partial.unlink()
            raise WrongFile(f"{source} {fault}, so it was not kept: try again, or correct the source or the catalogue.")

    def _download(self, file: RemoteFile, url: str, partial: Path, report: Callable[[int], None]) -> None:
        start, source = partial.stat().st_size if partial.exists() else 0, _without_password(url)
        # A range counts the bytes as they are sent, so they must not be compressed on the way.
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        try:
            with self._session.get(url, headers=headers, stream=True, timeout=_SILENT_SECONDS) as response:
                if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return
                if not response.ok:
                    original = _without_password(file.url) if self._mirror else "its address"
                    raise DownloadError(
                        f"{source} could not be downloaded (HTTP {response.status_code}): "
                        f"try again later, or get {file.name} from {original} and save it as {file.saved_as}."
                    )
                with partial.open("ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as written:
                    for chunk in response.iter_content(_CHUNK_BYTES):
                        written.write(chunk)
                        report(written.tell())
                        if file.size is not None and written.tell() > file.size:
                            break
        except requests.RequestException as error:
            if partial.exists() and partial.stat().st_size > start:
                raise DownloadError(f"the download of {source} was cut off: the same command resumes it.") from error
            if partial.exists() and not partial.stat().st_size:
                partial.unlink()
            raise DownloadError(
                f"{source} could not be downloaded ({type(error).__name__}): try again. Without a network, "
                "run `download` where there is one and share ZOOMBENCH_CACHE, or set ZOOMBENCH_MIRROR."
            ) from error


def _fault_in(path: Path, file: RemoteFile) -> str:
    if file.size is not None and (size := path.stat().st_size) != file.size:
        return f"has only {size:,} of its {file.size:,} bytes" if size < file.size else f"is over {file.size:,} bytes"
    return "" if file.has_digest(sha256_of(path)) else "has another SHA-256 than the catalogue gives"


def _without_password(url: str) -> str:
    address = urlsplit(url)
    return address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
