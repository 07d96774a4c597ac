"""Gathering a run's records into its manifest."""

from collections.abc import Iterator
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from benchmark.datasets.dataset import Dataset
from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.manifest import DatasetInfo, Manifest, Model, PartInfo, Sample, ScoreEntry, VariantInfo
from benchmark.running.config import Variant
from benchmark.running.data import left_out
from benchmark.running.plan import Case, Plan
from benchmark.running.records import PartRecord, ScoreRecord
from benchmark.running.runner import Outcome
from benchmark.running.samples import most_detailed, write_crop
from benchmark.running.scoring import stored_prediction
from benchmark.store import Store, code_key, key_of

_SAMPLES = 4  # for each dataset and scale


def collect(plan: Plan, store: Store, outcome: Outcome) -> Manifest:
    config, experiment = plan.config, plan.config.experiment
    cases = [case for case in plan.cases if not outcome.pairs.rejected(case.pair)]
    return Manifest(
        experiment=config.name,
        description=experiment.description,
        profile=config.profile,
        split=experiment.split,
        metrics=experiment.metrics,
        scales=experiment.scales,
        seeds=experiment.seeds,
        versions={name: version(name) for name in ("zoombench", "torch", "lightning", "numpy", "rawpy", "lpips")},
        datasets=tuple(_dataset(plan, outcome, dataset, cases) for dataset in plan.data.datasets),
        variants=tuple(_variant(plan, variant, cases) for variant in config.variants),
        parts={
            key: PartInfo(title=task.title, stale=key in plan.stale, record=record)
            for key, task in plan.train.items()
            if (record := store.read("parts", key, PartRecord))
        },
        samples=tuple(_samples(plan, store, outcome, cases)),
        scores=tuple(entry for case in cases for entry in _entries(plan, store, outcome, case)),
    )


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


def _variant(plan: Plan, variant: Variant, cases: list[Case]) -> VariantInfo:
    own = [case for case in cases if case.variant is variant]
    models = {
        (case.source.scale, case.seed, case.train_data): plan.predict[case.prediction].parts
        for case in own
        if case.prediction
    }
    return VariantInfo(
        reference=variant.reference,
        method=variant.method.facts.name,
        title=variant.method.facts.title,
        variant=variant.name,
        label=variant.label,
        cell=variant.cell,
        settings=variant.method.model_dump(mode="json"),
        departures=tuple(variant.method.departures()),
        models=tuple(
            Model(scale=scale, seed=seed, train_data=train_data, parts=parts)
            for (scale, seed, train_data), parts in models.items()
        ),
    )


def _entries(plan: Plan, store: Store, outcome: Outcome, case: Case) -> Iterator[ScoreEntry]:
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
            metric=metric,
        )
        key = plan.scoring(case).records[case.prediction].get(metric) if case.prediction else None
        if key and (record := store.read("scores", key, ScoreRecord)):
            if record.reason:
                yield entry(image=source.name, reason=record.reason, record=key)
            for index, value in enumerate(record.values, start=1):
                image = source.name if len(record.values) == 1 else f"{source.name}#{index}"
                yield entry(image=image, value=value, coverage=record.coverage, record=key)
        else:
            yield entry(image=source.name, reason=_reason(plan, outcome, case, metric))


def _reason(plan: Plan, outcome: Outcome, case: Case, metric: str) -> str:
    if case.prediction is None:
        return case.reason
    if metric in outcome.unavailable:
        return outcome.unavailable[metric]
    for key in (case.pair, case.prediction, plan.scoring(case).key):
        if key in outcome.failures:
            return f"failed ({outcome.failures[key].kind})"
    return "not scored"


def _samples(plan: Plan, store: Store, outcome: Outcome, cases: list[Case]) -> Iterator[Sample]:
    """Crops are kept beside the manifest, so that figures can be rebuilt without the store."""
    groups: dict[tuple[str, int], dict[str, list[Case]]] = {}
    for case in cases:
        made = case.prediction and outcome.failures.keys().isdisjoint((case.pair, case.prediction))
        if case.seed == 0 and made:
            groups.setdefault((case.dataset.title, case.source.scale), {}).setdefault(case.pair, []).append(case)
    for by_pair in groups.values():
        for own in list(by_pair.values())[:: max(len(by_pair) // _SAMPLES, 1)][:_SAMPLES]:
            yield _sample(store, store.out / plan.config.name, own)


def _sample(store: Store, folder: Path, cases: list[Case]) -> Sample:
    first = cases[0]
    pair, scale = StoredPair(store, first.pair), first.source.scale
    box = cache(lambda: most_detailed(pair, scale))

    def crop(picture: StoredPicture, factor: int) -> str:
        name = f"samples/{key_of(picture.path.parts[-2:], code_key('benchmark.running.samples'))}.png"
        if not (folder / name).exists():
            write_crop(folder / name, picture, box().times(factor))
        return name

    return Sample(
        dataset=first.dataset.title,
        scale=scale,
        image=first.source.name,
        input=crop(pair.input, 1),
        target=crop(pair.target, scale),
        predictions={
            f"{case.variant.method.facts.name}/{case.variant.name}": crop(
                stored_prediction(store, case.prediction, pair), scale
            )
            for case in cases
            if case.prediction
        },
    )
