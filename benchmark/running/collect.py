"""Gathering a run's records into its manifest."""

from collections import defaultdict
from importlib.metadata import version
from statistics import fmean

from benchmark.datasets.dataset import Dataset
from benchmark.manifest import DatasetInfo, Manifest, Model, PairSet, PartInfo, VariantInfo
from benchmark.running.config import Variant
from benchmark.running.data import left_out
from benchmark.running.machine import cores, processor
from benchmark.running.plan import Case, Plan
from benchmark.running.records import CostRecord, PartRecord, PredictionRecord
from benchmark.running.runner import Outcome
from benchmark.running.samples import gather_samples
from benchmark.running.series import all_series
from benchmark.running.values import portable
from benchmark.store import Store, key_of
from zoomkit.imaging.metadata import UNKNOWN


def collect(plan: Plan, store: Store, outcome: Outcome, samples: bool = True) -> Manifest:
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
    manifest = Manifest(
        experiment=config.name,
        description=experiment.description,
        profile=config.profile,
        split=experiment.split,
        metrics=experiment.metrics,
        scales=experiment.scales,
        seeds=experiment.seeds,
        transfer=experiment.train_on == "sensor",
        side_tables=experiment.tables,
        reference=experiment.reference,
        claims=experiment.claims,
        reported=experiment.reported,
        command=config.command,
        config=portable(experiment.model_dump(mode="json", exclude_defaults=True, exclude={"tracking", "claims"})),
        hardware=f"{processor()}, {cores()} cores",
        versions={name: version(name) for name in ("zoombench", "torch", "lightning", "numpy", "rawpy", "lpips")},
        datasets=tuple(_dataset(plan, outcome, dataset, cases) for dataset in plan.data.datasets),
        variants=tuple(
            _variant(plan, store, outcome, variant, cases) for variant in config.variants if variant.title in run
        ),
        parts=parts,
        samples=(),
        scores=tuple(all_series(plan, store, outcome, scored)),
    )
    return manifest.but(samples=tuple(gather_samples(plan, store, outcome, scored, manifest))) if samples else manifest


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
    sets: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    for source, key in {case.source: case.pair for case in cases if case.dataset is dataset}.items():
        if outcome.pairs.usable(key):
            sets[source.scale, source.sensor][plan.data.identity(source)] = outcome.pairs.records[key].detail
    return DatasetInfo(
        pairs=tuple(
            PairSet(scale=scale, sensor=sensor, fingerprint=key_of(sorted(pairs)), detail=fmean(pairs.values()))
            for (scale, sensor), pairs in sorted(sets.items())
        ),
        has_targets=dataset.has_targets,
        name=dataset.title,
        layout=dataset.layout,
        simulated=dataset.simulated,
        split_origin=dataset.split_origin,
        scenes={source.scene: source.split for source in dataset.sources},
        notes=tuple(dataset.notes),
        left_out=left_out(dataset, plan.data, outcome.pairs),
        fingerprint=key_of(sorted(plan.data.digests[file] for file in files)),
        metrics=plan.metrics(dataset),
        regions=dataset.regions,
        side_scenes=plan.side_scenes(dataset),
        protocol=protocol.name,
        protocol_version=protocol.version,
        protocol_fingerprint=protocol.fingerprint,
    )


def _variant(plan: Plan, store: Store, outcome: Outcome, variant: Variant, cases: list[Case]) -> VariantInfo:
    method = variant.method
    models = {
        (case.source.scale, case.seed, case.train_data): case.parts
        for case in cases
        if case.variant is variant and case.prediction
    }

    def parameters(scale: int, parts: dict[str, str]) -> int | None:
        records = [store.read("parts", key, PartRecord) for n, key in parts.items() if method.parts(scale)[n].inference]
        return sum(record.parameters for record in records if record) if records and all(records) else None

    return VariantInfo(
        method=method.facts.name,
        title=method.facts.title,
        citation=method.facts.citation,
        variant=variant.name,
        label=variant.label,
        cell=variant.cell,
        tables=variant.tables,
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
            and (task := next((task for task in choices if task.prediction.recorded(store)), None))
            and task.key not in outcome.failures
            and (record := store.read("costs", task.key, CostRecord))
        },
        seconds=_stage_seconds(plan, store, [case for case in cases if case.variant is variant]),
        models=tuple(
            Model(scale=scale, seed=seed, train_data=train_data, parts=parts, parameters=parameters(scale, parts))
            for (scale, seed, train_data), parts in models.items()
        ),
    )


def _stage_seconds(plan: Plan, store: Store, cases: list[Case]) -> dict[int, dict[str, float]]:
    found: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in cases if any(table.timings for table in plan.config.experiment.tables.values()) else ():
        side, record = (
            plan.side_scenes(case.dataset),
            store.read("predictions", case.prediction or "", PredictionRecord),
        )
        if record and case.dataset.has_targets and (not side or case.source.scene in side):
            for stage, seconds in record.findings.seconds.items():
                found[case.source.scale][stage].append(seconds)
    return {scale: {stage: fmean(each) for stage, each in stages.items()} for scale, stages in found.items()}
