"""The leaks between two sets of files, which are looked for only once."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmark.datasets.leaks import VERSION, Leak, Likeness, find_leaks
from benchmark.datasets.photos import CORPUS
from benchmark.store import Record, Store, key_of
from zoomkit.errors import UserError
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.picture import Picture


class _Checked(Record):
    leaks: tuple[Leak, ...] = ()


def leaks_between(
    seen: Mapping[str, Path], scored: Mapping[str, Path], store: Store
) -> dict[str, tuple[str, Likeness]]:
    """Files are given by their digests. Returns for each seen one that leaks the scored one that it shows, and how."""
    if not seen or not scored:
        return {}
    # A test shows that the built-in photographs are all of different scenes.
    if seen.keys().isdisjoint(scored) and all(file.parent == CORPUS for file in (*seen.values(), *scored.values())):
        return {}
    ours, theirs = sorted(seen), sorted(scored)
    if not (checked := store.read("checks", key_of(VERSION, ours, theirs), _Checked)):
        found = find_leaks([seen[digest] for digest in ours], [scored[digest] for digest in theirs], _read)
        checked, leaking = _Checked(leaks=tuple(found)), {leak.seen for leak in found}
        others = [digest for place, digest in enumerate(ours) if place not in leaking]
        with suppress(OSError):  # The folder may be read-only.
            store.write("checks", key_of(VERSION, ours, theirs), checked)
            if found:  # The usual remedy then needs no second search.
                store.write("checks", key_of(VERSION, others, theirs), _Checked())
    return {ours[leak.seen]: (theirs[leak.scored], leak.likeness) for leak in checked.leaks}


def _read(file: Path) -> Picture:
    try:
        return read_picture(file)
    except UserError:  # It gives no pair either, which is said when pairs are prepared.
        return Picture(np.zeros((3, 1, 1), np.float32))
