"""`clean`: what in the store no run needs any longer."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from benchmark.manifest import FILE, Manifest, load_manifest
from benchmark.running.ledger import ledgers
from benchmark.running.records import PartRecord
from benchmark.store import Store


@dataclass(frozen=True)
class Litter:
    kind: str
    key: str  # of the task that made it
    path: Path

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in (self.path, *self.path.rglob("*")) if file.is_file())


def find_litter(store: Store) -> list[Litter]:
    """A manifest or plan that cannot be read stops it, since nobody knows what that one names."""
    paths = [*store.out.glob(f"*/{FILE}"), *store.out.glob(f"*/trials/*/{FILE}")]
    manifests = [each for path in paths if isinstance(each := load_manifest(path.parent), Manifest)]
    parts, awaited = {key for manifest in manifests for key in manifest.parts}, set()
    for ledger in ledgers(store):
        parts |= {key for task in ledger.tasks for stage, key in task.results if stage == "parts"}
        if not ledger.finished:
            awaited |= {task.key for task in ledger.tasks}
    found = [
        Litter(_describe(store, key), key, store.folder("parts", key))
        for key in store.keys("parts")
        if key not in parts
    ]
    for key in store.keys("predictions"):
        if key not in awaited and (pixels := store.folder("predictions", key) / "prediction.npy").exists():
            found.append(Litter("predictions", key, pixels))
    for path in (store.out / "_store").glob("p*/*/.*"):
        if path.parent.parent.name != "plans" and (path.parent.parent.name != "parts" or path.parent.name in parts):
            found.append(Litter("files that were never finished", path.parent.name, path))
    return [each for each in found if not store.claimed(each.key)]


def _describe(store: Store, key: str) -> str:
    if not (record := store.read("parts", key, PartRecord)):
        return "stale checkpoints"
    return f"stale weights of {record.spec['implementation']}, which took {record.seconds / 3600:.2f} hours"


def remove(litter: list[Litter], store: Store) -> None:
    """Only what is still litter: a run may have started while the user was asked."""
    for each in set(litter) & set(find_litter(store)):
        with store.lock(each.key):
            shutil.rmtree(each.path) if each.path.is_dir() else each.path.unlink(missing_ok=True)
