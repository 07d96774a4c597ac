"""What a manifest keeps of the published model behind a row, so that its views need no catalogue."""

from collections.abc import Collection

from benchmark.config.models import PublishedModel, model_catalogue
from benchmark.config.variants import Variant
from benchmark.results.manifest import Release, VariantInfo


def with_model(row: VariantInfo, variant: Variant, scales: Collection[int]) -> VariantInfo:
    """A row that fine-tunes a model cites its paper too, but is no release."""
    if not (model := variant.model):
        return row
    release = Release(
        model=model.name,
        licence=model.licence,
        sha256={scale: file.sha256 for scale, file in model.files_at(scales).items()},
        trained_on_confirmed=model.trained_on_confirmed,
    )
    return row.but(
        citation=model.citation or row.citation,
        cite_as=_first_of_its_paper(model) if model.citation else variant.method.facts.name,
        release=release if variant.is_released else None,
    )


def _first_of_its_paper(model: PublishedModel) -> str:
    """All the models of one paper are cited under one name."""
    others = (entry for entry in model_catalogue().values() if isinstance(entry, PublishedModel))
    return next((other.name for other in others if other.citation == model.citation), model.name)
