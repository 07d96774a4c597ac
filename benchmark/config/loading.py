"""Reading an experiment: the profile, the file and the command line, each over the one before."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.config.experiment import MAIN, Experiment, Row, Values
from benchmark.config.paths import anchored, anchoring, in_settings, kinds_in, portable, shortening
from benchmark.config.values import flatten, merge, nest
from benchmark.yaml_files import read_yaml, shipped, validate
from methods.catalogue import find_method
from methods.exported import ModelCard, read_card
from methods.facts import Method, Training, without_code_folders
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Domain, without_folders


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
    exported: Path | None = None  # The file from `export` that has its weights.
    card: ModelCard | None = None  # What that file says of them.

    @property
    def trained_on(self) -> str:
        """The training data of weights or predictions that were not made here."""
        if self.card:
            return self.card.trained_on
        return getattr(self.method, "trained_on", "") if self.origin else ""

    @property
    def origin(self) -> str:
        return f"{self.exported.name} ({self.trained_on})" if self.exported else self.method.origin()

    def refusal(self, scale: int) -> str:
        if self.card and self.card.scale != scale:
            return f"the method's weights are for x{self.card.scale}"
        return self.method.refusal(scale)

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
    experiment: str | Values,
    profile: str = "quick",
    overrides: Values | None = None,
    added: Values | None = None,
    name: str | None = None,
) -> Config:
    """`experiment` is a shipped name, the path of a YAML file, or what such a file holds. `added` is one more row."""
    if isinstance(experiment, str):
        path = _locate(experiment)
        written, name, origin = anchored(read_yaml(path), path.parent), name or path.stem, path.name
    else:
        written, name = anchored(experiment, Path()), name or "experiment"
        origin = f"{name}.yaml"
    _check_name(name, origin)
    overrides = dict(overrides or {})
    typed = dict(overrides)
    if added:
        row = anchored({"rows": [added]}, Path())["rows"][0]
        rows = overrides.get("rows") or written.get("rows") or []
        overrides["rows"] = [*rows, row] if isinstance(rows, list | tuple) else rows
    kinds = kinds_in(written)
    overrides = anchored(overrides, Path(), kinds)
    config = assemble_config(name, profile, written, overrides, f"{origin} or its overrides" if overrides else origin)
    if overrides.keys().isdisjoint(("rows", "grid")):  # These may take away rows that the file names.
        _check_row_names(config.experiment, origin)
    options = {"profile": profile} | flatten(portable(anchored(typed, Path(), kinds), kinds=kinds))
    if added:
        shown = portable({"rows": [row]})["rows"][0]
        options |= {"method": shown["method"]} | flatten(shown.get("settings", {}))
    pairs = [
        *(("data", path) for path in options.pop("data", ())),
        *((key, _as_typed(key, value)) for key, value in options.items() if key.partition(".")[0] != "tracking"),
    ]
    named = experiment if isinstance(experiment, str) and experiment in shipped("experiments") else origin
    return replace(config, command=("run", named, *(f"--{key}={value}" for key, value in pairs)))


def _as_typed(key: str, value: object) -> object:
    """One folder needs no list, whose quotes a shell would need quoted again."""
    return value[0] if key == "train_data" and isinstance(value, list) and len(value) == 1 else value


def added_row(method: str | None, weights: str | Path | None, overrides: Values) -> Values | None:
    """The row that `--method` adds. The overrides that are its settings move into it."""
    if not method:
        if weights:
            raise UserError("--weights is for the row that --method adds: pass both.")
        return None
    own = find_method(method).model_fields.keys() - Experiment.model_fields.keys()
    settings = {key: overrides.pop(key) for key in list(overrides) if key in own}
    row: Values = {"method": method, "section": "Added", "added": True}
    if weights:
        row["variant"], settings["weights"] = "given", str(weights)
        if method in ("spandrel", "basicsr"):  # These name a library, and only the file names the network.
            row["label"] = Path(weights).stem
    return row | {"settings": settings} if settings else row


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
    row = anchored({"rows": [{"method": reference, "settings": settings}]}, Path())["rows"][0]
    card = read_card(row["settings"].get("weights"))
    kind = find_method(row["method"])
    scale = scale or (card.scale if card else kind.scale_in(row["settings"]) or kind.facts.scales[0])
    small = {"max_side": 512 if scale > 2 else 256, "training_pairs": 1}
    values = {"rows": [row], "scales": scale, "simulation": small, "dual_lens": {"training_pairs": 1}}
    experiment = validate(Experiment, values, "check")
    variants = _variants(experiment, "smoke", read_profile("smoke")["train"], "check")
    lenses = 2 if variants[0].method.contract(scale, "rgb").tele else 1
    return Config("check", "smoke", experiment.but(lenses=lenses), variants)


def profile_settings(method: str, profile: str) -> Values:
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
    return path


def _check_name(name: str, origin: str) -> None:
    is_taken = name.lower() in ("", "_store", "_prepared", "_tensorboard", "wandb") or name.startswith(".")
    if is_taken or re.search(r"@[0-9]+$|[/\\]", name):
        raise UserError(f"{origin}: the name '{name}' cannot be a run's in the output folder. Rename the experiment.")


def _variants(experiment: Experiment, profile: str, budget: Values, origin: str) -> list[Variant]:
    wanted: list[tuple[Row, Values | None]] = [(row, None) for row in experiment.rows]
    try:
        if grid := experiment.grid:
            wanted += [_grid_row(grid.method, place) for place in grid.cells()]
        kinds = {row.method: find_method(row.method) for row, _ in wanted}
    except UserError as error:
        raise UserError(f"{origin}: {error}") from error
    names = [kind.facts.name for kind in kinds.values()]
    kept = [name.lower() for name in experiment.methods or ()]
    for name in (*experiment.settings, *kept):
        if name not in names:
            raise UserError(f"{origin}: {unknown('method', name, dict.fromkeys(names))}")
    if len({(kind.__module__, kind.__qualname__, kind.facts.name) for kind in kinds.values()}) < len(
        set(kinds.values())
    ):
        raise UserError(f"{origin}: two different classes have one name: give each its own `facts`.")
    recipes = {name: profile_settings(name, profile) for name in names}
    variants: dict[tuple[str, str], Variant] = {}
    for row, cell in wanted:
        kind, facts = kinds[row.method], kinds[row.method].facts
        if kept and facts.name not in kept and not row.added:
            continue
        own = merge(experiment.settings.get(facts.name, {}), row.settings)
        recipe = merge(recipes[facts.name], *(extra for name, extra in row.profiles.items() if name == profile))
        if own.get("weights") and own.get("start_from"):
            raise UserError(
                f"{origin}: {facts.name} '{row.variant}' has both `weights` and `start_from`: leave one out."
            )
        if start := read_card(own.get("start_from")):
            as_trained = in_settings(kind, start.settings, anchoring(Path(own["start_from"]).parent))
            recipe |= {key: value for key, value in as_trained.items() if key not in ("train", "start_from")}
        elif own.get("start_from") and Path(str(own["start_from"])).is_file():  # It is of the published size.
            recipe = kind.for_given_weights(recipe) | {"train": recipe.get("train", {})}
        if card := read_card(own.get("weights")):
            exported = Path(own["weights"])
            method = exported_method(kind, exported, card, {k: v for k, v in own.items() if k != "weights"}, origin)
        else:
            exported, recipe = None, kind.for_given_weights(recipe) if own.get("weights") else recipe
            method = validate(
                kind, merge({"train": budget}, recipe, {"train": experiment.train}, own), origin, facts.name
            )
        if own.get("weights") and "train" in row.settings and (card or not _trains(method, experiment.scales)):
            raise UserError(
                f"{origin}: {facts.name} '{row.variant}' has both `weights` and `train`, but given weights are used as "
                "they are: to train them further, give the file as `start_from`."
            )
        if not card and (lacking := method.missing_setting()):
            raise UserError(lacking)
        title, name = method.shown_title(), row.variant
        label = row.label or (title if name == "full" else f"{title} {name}")
        if name == "full" and (first := variants.get((facts.name, name))) and first.method.shown_title() != title:
            name = title  # Rows of different networks need no variants of their own.
        if (facts.name, name) in variants:
            raise UserError(f"{origin}: two rows are {facts.name} '{name}'. Give each its own variant.")
        tables = () if cell else row.tables
        variants[facts.name, name] = Variant(
            row.method, name, label, method.effective(), cell, row.section, row.only_on, tables, exported, card
        )
    return list(variants.values())


def _trains(method: Method, scales: tuple[int, ...]) -> bool:
    return any(spec.train for scale in scales if not method.refusal(scale) for spec in method.parts(scale).values())


def exported_method(kind: type[Method], path: Path, card: ModelCard, settings: Values, origin: str) -> Method:
    """The method that an exported file was trained as. Any file that its settings name is looked for beside it."""
    if card.method != kind.facts.name:
        raise UserError(f"{path} holds weights of {card.method}, not of {kind.facts.name}: name that method.")
    as_trained = in_settings(kind, card.settings | {"start_from": None}, anchoring(path.parent))
    method = validate(kind, merge(as_trained, settings), origin, card.method)
    refuse_other_training(validate(kind, as_trained, path.name), method, card.scale, f"{path.name}'s weights")
    return method


def refuse_other_training(trained: Method, wanted: Method, scale: int, whose: str) -> None:
    """Settings of inference may be changed for given weights, and files may have moved."""
    had, needed = (
        {
            name: without_code_folders(spec.with_files_as(lambda _: "", exclude={"train"}), spec)
            for name, spec in each.parts(scale).items()
        }
        for each in (trained, wanted)
    )
    if any(spec != had.get(name) for name, spec in needed.items()):
        changed = [f"--{name}" for name, value in wanted.public().items() if value != trained.public()[name]]
        raise UserError(f"{whose} were trained with other settings: leave out {', '.join(changed)}.")


def _grid_row(method: str, cell: Values) -> tuple[Row, Values]:
    """The row, and the cell as it is shown: with a file's name for its path."""
    shown = without_folders(in_settings(find_method(method), cell, shortening()))
    name = " ".join(f"{key}={value}" for key, value in shown.items())
    return Row(method=method, variant=name, settings=merge(*(nest(key, value) for key, value in cell.items()))), shown
