"""The paths among an experiment's untyped values. A method's setting is a path if its type says so."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel

from benchmark.config.experiment import Values
from benchmark.datasets.cameras import is_camera_file
from benchmark.datasets.discover import BUILT_IN
from methods.catalogue import find_method, is_file
from methods.facts import Method, NamesCode
from zoomkit.errors import UserError
from zoomkit.settings import without_folders

Change = Callable[[str], str]
Kinds = Mapping[str, type[Method]]  # By the methods' own names.


def anchored(values: Values, folder: Path, kinds: Kinds | None = None) -> Values:
    """Paths made absolute, so that a file's mean the same from any working folder.

    `kinds` are the methods that `settings` may name, beside those of these values' own rows.
    """
    change = anchoring(folder)
    values = _with_method_files(values, change)
    return _in_experiment(values, change, {**(kinds or {}), **kinds_in(values)})


def portable(values: Values, folder: Path | None = None, kinds: Kinds | None = None) -> Values:
    """For a file that may be shared: each path as seen from `folder`, or else only its last name."""
    change = shortening(folder)
    shortened = _with_method_files(_in_experiment(values, change, {**(kinds or {}), **kinds_in(values)}), change)
    return shortened if folder else without_folders(shortened)


def anchoring(folder: Path) -> Change:
    def absolute(path: str) -> str:
        built_in = path == BUILT_IN and not (folder / path).is_dir()
        return path if built_in else str(folder.absolute() / Path(path).expanduser())

    return absolute


def shortening(folder: Path | None = None) -> Change:
    def shorten(path: str) -> str:
        if path == BUILT_IN:
            return path
        return os.path.relpath(os.path.realpath(path), folder.resolve()) if folder else Path(path).name

    return shorten


def kinds_in(values: Values) -> dict[str, type[Method]]:
    kinds = (_kind(each.get("method")) for each in _naming_methods(values))
    return {kind.facts.name: kind for kind in kinds if kind}


def _kind(reference: Any) -> type[Method] | None:
    """What is malformed or cannot be found is left for validation, which says where it is."""
    try:
        return find_method(reference) if isinstance(reference, str) else None
    except UserError:
        return None


def _naming_methods(values: Any) -> Iterator[Values]:
    """The rows and the grid, under every profile."""
    if isinstance(values, dict):
        rows = values["rows"] if isinstance(values.get("rows"), list | tuple) else ()
        yield from (each for each in (*rows, values.get("grid")) if isinstance(each, dict))
        for under_profile in _mapping(values.get("profiles")).values():
            yield from _naming_methods(under_profile)


def _mapping(value: Any) -> Values:
    return value if isinstance(value, dict) else {}


def _with_method_files(values: Values, change: Change) -> Values:
    values = _copy(values)
    for each in _naming_methods(values):
        if isinstance(method := each.get("method"), str) and is_file(method):
            each["method"] = change(method)
    return _with_plugin_files(values, change)


def _with_plugin_files(value: Any, change: Change, is_plugin: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            key: _with_plugin_files(item, change, key in ("callbacks", "loggers") or (is_plugin and key == "name"))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_with_plugin_files(item, change, is_plugin) for item in value]
    return change(value) if is_plugin and isinstance(value, str) and is_file(value) else value


def _copy(value: Any) -> Any:
    """Unlike a deep copy, it parts what YAML's aliases share, so that no path is changed twice."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list | tuple) else value


def _in_experiment(values: Values, change: Change, kinds: Kinds) -> Values:
    values = _copy(values)
    for each in _naming_methods(values):
        kind = _kind(each.get("method"))
        for settings in (each.get("settings"), each.get("axes"), *_mapping(each.get("profiles")).values()):
            if kind and isinstance(settings, dict):
                settings.update(in_settings(kind, settings, change))
    for layer in (values, *map(_mapping, _mapping(values.get("profiles")).values())):
        for key in layer.keys() & {"data", "train_data"}:
            layer[key] = _every_path(layer[key] if isinstance(layer[key], list) else [layer[key]], change)
        for key in (simulation := _mapping(layer.get("simulation"))).keys() & {"sensors", "training_sensors"}:
            simulation[key] = _camera_paths(simulation[key], change)
        for key in layer.keys() & {"metrics", "no_reference"}:
            layer[key] = _with_metric_files(layer[key], change)
        if "split_file" in layer:
            layer["split_file"] = _every_path(layer["split_file"], change)
        for name, settings in _mapping(layer.get("settings")).items():
            if name in kinds and isinstance(settings, dict):
                settings.update(in_settings(kinds[name], settings, change))
    return values


def _with_metric_files(metrics: Any, change: Change) -> Any:
    listed = [each.strip() for each in metrics.split(",")] if isinstance(metrics, str) else metrics
    if not isinstance(listed, list) or not any(is_file(str(each)) for each in listed):
        return metrics
    return [change(each) if isinstance(each, str) and is_file(each) else each for each in listed]


def in_settings(kind: type[BaseModel], settings: Values, change: Change) -> Values:
    """The settings with their paths changed. A key may be dotted, and a grid's value is a list of values."""
    changed = dict(settings)
    for key, value in settings.items():
        name, dot, rest = str(key).partition(".")
        types = list(_types_in(kind.model_fields[name].annotation)) if name in kind.model_fields else []
        if nested := next((each for each in types if isinstance(each, type) and issubclass(each, BaseModel)), None):
            changed[key] = (
                in_settings(nested, {rest: value}, change)[rest] if dot else _in_nested(nested, value, change)
            )
        elif name in kind.model_fields and NamesCode in kind.model_fields[name].metadata:
            changed[key] = _code_paths(value, change)
        elif any(isinstance(each, type) and issubclass(each, PurePath) for each in types) and str not in types:
            changed[key] = _every_path(value, change, but=[each for each in types if isinstance(each, str)])
    return changed


def _camera_paths(value: Any, change: Change) -> Any:
    names = [name.strip() for name in value.split(",")] if isinstance(value, str) else value
    if not isinstance(names, list) or not any(is_camera_file(str(name)) for name in names):
        return value
    return [change(name) if is_camera_file(str(name)) else name for name in names]


def _code_paths(value: Any, change: Change) -> Any:
    if isinstance(value, list | tuple):
        return [_code_paths(item, change) for item in value]
    return change(value) if isinstance(value, str) and is_file(value) else value


def _in_nested(kind: type[BaseModel], value: Any, change: Change) -> Any:
    if isinstance(value, list | tuple):
        return [_in_nested(kind, item, change) for item in value]
    return in_settings(kind, value, change) if isinstance(value, dict) else value


def _types_in(annotation: Any) -> Iterator[Any]:
    """The types that a value, or each of its items, may have, and the words that a Literal allows."""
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


def _every_path(value: Any, change: Change, but: Collection[str] = ()) -> Any:
    if isinstance(value, dict):
        return {key: _every_path(item, change, but) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_every_path(item, change, but) for item in value]
    return value if value is None or value in but else change(str(value))
