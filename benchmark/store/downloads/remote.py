"""What is known of a published file before it is downloaded, and where it is kept."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import NonNegativeInt, StringConstraints, model_validator

from benchmark.store import key_of
from zoomkit.errors import UserError
from zoomkit.paths import cache_folder
from zoomkit.settings import Settings

_BY_HAND = "by-hand"


class DownloadError(UserError):
    """A file could not be had. The cache holds no bad copy of it."""


class WrongFile(DownloadError):
    """A file is not the one that the catalogue describes."""


def is_plain_path(path: str) -> bool:
    """Whether it stays below the folder that it is joined to, on every system."""
    return not {"", ".", ".."} & set(path.split("/")) and not set(path) & set("\\:\0")


class RemoteFile(Settings):
    url: str
    # Where only the beginning of the digest is published, eight or more digits of it will do.
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{8,64}$", to_lower=True)]
    size: NonNegativeInt | None = None  # In bytes.
    by_hand: str = ""  # The file's name, if `url` is a page from which the user must fetch it.
    unpack: bool = False  # Whether it is a zip or tar archive, of which the contents are wanted.

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname or not is_plain_path(self.place):
            raise ValueError(f"{self.by_hand or self.url} names no file: give an address such as https://HOST/PATH.")
        return self

    @cached_property
    def place(self) -> str:
        """Its path in the cache and in a mirror, which is HOST/PATH."""
        if self.by_hand:
            return f"{_BY_HAND}/{self.by_hand}"
        address = urlsplit(self.url)
        query = f"/{key_of(address.query)}" if address.query else ""  # Two files may differ in nothing else.
        return f"{address.hostname}{query}{unquote(address.path)}"

    @property
    def name(self) -> str:
        return PurePosixPath(self.place).name

    @property
    def saved_as(self) -> Path:
        return cache_folder() / self.place

    @property
    def path(self) -> Path:
        """Where `fetch` leaves it: the file, or the folder of an archive's contents."""
        return cache_folder() / "unpacked" / self.sha256[:20] if self.unpack else self.saved_as

    def has_digest(self, sha256: str) -> bool:
        return sha256.startswith(self.sha256)


@dataclass(frozen=True)
class Bundle:
    """The files of one thing that a user can name, such as a dataset or a model."""

    name: str
    licence: str
    files: tuple[RemoteFile, ...]
