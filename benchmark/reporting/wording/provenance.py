"""What a caption says of each row: where its numbers come from, and how it was trained."""

from collections.abc import Iterator
from typing import Literal

from benchmark.reporting.copied import CopiedVariant
from benchmark.reporting.describe import Trained, training_of
from benchmark.reporting.ranking import RankedRow, Ranking
from benchmark.reporting.wording.clauses import Clause, counted, listed
from benchmark.results.manifest import VariantInfo

Source = Literal["no weights", "released", "given", "external", "trained", "fine-tuned", "copied"]
ENSEMBLE = "self-ensemble of eight flips and turns"
_REIMPLEMENTED = "a reimplementation"  # A method says so itself, as one of its departures.
_ON_BICUBIC = "trained on bicubic pairs"
_SIZES = {"narrow": "smaller than published", "resized": "not of the published size"}
_IN_BRIEF: dict[Source, str] = {
    "released": "released weights",
    "given": "given weights",
    "external": "predictions made elsewhere",
}


def source_of(variant: VariantInfo) -> Source:
    if isinstance(variant, CopiedVariant):
        return "copied"
    if variant.is_external:
        return "external"
    if variant.origin and not variant.is_trained_on_data:
        return "released" if variant.release else "given"
    if variant.origin or variant.started_from:
        return "fine-tuned"
    return "trained" if variant.parts else "no weights"


def in_brief(ranking: Ranking) -> Iterator[Clause]:
    """Yields what a paper's reader must know of the rows. Their steps are given as one range for each source."""
    trainings = {name: _training(ranking, row) for name, row in ranking.scored_rows.items()}
    steps: dict[Source, list[int]] = {}
    for name, row in ranking.scored_rows.items():
        if trained := trainings[name]:
            steps.setdefault(source_of(row.variant), []).append(trained.steps)
    for name, row in ranking.scored_rows.items():
        variant, source, texts = row.variant, source_of(row.variant), list[str]()
        if source in _IN_BRIEF:
            texts.append(_IN_BRIEF[source])
        if trained := trainings[name]:
            least, most = min(steps[source]), max(steps[source])
            span = counted(most, "step") if least == most else f"{least:,} to {most:,} steps"
            texts.append(f"{source} here for {span}")
            if len(trained.steps_by_part) > 1:
                texts.append("steps summed over the method's parts")
        if _REIMPLEMENTED in variant.departures:
            texts.append("reimplemented")
        yield from (Clause(name, text) for text in (*texts, *_in_both(variant)))


def in_full(ranking: Ranking) -> Iterator[Clause]:
    for name, row in ranking.scored_rows.items():
        variant = row.variant
        texts = [*_weights(ranking, row), *_in_both(variant), *variant.departures]
        if variant.size == "published":
            texts.append("of the published size")
        if row.run:
            texts.append(f"from the run {row.run_name}")
        if any(ranking.manifest.parts[key].stale for key in variant.parts if key in ranking.manifest.parts):
            texts.append("weights that earlier code trained")
        if variant.tiling_error:
            texts.append("scores that depend on the tile size, although tiling is declared exact")
        yield from (Clause(name, text) for text in texts)


def seeds(ranking: Ranking, first_only: bool = False) -> list[Clause]:
    """A row that no seed affects has no clause, however many seeds its experiment has."""
    clauses = []
    for name, row in ranking.scored_rows.items():
        if (count := ranking.summary.seeds(row.variant)) == 1:
            clauses.append(Clause(name, "one seed"))
        elif count:
            clauses.append(Clause(name, f"the first of {count} seeds" if first_only else f"mean of {count} seeds"))
    return clauses


def transfers(ranking: Ranking) -> Iterator[Clause]:
    """Yields a clause for each row whose every ranked model is known to have been trained on other sensors."""
    for name, row in ranking.scored_rows.items() if ranking.manifest.transfer else ():
        places = ((group, metric) for group in ranking.groups for metric in ranking.metrics(group))
        ranked = [series for place in places for series in ranking.summary.ranked(row.variant, *place)]
        seen = {series.sensor_seen for series in ranked if series.has_values}
        if source_of(row.variant) == "trained" and seen == {False}:
            yield Clause(name, "trained on another sensor than the one tested")


def _training(ranking: Ranking, row: RankedRow) -> Trained | None:
    if source_of(row.variant) not in ("trained", "fine-tuned"):
        return None
    trained = training_of(ranking.manifest, row.variant, [group.scale for group in ranking.groups])
    return trained if trained and trained.steps else None


def _weights(ranking: Ranking, row: RankedRow) -> Iterator[str]:
    variant, source = row.variant, source_of(row.variant)
    if source == "external":
        yield _IN_BRIEF[source] + (f", by a model trained on {variant.trained_on}" if variant.trained_on else "")
    elif source in _IN_BRIEF:
        yield from (_IN_BRIEF[source], variant.origin)
    elif trained := _training(ranking, row):
        yield f"{source} here on {trained.training_set}, under the profile {row.profile or ranking.manifest.profile}"
        # A degradation is among the row's departures, and so are bicubic pairs where they are not its usual ones.
        if trained.is_synthetic and not trained.degradation and _ON_BICUBIC not in variant.departures:
            yield "trained on synthetic pairs"
        yield _steps_in_full(trained)
    if source == "fine-tuned":
        yield f"started from {variant.started_from or variant.origin}"


def _steps_in_full(trained: Trained) -> str:
    shares = [f"{steps:,} for the {part}" for part, steps in trained.steps_by_part.items()]
    if trained.earlier_steps:
        return f"{counted(trained.steps - trained.earlier_steps, 'step')} after {trained.earlier_steps:,} earlier ones"
    return counted(trained.steps, "step") + (f", of which {listed(shares)}" if shares[1:] else "")


def _in_both(variant: VariantInfo) -> Iterator[str]:
    if variant.fits_each_image:
        yield "trained on each input"
    if variant.size in _SIZES:
        yield _SIZES[variant.size]
    if variant.settings.get("self_ensemble"):
        yield ENSEMBLE
