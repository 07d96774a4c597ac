"""Settings before they are typed: layered, by dotted keys, and from the command line."""

import ast
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import yaml

from benchmark.config.degrading import KEY as DEGRADATION
from benchmark.config.experiment import Values
from benchmark.config.losses import LOSS, is_amendment, is_loss, with_shared_forms
from benchmark.datasets.degrading.degradations import laid_over
from benchmark.yaml_files import MOST_LEVELS, parse_option
from methods.schedules import lay_over
from zoomkit.errors import UserError


def merge(*layers: Mapping[str, Any]) -> Values:
    merged: Values = {}
    for layer in layers:
        for key, value in layer.items():
            if key == DEGRADATION and {type(value), type(merged.get(key))} == {str, dict}:
                merged[key], value = (
                    {"name": each} if isinstance(each, str) else each for each in (merged[key], value)
                )
            nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if nested else value
    return merged


def layered(*layers: Mapping[str, Any]) -> Values:
    """Merges settings of which each overrules the one before, so that a later schedule replaces an earlier one."""
    merged: Values = {}
    for layer in layers:
        lower = merged
        merged = {**lower, **layer}
        for key, value in layer.items():
            if key == DEGRADATION:
                merged[key] = laid_over(lower.get(key), value)
            elif isinstance(value, dict) and isinstance(lower.get(key), dict):
                both = with_shared_forms(lower[key], value) if key == LOSS else (lower[key], value)
                merged[key] = (_train_over if key == "train" else layered)(*both)
        if LOSS in layer and any(map(is_amendment, lower)):
            merged = _over_amendments(merged, layer)
    return merged


def _over_amendments(merged: Values, layer: Mapping[str, Any]) -> Values:
    """Dotted keys of a loss are applied last and in order, so a later layer's `loss` must follow the earlier ones."""
    terms, own = layer[LOSS], {key: value for key, value in layer.items() if is_amendment(key)}
    if not isinstance(terms, dict):
        return {key: value for key, value in merged.items() if not is_amendment(key)} | own
    later = {f"{LOSS}.{name}": term for name, term in terms.items() if "." not in str(name)}
    for key in later.keys() & merged.keys():
        later |= layered(*with_shared_forms({key: merged[key]}, {key: later[key]}))
    return {key: value for key, value in merged.items() if key not in later | own} | later | own


def _train_over(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> Values:
    merged = lay_over(lower, upper)
    if DEGRADATION in upper:
        merged[DEGRADATION] = laid_over(lower.get(DEGRADATION), upper[DEGRADATION])
    return merged


def nest(dotted: str, value: Any) -> Values:
    keys = dotted.split(".", 1 if dotted.startswith("split_file.") else -1)  # a folder's name may hold dots
    if len(keys) > MOST_LEVELS:
        raise UserError(f"{dotted[:40]}... is nested over {MOST_LEVELS} deep: correct the key.")
    for depth in range(1, len(keys)):
        if is_loss(keys[:depth]):  # `benchmark.config.losses` says why the rest stays dotted.
            keys = [*keys[: depth - 1], ".".join(keys[depth - 1 :])]
            break
    return nest_keys(keys, value)


def nest_keys(keys: Sequence[str], value: Any) -> Values:
    return reduce(lambda inner, key: {key: inner}, reversed(keys), value)


def flatten(values: Values, prefix: str = "") -> Values:
    """By dotted keys."""
    flat: Values = {}
    for key, value in values.items():
        nested = isinstance(value, dict) and value and all(isinstance(inner, str) for inner in value)
        is_split = nested and not is_loss(f"{prefix}{key}".split("."))  # A loss's dotted keys mean something else.
        flat |= flatten(value, f"{prefix}{key}.") if is_split else {f"{prefix}{key}": value}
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
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        pass
    try:
        return parse_option(text)
    except (yaml.YAMLError, ValueError):
        return text
