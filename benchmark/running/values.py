"""Settings before they are typed: layered, by dotted keys, from the command line, and the paths among them."""

import ast
import os
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from benchmark.datasets.discover import BUILT_IN
from benchmark.running.experiment import Values
from methods.catalogue import is_file
from zoomkit.errors import UserError

PATH_KEYS = ("data", "train_data", "split_file", "weights", "options", "pca", "predictions", "path")


def merge(*layers: Mapping[str, Any]) -> Values:
    merged: Values = {}
    for layer in layers:
        for key, value in layer.items():
            nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if nested else value
    return merged


def nest(dotted: str, value: Any) -> Values:
    keys = dotted.split(".", 1 if dotted.startswith("split_file.") else -1)  # a folder's name may hold dots
    return reduce(lambda inner, key: {key: inner}, reversed(keys), value)


def flatten(values: Values, prefix: str = "") -> Values:
    """By dotted keys."""
    flat: Values = {}
    for key, value in values.items():
        nested = isinstance(value, dict) and value and all(isinstance(inner, str) for inner in value)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def parse_overrides(arguments: Sequence[str]) -> Values:
    """`--a.b=1` or `--a.b 1`. A value is a Python literal, as a W&B agent writes it, or else YAML."""
    layers, remaining = [], iter(arguments)
    for argument in remaining:
        key, equals, text = argument.removeprefix("--").partition("=")
        if not argument.startswith("--") or (not equals and (text := next(remaining, "--")).startswith("--")):
            raise UserError(f"'{argument}' is neither an option nor an override: write --key=value, or see --help.")
        layers.append(nest(key, _parse_value(text)))
    return merge(*layers)


def _parse_value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        pass
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return text


def anchored(values: Values, folder: Path) -> Values:
    """Paths made absolute, so that a file's mean the same from any working folder."""

    def absolute(path: str) -> str:
        built_in = path == BUILT_IN and not (folder / path).is_dir()
        return path if built_in else str(folder.absolute() / Path(path).expanduser())

    return _with_paths(values, absolute)


def portable(values: Values, folder: Path | None = None) -> Values:
    """For a file that may be shared: each path as seen from `folder`, or else only its last name."""

    def shorten(path: str) -> str:
        return (
            path
            if path == BUILT_IN
            else os.path.relpath(os.path.realpath(path), folder.resolve())
            if folder
            else Path(path).name
        )

    return _with_paths(values, shorten)


def _with_paths(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    if key in ("data", "train_data") and not isinstance(value, list | tuple):
        value = [value]
    if isinstance(value, dict):
        dotted = {name: [key, *str(name).split(".")] for name in value}
        inner = {name: next((each for each in path if each in PATH_KEYS), path[-1]) for name, path in dotted.items()}
        return {name: _with_paths(item, change, inner[name]) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_paths(item, change, "path" if key in PATH_KEYS else key) for item in value]
    is_path = value is not None and (key in PATH_KEYS or (key == "method" and is_file(str(value))))
    return change(str(value)) if is_path else value
