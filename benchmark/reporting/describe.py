"""What a row says of its method: where the weights come from, the size, and any flags."""

from dataclasses import dataclass

from benchmark.config.style import Fact, TableStyle, Tick
from benchmark.config.values import flatten
from benchmark.datasets.splits import GIVEN, OFFICIAL
from benchmark.reporting import challenge
from benchmark.reporting.columns import LOSES_ON_TONE, MAY_HAVE_SEEN_SENSOR, MAY_HAVE_SEEN_TEST, TONE_GAP
from benchmark.reporting.copied import COPIED, CopiedVariant
from benchmark.reporting.costs import Measurements, parameters_of
from benchmark.reporting.layout import Stub
from benchmark.reporting.ranking import Ranking, text_of
from benchmark.reporting.table import DASH, TICK, Cell, count
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.summary import Group, Summary
from methods.losses.facts import as_mapping
from zoomkit.errors import UserError, unknown

UNKNOWN_TICK = "?"
_HEADINGS: dict[str, str] = challenge.HEADINGS | {
    "trained-on": "Trained on",
    "steps": "Steps",
    "parameters": "Params",
    "multiply-adds": "Mult-Adds",
    "latency": "Time",
    "memory": "Memory",
}


def stub_of(ranking: Ranking, style: TableStyle, scales: list[int]) -> Stub:
    groups = [group for group in ranking.groups if group.scale in scales]
    facts = [(text_of(tick.label), _ticks(tick, ranking)) for tick in style.ticks]
    for fact, label in style.columns.items():
        facts.append((text_of(label) if label else _HEADINGS[fact], _facts(fact, ranking, style, scales)))
    return Stub(
        [Cell(row.label, flags=flags(ranking.summary, row.variant, groups), cite=row.cite) for row in ranking.rows],
        [row.group for row in ranking.rows],
        [ranking.summary.seeds(variant) for variant in ranking.variants],
        facts,
    )


def _ticks(tick: Tick, ranking: Ranking) -> list[str]:
    """An argument that one row gives a network has some value in every row of that network, if only an unknown one."""
    variants = ranking.variants
    settings = [_arguments(ranking.manifest, row) | flatten(row.settings) | _weights_of_terms(row) for row in variants]
    if not any(tick.setting in own for own in settings):
        raise UserError(unknown("setting", tick.setting, dict.fromkeys(name for own in settings for name in own)))
    wanted = tick.value if isinstance(tick.value, list) else [tick.value]
    networks = [(row.method, row.settings.get("network"), row.settings.get("architecture")) for row in variants]
    taking = {network for network, own in zip(networks, settings, strict=True) if tick.setting in own}
    ticks = []
    for network, own in zip(networks, settings, strict=True):
        if tick.setting in own:
            ticks.append(TICK if (own[tick.setting] if tick.value is None else own[tick.setting] in wanted) else "")
        else:
            ticks.append(UNKNOWN_TICK if tick.setting.startswith("args.") and network in taking else "")
    return ticks


def _arguments(manifest: Manifest, variant: VariantInfo) -> dict[str, object]:
    """Returns what the row's network was built with, by dotted keys."""
    records = (manifest.parts[key].record for key in variant.parts if key in manifest.parts)
    return flatten({"args": next((record.arguments for record in records if record.arguments), {})})


def _weights_of_terms(variant: VariantInfo) -> dict[str, object]:
    """Returns the terms of the row's loss by their dotted keys."""
    loss = variant.settings.get("loss")
    terms = as_mapping(loss) if isinstance(loss, str | dict) else {}
    settings = flatten({f"loss.{name}": term for name, term in terms.items()})
    return settings | {f"loss.{name}": term.get("weight", 1) for name, term in terms.items()}


def _facts(fact: Fact, ranking: Ranking, style: TableStyle, scales: list[int]) -> list[str]:
    if fact in ("trained-on", "steps"):
        describe = _trained_on if fact == "trained-on" else _steps
        return [describe(ranking.manifest, variant, scales) for variant in ranking.variants]
    if fact in challenge.HEADINGS:
        return challenge.Entries.required(ranking, style.challenge).column(fact, scales)
    costs = Measurements(ranking.variants, sorted({group.scale for group in ranking.groups}), style.output_size)
    costs.require(fact)
    return costs.column(fact, set(scales))


def anchor(manifest: Manifest, variant: VariantInfo) -> str:
    """Returns the place where the report says all about a row."""
    return f"row-{[row.name for row in manifest.variants].index(variant.name) + 1}"


def _trained_on(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    """Says it in a few words, and without files' names."""
    trained = training_of(manifest, variant, scales)
    sources = [variant.trained_on or "unknown data"] if variant.origin or variant.started_from else []
    if trained and variant.is_trained_on_data:
        sources.append(trained.data)
    if variant.fits_each_image:
        sources.append("each input")
    return ", then ".join(sources) or DASH


def _steps(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    trained = training_of(manifest, variant, scales)
    return f"{trained.steps:,}" if trained and trained.steps else DASH


@dataclass(frozen=True)
class Trained:
    training_set: str
    is_synthetic: bool  # Whether some part learned from bicubic pairs in place of the set's own.
    steps: int
    degradation: str
    steps_by_part: dict[str, int]
    earlier_steps: int  # Those among `steps` that belong to the row from which it starts.

    @property
    def data(self) -> str:
        if self.degradation:
            return f"{self.training_set}, {self.degradation}"
        return f"{self.training_set}, synthetic" if self.is_synthetic else self.training_set


def training_of(
    manifest: Manifest, variant: VariantInfo, scales: list[int], training_set: str | None = None
) -> Trained | None:
    models = [model for model in variant.models if model.scale in scales and training_set in (None, model.train_data)]
    if not models or not variant.parts:
        return None
    records = {name: manifest.parts[key].record for name, key in models[0].parts.items() if key in manifest.parts}
    is_of_every_sensor = manifest.transfer and not training_set
    data = "each sensor" if is_of_every_sensor else ", ".join(dict.fromkeys(model.train_data for model in models))
    is_synthetic = any(record.spec.train and record.spec.pairs == "bicubic" for record in records.values())
    for dataset in manifest.datasets:
        # A row that makes its own inputs never sees those by which a degraded dataset is named.
        only_targets = dataset.degradation and (is_synthetic or variant.degradation)
        data = data.replace(dataset.name, dataset.bare_name if only_targets else dataset.shown_name)
    by_part = {name: record.spec.train.steps for name, record in records.items() if record.spec.train}
    earlier = sum(record.earlier_steps for record in records.values()) if variant.settings.get("start_from_row") else 0
    return Trained(data, is_synthetic, sum(by_part.values()) + earlier, variant.degradation, by_part, earlier)


def weights(manifest: Manifest, variant: VariantInfo, scales: list[int], training_set: str | None = None) -> str:
    """Says where the row's weights come from."""
    if not any(model.scale in scales and training_set in (None, model.train_data) for model in variant.models):
        return DASH
    fitted = ", then each input" if variant.fits_each_image else ""
    if variant.origin and not variant.is_trained_on_data:
        return variant.origin + fitted
    if trained := training_of(manifest, variant, scales, training_set):
        start = f"{given}, then " if (given := variant.started_from or variant.origin) else ""
        return f"{start}{trained.data}, {trained.steps:,} steps{fitted}"
    return "fitted to each input" if variant.fits_each_image else "none"


def parameters(variant: VariantInfo, scales: list[int]) -> str:
    """Returns how many inference uses at each scale."""
    totals = (parameters_of(variant, scale) for scale in sorted(set(scales)))
    return " / ".join(dict.fromkeys(count(total) for total in totals if total))


def size(variant: VariantInfo, scales: list[int]) -> str:
    """Returns the parameters, and how that compares with the published network."""
    return ", ".join(filter(None, (parameters(variant, scales), variant.size))) or DASH


def flags(summary: Summary, variant: VariantInfo, groups: list[Group]) -> str:
    raised = {
        COPIED: isinstance(variant, CopiedVariant),
        LOSES_ON_TONE: any(_loses_on_tone(summary, variant, group) for group in groups),
        MAY_HAVE_SEEN_TEST: may_have_seen_test(summary.manifest, variant, groups),
        MAY_HAVE_SEEN_SENSOR: any(_sensors_unknown(summary, variant, group) for group in groups if group.sensor),
    }
    return "".join(flag for flag, is_raised in raised.items() if is_raised)


def may_have_seen_test(manifest: Manifest, variant: VariantInfo, groups: list[Group]) -> bool:
    """Whether its given weights were trained on a tested dataset whose split here is not its publisher's.

    Weights that come with their training pairs were checked against the test pictures, and are clear.
    """
    tested = {group.dataset for group in groups}
    named = variant.unchecked_training.replace("+", ",").split(",")
    trained_on = [name.strip().casefold() for name in named if name.strip()]
    return any(
        name in f"{dataset.layout} {dataset.name}".casefold().split() or name == dataset.name.casefold()
        for dataset in manifest.datasets
        if dataset.name in tested and dataset.split_origin not in (OFFICIAL, GIVEN)
        for name in trained_on
    )


def _loses_on_tone(summary: Summary, variant: VariantInfo, group: Group) -> bool:
    gains = [(s.tone_gain, len(s.values)) for s in summary.series(variant, group, "psnr") if s.tone_gain is not None]
    return sum(gain * images for gain, images in gains) > TONE_GAP * sum(images for _, images in gains)


def _sensors_unknown(summary: Summary, variant: VariantInfo, group: Group) -> bool:
    own = summary.series(variant, group, summary.metrics(group)[0])
    return any(series.sensor_seen is None and series.has_values for series in own)
