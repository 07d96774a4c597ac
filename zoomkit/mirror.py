"""The mirror that stands in for every host, where a machine cannot or should not reach them."""

import os
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from zoomkit.paths import path_of_uri


def find_mirror() -> Path | str | None:
    """Returns the folder or the URL that holds each file as HOST/PATH, if the user has set one."""
    mirror = os.environ.get("ZOOMBENCH_MIRROR", "").strip()
    if mirror.lower().startswith(("http://", "https://")):
        return mirror.rstrip("/")
    if mirror.lower().startswith("file://"):
        return path_of_uri(mirror)
    return Path(mirror).expanduser().absolute() if mirror else None


def in_mirror(address: str, mirror: Path | str) -> str:
    """Returns the URL at which the mirror has this address's file."""
    place = address.partition("://")[2].partition("?")[0]
    return (mirror / unquote(place)).as_uri() if isinstance(mirror, Path) else f"{mirror}/{place}"


class NotInMirror(OSError):
    """Its message is the address that was asked for."""


class _MirrorOpener(urllib.request.OpenerDirector):
    def __init__(self, mirror: Path | str) -> None:
        super().__init__()
        self._mirror = mirror

    def open(self, fullurl: str | urllib.request.Request, *args: Any, **kwargs: Any) -> Any:
        address = fullurl if isinstance(fullurl, str) else fullurl.full_url
        try:
            return urllib.request.build_opener().open(in_mirror(address, self._mirror), *args, **kwargs)
        except OSError as error:
            raise NotInMirror(address) from error


@contextmanager
def only_from_mirror() -> Iterator[None]:
    """For another package's downloads. Those through urllib go to the mirror, and Hugging Face's client is offline."""
    if not (mirror := find_mirror()):
        yield
        return
    from huggingface_hub import constants

    opener, was_offline = vars(urllib.request)["_opener"], constants.HF_HUB_OFFLINE
    urllib.request.install_opener(_MirrorOpener(mirror))
    constants.HF_HUB_OFFLINE = True
    try:
        yield
    finally:
        urllib.request.install_opener(opener)
        constants.HF_HUB_OFFLINE = was_offline
