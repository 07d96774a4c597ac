"""What a row that names a published model means in terms of that model's method."""

from collections.abc import Collection

from benchmark.config.experiment import Row, RowKind, Values
from benchmark.config.models import PublishedModel, scales_in_words
from benchmark.config.paths import anchoring, in_settings
from benchmark.config.values import layered
from methods.network import NetworkMethod
from zoomkit.errors import UserError


def free_settings(kind: RowKind) -> set[str]:
    """Returns the settings that may change while a table still shows the released network."""
    return {"self_ensemble", *(kind.only_inference if issubclass(kind, NetworkMethod) else ())}


def released_settings(model: PublishedModel, kind: RowKind, scales: Collection[int], chosen: Values) -> Values:
    """Returns the settings that run the released files. Their paths are those in the cache, which may lack them yet."""
    if fixed := [key for key in chosen if key not in free_settings(kind)]:
        remedy = (
            "add `fine_tune: true` to its row" if fixed[0] == "train" else f"name the method {model.method} instead"
        )
        raise UserError(f"the model {model.name} is used as released, so it takes no `{fixed[0]}`: {remedy}.")
    files = model.files_at(scales) or model.files_at(model.scales)
    weights = {scale: str(file.path) for scale, file in files.items()}
    return layered(_own_settings(model, kind), chosen, {"weights": weights})


def fine_tuning_settings(model: PublishedModel, kind: RowKind, scales: Collection[int], chosen: Values) -> Values:
    if fixed := [key for key in ("weights", "start_from", "trained_on") if key in chosen]:
        raise UserError(f"the model {model.name} decides `{fixed[0]}`: leave that out.")
    if len(files := model.files_at(scales)) != 1:
        raise UserError(
            f"{model.name} is fine-tuned at one scale in a run: choose from {scales_in_words(model.scales)}."
        )
    (file,) = files.values()
    return layered(_own_settings(model, kind), chosen, {"start_from": str(file.path)})


def _own_settings(model: PublishedModel, kind: RowKind) -> Values:
    if not issubclass(kind, NetworkMethod):
        raise UserError(f"the model {model.name} needs a method that takes `weights`: correct {model.catalogue.name}.")
    return in_settings(kind, model.settings, anchoring(model.catalogue.parent)) | {"trained_on": model.training_data}


def with_variants(rows: Collection[Row]) -> list[Row]:
    """Returns the rows with a variant for each model's that has none and could be taken for a method's."""
    methods = {row.method.lower() for row in rows if row.variant == "full"}

    def variant_of(row: Row) -> str:
        if row.fine_tune:
            return f"{row.model} fine-tuned"
        return "published" if row.model in methods else "full"

    return [row.but(variant=variant_of(row)) if row.model and row.variant == "full" else row for row in rows]
