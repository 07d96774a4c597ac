"""The leaks between two sets of files. Each file is compared with a scored set only once."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmark.datasets.leaks import VERSION, Likeness, find_leaks
from benchmark.datasets.photos import CORPUS
from benchmark.store import Record, Store, key_of
from zoomkit.errors import UserError
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.picture import Picture


class _Checked(Record):
    """What is known of every file that was ever compared with one set of scored files."""

    clear: frozenset[str] = frozenset()
    leaks: dict[str, tuple[str, Likeness]] = {}


def leaks_between(
    seen: Mapping[str, Path], scored: Mapping[str, Path], store: Store
) -> dict[str, tuple[str, Likeness]]:
    """Files are given by their digests. Returns for each seen one that leaks the scored one that it shows, and how."""
    if not seen or not scored:
        return {}
    # A test shows that the built-in photographs are all of different scenes.
    if seen.keys().isdisjoint(scored) and all(file.parent == CORPUS for file in (*seen.values(), *scored.values())):
        return {}
    theirs = sorted(scored)
    key = key_of(VERSION, "files", theirs)
    checked = store.read("checks", key, _Checked) or _Checked()
    if new := sorted(seen.keys() - checked.clear - checked.leaks.keys()):
        found = find_leaks([seen[digest] for digest in new], [scored[digest] for digest in theirs], _read)
        leaks = checked.leaks | {new[leak.seen]: (theirs[leak.scored], leak.likeness) for leak in found}
        checked = _Checked(clear=checked.clear.union(new).difference(leaks), leaks=leaks)
        with suppress(OSError):  # The folder may be read-only.
            store.write("checks", key, checked)
    return {digest: leak for digest, leak in checked.leaks.items() if digest in seen}


def _read(file: Path) -> Picture:
    try:
        return read_picture(file)
    except UserError:  # It gives no pair either, which is said when pairs are prepared.
        return Picture(np.zeros((3, 1, 1), np.float32))
