"""What a manifest keeps of the published model behind a row, so that its views need no catalogue."""

from collections.abc import Collection

from benchmark.config.models import cited_as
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
        cite_as=cited_as(model),
        release=release if variant.is_released else None,
    )
