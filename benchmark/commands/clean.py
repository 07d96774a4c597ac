"""`clean`: what in the store no kept run needs."""

import json
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmark.datasets.catalogue import BUILDERS
from benchmark.results.manifest import FILE, DamagedManifest
from benchmark.results.runs import (
    UNFINISHED,
    KeptRun,
    RunFolder,
    drop,
    experiments_in,
    find_run_folder,
    half_dropped,
    history_of,
    is_run,
    open_run,
    own_files,
    split_name,
)
from benchmark.running.saved_plans import saved_plans
from benchmark.stages.seen import note_every_part
from benchmark.stages.tasks import BEST_WEIGHTS, CHECKPOINT, task_key
from benchmark.store import KEEP_FILE, Store, key_of
from benchmark.store.folders import files_below, files_in
from benchmark.store.records import Origin, Origins, PartRecord
from benchmark.terminal import say
from zoomkit.errors import UserError
from zoomkit.paths import path_of_uri

_TRIALS = "*/trials/" + "[0-9a-f]" * 20
_LEFT_BY_TRAINING = {CHECKPOINT: "checkpoints", BEST_WEIGHTS: "best weights", "weights.pt": "last weights"}


@dataclass(frozen=True)
class Unused:
    kind: str
    key: str  # Of the result.
    path: Path

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.path, *self.path.rglob("*")) if file.is_file())


def runs_to_drop(store: Store, names: Sequence[str], keep_last: int | None) -> list[RunFolder]:
    """The named runs, and all but the last few of every experiment, unless a run that stays starts from them."""
    begun = {folder.name for folder in half_dropped(store.out)}
    named = [find_run_folder(name, store.out) for name in names if Path(name).name not in begun]
    for run in named:
        if run.is_latest:
            raise UserError(f"{run.name} is the latest run, which is never dropped: delete {run.folder} yourself.")
        if run.store.out.resolve() != store.out.resolve():
            raise UserError(f"{run.folder} is not in {store.out}: correct --out.")
    dropped = {run.folder.resolve(): run for run in named}
    kept = _runs_in(store.out)
    if keep_last:
        for latest in (*map(store.out.joinpath, experiments_in(store.out)), *store.out.glob(_TRIALS)):
            if is_run(latest):
                dropped |= {run.folder.resolve(): run for run in history_of(latest)[:-keep_last] if not run.is_latest}
    kept = [run for run in kept if run.folder.resolve() not in dropped]
    for later in kept:  # The list grows, since a run that is kept after all may start from a still earlier one.
        for start in [run for run in dropped.values() if _starts_from(later, run)]:
            if start in named:
                raise UserError(
                    f"{later.name} starts from {start.name}, and could not be run again without it: "
                    f"drop both, or delete {start.folder} yourself."
                )
            say(f"{start.name} stays, because {later.name} starts from it.")
            kept.append(dropped.pop(start.folder.resolve()))
    return list(dropped.values())


def _starts_from(later: RunFolder, start: RunFolder) -> bool:
    rows = later.manifest.variants if isinstance(later, KeptRun) else ()
    return any(row.started_from.startswith(f"{start.name} (") for row in rows)


def _runs_in(out: Path) -> list[RunFolder]:
    """At any depth, since a user may have moved some. One that cannot be read stops `clean`."""
    runs = []
    for path in files_in(out, FILE):
        if path.parent.name.endswith(UNFINISHED):
            continue
        try:
            runs.append(open_run(path.parent))
        except DamagedManifest:
            if not _is_another_programs(path):
                raise UserError(
                    f"{path} is damaged, so nobody knows which weights it names: repair it, or delete its folder."
                ) from None
    return runs


def _named_by_other_folders(out: Path) -> set[str]:
    """A run that was moved into another output folder inside this one has left its weights here."""
    named = set()
    for path in set(files_below(out, FILE)).difference(files_in(out, FILE)):
        with suppress(OSError, ValueError, TypeError, KeyError):
            named |= set(json.loads(path.read_bytes())["parts"])
    return named


def _is_another_programs(manifest: Path) -> bool:
    """The name is a common one, and a user may keep other things in an output folder."""
    with suppress(ValueError, TypeError):
        values = json.loads(manifest.read_bytes())
        return bool(values) and "parts" not in values and own_files(manifest.parent) == [manifest]
    return False


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in own_files(folder))


def find_unused(store: Store, dropped: Collection[RunFolder] = ()) -> list[Unused]:
    """A plan that failed or was stopped awaits its tasks until the same command is given again and succeeds."""
    gone = {run.folder.resolve() for run in dropped}
    kept = [run for run in _runs_in(store.out) if isinstance(run, KeptRun) and run.folder.resolve() not in gone]
    named = {key for run in kept for key in run.manifest.parts} | _named_by_other_folders(store.out)
    awaited = {task.key for saved in saved_plans(store).values() if not saved.finished for task in saved.tasks}
    found = [
        Unused(_describe(store, key), key, store.folder("parts", key))
        for key in store.keys("parts")
        if key not in named and task_key(key) not in awaited and not (store.folder("parts", key) / KEEP_FILE).exists()
    ]
    for key in _outdated_pairs(store):
        if key not in awaited and (path := store.arrays("pairs", key)).exists():
            found.append(Unused("pairs of changed or removed files", key, path))
    for path in store.folder("predictions", "").glob("[!.]*.npy"):
        if task_key(path.stem) not in awaited:
            found.append(Unused("predictions", path.stem, path))
    whole = {unused.path for unused in found}
    for shelf in ("pairs", "parts", "predictions"):
        scratches = (path for path in store.folder(shelf, "").glob("*/.*") if path.parent not in whole)
        found += (Unused("files that were never finished", path.parent.name, path) for path in scratches)
        scratches = store.folder(shelf, "").glob(".*.npy")  # These are named `.KEY.RANDOM.npy`.
        found += (Unused("files that were never finished", path.name.split(".")[1], path) for path in scratches)
    return [unused for unused in found if not store.claimed(task_key(unused.key))]


def _describe(store: Store, key: str) -> str:
    if record := store.read("parts", key, PartRecord):
        hours = record.seconds / 3600
        return f"weights of {record.spec.implementation} that no run names, which took {hours:.2f} hours"
    folder = store.folder("parts", key)
    held = [what for file, what in _LEFT_BY_TRAINING.items() if (folder / file).exists()]
    return f"{' and '.join(held) or 'remains'} of trainings that did not finish, which no command awaits"


def _outdated_pairs(store: Store) -> list[str]:
    """Those that no files, as they are now, would give. A copy of a dataset elsewhere keeps its pairs."""
    outdated, current = set[str](), set[str]()
    versions = {kind: builder.version for kind, builder in BUILDERS.items()}
    for name in store.keys("origins"):
        listing = store.read("origins", name, Origins)
        for key, origin in listing.pairs.items() if listing else ():
            is_current = versions.get(origin.builder) == origin.version and _files_hold(origin, store)
            (current if is_current else outdated).add(key)
    return sorted(outdated - current)


def _files_hold(origin: Origin, store: Store) -> bool:
    """A folder that has gone may only have moved, or be on a disk that is not mounted, so its pairs stay."""
    for uri, sha256 in origin.files.items():
        path = path_of_uri(uri)
        if path.parent.is_dir() and not path.is_file():
            return False
        if path.is_file() and store.digest(path, remember=False) != sha256:
            return False
    return True


def remove(listed: list[Unused], folders: Collection[Path], store: Store) -> None:
    """Drops the runs in these folders, and deletes what is still unused: a run may have begun since it was listed."""
    for folder in folders:
        with store.lock(key_of("views", split_name(folder.name)[0])):
            drop(folder)
    note_every_part(store)
    for unused in set(listed) & set(find_unused(store)):
        with store.lock(task_key(unused.key)):
            if unused.path.is_dir():
                shutil.rmtree(unused.path)
            else:
                unused.path.unlink(missing_ok=True)
            if unused.path.suffix == ".npy":
                store.drop_lock(task_key(unused.key))
