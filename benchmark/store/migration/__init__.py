"""The one migration, from formats 1 and 2. No code outside this package knows an old format.

Each file is replaced atomically and says which format it has, and nothing is deleted before its replacement is whole.
So an upgrade that is killed loses nothing, and the next one skips what is done. The folder is marked last.
"""

import atexit
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, get_args

from filelock import FileLock

from benchmark.store import FORMAT_FILE, Record, Shelf, write_text
from benchmark.store.folders import STORE, files_in, is_locked, is_writable, out_folder_of
from benchmark.store.migration.records import MANIFEST, upgrade_file, upgrade_record
from benchmark.store.migration.shelves import OldFolder, rewrite
from benchmark.terminal import say

__all__ = ["mark", "read_old_file", "upgrade", "upgrade_record", "upgraded_copy"]

# Format 1 told a prediction's sensor only through its score, and a score's pair only through the plan.
_FIRST: tuple[Shelf, ...] = ("predictions", "scores")


def upgrade(out: Path) -> bool:
    """Upgrades an output folder in place. Returns False if that must wait, or if the folder is read-only."""
    store = out / STORE
    if not is_writable(store):
        return False
    with suppress(PermissionError), FileLock(store / ".upgrade"):
        if any(map(is_locked, (store / "locks").glob("*"))):
            say(f"An older zoombench is working in {out}, which can only be read until it has finished.")
            return False
        if not (store / FORMAT_FILE).exists() and (store / "pairs").exists():
            say(f"Upgrading {out} to this release's format. Older releases will no longer open it.")
        old = OldFolder(out)
        for shelf in (*_FIRST, *(shelf for shelf in get_args(Shelf) if shelf not in (*_FIRST, "plans"))):
            old.upgrade_shelf(shelf, store / shelf)
        old.keep_weights_that_only_plans_name()
        for path in list(files_in(out, MANIFEST, "trial.json", "trials.json")):
            _rewrite_in_run_folder(path)
        old.upgrade_shelf("plans", store / "plans")
        mark(store)
        return True
    return False


def _rewrite_in_run_folder(path: Path) -> None:
    """An archived run may be read-only, and is then upgraded in memory whenever it is read."""
    validation_scores = path.parent.glob("scores/*.json") if path.name == "trials.json" else ()
    for file in (*validation_scores, path):
        if is_writable(file.parent):
            rewrite(file, upgrade_file)


def mark(store: Path) -> None:
    """Records that a store is current, and shuts older releases out of it.

    They refuse a newer record, but may train and replace a run without ever reading one. They do nothing without a
    lock, though, so a file takes the place of the folder in which they keep their locks.
    """
    if (store / "locks").is_dir():
        shutil.rmtree(store / "locks")
    write_text(store / "locks", "A newer zoombench uses this folder. This file keeps older releases from harming it.\n")
    write_text(store / FORMAT_FILE, Record().model_dump_json())


def read_old_file(path: Path, values: dict[str, Any]) -> dict[str, Any]:
    """The current values of an old manifest, sweep file or leaderboard entry.

    A run that lies in an output folder is upgraded with it, even if it was copied there after an earlier upgrade.
    """
    is_in_run_folder = "sections" not in values
    current = upgrade_file(values, path)
    if is_in_run_folder and is_writable(path.parent) and (out := out_folder_of(path)):
        upgrade(out)
    return current


@cache
def upgraded_copy(out: Path, shelf: Shelf) -> Path:
    """One shelf of a folder that cannot be upgraded, as links in a temporary folder that is upgraded in its place."""
    scratch = Path(tempfile.mkdtemp(prefix="zoombench-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    for path in (out / STORE / shelf).rglob("[!.]*"):
        if path.is_file():
            link = scratch / path.relative_to(out / STORE)
            link.parent.mkdir(parents=True, exist_ok=True)
            try:
                link.symlink_to(path.absolute())
            except OSError:  # On Windows most users may not make links.
                shutil.copyfile(path, link)
    OldFolder(out).upgrade_shelf(shelf, scratch / shelf)
    return scratch / shelf
