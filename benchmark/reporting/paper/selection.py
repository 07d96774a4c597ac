"""The rows, datasets and metrics that a style names, from one run or from several."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

from benchmark.config.style import FigureStyle, Marked, StyledRow, TableStyle
from benchmark.reporting.columns import Column
from benchmark.reporting.formats.bibliography import cite_key, cite_keys
from benchmark.reporting.table import Latex
from benchmark.results.basis import UnlikeBases
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.runs import KeptRun
from benchmark.results.summary import Group, Summary
from benchmark.scoring.catalogue import METRICS, MetricFacts
from benchmark.terminal import say
from zoomkit.errors import UserError, unknown

FindRun = Callable[[str], KeptRun]


class PixelsGone(UserError):
    """A figure needs a picture that the store has not kept."""


def text_of(words: str | Marked) -> str:
    return Latex(words.text or words.latex, words.latex) if isinstance(words, Marked) else words


@dataclass(frozen=True)
class Row:
    variant: VariantInfo  # As the merged manifest has it.
    label: str
    group: str
    cite: str
    run: KeptRun
    name_in_run: str


@dataclass(frozen=True)
class Selection:
    style: TableStyle | FigureStyle
    manifest: Manifest  # With the chosen rows of other runs merged in.
    rows: list[Row]

    @property
    def variants(self) -> list[VariantInfo]:
        return [row.variant for row in self.rows]

    @cached_property
    def summary(self) -> Summary:
        """A row of a side table may have run on fewer scenes, and then all are judged on those."""
        return Summary(
            self.manifest, side=any(variant.tables and "main" not in variant.tables for variant in self.variants)
        )

    @cached_property
    def groups(self) -> list[Group]:
        every, style = self.summary.groups, self.style
        if strange := [scale for scale in style.scales if scale not in self.manifest.scales]:
            raise UserError(unknown("scale", str(strange[0]), map(str, self.manifest.scales)))
        if style.datasets:
            known = dict.fromkeys(name for group in every for name in _names_of(group))
            if missing := [name for name in style.datasets if name not in known]:
                raise UserError(unknown("dataset", missing[0], known))
            every = list(dict.fromkeys(group for name in style.datasets for group in every if name in _names_of(group)))
        region = style.region if isinstance(style, TableStyle) else "all" if style.kind == "crops" else "outside"
        if isinstance(style, TableStyle) and region and not any(group.region for group in every):
            raise UserError("only dual-lens data has regions: leave out `region`.")
        chosen = [
            g for g in every if g.scale in (style.scales or [g.scale]) and (not region or g.region in (None, region))
        ]
        if not chosen:
            raise UserError("no scores are on those datasets at those scales: name others.")
        return chosen

    def dataset_label(self, group: Group) -> str:
        given = next(filter(None, (self.style.datasets.get(name) for name in _names_of(group))), None)
        if given and (not group.sensor or group.sensor in self.style.datasets):
            return text_of(given)
        name = text_of(given) if given else group.shown_name
        return f"{name}: {group.sensor}" if group.sensor else name

    def metrics(self, group: Group) -> list[str]:
        known = dict.fromkeys(metric for each in self.groups for metric in self.summary.metrics(each))
        # Decimals only say how to print a metric, so they may name a built-in one that this run lacks.
        named = (*self.style.metrics, *(name for name in self.style.decimals if name.lower() not in METRICS))
        if missing := [name for name in named if name.lower() not in map(str.lower, known)]:
            raise UserError(unknown("metric", missing[0], known))
        own = {metric.lower(): metric for metric in self.summary.metrics(group)}
        return [own[name.lower()] for name in self.style.metrics or own if name.lower() in own]

    def facts_of(self, metric: str) -> MetricFacts:
        """With the style's heading and decimals."""
        facts = self.manifest.facts_of(metric)
        label = next((label for name, label in self.style.metrics.items() if name.lower() == metric.lower()), None)
        digits = next((n for name, n in self.style.decimals.items() if name.lower() == metric.lower()), facts.digits)
        return replace(facts, heading=text_of(label) if label else facts.heading, digits=digits)

    def column(self, group: Group, metric: str) -> Column:
        series = [self.summary.ranked(variant, group, metric) for variant in self.variants]
        return Column(
            self.facts_of(metric),
            [f"{row.label} of {row.run.name}" for row in self.rows],
            series,
            self.manifest.smallest_difference.get(metric),
        )

    def measured_inputs(self, scales: Collection[int]) -> str:
        """The sizes of the inputs on which these rows' costs were measured, in words."""
        sizes = {(s, v.costs[s].size) for v in self.variants for s in scales if s in v.costs}
        if len({size for _, size in sizes}) == 1:
            return "a {1}×{0} input".format(*sizes.pop()[1])
        return " and ".join(f"a {width}×{height} input at ×{scale}" for scale, (height, width) in sorted(sizes))

    def say_left_out(self, shown: Collection[str], reason: str) -> None:
        """A figure has no dash for a row, so one that the style names must not just vanish."""
        if self.style.rows and (absent := [row.label for row in self.rows if row.label not in shown]):
            say(f"The figure leaves out {', '.join(absent)}, for lack of {reason}.")

    def place_of(self, name: str) -> int:
        names = [row.name_in_run for row in self.rows]
        if (full := _full(name, names)) not in names:
            raise UserError(unknown("row", name, names))
        return names.index(full)


def _names_of(group: Group) -> list[str]:
    return [*([group.sensor] if group.sensor else []), group.dataset.removesuffix(" (simulated)"), group.dataset]


def _full(name: str, known: list[str]) -> str:
    wanted = name if "/" in name else f"{name}/full"
    return wanted if wanted in known else next((each for each in known if each.lower() == wanted.lower()), wanted)


def select(style: TableStyle | FigureStyle, run: KeptRun, find_run: FindRun) -> Selection:
    manifest = _methods(run)
    wanted = style.rows or [StyledRow(row=variant.name, group=variant.section) for variant in manifest.rows()]
    runs = {name: find_run(name) if name else run for name in dict.fromkeys(row.run for row in wanted)}
    found: list[tuple[StyledRow, VariantInfo, str]] = []
    for row in wanted:
        source = _methods(runs[row.run])
        variants = {variant.name: variant for variant in source.variants}
        if (name := _full(row.row, list(variants))) not in variants:
            if row.optional:
                continue
            raise UserError(f"{runs[row.run].name}: {unknown('row', row.row, list(variants)[:30])}")
        variant = variants[name]
        if row.run:
            manifest, variant = _with_row(manifest, run.name, source, runs[row.run].name, variant)
        found.append((row, variant, name))
    if not found:
        raise UserError(f"{run.name} has none of the style's rows: give another run.")
    rows: list[Row] = []
    for (row, variant, name), key in zip(found, cite_keys(variant for _, variant, _ in found), strict=True):
        # A label of the user's that names the method is cited too, as in "ZIC (ours)".
        label = text_of(row.label) if row.label is not None else variant.label
        is_named = variant.citation and variant.method_title.casefold() in label.casefold() and row.label is not None
        usual = cite_key(variant) if is_named and cite_key(variant) not in (each.cite for each in rows) else key
        cite = row.cite if isinstance(row.cite, str) else usual if row.cite else ""
        rows.append(Row(variant, label, text_of(row.group), cite, runs[row.run], name))
    return Selection(style, manifest, rows)


def _methods(run: KeptRun) -> Manifest:
    if not isinstance(run.manifest, Manifest):
        raise UserError(f"{run.name} is a kernel study, which has no rows to style: give another run.")
    return run.manifest


def _with_row(
    manifest: Manifest, name: str, other: Manifest, other_name: str, variant: VariantInfo
) -> tuple[Manifest, VariantInfo]:
    """The manifest with one row of another run. Each column checks that their numbers are alike."""
    if (manifest.split, manifest.transfer) != (other.split, other.transfer):
        raise UnlikeBases(name, other_name, "one scored another split, or is a transfer")
    notes = [f"from {other_name}, profile {other.profile}, {other.seeds} seed{'s' if other.seeds > 1 else ''}"]
    renamed = variant.but(variant=f"{variant.variant} of {other_name}", departures=(*variant.departures, *notes))
    if renamed.name in (each.name for each in manifest.variants):
        return manifest, renamed
    own = (each for each in other.scores if (each.method, each.variant) == (variant.method, variant.variant))
    known = {dataset.name for dataset in manifest.datasets}
    profiles = ("smoke", "quick", "paper")
    merged = manifest.but(
        variants=(*manifest.variants, renamed),
        scores=(*manifest.scores, *(each.but(variant=renamed.variant) for each in own)),
        parts=other.parts | manifest.parts,
        datasets=(*manifest.datasets, *(dataset for dataset in other.datasets if dataset.name not in known)),
        scales=tuple(sorted({*manifest.scales, *other.scales})),
        metric_facts=other.metric_facts | manifest.metric_facts,
        # The caption must own up to the lesser of the two.
        profile=min(manifest.profile, manifest.profile if variant.origin else other.profile, key=profiles.index),
    )
    return merged, renamed
