"""Reading an experiment: the profile, the file and the command line, each over the one before."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from benchmark.datasets.discover import BUILT_IN
from benchmark.running.experiment import Experiment, Row, Values
from benchmark.yaml_files import read_yaml, validate
from methods.catalogue import find_method
from methods.facts import Method, Training
from zoomkit.errors import UserError, unknown

_PACKAGE = Path(__file__).parent.parent
# Inside the package in a wheel; beside it in a checkout.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


@dataclass(frozen=True)
class Variant:
    """A row or grid cell, with its settings complete."""

    reference: str  # the method as the file names it
    name: str
    label: str
    method: Method
    cell: Values | None = None  # its place in the grid


@dataclass(frozen=True)
class Config:
    name: str
    profile: str
    experiment: Experiment
    variants: list[Variant]


def shipped(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONFIGS / kind).glob("[!.]*.yaml"))}


def read_profile(name: str) -> Values:
    if name not in (profiles := shipped("profiles")):
        raise UserError(unknown("profile", name, profiles))
    return read_yaml(profiles[name])


def load_config(experiment: str, profile: str = "quick", overrides: Values | None = None) -> Config:
    """`experiment` is a shipped name or the path of a YAML file."""
    path = _locate(experiment)
    written = read_yaml(path)
    written, overrides = _anchored(written, path.parent), _anchored(overrides or {}, Path())
    defaults = read_profile(profile)
    budget = defaults.pop("train")
    origin = f"{path.name} or its overrides" if overrides else path.name
    parsed = validate(Experiment, merge(defaults, written, overrides), origin)
    validate(Training, parsed.train, origin, "train")
    return Config(path.stem, profile, parsed, _variants(parsed, profile, budget, origin))


def _anchored(values: Values, folder: Path) -> Values:
    """Paths made absolute, so that a file's mean the same from any working folder."""

    def anchor(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: anchor(value) for key, value in item.items()}
        if isinstance(item, list | tuple):
            return [anchor(value) for value in item]
        if item is None or (item == BUILT_IN and not (folder / item).is_dir()):
            return item
        return str(folder.absolute() / Path(str(item)).expanduser())

    anchored = values | {key: anchor(values[key]) for key in ("data", "split_file") if key in values}
    return anchored | {"data": [anchored["data"]]} if isinstance(anchored.get("data"), str) else anchored


def _locate(experiment: str) -> Path:
    if experiment in (names := shipped("experiments")):
        return names[experiment]
    path = Path(experiment)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(unknown("experiment", experiment, names)[:-1] + ", or give the path of a YAML file.")
    if not path.is_file():
        raise UserError(f"{path} does not exist: correct the path.")
    if path.stem.lower() in ("_store", "_prepared", "wandb", ".", ".."):
        raise UserError(f"{path}: the name '{path.stem}' is taken in the output folder. Rename the file.")
    return path


def _variants(experiment: Experiment, profile: str, budget: Values, origin: str) -> list[Variant]:
    wanted: list[tuple[Row, Values | None]] = [(row, None) for row in experiment.rows]
    if grid := experiment.grid:
        wanted += [(_grid_row(grid.method, place), place) for place in grid.cells()]
    try:
        kinds = {row.method: find_method(row.method) for row, _ in wanted}
    except UserError as error:
        raise UserError(f"{origin}: {error}") from error
    names = [kind.facts.name for kind in kinds.values()]
    for name in experiment.settings:
        if name not in names:
            raise UserError(f"{origin}: settings: {unknown('method', name, names)}")
    recipes = {name: read_yaml(path).get(profile, {}) for name, path in shipped("methods").items() if name in kinds}
    variants: dict[tuple[str, str], Variant] = {}
    for row, cell in wanted:
        facts = kinds[row.method].facts
        values = merge(
            {"train": budget},
            recipes.get(row.method, {}),
            {"train": experiment.train},
            experiment.settings.get(facts.name, {}),
            row.settings,
        )
        method = validate(kinds[row.method], values, origin, facts.name)
        if (facts.name, row.variant) in variants:
            raise UserError(f"{origin}: two rows are {facts.name} '{row.variant}'. Give each its own variant.")
        label = row.label or (facts.title if row.variant == "full" else f"{facts.title} {row.variant}")
        variants[facts.name, row.variant] = Variant(row.method, row.variant, label, method.effective(), cell)
    return list(variants.values())


def _grid_row(method: str, cell: Values) -> Row:
    name = " ".join(f"{key}={value}" for key, value in cell.items())
    return Row(method=method, variant=name, settings=merge(*(nest(key, value) for key, value in cell.items())))


def merge(*layers: Mapping[str, Any]) -> Values:
    merged: Values = {}
    for layer in layers:
        for key, value in layer.items():
            nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if nested else value
    return merged


def nest(dotted: str, value: Any) -> Values:
    return reduce(lambda inner, key: {key: inner}, reversed(dotted.split(".")), value)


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
    except yaml.YAMLError:
        return text
