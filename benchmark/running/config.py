"""Reading an experiment: the profile, the file and the command line, each over the one before."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.running.experiment import MAIN, Experiment, Row, Values
from benchmark.running.values import PATH_KEYS, anchored, flatten, merge, nest, portable
from benchmark.yaml_files import read_yaml, shipped, validate
from methods.catalogue import find_method
from methods.facts import Method, Training
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Domain


@dataclass(frozen=True)
class Variant:
    """A row or grid cell, with its settings complete."""

    reference: str  # the method as the file names it
    name: str
    label: str
    method: Method
    cell: Values | None = None  # its place in the grid
    section: str = ""
    only_on: Domain | None = None
    tables: tuple[str, ...] = (MAIN,)

    @property
    def title(self) -> str:
        return f"{self.method.facts.name}/{self.name}"


@dataclass(frozen=True)
class Config:
    name: str
    profile: str
    experiment: Experiment
    variants: list[Variant]
    command: tuple[str, ...] = ()  # that runs it again, with files' names for their paths


def read_profile(name: str) -> Values:
    if name not in (profiles := shipped("profiles")):
        raise UserError(unknown("profile", name, profiles))
    return read_yaml(profiles[name])


def load_config(
    experiment: str,
    profile: str = "quick",
    overrides: Values | None = None,
    extra: Values | None = None,
) -> Config:
    """`experiment` is a shipped name or the path of a YAML file. `extra` is one more row."""
    path = _locate(experiment)
    written, overrides = anchored(read_yaml(path), path.parent), anchored(overrides or {}, Path())
    if extra:
        written["rows"] = [*(written.get("rows") or ()), anchored(extra, Path())]
    config = assemble_config(
        path.stem, profile, written, overrides, f"{path.name} or its overrides" if overrides else path.name
    )
    if overrides.keys().isdisjoint(("rows", "grid")):  # which may take away rows that the file names
        _check_row_names(config.experiment, path.name)
    options = {"profile": profile} | flatten(portable(overrides | ({"rows": written["rows"]} if extra else {})))
    pairs = [
        *(("data", path) for path in options.pop("data", ())),
        *(each for each in options.items() if not each[0].startswith("tracking")),
    ]
    named = experiment if experiment in shipped("experiments") else path.name
    return replace(config, command=("run", named, *(f"--{key}={value}" for key, value in pairs)))


def _check_row_names(experiment: Experiment, origin: str) -> None:
    grid = experiment.grid
    rows = [*experiment.rows, *(_grid_row(grid.method, cell)[0] for cell in grid.cells())] if grid else experiment.rows
    titles = {method: find_method(method).facts.name for method in {row.method for row in rows}}
    names = [f"{titles[row.method]}/{row.variant}" for row in rows]
    for name in (experiment.reference, *(name for claim in experiment.claims for name in (claim.better, *claim.than))):
        if name not in (None, "all", "grid", *names):
            raise UserError(f"{origin}: {unknown('row', str(name), names[:40])}")


def assemble_config(name: str, profile: str, written: Values, overrides: Values, origin: str) -> Config:
    defaults = read_profile(profile)
    del defaults["train"]
    profiled = validate(Experiment, merge(defaults, written, overrides), origin).profiles
    own = [values for each, values in profiled.items() if each == profile]
    return configure(name, profile, validate(Experiment, merge(defaults, written, *own, overrides), origin), (), origin)


def configure(name: str, profile: str, experiment: Experiment, command: tuple[str, ...], origin: str = "") -> Config:
    validate(Training, experiment.train, origin or name, "train")
    variants = _variants(experiment, profile, read_profile(profile)["train"], origin or name)
    return Config(name, profile, experiment, variants, command)


def one_method(reference: str, scale: int | None, settings: Values) -> Config:
    """A smoke experiment of one row, with test inputs large enough to tile."""
    row = anchored({"method": reference, "settings": settings}, Path())
    scale = scale or find_method(row["method"]).facts.scales[0]
    small = {"max_side": 512 if scale > 2 else 256, "training_pairs": 1}
    values = {"rows": [row], "scales": scale, "simulation": small, "dual_lens": {"training_pairs": 1}}
    experiment = validate(Experiment, values, "check")
    variants = _variants(experiment, "smoke", read_profile("smoke")["train"], "check")
    lenses = 2 if variants[0].method.contract(scale, "rgb").tele else 1
    return Config("check", "smoke", experiment.but(lenses=lenses), variants)


def recipe_of(method: str, profile: str) -> Values:
    """A method's settings under a profile."""
    read_profile(profile)
    path = shipped("methods").get(method)
    return read_yaml(path).get(profile, {}) if path else {}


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
        wanted += [_grid_row(grid.method, place) for place in grid.cells()]
    try:
        kinds = {row.method: find_method(row.method) for row, _ in wanted}
    except UserError as error:
        raise UserError(f"{origin}: {error}") from error
    names = [kind.facts.name for kind in kinds.values()]
    kept = [name.lower() for name in experiment.methods or ()]
    for name in (*experiment.settings, *kept):
        if name not in names:
            raise UserError(f"{origin}: {unknown('method', name, dict.fromkeys(names))}")
    recipes = {name: recipe_of(name, profile) for name in names}
    variants: dict[tuple[str, str], Variant] = {}
    for row, cell in wanted:
        facts = kinds[row.method].facts
        if kept and facts.name not in kept:
            continue
        own = merge({"train": experiment.train}, experiment.settings.get(facts.name, {}), row.settings)
        recipe = merge(recipes[facts.name], *(extra for name, extra in row.profiles.items() if name == profile))
        values = merge(
            {"train": budget}, kinds[row.method].for_given_weights(recipe) if own.get("weights") else recipe, own
        )
        method = validate(kinds[row.method], values, origin, facts.name)
        if (facts.name, row.variant) in variants:
            raise UserError(f"{origin}: two rows are {facts.name} '{row.variant}'. Give each its own variant.")
        label = row.label or (facts.title if row.variant == "full" else f"{facts.title} {row.variant}")
        variants[facts.name, row.variant] = Variant(
            row.method,
            row.variant,
            label,
            method.effective(),
            cell,
            row.section,
            row.only_on,
            () if cell else row.tables,
        )
    return list(variants.values())


def _grid_row(method: str, cell: Values) -> tuple[Row, Values]:
    """The row, and the cell as it is shown: with a file's name for its path."""
    shown = {key: Path(value).name if key in PATH_KEYS else value for key, value in cell.items()}
    name = " ".join(f"{key}={value}" for key, value in shown.items())
    return Row(method=method, variant=name, settings=merge(*(nest(key, value) for key, value in cell.items()))), shown
