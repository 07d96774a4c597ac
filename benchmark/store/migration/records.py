"""Which steps each kind of record takes. These functions write nothing, and raise ValueError for a damaged record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmark.store import FORMAT, Shelf, key_of
from benchmark.store.folders import STORE, out_folder_of
from benchmark.store.migration import dependencies, manifests, pairs, settings

Values = dict[str, Any]
MANIFEST = "manifest.json"


def _upgrade_request(values: Values) -> Values:
    values["request"]["experiment"] = settings.upgrade_experiment(values["request"]["experiment"], values["format"])
    return values


def _upgrade_plan(values: Values) -> Values:
    for task in values["tasks"]:
        task["stage"] = task["stage"].partition(" ")[0]  # Format 1 numbered the waves of training, as in "train 2".
        task.pop("results", None)
    return _upgrade_request(values)


def _upgrade_origins(values: Values) -> Values:
    for origin in values["pairs"].values():
        origin.pop("stamps", None)
    return values


_STEPS: dict[Shelf, Callable[[Values], Values]] = {
    "origins": _upgrade_origins,
    "dependencies": dependencies.upgrade_dependencies,
    "methods": settings.upgrade_method,
    "requests": _upgrade_request,
    "plans": _upgrade_plan,
}


@contextmanager
def _damage_as_value_error() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("the record is damaged") from error


def upgrade_record(shelf: Shelf, values: Values, folder: Path) -> Values:
    """`folder` is the record's own, whether or not it exists. Weights lie in it, and arrays beside it."""
    with _damage_as_value_error():
        if values["format"] == 1 and shelf in ("pairs", "parts", "predictions", "scores", "costs", "kernels"):
            values["versions"] = {"zoombench": "0.1.0"}
        if shelf == "parts":
            weights = folder / "weights.pt"
            values = settings.upgrade_part(values, weights if weights.is_file() else None)
        elif shelf == "pairs":
            values = pairs.upgrade_pair(values, folder.with_suffix(".npy"))
        elif shelf == "predictions":
            values = dependencies.upgrade_prediction(values, folder.with_suffix(".npy"))
        return (_STEPS[shelf](values) if shelf in _STEPS else values) | {"format": FORMAT}


def upgrade_file(values: Values, path: Path) -> Values:
    """For a record that lies outside the store. An entry's file may have any name. A sweep's files need no step."""
    with _damage_as_value_error():
        if "sections" in values:
            values = manifests.upgrade_entry(values)
        elif path.name == MANIFEST and values["study"] == "methods":
            values = _upgrade_manifest(values, (out_folder_of(path) or path.parent) / STORE)
        return values | {"format": FORMAT}


def _upgrade_manifest(values: Values, store: Path) -> Values:
    for row in values["variants"]:
        if values["format"] == 1:
            row["record"] = method_key(values, row)
        row["costs"] = {scale: upgrade_record("costs", cost, store) for scale, cost in row["costs"].items()}
    for key, part in values["parts"].items():
        part["record"] = upgrade_record("parts", part["record"], store / "parts" / key)
    return dependencies.upgrade_dependencies(manifests.upgrade_manifest(settings.upgrade_rows(values)))


def method_key(manifest: Values, row: Values) -> str:
    """The key of the record that the migration makes for a row of format 1, which had none."""
    return key_of(manifest["experiment"], row["method"], row["variant"], row["settings"], row["models"])
