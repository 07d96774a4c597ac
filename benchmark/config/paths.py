"""The paths among an experiment's untyped values. A method's setting is a path if its type says so.

Whatever is malformed or cannot be found is left as it is, for validation to say where it stands.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel

from benchmark.config.degrading import KEY as DEGRADATION
from benchmark.config.experiment import RowKind, Values, find_row_kind
from benchmark.config.losses import loss_paths
from benchmark.config.models import find_published
from benchmark.datasets.cameras import is_camera_file
from benchmark.datasets.degrading.degradations import names_a_file
from benchmark.datasets.discover import BUILT_IN
from benchmark.datasets.layouts.folders import Folders
from benchmark.datasets.named.entries import dataset_called
from methods.catalogue import is_file
from methods.facts import Method, NamesCode, Plugin, Training
from methods.losses.facts import Loss
from zoomkit.errors import UserError
from zoomkit.paths import relative_path
from zoomkit.settings import without_folders

Change = Callable[[str], str]
Kinds = Mapping[str, RowKind]  # By the methods' own names.


def anchored(values: Values, folder: Path, kinds: Kinds | None = None) -> Values:
    """Returns the values with absolute paths, so that a file's mean the same from any working folder.

    `kinds` are the methods that `settings` may name, beside those of these values' own rows.
    """
    values, change = _copy(values), anchoring(folder)
    _change_methods(values, change)
    _change_others(values, change, kinds, lambda data: dataset_called(data, folder) or change(data))
    return values


def portable(values: Values, folder: Path | None = None, kinds: Kinds | None = None) -> Values:
    """Returns the values for a file that may be shared: each path as seen from `folder`, or else only its last name."""
    values, change = _copy(values), shortening(folder)
    # This loads the methods, and so comes before their paths are shortened. Data that is no absolute path is a name.
    _change_others(values, change, kinds, lambda data: change(data) if Path(data).is_absolute() else data)
    _change_methods(values, change)
    return values if folder else without_folders(values)


def with_paths(values: Values, change: Change) -> Values:
    """Returns the values with every path changed, but for those of the data. The methods must still be found."""
    values = _copy(values)
    _change_others(values, change, None, lambda data: data)
    _change_methods(values, change)
    return values


def anchoring(folder: Path) -> Change:
    def absolute(path: str) -> str:
        built_in = path == BUILT_IN and not (folder / path).is_dir()
        return path if built_in else str(folder.absolute() / Path(path).expanduser())

    return absolute


def shortening(folder: Path | None = None) -> Change:
    def shorten(path: str) -> str:
        if path == BUILT_IN:
            return path
        return relative_path(os.path.realpath(path), folder.resolve()) if folder else Path(path).name

    return shorten


def telling_folders(references: Iterable[str]) -> dict[str, str]:
    """For each `FILE.py:name` that has a namesake in another folder, the part of its folder's path that differs."""
    groups: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    for reference in filter(is_file, references):
        groups[Path(reference).name][reference] = Path(reference).resolve().parent
    telling = {}
    for folders in groups.values():
        if len(paths := {folder.parts for folder in folders.values()}) > 1:
            start = _shared_start(paths)
            end = _shared_start(path[start:][::-1] for path in paths)
            for reference, folder in folders.items():
                telling[reference] = "/".join(folder.parts[start : len(folder.parts) - end]) or "."
    return telling


def _shared_start(paths: Iterable[tuple[str, ...]]) -> int:
    """Returns how many names they all begin with."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def kinds_in(values: Values) -> dict[str, RowKind]:
    return {kind.facts.name: kind for row in _rows(values) if (kind := _kind(row))}


def _kind(row: Values) -> RowKind | None:
    with suppress(UserError):
        model = row.get("model")
        return find_row_kind(find_published(str(model)).method_reference if model else str(row.get("method")))
    return None


def _mapping(value: Any) -> Values:
    return value if isinstance(value, dict) else {}


def _layers(values: Values) -> list[Values]:
    """Returns the experiment's own keys, and those under each of its profiles."""
    return [values, *map(_mapping, _mapping(values.get("profiles")).values())]


def _rows(values: Values) -> Iterator[Values]:
    """Yields the rows and the grid, under every profile."""
    for layer in _layers(values):
        rows = layer["rows"] if isinstance(layer.get("rows"), list | tuple) else ()
        yield from (row for row in (*rows, layer.get("grid")) if isinstance(row, dict))


def _change_methods(values: Values, change: Change) -> None:
    for row in _rows(values):
        if "method" in row:
            row["method"] = _code_paths(row["method"], change)


def _change_others(values: Values, change: Change, kinds: Kinds | None, change_data: Change) -> None:
    for row in _rows(values):
        if kind := _kind(row):
            for settings in map(_mapping, (row.get("settings"), row.get("axes"), *_layers(row)[1:])):
                settings.update(in_settings(kind, settings, change))
    kinds = {**(kinds or {}), **kinds_in(values)}
    for layer in _layers(values):
        for name, settings in _mapping(layer.get("settings")).items():
            if name in kinds and isinstance(settings, dict):
                settings.update(in_settings(kinds[name], settings, change))
        for key in layer.keys() & {"data", "train_data"}:
            items = layer[key] if isinstance(layer[key], list) else [layer[key]]
            layer[key] = [
                _folders_paths(item, change) if isinstance(item, dict) else _paths(item, change_data) for item in items
            ]
        for place in (layer, _mapping(layer.get("train"))):
            if DEGRADATION in place:
                place[DEGRADATION] = _degradation_paths(place[DEGRADATION], change)
        for key in layer.keys() & {"split_file"}:
            layer[key] = _paths(layer[key], change)
        for key in layer.keys() & {"metrics", "no_reference"}:
            layer[key] = _names_or_paths(layer[key], is_file, change)
        for key in (simulation := _mapping(layer.get("simulation"))).keys() & {"sensors", "training_sensors"}:
            simulation[key] = _names_or_paths(simulation[key], is_camera_file, change)
        for section, key in (("train", "callbacks"), ("tracking", "loggers")):
            if key in _mapping(layer.get(section)):
                layer[section][key] = _in_nested(Plugin, layer[section][key], change)


def _folders_paths(item: Values, change: Change) -> Values:
    return {key: change(str(value)) if key in Folders.paths and value else value for key, value in item.items()}


def in_settings(kind: type[BaseModel], settings: Values, change: Change) -> Values:
    """Returns the settings with their paths changed. A key may be dotted, and a grid's value is a list of values."""
    changed = dict(settings)
    for key, value in settings.items():
        name, dot, rest = str(key).partition(".")
        if name == DEGRADATION and (kind is Training or name not in kind.model_fields):
            changed[key] = _degradation_paths(value, change)
            continue
        if name == "weights" and name not in kind.model_fields and issubclass(kind, Method):
            changed[key] = _paths(value, change)  # Every method takes exported weights.
        if name not in kind.model_fields:
            continue
        types = list(_types_in(kind.model_fields[name].annotation))
        classes = [member for member in types if isinstance(member, type)]
        nested = next((member for member in classes if issubclass(member, BaseModel)), None)
        if nested is Loss:
            changed[key] = loss_paths(rest, value, change)
        elif nested and dot:
            changed[key] = in_settings(nested, {rest: value}, change)[rest]
        elif nested:
            changed[key] = _in_nested(nested, value, change)
        elif NamesCode in kind.model_fields[name].metadata:
            changed[key] = _code_paths(value, change)
        elif any(issubclass(member, PurePath) for member in classes) and str not in classes:
            changed[key] = _paths(value, change, others=types)
    return changed


def _in_nested(kind: type[BaseModel], value: Any, change: Change) -> Any:
    if isinstance(value, list | tuple):
        return [_in_nested(kind, item, change) for item in value]
    if isinstance(value, dict):
        return in_settings(kind, value, change)
    return _code_paths(value, change) if kind is Plugin else value  # A plug-in may be only its name.


def _types_in(annotation: Any) -> Iterator[Any]:
    """Yields the types that a value, or each of its items, may have, and the words that a Literal allows."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        yield annotation
    elif origin is Literal:
        yield from arguments
    elif origin is Annotated:
        yield from _types_in(arguments[0])
    else:
        for argument in arguments[1:] if origin in (dict, Mapping) else arguments:
            yield from _types_in(argument)


def _paths(value: Any, change: Change, others: list[Any] | None = None) -> Any:
    """Takes every item for a path, unless it is a word or a number that the `others` allow in a path's place."""
    allowed = others or []

    def path(item: Any) -> Any:
        is_number = isinstance(item, int | float) and (int in allowed or float in allowed)
        return item if item is None or item in allowed or is_number else change(str(item))

    return map_items(value, path)


def _code_paths(value: Any, change: Change) -> Any:
    return map_items(value, lambda item: change(item) if isinstance(item, str) and is_file(item) else item)


def _degradation_paths(value: Any, change: Change) -> Any:
    return map_items(value, lambda item: change(item) if names_a_file(item) else item)


def _names_or_paths(value: Any, is_path: Callable[[str], bool], change: Change) -> Any:
    """The names may be a list, or one text with commas."""
    names = [name.strip() for name in value.split(",")] if isinstance(value, str) else value
    if not isinstance(names, list) or not any(is_path(str(name)) for name in names):
        return value
    return [change(str(name)) if is_path(str(name)) else name for name in names]


def map_items(value: Any, change: Callable[[Any], Any]) -> Any:
    """Returns a copy of some nested mappings and lists, with every other value changed."""
    if isinstance(value, dict):
        return {key: map_items(item, change) for key, item in value.items()}
    return [map_items(item, change) for item in value] if isinstance(value, list | tuple) else change(value)


def _copy(values: Values) -> Values:
    """Unlike a deep copy, it parts what YAML's aliases share, so that no path is changed twice."""
    return map_items(values, lambda item: item)
