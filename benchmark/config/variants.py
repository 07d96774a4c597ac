"""An experiment's rows and grid cells, with their settings complete."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmark.config.building import Recipe, build_method, runnable_scales, trains
from benchmark.config.experiment import MAIN, Experiment, External, Row, RowKind, Values, find_row_kind
from benchmark.config.models import PublishedModel, find_published, scales_in_words
from benchmark.config.paths import in_settings, shortening, telling_folders
from benchmark.config.rows.ensembles import label_of_ensemble, with_ensembles_apart
from benchmark.config.rows.model_rows import fine_tuning_settings, free_settings, released_settings, with_variants
from benchmark.config.values import layered, merge, nest
from benchmark.yaml_files import validate
from methods.catalogue import BUILT_IN, is_file, reference_to
from methods.exported import ModelCard, exports_in, read_card
from methods.facts import Method
from methods.network import NetworkWithLoss
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Domain, without_folders


@dataclass(frozen=True, kw_only=True)
class _Listed:
    """How a row or a cell is named and where it is shown."""

    method_name: str  # As in "zic".
    method_title: str  # As in "ZIC".
    variant: str  # As in "full".
    label: str
    cell: Values | None = None  # Its place in the grid.
    section: str = ""
    only_on: Domain | None = None
    tables: tuple[str, ...] = (MAIN,)

    @property
    def full_name(self) -> str:
        return f"{self.method_name}/{self.variant}"


@dataclass(frozen=True, kw_only=True)
class Variant(_Listed):
    """A row or a cell whose method runs here."""

    reference: str  # The text by which its class is found.
    method: Method
    exported: Path | None = None  # The file from `export` that has its weights.
    card: ModelCard | None = None  # What that file says of them.
    # If `exported` is a folder, its files by scale and seed. The card is then the first one's.
    exports: dict[tuple[int, int], Path] = field(default_factory=dict)
    model: PublishedModel | None = None  # The one whose weights it uses, or starts from.

    @property
    def is_released(self) -> bool:
        """Whether it is a published model, as its authors released it."""
        return self.model is not None and self.method.start_from is None

    @property
    def trained_on(self) -> str:
        """The training data of weights that were not made here."""
        if self.card:
            return self.card.trained_on
        return getattr(self.method, "trained_on", "") if self.origin else ""

    @property
    def origin(self) -> str:
        return f"{self.exported.name} ({self.trained_on})" if self.exported else self.method.origin()

    def exported_for(self, scale: int, seed: int) -> Path | None:
        return self.exports.get((scale, seed), self.exported)

    def lacks_seed(self, scale: int, seed: int) -> bool:
        """Whether its folder has weights at this scale only for other seeds."""
        return (scale, seed) not in self.exports and any(at == scale for at, _ in self.exports)

    def refusal(self, scale: int) -> str:
        if self.card and scale not in (scales := {at for at, _ in self.exports} or {self.card.scale}):
            return f"the method's weights are for {scales_in_words(scales)}"
        if self.model and (reason := self.model.refusal(scale)):
            return reason
        return self.method.refusal(scale)


@dataclass(frozen=True, kw_only=True)
class ExternalVariant(_Listed):
    """A row or a cell whose predictions were made elsewhere."""

    settings: External

    @property
    def trained_on(self) -> str:
        return self.settings.trained_on

    @property
    def origin(self) -> str:
        return f"run elsewhere ({self.trained_on or 'training data not stated'})"


AnyVariant = Variant | ExternalVariant


def rows_and_cells(experiment: Experiment) -> list[tuple[Row, Values | None]]:
    """Returns every row, and a row for each cell of the grid with that cell as it is shown."""
    rows: list[tuple[Row, Values | None]] = [
        (row, None) for row in with_ensembles_apart(with_variants(experiment.rows))
    ]
    if grid := experiment.grid:
        kind = find_row_kind(grid.method)
        for cell in grid.cells():
            shown = without_folders(in_settings(kind, cell, shortening()))
            name = " ".join(f"{key}={value}" for key, value in shown.items())
            settings = merge(*(nest(key, value) for key, value in cell.items()))
            rows.append((Row(method=grid.method, variant=name, settings=settings), shown))
    return rows


def variants_of(experiment: Experiment, profile: str, origin: str) -> list[AnyVariant]:
    try:
        rows = rows_and_cells(experiment)
        kinds = {(row.method, row.model): find_row_kind(row.method_reference) for row, _ in rows}
        names = [row.method_name(kinds[row.method, row.model]) for row, _ in rows]
        kept = [name.lower() for name in experiment.methods or ()]
        _check_names([*experiment.settings, *kept], names, list(dict.fromkeys(kinds.values())))
    except UserError as error:
        raise UserError(f"{origin}: {error}") from error
    variants: dict[str, AnyVariant] = {}
    for name, (row, cell) in zip(names, rows, strict=True):
        if kept and name not in kept and not row.added:
            continue
        kind = kinds[row.method, row.model]
        if row.model:
            variant: AnyVariant = _model_variant(kind, row, experiment, profile, origin)
        else:
            variant = _variant(kind, row, cell, experiment, profile, origin)
        namesake = variants.get(variant.full_name)
        if namesake and row.variant == "full":
            variant = _told_apart(variant, namesake, row)
        if isinstance(variant, Variant) and variant.method.self_ensemble:
            variant = replace(variant, label=label_of_ensemble(variant.label, row))
        if variant.full_name in variants:
            raise UserError(
                f"{origin}: two rows are {variant.method_name} '{variant.variant}'. Give each its own variant."
            )
        variants[variant.full_name] = variant
    return list(variants.values())


def _told_apart(variant: AnyVariant, namesake: AnyVariant, row: Row) -> AnyVariant:
    """Different networks need no variants to differ. The later is named by its class, or else by its folder."""
    title = variant.method_title
    if title != namesake.method_title:
        return replace(variant, variant=title)
    if isinstance(variant, Variant) and isinstance(namesake, Variant):
        own, other = variant.method.named_code()[:1], namesake.method.named_code()[:1]
        if own and other and own != other and is_file(own[0]):
            place = telling_folders([*own, *other]).get(own[0], ".")
            place = _last_telling_name(place, Path(other[0].rpartition(":")[0]).parent.parts)
            place = Path(own[0].rpartition(":")[0]).stem if place == "." else place
            return replace(variant, variant=place, label=row.label or f"{title} {place}")
    return variant


def _last_telling_name(folder: str, other: tuple[str, ...]) -> str:
    """Shared files show a row's name, so it takes only one folder's, and never that of the home folder."""
    names = [name for name in folder.split("/") if name not in (*other, Path.home().name)]
    return names[-1] if names else "."


def _check_names(used: list[str], names: list[str], kinds: list[RowKind]) -> None:
    if strange := [name for name in used if name not in names]:
        raise UserError(unknown("method", strange[0], dict.fromkeys(names)))
    if len({(kind.__module__, kind.__qualname__, kind.facts.name) for kind in kinds}) < len(kinds):
        raise UserError("two different classes have one name: give each its own `facts`.")


def _variant(
    kind: RowKind, row: Row, cell: Values | None, experiment: Experiment, profile: str, origin: str
) -> AnyVariant:
    name = kind.facts.name
    settings = layered(_inherited(kind, experiment.settings.get(name, {}), row.settings), row.settings)
    of_row = _under_profile(row, profile)
    if issubclass(kind, External):
        external = validate(kind, layered(of_row, settings), origin, name)
        return ExternalVariant(settings=external, **_listing(row, cell, name, kind.facts.title))
    given = settings.get("weights")
    if exports := exports_in(given):
        settings = settings | {"weights": str(exports[min(exports)])}
    method = build_method(
        kind, Recipe(profile, of_row, experiment.train, degradation=experiment.degradation), settings, origin
    )
    card = read_card(settings.get("weights"))
    _refuse_unused(method, row, card, experiment.scales, f"{origin}: {name} '{row.variant}'")
    return Variant(
        reference=row.method if type(method) is kind else reference_to(type(method)),
        method=method.effective(),
        exported=Path(str(given)) if card else None,
        exports=exports,
        card=card,
        **_listing(row, cell, name, method.shown_title()),
    )


def _model_variant(kind: RowKind, row: Row, experiment: Experiment, profile: str, origin: str) -> Variant:
    model, name, scales = find_published(row.model), row.method_name(kind), experiment.scales
    shared = experiment.settings.get(name, {})
    # Settings for every row of a method describe the networks that are built here, and a model's is not.
    if any(other.method.lower() == name for other in experiment.rows):
        passed_on = free_settings(kind) | ({"train"} if row.fine_tune else set())
        shared = {key: value for key, value in shared.items() if key in passed_on}
    chosen = layered(_under_profile(row, profile), shared, row.settings)
    settings = (fine_tuning_settings if row.fine_tune else released_settings)(model, kind, scales, chosen)
    assert issubclass(kind, Method)
    recipe = Recipe(profile, {}, experiment.train, row.fine_tune, experiment.degradation)
    method = build_method(kind, recipe, settings, origin)
    if row.fine_tune and not row.label:
        row = row.but(label=f"{model.title} {row.variant.removeprefix(f'{model.name} ')}")
    listing = _listing(row, None, name, model.title)
    return Variant(reference=model.method_reference, method=method.effective(), model=model, **listing)


def _under_profile(row: Row, profile: str) -> Values:
    return next((values for key, values in row.profiles.items() if key == profile), {})


def _inherited(kind: RowKind, shared: Values, own: Values) -> Values:
    """Returns the settings for every row of a method, without those that describe a network which this row replaces."""

    def named(value: Any) -> str:
        return os.path.realpath(str(value)) if is_file(str(value)) else str(value).lower()

    belonging = kind.belonging if issubclass(kind, Method) else {}
    replaced = [
        name for name in belonging if name in shared and named(own.get(name, shared[name])) != named(shared[name])
    ]
    return {key: value for key, value in shared.items() if not any(key in belonging[name] for name in replaced)}


def _listing(row: Row, cell: Values | None, name: str, title: str) -> dict[str, Any]:
    label = row.label or (title if row.variant == "full" else f"{title} {row.variant}")
    named = {"method_name": name, "method_title": title, "variant": row.variant, "label": label}
    return named | {"cell": cell, "section": row.section, "only_on": row.only_on, "tables": () if cell else row.tables}


def _refuse_unused(method: Method, row: Row, card: ModelCard | None, scales: tuple[int, ...], whose: str) -> None:
    """Refuses a `train` or a rate that nothing would read, and one file of weights for several scales."""
    weights = getattr(method, "weights", None)
    if "train" in row.settings and (card or (runnable_scales(method) and not trains(method))):
        if card or weights:
            raise UserError(
                f"{whose} has both `weights` and `train`, but given weights are used as they are: "
                "to train them further, give the file as `start_from`."
            )
        if method.facts.name in BUILT_IN:  # The user's own method may read it as it adapts to an image.
            raise UserError(f"{whose} is not trained on the data, so `train` would do nothing: leave it out.")
    if weights and isinstance(method, NetworkWithLoss) and any(key.partition(".")[0] == "loss" for key in row.settings):
        raise UserError(f"{whose} has `weights`, which no `loss` changes: give the file as `start_from` to train it.")
    if "lr" in row.settings.get("train", {}) and _skips_what_uses_lr(method):
        raise UserError(f"{whose} does not repeat its pretraining, which alone uses train.lr: set the later rate.")
    if method.facts.weights_hide_scale and isinstance(weights, Path) and len(scales) > 1:
        raise UserError(f"{whose} has weights that do not show their scale: write `weights: {{4: FILE}}`, or run one.")


def _skips_what_uses_lr(method: Method) -> bool:
    """A start from a run or an exported file skips a pretraining, and the next stage may have a rate of its own."""
    start, scales = method.start_from, runnable_scales(method)
    if not start or not scales or (start.is_file() and not read_card(start)):
        return False
    specs, faster = method.parts(scales[0]), method.but(train=method.train.but(lr=2 * method.train.lr)).parts(scales[0])
    return all(spec.train == faster[name].train for name, spec in specs.items() if spec.inference)
