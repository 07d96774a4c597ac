"""The model that this process predicted with last, which its next image need not load again."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Loaded:
    key: Hashable
    zoomer: Any
    fingerprint: bytes | None  # As it was when it had just been loaded.
    files: frozenset[Path]  # Those that its code read as it was built.


_last: list[Loaded] = []


def take(key: Hashable) -> Loaded | None:
    """Any other model is let go, so that two are never in memory at once."""
    found = next((loaded for loaded in _last if loaded.key == key), None)
    forget()
    return found


def put_back(loaded: Loaded) -> None:
    _last.append(loaded)


def forget() -> None:
    _last.clear()
