"""The rows, datasets and metrics that a style names, from one run or from several."""

from collections.abc import Mapping
from dataclasses import replace

from benchmark.config.experiment import full_row_name
from benchmark.config.rows.ensembles import marked_once
from benchmark.config.style import FigureStyle, StyledRow, TableStyle
from benchmark.datasets.layouts.columns import column_name
from benchmark.reporting.copied import copied_variant
from benchmark.reporting.formats.bibliography import cite_key, cite_keys, is_named_in
from benchmark.reporting.ranking import RankedRow, Ranking, text_of
from benchmark.results.basis import UnlikeBases
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.runs import KeptRun, find_run
from benchmark.results.summary import Group, Summary
from benchmark.scoring.catalogue import METRICS
from zoomkit.errors import UserError, unknown

Runs = Mapping[str, KeptRun]  # By the names that a style's rows give them. The style's own run has none.
_MOST_PARTS = 40  # Of a breakdown. No page has room for more.


def runs_named(style: TableStyle | FigureStyle, run: KeptRun) -> Runs:
    others = dict.fromkeys(row.run for row in style.rows if row.run)
    return {"": run} | {name: find_run(name, run.store.out) for name in others}


def select(name: str, style: TableStyle | FigureStyle, runs: Runs) -> Ranking:
    manifest = runs[""].manifest
    wanted = list(style.rows or [StyledRow(row=variant.name, group=variant.section) for variant in manifest.rows()])
    variants: dict[int, VariantInfo] = {}  # By their places among the wanted.
    for place, row in enumerate(wanted):
        if not row.reported and (variant := _measured(row, runs[row.run])):
            if row.run:
                manifest, variant = _with_row(manifest, runs[""].name, runs[row.run], variant)
            variants[place] = variant
    if not variants:
        raise UserError(f"{runs[''].name} has none of the style's rows: name a measured one, or give another run.")
    # A row of a side table may have run on fewer scenes, and then all are judged on those.
    is_side = any(variant.is_only_in_side_tables for variant in variants.values())
    summary = Summary(manifest, side=is_side, by=style.by if isinstance(style, TableStyle) else "")
    groups = _groups(style, summary)
    _check_metrics(style, summary, groups)
    _check_breakdown(style, manifest, groups)
    ranking = Ranking(name, style, summary, [], groups, None)
    if ranking.ranks_copied and (is_side or manifest.split != "test"):
        raise UserError("these rows were not scored on the whole test set, as a paper's are: drop `rank_reported`.")
    variants |= _copied(wanted, ranking)
    rows: list[RankedRow] = []
    for place in sorted(variants):
        rows.append(_ranked_row(wanted[place], variants[place], runs[wanted[place].run], rows))
    return replace(ranking, rows=rows, reference=_reference(style, rows))


def _measured(wanted: StyledRow, run: KeptRun) -> VariantInfo | None:
    variants = {variant.name: variant for variant in run.manifest.variants}
    if not (found := variants.get(_row_named(wanted.row, list(variants)))) and not wanted.optional:
        raise UserError(f"{run.name}: {unknown('row', wanted.row, list(variants)[:30])}")
    return found


def _copied(wanted: list[StyledRow], ranking: Ranking) -> dict[int, VariantInfo]:
    columns = [(group, metric) for group in ranking.groups for metric in ranking.metrics(group)]
    variants: dict[int, VariantInfo] = {}
    for place, row in enumerate(wanted):
        if not row.reported:
            continue
        if (variant := copied_variant(row.reported, place, ranking.summary, columns)).figures:
            variants[place] = variant
        elif not row.optional:
            data = ", ".join(dict.fromkeys(group.title for group in ranking.groups))
            if row.reported.model:
                raise UserError(
                    f"the catalogue has no published figure of {variant.label} for these metrics and protocols on "
                    f"{data}: type its `scores` and `source`."
                )
            raise UserError(f"{text_of(row.label or '')} has no `scores` for these metrics on {data}: add some.")
    return variants


def _ranked_row(wanted: StyledRow, variant: VariantInfo, run: KeptRun, earlier: list[RankedRow]) -> RankedRow:
    label = variant.label if wanted.label is None else text_of(wanted.label)
    if isinstance(wanted.label, str) and variant.settings.get("self_ensemble"):  # LaTeX goes in as it is written.
        label = marked_once(label)
    row = RankedRow(variant, label, text_of(wanted.group), _citation(wanted, variant, label, earlier), variant.name)
    if not wanted.run:
        return row
    name = variant.name.removesuffix(f" of {run.name}")
    return replace(row, name_in_run=name, run=wanted.run, run_name=run.name, profile=run.manifest.profile)


def _row_named(name: str, known: list[str]) -> str:
    wanted = full_row_name(name)
    return wanted if wanted in known else next((row for row in known if row.lower() == wanted.lower()), wanted)


def _citation(wanted: StyledRow, variant: VariantInfo, label: str, earlier: list[RankedRow]) -> str:
    if isinstance(wanted.cite, str):
        return wanted.cite
    if not wanted.cite:
        return ""
    # A label of the user's that names the method is cited too, as in "ZIC (ours)".
    is_cited = any(row.cite == cite_key(variant) for row in earlier)
    if wanted.label is not None and is_named_in(label, variant) and not is_cited:
        return cite_key(variant)
    return cite_keys([*(row.variant for row in earlier), variant])[-1]


def _reference(style: TableStyle | FigureStyle, rows: list[RankedRow]) -> int | None:
    if not isinstance(style, TableStyle) or not style.differences:
        return None
    names = [row.name_in_run for row in rows]
    if (found := _row_named(style.differences, names)) not in names:
        raise UserError(unknown("row", style.differences, names))
    return names.index(found)


def _groups(style: TableStyle | FigureStyle, summary: Summary) -> list[Group]:
    groups, scales = summary.groups, summary.manifest.scales
    if strange := [scale for scale in style.scales if scale not in scales]:
        raise UserError(unknown("scale", str(strange[0]), map(str, scales)))
    if style.datasets:
        known = dict.fromkeys(name for group in groups for name in summary.names_of(group))
        if missing := [name for name in style.datasets if name not in known]:
            raise UserError(unknown("dataset", missing[0], known))
        groups = list(dict.fromkeys(g for name in style.datasets for g in groups if name in summary.names_of(g)))
    if isinstance(style, FigureStyle):
        groups = [group for group in groups if (group.is_whole if style.kind == "crops" else group.is_leading)]
    elif style.region:
        if not any(group.region for group in groups):
            raise UserError("only dual-lens data has regions: leave out `region`.")
        groups = [group for group in groups if group.region in (None, style.region)]
    groups = [group for group in groups if group.scale in (style.scales or scales)]
    if not groups:
        raise UserError("no scores are on those datasets at those scales: name others.")
    return groups


def _check_metrics(style: TableStyle | FigureStyle, summary: Summary, groups: list[Group]) -> None:
    """Decimals only say how to print a metric, so they may name a built-in one that this run lacks."""
    known = dict.fromkeys(metric for group in groups for metric in summary.metrics(group))
    if not {name.lower() for name in style.metrics}.isdisjoint(map(str.lower, known)):
        known |= dict.fromkeys(summary.manifest.metrics)  # Pictures without targets have only some of the run's.
    named = (*style.metrics, *(name for name in style.decimals if name.lower() not in METRICS))
    if missing := [name for name in named if name.lower() not in map(str.lower, known)]:
        raise UserError(unknown("metric", missing[0], known))


def _check_breakdown(style: TableStyle | FigureStyle, manifest: Manifest, groups: list[Group]) -> None:
    if not isinstance(style, TableStyle) or not style.by:
        return
    parts, is_by_camera = {group.part for group in groups} - {None}, column_name(style.by) == "sensor"
    if len(parts) > _MOST_PARTS:
        raise UserError(f"`by: {style.by}` gives {len(parts):,} parts: choose up to {_MOST_PARTS} under `datasets`.")
    if parts or (is_by_camera and manifest.transfer):  # A transfer's columns are by camera anyway.
        return
    if is_by_camera:
        raise UserError("these datasets name no cameras: give them a column `camera` in a list of pairs.")
    known = (column for group in groups for column in manifest.dataset(group.dataset).columns)
    raise UserError(unknown("column", style.by, dict.fromkeys(("camera", "scene", *known))))


def _with_row(manifest: Manifest, name: str, run: KeptRun, variant: VariantInfo) -> tuple[Manifest, VariantInfo]:
    """Returns the manifest with one row of another run. Each column then checks that their numbers are alike."""
    other = run.manifest
    if (manifest.split, manifest.transfer) != (other.split, other.transfer):
        raise UnlikeBases(name, run.name, "one scored another split, or is a transfer")
    for dataset in manifest.datasets:
        if reason := _described_otherwise(dataset.name, manifest, other):
            raise UnlikeBases(name, run.name, reason)
    renamed = variant.but(variant=f"{variant.variant} of {run.name}")
    if any(row.name == renamed.name for row in manifest.variants):
        return manifest, renamed
    scores = [series for series in other.scores if (series.method, series.variant) == (variant.method, variant.variant)]
    known = {dataset.name for dataset in manifest.datasets}
    merged = manifest.but(
        variants=(*manifest.variants, renamed),
        scores=(*manifest.scores, *(series.but(variant=renamed.variant) for series in scores)),
        parts=other.parts | manifest.parts,
        datasets=(*manifest.datasets, *(dataset for dataset in other.datasets if dataset.name not in known)),
        scales=tuple(sorted({*manifest.scales, *other.scales})),
        metric_facts=other.metric_facts | manifest.metric_facts,
    )
    return merged, renamed


def _described_otherwise(dataset: str, first: Manifest, second: Manifest) -> str:
    """A caption describes each dataset once, so that must be true of both runs even where they share no column."""
    both = [info for manifest in (first, second) for info in manifest.datasets if info.name == dataset]
    if len({(info.protocol, info.protocol_version) for info in both}) > 1:
        return f"they score {dataset} under different protocols, or versions of one"
    ours, theirs = (
        {pairs.fingerprint for series in manifest.scores if series.dataset == dataset for pairs in series.pair_sets}
        for manifest in (first, second)
    )
    # Releases may word the notes on the same pairs differently.
    descriptions = {(info.notes, info.split_origin, frozenset(info.scenes.items())) for info in both}
    if len(descriptions) > 1 and ours.isdisjoint(theirs):
        return f"their test files, split or settings differ for {dataset}"
    return ""
