"""Catalogues of what can be named: ours, those of plug-ins, and the user's own files."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any, TypeVar

from benchmark.yaml_files import CONFIGS, read_yaml, validate
from zoomkit.digests import stamp_of
from zoomkit.errors import UserError
from zoomkit.settings import Settings

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9.+_-]*")


class Entry(Settings):
    name: str  # These two come from its place in a catalogue.
    catalogue: Path


EntryT = TypeVar("EntryT", bound=Entry)


def read_catalogues(plural: str, kind: type[EntryT]) -> dict[str, EntryT | UserError]:
    """Returns each entry by its lower-case name, or what is wrong with it, so that a broken one hides no other.

    For "datasets" they come from our datasets.yaml, the entry points `zoombench.datasets`, and ZOOMBENCH_DATASETS.
    """
    entries: dict[str, EntryT | UserError] = {}
    for source, locate in _catalogues(plural):
        try:
            path = Path(locate()).expanduser().resolve()
            own = _read(path, stamp_of(path), kind)
        except UserError as error:
            entries[source] = error
        except Exception as error:  # It may be a plug-in's own code.
            entries[source] = UserError(f"the catalogue {source} cannot be read ({error}): correct or remove it.")
        else:
            for name, entry in own.items():
                if entries.setdefault(name, entry) is not entry:
                    entries[name] = UserError(f"{path} has '{name}', as another catalogue does: rename it.")
    return entries


def _catalogues(plural: str) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Yields what each is called in a message, with a function that returns its path."""
    yield f"{plural}.yaml", partial(Path, CONFIGS, "catalogues", f"{plural}.yaml")
    for point in _plug_ins(f"zoombench.{plural}", tuple(sys.path)):
        yield point.value, point.load
    for path in filter(None, os.environ.get(f"ZOOMBENCH_{plural.upper()}", "").split(os.pathsep)):
        yield path, partial(Path, path)


@lru_cache(32)
def _plug_ins(group: str, search_path: tuple[str, ...]) -> EntryPoints:
    """A run asks for a catalogue many times, and looking through the installed packages is slow."""
    return entry_points(group=group)


@lru_cache(32)
def _read(path: Path, stamp: str, kind: type[Entry]) -> dict[str, Any]:
    entries: dict[str, Entry | UserError] = {}
    for written, values in read_yaml(path).items():
        name = str(written)
        try:
            if not _NAME.fullmatch(name) or name.lower() in entries:
                raise UserError(f"{path.name}: give '{name}' a name of its own, of letters, digits and . + _ -")
            placed = values | {"name": name, "catalogue": path} if isinstance(values, dict) else values
            entries[name.lower()] = validate(kind, placed, path.name, name)
        except UserError as error:
            entries[name.lower()] = error
    return entries
