"""The experiment in a pack, and how the receiver's data takes the place of its author's."""

import os
from collections.abc import Sequence
from pathlib import Path

from benchmark.commands.pack.contents import DATA, PackedRow
from benchmark.commands.pack.files import YAML
from benchmark.commands.pack.rows import Rows
from benchmark.config.experiment import DataItem, Experiment, Values
from benchmark.config.paths import with_paths
from benchmark.datasets.discover import dataset_name
from benchmark.datasets.layouts.folders import Folders
from benchmark.running.plan import Plan
from benchmark.store import file_name
from zoomkit.errors import UserError

# Each row has its own settings in full, and the rest serve only a training or its author's machine.
_LEFT_OUT = {
    *("rows", "grid", "methods", "settings", "profiles", "train", "train_data", "leaks", "tracking"),
    *("loaders", "checkpoint_seconds", "study"),
}


def packed_experiment(plan: Plan, rows: Rows, packed: Sequence[PackedRow]) -> Values:
    """It states every key, so that no profile changes what it measures."""
    experiment = plan.config.experiment
    values = experiment.model_dump(mode="json", exclude=_LEFT_OUT)
    scored = [dataset for dataset in plan.data.datasets if any(case.dataset is dataset for case in plan.cases)]
    if len(protocols := {plan.protocol(dataset).name for dataset in scored}) == 1:
        values["protocol"] = protocols.pop()  # A folder does not bring the protocol that a dataset's name does.
    if len({(case.dataset.title, case.source.sensor) for case in plan.cases}) < 2:
        values["train_on"] = "all"  # Without its training data, one sensor makes no transfer.
    if not any(dataset.degradation for dataset in scored):
        values |= {"degradation": None, "degradation_seed": 0}
    name = values["degradation"].get("name") if isinstance(values["degradation"], dict) else values["degradation"]
    if str(name).lower().endswith(YAML):
        rows.files.add_degradation(Path(str(name)))
    if isinstance(experiment.split_file, dict):
        names = set(map(dataset_name, experiment.data))
        values["split_file"] = {name: file for name, file in experiment.split_file.items() if name in names} or None
    values |= _naming_rows(experiment, packed)
    values |= {"data": [_placeholder(item) for item in experiment.data], "rows": list(rows.written.values())}
    return with_paths(values, rows.files.add_named)


def _naming_rows(experiment: Experiment, packed: Sequence[PackedRow]) -> Values:
    """Returns the keys that name rows, without what names one that the pack lacks or calls otherwise."""
    renamed = {row.name: row.runs_as for row in packed if row.runs_as}
    known = renamed | {"all": "all"}
    claims = [
        claim.but(better=known[claim.better], than=tuple(known[name] for name in claim.than)).model_dump(mode="json")
        for claim in experiment.claims
        if known.keys() >= {claim.better, *claim.than} and not any(row.train_data for row in packed)
    ]
    values: Values = {"claims": claims, "reference": renamed.get(experiment.reference or "")}
    floats = (*experiment.style.tables, *experiment.style.figures) if experiment.style else ()
    if any(row.runs_as != row.name for row in packed) or any(row.run for own in floats for row in own.rows):
        values["style"] = None
    return values


def _placeholder(item: DataItem) -> str | Values:
    place = f"{DATA}/{file_name(dataset_name(item))}"
    if not isinstance(item, Folders):
        return place if Path(item).is_absolute() else item
    above = os.path.commonpath(item.folders)
    folders = {key: path for key in ("targets", "inputs") if (path := getattr(item, key))}
    return item.model_dump() | {
        key: (place / Path(path).relative_to(above)).as_posix() for key, path in folders.items()
    }


def places_of_data(values: Values) -> dict[int, str]:
    """Returns where the experiment looks for each dataset that has no name in the catalogue, by its index."""
    places = (f"{DATA}/{file_name(item['name'])}" if isinstance(item, dict) else item for item in values["data"])
    return {index: place for index, place in enumerate(places) if place.startswith(f"{DATA}/")}


def with_data(values: Values, given: Sequence[Path], pack: Path) -> Values:
    """Returns the keys that read the receiver's data. A folder stands for the dataset of its name, or else the next."""
    items = values["data"]
    names = [item["name"] if isinstance(item, dict) else Path(item).name for item in items]
    local = places_of_data(values)
    chosen: dict[int, Path] = {}
    for path in sorted(given, key=lambda path: dataset_name(path) not in names):
        free = [index for index in (*local, *range(len(items))) if index not in chosen]
        if not free:
            raise UserError(f"the pack has only {', '.join(names)}: pass --data once for each.")
        chosen[next((index for index in free if names[index] == dataset_name(path)), free[0])] = path
    for index, place in local.items():
        if index not in chosen and not chosen.setdefault(index, pack / place).exists():
            raise UserError(f"a pack holds no data: pass the folder of {names[index]} as --data.")
    data = [_at(item, chosen[index]) if index in chosen else item for index, item in enumerate(items)]
    if not isinstance(split_files := values.get("split_file"), dict):
        return {"data": data}
    now = [item["name"] if isinstance(item, dict) else dataset_name(item) for item in data]
    renamed = dict(zip(names, now, strict=True))
    return {"data": data, "split_file": {renamed.get(name, name): file for name, file in split_files.items()}}


def _at(item: str | Values, path: Path) -> str | Values:
    if not isinstance(item, dict):
        return str(path.absolute() if path.exists() else path)
    folders = {key: Path(item[key]).parts[2:] for key in ("targets", "inputs") if item.get(key)}
    return item | {key: str(path.absolute().joinpath(*names)) for key, names in folders.items()}
