"""Reading an experiment: the profile, the file and the command line, each over the one before."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.config.building import Recipe, build_method, read_profile, runnable_scales, trains
from benchmark.config.degrading import without_degradation
from benchmark.config.experiment import Experiment, External, Values, find_row_kind
from benchmark.config.models import find_published
from benchmark.config.paths import anchored, kinds_in, portable
from benchmark.config.rows.model_rows import free_settings
from benchmark.config.rows.row_starts import with_earlier_networks
from benchmark.config.values import flatten, layered
from benchmark.config.variants import AnyVariant, ExternalVariant, Variant, rows_and_cells, variants_of
from benchmark.datasets.degrading.degradations import bundle_of, load_degradation
from benchmark.store.downloads import Bundle
from benchmark.yaml_files import read_yaml, shipped, validate
from methods.catalogue import BUILT_IN
from methods.exported import read_card
from methods.facts import Method, Training
from methods.schedules import without_unused
from zoomkit.errors import UserError, unknown


@dataclass(frozen=True)
class Config:
    name: str
    profile: str
    experiment: Experiment
    variants: list[AnyVariant]
    command: tuple[str, ...] = ()  # that runs it again, with files' names for their paths

    @property
    def run_here(self) -> list[Variant]:
        """The variants that have a method."""
        return [variant for variant in self.variants if not isinstance(variant, ExternalVariant)]

    @property
    def published_files(self) -> list[Bundle]:
        """The weights that its rows need at its scales, and the kernels of its degradations."""
        bundles = [variant.model.bundle(self.experiment.scales) for variant in self.run_here if variant.model]
        recipes = (
            load_degradation(self.experiment.degradation),
            *(row.method.train.degradation for row in self.run_here),
        )
        bundles += [bundle for recipe in recipes for bundle in bundle_of(recipe)]
        return [bundle for bundle in dict.fromkeys(bundles) if bundle.files]


def load_config(
    experiment: str | Values,
    profile: str = "quick",
    overrides: Values | None = None,
    added: Values | None = None,
    name: str | None = None,
    models: Sequence[Values] = (),
) -> Config:
    """`experiment` is a shipped name, the path of a YAML file, or what such a file holds.

    `added` is the row of `--method`, and `models` are those of `--model`.
    """
    if isinstance(experiment, str):
        path = _locate(experiment)
        written, name, origin = anchored(read_yaml(path), path.parent), name or path.stem, path.name
    else:
        written, name = anchored(experiment, Path()), name or "experiment"
        origin = f"{name}.yaml"
    _check_name(name, origin)
    overrides = dict(overrides or {})
    typed = dict(overrides)
    if more := anchored({"rows": [*models, *filter(None, [added])]}, Path())["rows"]:
        rows = overrides.get("rows") or written.get("rows") or []
        overrides["rows"] = _with_added(rows, more) if isinstance(rows, list | tuple) else rows
    kinds = kinds_in(written)
    overrides = anchored(overrides, Path(), kinds)
    config = assemble_config(name, profile, written, overrides, f"{origin} or its overrides" if overrides else origin)
    if overrides.keys().isdisjoint(("rows", "grid")):  # These may take away rows that the file names.
        _check_row_names(config.experiment, origin)
    options = {"profile": profile} | flatten(portable(anchored(typed, Path(), kinds), kinds=kinds))
    if models:
        options |= {"model": ",".join(row["model"] for row in models)} | flatten(models[0].get("settings", {}))
    if added:
        shown = portable({"rows": more[-1:]})["rows"][0]
        options |= {"method": shown["method"]} | flatten(shown.get("settings", {}))
    pairs = [
        *(("data", path) for path in options.pop("data", ())),
        *((key, _as_typed(key, value)) for key, value in options.items() if key.partition(".")[0] != "tracking"),
    ]
    named = experiment if isinstance(experiment, str) and experiment in shipped("experiments") else origin
    return replace(config, command=("run", named, *(f"--{key}={value}" for key, value in pairs)))


def _with_added(rows: Sequence[object], more: Sequence[Values]) -> list[object]:
    """A model that the experiment has already keeps its row, which then runs whatever `methods` keeps."""
    together = list(rows)
    for added in more:
        for place, row in enumerate(rows):
            if isinstance(row, dict) and _is_same_model(row, added):
                together[place] = row | {"added": True}
                break
        else:
            together.append(_labelled(added, rows))
    return together


def _is_same_model(row: Values, added: Values) -> bool:
    is_named = str(row.get("model", "")).strip().lower() == added.get("model")
    return is_named and not row.get("fine_tune") and row.get("settings", {}) == added.get("settings", {})


def _labelled(added: Values, rows: Sequence[object]) -> Values:
    """The user's network goes by its class's name, and is called "given" only beside another row of its method."""
    method, network = added.get("method"), added.get("settings", {}).get("network")
    if method != "module" or not network or any(isinstance(row, dict) and row.get("method") == method for row in rows):
        return added
    return {"label": str(network).rpartition(":")[2]} | added


def _as_typed(key: str, value: object) -> object:
    """One folder needs no list, whose quotes a shell would need quoted again."""
    return value[0] if key == "train_data" and isinstance(value, list) and len(value) == 1 else value


def added_row(method: str | None, weights: str | Path | None, overrides: Values) -> Values | None:
    """The row that `--method` adds. The overrides that are its settings move into it."""
    if not method:
        if weights:
            raise UserError("--weights is for the row that --method adds: pass both.")
        return None
    own = find_row_kind(method).model_fields.keys() - Experiment.model_fields.keys()
    settings = {key: overrides.pop(key) for key in list(overrides) if key.partition(".")[0] in own}
    row: Values = {"method": method, "section": "Added", "added": True}
    if find_row_kind(method) is External and settings.get("predictions"):  # Only its folder names a rival.
        row["label"] = Path(str(settings["predictions"])).absolute().name
    if weights:
        row["variant"], settings["weights"] = "given", str(weights)
        if method in ("spandrel", "basicsr"):  # These name a library, and only the file names the network.
            row["label"] = Path(weights).stem
    return row | {"settings": settings} if settings else row


def added_models(names: str | Sequence[str], overrides: Values) -> list[Values]:
    """The rows that `--model` adds. The overrides that are their settings move into each of them."""
    listed = [names] if isinstance(names, str) else names
    models = [find_published(name) for text in listed for name in str(text).split(",")]
    own = {key for model in models for key in free_settings(find_row_kind(model.method_reference))}
    settings = {key: overrides.pop(key) for key in list(overrides) if key in own - Experiment.model_fields.keys()}
    shared: Values = {"section": "Added", "added": True} | ({"settings": settings} if settings else {})
    return [{"model": name} | shared for name in dict.fromkeys(model.name for model in models)]


def _check_row_names(experiment: Experiment, origin: str) -> None:
    rows = [row for row, _ in rows_and_cells(experiment)]
    names = [f"{row.method_name(find_row_kind(row.method_reference))}/{row.variant}" for row in rows]
    claimed = [name for claim in experiment.claims for name in (claim.better, *claim.than)]
    if strange := [name for name in (experiment.reference, *claimed) if name and name not in ("all", "grid", *names)]:
        raise UserError(f"{origin}: {unknown('row', strange[0], names[:40])}")


def assemble_config(name: str, profile: str, written: Values, overrides: Values, origin: str) -> Config:
    defaults = {key: value for key, value in read_profile(profile).items() if key != "train"}
    profiled = validate(Experiment, layered(defaults, written, overrides), origin).profiles
    own = [values for key, values in profiled.items() if key == profile]
    experiment = validate(Experiment, layered(defaults, written, *own, overrides), origin)
    config = configure(name, profile, experiment, (), origin)
    if experiment.train and not experiment.methods:
        _refuse_train_for_fitting([variant.method for variant in config.run_here], origin)
    return config


def _refuse_train_for_fitting(methods: list[Method], origin: str) -> None:
    """Where the only training is that on each image, `train` is easily taken for its budget."""
    fitting = [method.facts.name for method in methods if method.fits_each_image()]
    if fitting and all(method.facts.name in BUILT_IN and not trains(method) for method in methods):
        raise UserError(
            f"{origin}: no row is trained on the data, so `train` would do nothing. "
            f"{fitting[0]} has settings of its own for each image: see `list methods --json`."
        )


def configure(name: str, profile: str, experiment: Experiment, command: tuple[str, ...], origin: str = "") -> Config:
    # Each method's recipe may choose the schedule, so only the rows can tell whether a key is unused.
    validate(Training, without_unused(without_degradation(experiment.train)), origin or name, "train")
    variants = with_earlier_networks(variants_of(experiment, profile, origin or name), experiment)
    return Config(name, profile, experiment, variants, command)


def one_method(reference: str, scale: int | None, settings: Values) -> Config:
    """Returns a smoke experiment of one row, with test inputs large enough to tile."""
    row = anchored({"rows": [{"method": reference, "settings": settings}]}, Path())["rows"][0]
    kind, card = find_row_kind(row["method"]), read_card(row["settings"].get("weights"))
    if issubclass(kind, External):
        raise UserError("this method runs elsewhere, so there is nothing to check.")
    method = build_method(kind, Recipe("smoke"), row["settings"], "check")
    scale = scale or (card.scale if card else (runnable_scales(method) or kind.facts.scales)[0])
    small = {"max_side": 512 if scale > 2 else 256, "training_pairs": 1}
    values = {"rows": [row], "scales": scale, "simulation": small, "dual_lens": {"training_pairs": 1}}
    experiment = validate(Experiment, values, "check").with_views(method.contract(scale, "rgb").views)
    return configure("check", "smoke", experiment, ())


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
