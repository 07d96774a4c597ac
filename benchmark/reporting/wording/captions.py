"""What a table or figure must say of its numbers. It speaks only of the rows, data and metrics that are shown."""

from collections.abc import Iterable, Iterator
from itertools import product
from statistics import fmean
from typing import Literal, NamedTuple

from benchmark.datasets.layouts.matching import BICUBIC
from benchmark.datasets.splits import UNOFFICIAL
from benchmark.reporting.copied import COPIED, CopiedVariant
from benchmark.reporting.formats.latex import joined
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.wording import provenance
from benchmark.reporting.wording.clauses import Clause, counted, listed, sentences
from benchmark.results.manifest import DatasetInfo, Series
from benchmark.results.summary import Group
from benchmark.scoring.catalogue import METRICS
from zoomkit.errors import first_few

Showing = Literal["means", "first seed", "curves"]  # Curves are of training, to which no test protocol applies.
_MOST_NAMED = 10


class _Wording(NamedTuple):
    channels: str  # What PSNR and SSIM compare. Other metrics are given RGB.
    for_all_metrics: str = ""
    needs_targets: bool = False  # Whether that is done only to pictures that have a target.


_PROTOCOLS = {
    "rgb": _Wording("sRGB"),
    "rgb-matched": _Wording("sRGB", "colours matched to the target", needs_targets=True),
    "classic": _Wording("the Y channel", "{border} cropped"),
    "classic-rgb": _Wording("RGB", "{border} cropped"),
    "luma": _Wording("the Y channel", "no border cropped"),
    "realsr": _Wording("the Y channel", "scored as by RealSR's script"),
    "pyiqa": _Wording("the Y channel, as in pyiqa", "no border cropped"),
    "ntire": _Wording("RGB", "4 border pixels cropped"),
    "kedusr": _Wording("unrounded RGB, as in KeDuSR's script", "no border cropped"),
    "dusrflow": _Wording("8-bit RGB, as in DuSRFlow's script", "no border cropped"),
    "raw": _Wording("linear Bayer RAW"),
}


def caption(
    ranking: Ranking,
    *last: str,
    description: str | None = None,
    showing: Showing = "means",
    clauses: Iterable[Clause] = (),
) -> str:
    """Returns all that is known. `clauses` are further ones about its rows."""
    said = [(description or ranking.manifest.description).strip()]
    if showing != "curves":
        said += [_data_note(ranking, dataset) for dataset in _datasets(ranking)]
        said += [*_how_scored(ranking), *_protocols(ranking), *_set_notes(ranking)]
    seeds = provenance.seeds(ranking, first_only=showing == "first seed")
    said += sentences([*provenance.in_full(ranking), *seeds, *clauses, *_smoked(ranking)], ranking.names)
    return " ".join(filter(None, [*said, copied_note(ranking), *last]))


def brief(
    ranking: Ranking,
    *last: str,
    description: str | None = None,
    showing: Showing = "means",
    clauses: Iterable[Clause] = (),
) -> str:
    """Returns a few lines in the field's words. The whole caption goes with it, in a comment."""
    said = [description or ranking.manifest.description.strip()]
    if showing != "curves":
        said += [*_how_scored(ranking), *_set_notes(ranking)]
    seeds = (
        provenance.seeds(ranking, first_only=showing == "first seed") if max(ranking.seed_counts, default=1) > 1 else []
    )
    said += sentences([*provenance.in_brief(ranking), *seeds, *clauses, *_smoked(ranking)], ranking.names)
    return joined([text for text in (*said, copied_note(ranking), *last) if text], " ")


def conditions(ranking: Ranking, showing: Showing = "means") -> str:
    """Returns the least that must stand under a figure or a test: the protocol, the profile and the seeds."""
    trained = [name for name, row in ranking.scored_rows.items() if row.variant.is_trained_here]
    clauses = [Clause(name, f"trained under the profile {ranking.manifest.profile}") for name in trained]
    clauses += provenance.seeds(ranking, first_only=showing == "first seed")
    return " ".join([*_protocols(ranking), *sentences(clauses, ranking.names)])


def no_verdict(ranking: Ranking) -> str:
    """Says why these results cannot settle a paper's claim. Bicubic inputs are what the papers use too."""
    manifest, tested, causes = ranking.manifest, _datasets(ranking), []
    if simulated := [data.bare_name for data in tested if data.simulated and BICUBIC not in data.notes]:
        which = "the test data" if len(simulated) == len(tested) else f"the data of {listed(simulated)}"
        causes.append(f"{which} is simulated")
    if manifest.profile != "paper" and any(row.variant.is_trained_here for row in ranking.scored_rows.values()):
        causes.append(f"training here followed the profile {manifest.profile}")
    if manifest.split != "test":
        causes.append("these are validation scenes")
    return f"This is no verdict on any paper: {listed(causes)}." if causes else ""


def copied_note(ranking: Ranking) -> str:
    """It follows even a caption of the user's own."""
    by_source: dict[str, list[str]] = {}
    for row in ranking.rows:
        if isinstance(row.variant, CopiedVariant):
            by_source.setdefault(listed(row.variant.sources), []).append(row.label)
    if not by_source:
        return ""
    credits = [joined([listed(labels), "from", source], " ") for source, labels in by_source.items()]
    ranked = "" if ranking.ranks_copied else " or ranked"
    return joined([f"{COPIED} Copied, and not measured{ranked} here:", joined([joined(credits, "; "), "."], "")], " ")


def _datasets(ranking: Ranking) -> list[DatasetInfo]:
    return [ranking.manifest.dataset(name) for name in dict.fromkeys(group.dataset for group in ranking.groups)]


def _groups_of(ranking: Ranking, dataset: DatasetInfo) -> list[Group]:
    return [group for group in ranking.groups if group.dataset == dataset.name]


def _of_datasets(ranking: Ranking, texts: dict[str, list[str]]) -> list[str]:
    """Takes what is true of each dataset, by its name. Datasets are named unless it is true of them all."""
    labels = {data.name: ranking.label_of_whole(data) for data in _datasets(ranking)}
    clauses = (Clause(labels[name], text) for name, own in texts.items() for text in own)
    written = sentences(clauses, list(labels.values()), all_of_them="")
    if any(isinstance(variant, CopiedVariant) for variant in ranking.variants):  # Nothing says how those were scored.
        return [joined(["For the measured rows,", text], " ") for text in written]
    headings = (ranking.facts_of(metric).heading for group in ranking.groups for metric in ranking.metrics(group))
    starts = (*labels.values(), *headings)  # Names keep their case.
    return [text if text.startswith(starts) else text[0].upper() + text[1:] for text in written]


def _protocols(ranking: Ranking) -> list[str]:
    split = f"{ranking.manifest.split} scenes"
    texts = {
        data.name: [f"protocol {data.protocol} (version {data.protocol_version}), {split}"]
        for data in _datasets(ranking)
    }
    return _of_datasets(ranking, texts)


def _how_scored(ranking: Ranking) -> list[str]:
    return _of_datasets(ranking, {data.name: list(_scoring_of(ranking, data)) for data in _datasets(ranking)})


def _scoring_of(ranking: Ranking, dataset: DatasetInfo) -> Iterator[str]:
    groups = _groups_of(ranking, dataset)
    shown = {column.metric.name: column.metric for g in groups for column in ranking.columns(g) if column.has_values}
    if not shown:
        return
    scales = {group.scale for group in groups}
    border = f"{min(scales)} border pixels" if len(scales) == 1 else "a border as wide as the scale"
    if wording := _PROTOCOLS.get(dataset.protocol):
        if own := [facts.heading for name, facts in shown.items() if name in METRICS and not METRICS[name].needs_rgb]:
            yield joined([listed(own), "on", wording.channels], " ")
        if wording.for_all_metrics and (dataset.has_targets or not wording.needs_targets):
            yield wording.for_all_metrics.format(border=border)
    else:
        yield f"the protocol {dataset.protocol}"
    whole_frames = [series for series in _first_series(ranking, groups) if series.region == "all"]
    if any(share is not None and share < 1 for series in whole_frames for share in series.coverages):
        yield "masked pixels not scored"
    if ranking.manifest.split != "test":
        yield "validation set"
    kept = len({scene for series in _first_series(ranking, groups) for scene in series.scenes})
    every = list(dataset.scenes.values()).count(ranking.manifest.split)
    if 0 < kept < every and any(variant.is_only_in_side_tables for variant in ranking.variants):
        yield f"only {kept} of the {every} scenes"
    if exact := _infinite(ranking, dataset):
        yield f"{counted(len(exact), 'image')} left out for an infinite score"
    if dataset.split_origin == UNOFFICIAL:
        yield "our own split"
    if sizes := {group.part: _images_in(ranking, group) for group in groups if group.part and len(scales) == 1}:
        yield listed([f"{counted(count, 'image')} for {part}" for part, count in sizes.items()])


def _infinite(ranking: Ranking, dataset: DatasetInfo) -> set[str]:
    places = ((dataset.name, group.scale) for group in _groups_of(ranking, dataset))
    return {name for place in places for name in ranking.summary.infinite.get(place, ())}


def _images_in(ranking: Ranking, group: Group) -> int:
    return len({image for series in _first_series(ranking, [group]) for image in series.whole_images})


def _smoked(ranking: Ranking) -> Iterator[Clause]:
    for name, row in ranking.scored_rows.items():
        if row.variant.is_trained_here and (row.profile or ranking.manifest.profile) == "smoke":
            yield Clause(name, "a smoke test, which means nothing")


def _set_notes(ranking: Ranking) -> Iterator[str]:
    """A score of a whole set depends on the set's size, so it is never given without that."""
    sizes: dict[str, dict[str, str]] = {}
    for group, column in ranking.every_column:
        if size := next((mean.set_size for mean in column.means if mean.set_size), None):
            own = sizes.setdefault(ranking.manifest.facts_of(column.metric.name).heading, {})
            own[group.data] = _images(size, ranking.manifest.dataset(group.dataset))
    for heading, own in sizes.items():
        counts = ", ".join(size + (f" of {data}" if ranking.groups[1:] else "") for data, size in own.items())
        yield f"{heading} is one score for the whole set ({counts}), and has no paired test."


def _images(count: int, dataset: DatasetInfo) -> str:
    return f"{count:,} images and tiles" if dataset.protocol == "realsr" and count > 1 else counted(count, "image")


def _first_series(ranking: Ranking, groups: list[Group]) -> Iterator[Series]:
    """Yields what the rows have of each group's first metric."""
    for group, variant in product(groups, ranking.variants):
        yield from ranking.summary.series(variant, group, ranking.summary.metrics(group)[0])


def _data_note(ranking: Ranking, dataset: DatasetInfo) -> str:
    """Files do not show whether a camera or a program made them, so only the simulator's are called anything."""
    manifest, groups = ranking.manifest, _groups_of(ranking, dataset)
    coverages = {group.scale: dict[str, float | None]() for group in groups}
    for series in _first_series(ranking, groups):
        images, known = coverages[series.scale], zip(series.images, series.coverages, strict=True)
        images |= {image: share for image, share in known if share is not None or image not in images}
    kind = "pairs" if dataset.has_targets else "pictures"
    facts = [] if dataset.simulated else [f"{kind} as given ({dataset.layout})"]
    for scale in sorted(coverages, key=manifest.scales.index):
        shares = [share for share in coverages[scale].values() if share is not None]
        masked = shares and fmean(shares) < 1 and len(dataset.regions) == 1
        scored = f" with {fmean(shares):.1%} of pixels scored" if masked else ""
        facts.append(f"{_images(len(shares or coverages[scale]), dataset)} at ×{scale}{scored}")
    if exact := _infinite(ranking, dataset):
        facts.append(f"{first_few(sorted(exact), _MOST_NAMED)} left out of every row for an infinite score")
    if dataset.left_out:
        facts.append(f"{len(dataset.left_out)} unusable files or pairs left out, of all splits and scales")
    return f"Data {dataset.shown_name}: {', '.join([*facts, f'{dataset.split_origin} split', *dataset.notes])}."
