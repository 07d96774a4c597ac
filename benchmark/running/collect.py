"""Gathering a run's records into its manifest."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version

from benchmark.datasets.dataset import Dataset
from benchmark.manifest import DatasetInfo, Manifest, Model, PartInfo, ScoreEntry, VariantInfo
from benchmark.running.config import Variant
from benchmark.running.data import left_out
from benchmark.running.plan import Case, Plan
from benchmark.running.records import CostRecord, PartRecord, PredictionRecord, ScoreRecord
from benchmark.running.runner import Outcome
from benchmark.running.samples import gather_samples
from benchmark.store import Store, key_of
from zoomkit.imaging.metadata import UNKNOWN


def collect(plan: Plan, store: Store, outcome: Outcome) -> Manifest:
    config, experiment = plan.config, plan.config.experiment
    cases = [case for case in plan.cases if not outcome.pairs.rejected(case.pair)]
    parts = {
        key: PartInfo(title=task.title, stale=key in plan.stale, record=record)
        for key, task in plan.train.items()
        if (record := store.read("parts", key, PartRecord))
    }
    sensors = {key: source.sensor for source, key in plan.data.keys.items()}
    read = {key: {sensors[pair] for pair in part.record.pairs} for key, part in parts.items()}
    scored = [(case, _sensor_seen(case, read)) for case in cases]
    run = {case.variant.title for case in plan.cases}
    return Manifest(
        experiment=config.name,
        description=experiment.description,
        profile=config.profile,
        split=experiment.split,
        metrics=experiment.metrics,
        scales=experiment.scales,
        seeds=experiment.seeds,
        transfer=experiment.train_on == "sensor",
        versions={name: version(name) for name in ("zoombench", "torch", "lightning", "numpy", "rawpy", "lpips")},
        datasets=tuple(_dataset(plan, outcome, dataset, cases) for dataset in plan.data.datasets),
        variants=tuple(_variant(plan, store, variant, cases) for variant in config.variants if variant.title in run),
        parts=parts,
        samples=tuple(gather_samples(plan, store, outcome, scored)),
        scores=tuple(entry for case, seen in scored for entry in _entries(plan, store, outcome, case, seen)),
    )


def _sensor_seen(case: Case, read: dict[str, set[str]]) -> bool | None:
    """From the pairs that training really read. Given weights, and files that name no camera, leave it open."""
    sensors = set().union(*(read.get(key, {UNKNOWN}) for key in case.parts.values()))
    if case.source.sensor in sensors - {UNKNOWN}:
        return True
    unsure = case.variant.method.origin() or (sensors and UNKNOWN in sensors | {case.source.sensor})
    return None if unsure else False


def _dataset(plan: Plan, outcome: Outcome, dataset: Dataset, cases: list[Case]) -> DatasetInfo:
    protocol = plan.protocol(dataset)
    files = {file for case in cases if case.dataset is dataset for file in case.source.files}
    return DatasetInfo(
        name=dataset.title,
        layout=dataset.layout,
        simulated=dataset.simulated,
        split_origin=dataset.split_origin,
        scenes={source.scene: source.split for source in dataset.sources},
        notes=tuple(dataset.notes),
        left_out=left_out(dataset, plan.data, outcome.pairs),
        fingerprint=key_of(sorted(plan.data.digests[file] for file in files)),
        protocol=protocol.name,
        protocol_version=protocol.version,
        protocol_fingerprint=protocol.fingerprint,
    )


def _variant(plan: Plan, store: Store, variant: Variant, cases: list[Case]) -> VariantInfo:
    method = variant.method
    models = {
        (case.source.scale, case.seed, case.train_data): case.parts
        for case in cases
        if case.variant is variant and case.prediction
    }
    return VariantInfo(
        method=method.facts.name,
        title=method.facts.title,
        variant=variant.name,
        label=variant.label,
        cell=variant.cell,
        settings=method.public(),
        departures=tuple(method.departures()),
        section=variant.section,
        size=method.size(),
        origin=method.origin(),
        trained_on=getattr(method, "trained_on", "") if method.origin() else "",
        fits_each_image=method.fits_each_image(),
        costs={
            scale: record
            for (title, scale), choices in plan.measure.items()
            if title == variant.title
            and (task := next((task for task in choices if task.done(store)), None))
            and (record := store.read("costs", task.key, CostRecord))
        },
        models=tuple(
            Model(scale=scale, seed=seed, train_data=train_data, parts=parts)
            for (scale, seed, train_data), parts in models.items()
        ),
    )


def _entries(plan: Plan, store: Store, outcome: Outcome, case: Case, seen: bool | None) -> Iterator[ScoreEntry]:
    def find(metric: str, protocol: str | None = None) -> tuple[str | None, ScoreRecord | None]:
        task = plan.scoring(case, protocol)
        key = task.records.get(case.prediction or "", {}).get(metric) if task else None
        record = store.read("scores", key, ScoreRecord) if key and case.prediction not in outcome.failures else None
        made = store.read("predictions", case.prediction or "", PredictionRecord) if record else None
        return key, record if record and made and record.weights == made.weights else None

    source = case.source
    for metric in plan.config.experiment.metrics:
        entry = partial(
            ScoreEntry,
            dataset=case.dataset.title,
            scale=source.scale,
            method=case.variant.method.facts.name,
            variant=case.variant.name,
            seed=case.seed,
            train_data=case.train_data,
            scene=source.scene,
            sensor=source.sensor,
            sensor_seen=seen,
            metric=metric,
        )
        key, record = find(metric)
        if record is None or record.reason:
            yield entry(image=source.name, reason=record.reason if record else _reason(plan, outcome, case, metric))
            continue
        matched = find(metric, "rgb-matched")[1] if record.protocol == "rgb" else None
        for index, value in enumerate(record.values, start=1):
            yield entry(
                image=source.name if len(record.values) == 1 else f"{source.name}#{index}",
                value=value,
                matched=matched.values[0] if matched and matched.values else None,
                coverage=record.coverage,
                record=key,
            )


def _reason(plan: Plan, outcome: Outcome, case: Case, metric: str) -> str:
    if case.prediction is None:
        return case.reason
    if metric in outcome.unavailable:
        return outcome.unavailable[metric]
    scoring = plan.scoring(case)
    for key in (case.pair, case.prediction, scoring.key if scoring else ""):
        if key in outcome.failures:
            return f"failed ({outcome.failures[key].kind})"
    return "not scored"
