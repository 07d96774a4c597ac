"""Rows whose figures were copied from a paper. They exist only in a style, and never enter a record or a test."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple

from benchmark.config.models import PublishedModel, cited_as, find_published
from benchmark.config.reported import Place, Reported
from benchmark.datasets.named.entries import dataset_catalogue
from benchmark.results.manifest import VariantInfo
from benchmark.results.summary import Group, Summary
from benchmark.scoring.catalogue import METRICS, MetricFacts
from methods.catalogue import find_method
from zoomkit.errors import UserError, unknown

COPIED = "§"
NOT_GIVEN = "no such figure was copied"


class Figure(NamedTuple):
    value: float
    digits: int | None  # As its source prints it, if that is known.
    source: str

    def printed(self, metric: MetricFacts) -> str:
        """It never has more digits than its source gave."""
        usual = METRICS[metric.name].digits if metric.name in METRICS else metric.digits
        return f"{self.value:z.{min(metric.digits, usual if self.digits is None else self.digits)}f}"


class CopiedVariant(VariantInfo):
    figures: dict[tuple[Group, str], Figure]  # By the column's data and metric.
    reported: Reported

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(figure.source for figure in self.figures.values()))

    def cost(self, which: str, scale: int) -> float | None:
        by_scale = {"parameters": self.reported.parameters, "multiply-adds": self.reported.multiply_adds}.get(which)
        return by_scale.get(scale) if isinstance(by_scale, dict) else by_scale


def copied_variant(
    reported: Reported, number: int, summary: Summary, columns: Collection[tuple[Group, str]]
) -> CopiedVariant:
    """Returns the row with its figures for these columns. Its `number` tells it from other copied rows."""
    model = find_published(reported.model) if reported.model else None
    _check_names(reported, summary)
    known = list(_from_catalogue(model) if model else _as_typed(reported))
    figures: dict[tuple[Group, str], Figure] = {}
    for group, metric in columns:
        protocol = summary.manifest.dataset(group.dataset).protocol
        names = _names_of(group, summary)
        for place, own_protocol, figure in known:
            is_here = (place.scale, place.metric) == (group.scale, metric.lower()) and place.data.lower() in names
            if is_here and own_protocol in (None, protocol):
                figures.setdefault((group, metric), figure)
    title = model.title if model else ""
    return CopiedVariant(
        method=model.name if model else "reported",
        method_title=title,
        variant=f"copied {number}",
        label=title,
        cell=None,
        tables=(),
        section="",
        origin="",
        trained_on="",
        models=(),
        citation=(model.citation or find_method(model.method_reference).facts.citation) if model else "",
        cite_as=cited_as(model) if model else "",
        figures=figures,
        reported=reported,
    )


def _names_of(group: Group, summary: Summary) -> set[str]:
    """A figure for a whole dataset does not hold for one of its cameras or regions, which a name must then add."""
    narrowing = [name for name in (group.sensor, group.part, None if group.is_whole else group.region) if name]
    datasets = group.dataset, summary.manifest.dataset(group.dataset).bare_name
    return {"/".join((dataset, *narrowing)).lower() for dataset in datasets}


def _as_typed(reported: Reported) -> Iterator[tuple[Place, str | None, Figure]]:
    for place, value in reported.places.items():
        digits = max(-int(Decimal(value).as_tuple().exponent), 0) if isinstance(value, str) else None
        yield place, None, Figure(float(value), digits, reported.source)


def _from_catalogue(model: PublishedModel) -> Iterator[tuple[Place, str | None, Figure]]:
    """Only what a source prints is copied, and each figure holds only under its own protocol."""
    for scale, checkpoint in model.scales.items():
        for figures in checkpoint.figures:
            for data, scores in figures.scores.items() if figures.origin == "published" else ():
                for metric, value in scores.items():
                    yield Place(data, scale, metric), figures.protocol, Figure(value, None, figures.source)


def _check_names(reported: Reported, summary: Summary) -> None:
    """A paper's row may have more datasets and metrics than this run, but a misspelt one must not just vanish."""
    manifest = summary.manifest
    datasets = [name for data in manifest.datasets for name in (data.bare_name, data.name)]
    metrics = [*manifest.metric_facts, *METRICS]
    for place in reported.places:
        dataset, is_part = place.data.partition("/")[0], "/" in place.data
        if dataset.lower() not in (*map(str.lower, datasets), *dataset_catalogue()):
            raise UserError(unknown("dataset", dataset, dict.fromkeys(datasets)))
        parts = {name for group in summary.groups for name in _names_of(group, summary) if "/" in name}
        if is_part and parts and place.data.lower() not in parts:
            raise UserError(unknown("part of a dataset", place.data, sorted(parts)))
        if place.metric not in map(str.lower, metrics):
            raise UserError(unknown("metric", place.metric, dict.fromkeys(metrics)))
