"""Holding the scores that were measured again to the packed ones, image by image."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from benchmark.commands.pack.contents import Pack
from benchmark.results.manifest import Manifest, Series


@dataclass(frozen=True)
class Figure:
    """One row's scores in one column. The two means are over all its images and seeds."""

    row: str
    place: str
    metric: str
    digits: int
    packed: float
    measured: float
    scores: int
    differing: tuple[str, ...]  # In words, each score that differs.


class _Column(NamedTuple):
    row: tuple[str, str]  # Its name in the packed scores, and in a transfer its training set.
    dataset: str
    scale: int
    sensor: str  # A transfer tests each apart.
    region: str
    protocol: str
    metric: str


_Score = tuple[int, str, float | None]  # A seed, an image and its value.


def compare(pack: Pack, packed: Manifest, measured: Manifest, datasets: Mapping[str, str]) -> Iterator[Figure]:
    """`datasets` has the packed name for each dataset's name here."""
    rows = {(row.name, row.train_data): row for row in pack.rows}
    names = {row.runs_as: name for name, row in rows.items()}
    then: dict[_Column, list[_Score]] = defaultdict(list)
    now: dict[_Column, list[_Score]] = defaultdict(list)
    for series in packed.scores:
        name = f"{series.method}/{series.variant}", series.train_data if packed.transfer else ""
        # A row that the pack does not list is measured by nothing, and so fails.
        if name not in rows or rows[name].runs_as:
            then[_column(series, name, series.dataset, packed.transfer)] += _scores(series)
    for series in measured.scores:
        if listed := names.get(f"{series.method}/{series.variant}"):
            now[_column(series, listed, datasets.get(series.dataset, ""), packed.transfer)] += _scores(series)
    cells = {row.name for row in packed.variants if row.cell}
    for column, scores in then.items():
        of_set = packed.facts_of(column.metric).of_set
        old, new = (list(dict.fromkeys(own)) if of_set else own for own in (scores, now[column]))
        if column.row[0] in cells:  # A grid may have fewer seeds than its experiment.
            seeds = {seed for seed, _, _ in old}
            new = [score for score in new if score[0] in seeds]
        if any(value is not None for _, _, value in old):
            label = rows[column.row].label if column.row in rows else column.row[0]
            digits = measured.facts_of(column.metric).digits if measured.has_facts(column.metric) else 4
            shown = column._replace(dataset=packed.dataset(column.dataset).shown_name)
            yield _figure(label, shown, digits, old, new, of_set)


def _column(series: Series, row: tuple[str, str], dataset: str, is_transfer: bool) -> _Column:
    sensor = series.sensor if is_transfer else ""
    return _Column(row, dataset, series.scale, sensor, series.region, series.protocol, series.metric)


def _scores(series: Series) -> list[_Score]:
    """Each of a set's sensors repeats the set's score."""
    if series.set_scores:
        return [(series.seed, f"the set of {score.images} images", score.value) for score in series.set_scores]
    return [(series.seed, image, value) for image, value in zip(series.images, series.values, strict=True)]


def _figure(label: str, column: _Column, digits: int, old: list[_Score], new: list[_Score], of_set: bool) -> Figure:
    """Each new score answers for one packed score, since a mean also changes if one is repeated or left out."""
    unmatched = {(seed, image): value for seed, image, value in new if value is not None}
    pairs, differing = [], []
    for seed, image, value in old:
        again = unmatched.pop((seed, image), math.nan)
        if value is None:
            continue
        pairs.append((value, again))
        if not math.isclose(value, again, rel_tol=0, abs_tol=10**-digits):
            found = "not measured" if math.isnan(again) else f"{again:.{digits + 1}f}"
            differing.append(f"{image}, seed {seed}: {found}, packed as {value:.{digits + 1}f}")
    if of_set:  # A seed that has no score of its set lists that set's images instead.
        unscored = {seed for seed, _, value in old if value is None}
        unmatched = {(seed, image): value for (seed, image), value in unmatched.items() if seed not in unscored}
    differing += [f"{image}, seed {seed}: not among the packed scores" for seed, image in unmatched]
    region = "" if column.region == "all" else column.region
    place = " ".join(filter(None, (column.dataset, column.sensor, f"x{column.scale}", region)))
    packed, measured = map(fmean, zip(*pairs, strict=True))
    return Figure(label, place, column.metric, digits, packed, measured, len(pairs) + len(unmatched), tuple(differing))
