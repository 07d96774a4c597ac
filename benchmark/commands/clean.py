"""`clean`: what in the store no kept run needs."""

import os
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlparse

from benchmark.datasets.dataset import PairBuilder
from benchmark.datasets.listing import stamp_of
from benchmark.results.manifest import FILE, Manifest, load_manifest
from benchmark.results.runs import KeptRun, drop, experiments_in, find_run, own_files, runs_of
from benchmark.running.saved_plans import saved_plans
from benchmark.stages.tasks import task_key
from benchmark.store import KEEP_FILE, Store, key_of
from benchmark.store.records import Origin, Origins, PartRecord
from zoomkit.errors import UserError


@dataclass(frozen=True)
class Unused:
    kind: str
    key: str  # Of the result.
    path: Path

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.path, *self.path.rglob("*")) if file.is_file())


def runs_to_drop(store: Store, names: Sequence[str], keep_last: int | None) -> list[KeptRun]:
    """The named runs, and all but the last few of every experiment."""
    runs = [find_run(name, store.out) for name in names]
    for run in runs:
        if run.is_latest:
            raise UserError(f"{run.name} is the latest run, which is never dropped: delete {run.folder} yourself.")
        if run.store.out != store.out.resolve():
            raise UserError(f"{run.folder} is not in {store.out}: correct --out.")
    if keep_last:
        latest = [*map(store.out.joinpath, experiments_in(store.out)), *store.out.glob("*/trials/" + "[0-9a-f]" * 20)]
        runs += [run for folder in latest for run in runs_of(folder)[:-keep_last] if not run.is_latest]
    return list({run.folder.resolve(): run for run in runs}.values())


def size_of(run: KeptRun) -> int:
    return sum(path.stat().st_size for path in own_files(run))


def find_unused(store: Store, dropped: Collection[KeptRun] = ()) -> list[Unused]:
    """A manifest or plan that cannot be read stops it, since nobody knows what that one names."""
    gone = {run.folder.resolve() for run in dropped}
    folders = (path.parent for pattern in ("*", "*/trials/*") for path in store.out.glob(f"{pattern}/{FILE}"))
    manifests = (load_manifest(folder) for folder in folders if folder.resolve() not in gone)
    named = {key for manifest in manifests if isinstance(manifest, Manifest) for key in manifest.parts}
    awaited = {task.key for saved in saved_plans(store).values() if not saved.finished for task in saved.tasks}
    named |= {key for key in store.keys("parts") if (store.folder("parts", key) / KEEP_FILE).exists()}
    parts = [key for key in store.keys("parts") if key not in named and task_key(key) not in awaited]
    found = [Unused(_describe(store, key), key, store.folder("parts", key)) for key in parts]
    for key in (key for key in _outdated_pairs(store) if key not in awaited):
        # Format 1 has a folder for each result.
        places = (store.arrays("pairs", key), store.folder("pairs", key))
        found += (Unused("pairs of changed or removed files", key, path) for path in places if path.exists())
    for key in (key for key in store.keys("predictions") if task_key(key) not in awaited):
        places = (store.arrays("predictions", key), store.folder("predictions", key) / "prediction.npy")
        found += (Unused("predictions", key, path) for path in places if path.exists())
    whole = {each.path for each in found}
    for shelf in ("pairs", "parts", "predictions"):
        scratches = (path for path in (store.out / "_store" / shelf).glob("*/.*") if path.parent not in whole)
        found += (Unused("files that were never finished", path.parent.name, path) for path in scratches)
        # These are named `.KEY.RANDOM.npy`.
        scratches = (store.out / "_store" / shelf).glob(".*.npy")
        found += (Unused("files that were never finished", path.name.split(".")[1], path) for path in scratches)
    return [each for each in found if not store.claimed(task_key(each.key))]


def _describe(store: Store, key: str) -> str:
    if not (record := store.read("parts", key, PartRecord)):
        return "stale checkpoints"
    return f"weights of {record.spec.implementation} that no run names, which took {record.seconds / 3600:.2f} hours"


def _outdated_pairs(store: Store) -> list[str]:
    """Those that no files, as they are now, would give. A copy of a dataset elsewhere keeps its pairs."""
    outdated, current = set[str](), set[str]()
    versions = {builder.kind: builder.version for builder in PairBuilder.__subclasses__()}
    for listing in filter(None, (store.read("origins", key, Origins) for key in store.keys("origins"))):
        for key, origin in listing.pairs.items():
            is_current = versions.get(origin.builder) == origin.version and _files_hold(origin, store)
            (current if is_current else outdated).add(key)
    return sorted(outdated - current)


def _files_hold(origin: Origin, store: Store) -> bool:
    """A folder that has gone may only have moved, or be on a disk that is not mounted, so its pairs stay."""
    for uri, sha256 in origin.files.items():
        path = Path(os.fsdecode(unquote_to_bytes(urlparse(uri).path)))
        if path.parent.is_dir() and not path.is_file():
            return False
        if path.is_file() and stamp_of(path) != origin.stamps.get(uri) and store.digest(path, remember=False) != sha256:
            return False
    return True


def remove(unused: list[Unused], dropped: Collection[KeptRun], store: Store) -> None:
    """Deletes only what is still unused: a run may have started while the user was asked."""
    for run in dropped:
        with store.lock(key_of("views", run.manifest.experiment)):
            drop(run)
    for each in set(unused) & set(find_unused(store, dropped)):
        with store.lock(task_key(each.key)):
            if each.path.is_dir():
                shutil.rmtree(each.path)
            else:
                each.path.unlink(missing_ok=True)
            if each.path.suffix == ".npy":
                store.drop_lock(task_key(each.key))
