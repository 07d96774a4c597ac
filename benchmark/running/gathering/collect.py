"""Gathering a run's records into its manifest."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from benchmark.config.paths import portable
from benchmark.config.variants import AnyVariant, ExternalVariant, Variant
from benchmark.datasets.dataset import Dataset
from benchmark.datasets.layouts.matching import BICUBIC
from benchmark.datasets.pairs import OK
from benchmark.results.manifest import ClaimInfo, DatasetInfo, Manifest, Model, PartInfo, SideTableInfo, VariantInfo
from benchmark.running.data import left_out
from benchmark.running.gathering.models import with_model
from benchmark.running.gathering.samples import gather_samples, with_training_pairs
from benchmark.running.gathering.series import gather_series
from benchmark.running.lookup import Lookup
from benchmark.running.plan import Case, Plan
from benchmark.running.runner import Outcome
from benchmark.scoring.files.finding import metric_name
from benchmark.store import Store, key_of
from benchmark.store.records import CostRecord, Dependencies, MethodRecord
from benchmark.system import libraries
from benchmark.system.machine import cores, processor
from methods.facts import Method
from methods.losses.facts import Loss
from methods.network import NetworkWithLoss
from zoomkit.imaging.metadata import UNKNOWN
from zoomkit.settings import without_folders


def collect(outcome: Outcome, samples: bool = True) -> Manifest:
    lookup, plan = outcome.lookup, outcome.lookup.plan
    config, experiment = plan.config, plan.config.experiment
    cases = [case for case in plan.cases if not outcome.pairs.rejected(case.pair)]
    trained = {key: found for key in plan.train if (found := lookup.part(key))}
    sensors = {key: source.sensor for source, key in plan.data.keys.items()}
    read = {key: {sensors.get(pair, UNKNOWN) for pair in part.record.pairs} for key, part in trained.items()}
    scored = [(case, _sensor_seen(case, read)) for case in cases]
    by_row: dict[str, list[Case]] = {case.variant.full_name: [] for case in plan.cases}
    for case in cases:
        by_row[case.variant.full_name].append(case)
    variants = [_variant(outcome, row, by_row[row.full_name]) for row in config.variants if row.full_name in by_row]
    scores, score_versions = gather_series(outcome, scored)
    made = [found.record for found in (*trained.values(), *map(lookup.prediction, plan.predict)) if found]
    pairs = [record for record in outcome.pairs.records.values() if record.status == OK]
    costs = [record for variant in variants for record in variant.costs.values()]
    metrics = tuple(dict.fromkeys(map(metric_name, experiment.metrics)))
    shown = {*metrics, *(name for dataset in plan.data.datasets for name in plan.metrics(dataset))}
    manifest = Manifest(
        experiment=config.name,
        description=experiment.description,
        profile=config.profile,
        split=experiment.split,
        metrics=metrics,
        metric_facts={name: metric.facts for name, metric in plan.known_metrics.items() if name in shown},
        scales=experiment.scales,
        seeds=experiment.seeds,
        transfer=experiment.train_on == "sensor",
        side_tables={name: SideTableInfo(**dict(table)) for name, table in experiment.tables.items()},
        reference=experiment.reference,
        claims=tuple(ClaimInfo(**dict(claim)) for claim in experiment.claims),
        smallest_difference=experiment.smallest_difference,
        reported=experiment.reported,
        style=experiment.style.model_dump(mode="json") if experiment.style else None,
        command=config.command,
        config=portable(
            experiment.model_dump(mode="json", exclude_defaults=True, exclude={"tracking", "claims", "style"})
        ),
        code=_code(lookup.store, {record.dependencies for record in made}),
        data=plan.data.fingerprint,
        failures=len(outcome.failures),
        hardware=f"{processor()}, {cores()} cores",
        versions=libraries.merged([*(record.versions for record in (*pairs, *made, *costs)), *score_versions]),
        datasets=tuple(_dataset(plan, outcome, dataset) for dataset in plan.data.datasets),
        variants=tuple(with_training_pairs(lookup, variant) if samples else variant for variant in variants),
        parts={
            part.key: PartInfo(title=plan.train[key].title, stale=part.key in lookup.stale, record=part.record)
            for key, part in trained.items()
        },
        samples=(),
        scores=tuple(scores),
    )
    return manifest.but(samples=tuple(gather_samples(outcome, scored, manifest))) if samples else manifest


def _code(store: Store, dependencies: set[str]) -> dict[str, str]:
    """What lies outside a method's folder is given by its last name. Reused weights can give one entry two digests."""
    digests: dict[str, set[str]] = defaultdict(set)
    for used in filter(None, (store.read("dependencies", key, Dependencies) for key in dependencies if key)):
        for name, digest in (used.code | used.files | used.working_files).items():
            digests[name.rpartition("/")[2] if name.startswith("..") or Path(name).is_absolute() else name].add(digest)
    return {name: " ".join(sorted(digests[name])) for name in sorted(digests)}


def _sensor_seen(case: Case, read: dict[str, set[str]]) -> bool | None:
    """It goes by the pairs that training really read. Given weights, and files that name no camera, leave it open."""
    sensors = set().union(*(read.get(key, {UNKNOWN}) for key in case.parts.values()))
    if case.source.sensor in sensors - {UNKNOWN}:
        return True
    if isinstance(case.variant, ExternalVariant) or case.variant.origin or case.variant.method.start_from is not None:
        return None
    return None if sensors and UNKNOWN in sensors | {case.source.sensor} else False


def _dataset(plan: Plan, outcome: Outcome, dataset: Dataset) -> DatasetInfo:
    protocol = plan.protocol(dataset)
    return DatasetInfo(
        has_targets=dataset.has_targets,
        name=dataset.title,
        bare_name=dataset.name,
        # Everybody knows that Set5's inputs are bicubic, so such a benchmark goes by its own name.
        shown_name=dataset.name if BICUBIC in dataset.notes else dataset.title,
        layout=dataset.layout,
        simulated=dataset.simulated,
        split_origin=dataset.split_origin,
        scenes={source.scene: source.split for source in dataset.sources},
        notes=tuple(dataset.notes),
        target_lens=dataset.target_lens,
        degradation=dataset.degradation,
        left_out=left_out(dataset, plan.data, outcome.pairs),
        metrics=plan.metrics(dataset),
        regions=dataset.regions,
        side_scenes=plan.side_scenes(dataset),
        protocol=protocol.name,
        protocol_version=protocol.version,
        protocol_fingerprint=protocol.fingerprint,
        citation=dataset.citation,
        columns=_listed_columns(dataset, plan.config.experiment.split),
    )


def _listed_columns(dataset: Dataset, split: str) -> dict[str, dict[int, dict[str, str]]]:
    listed = {candidate.capture.files: candidate.columns for candidate in dataset.candidates if candidate.columns}
    columns: dict[str, dict[int, dict[str, str]]] = {}
    for source in dataset.sources if listed else ():
        for name, value in listed.get(source.files, ()) if source.split == split else ():
            columns.setdefault(name, {}).setdefault(source.scale, {})[source.name] = without_folders(value)
    return columns


def _variant(outcome: Outcome, variant: AnyVariant, cases: list[Case]) -> VariantInfo:
    lookup = outcome.lookup
    models = {(case.source.scale, case.seed, case.training_set.title): case.parts for case in cases if case.prediction}
    listed = VariantInfo(
        method=variant.method_name,
        method_title=variant.method_title,
        variant=variant.variant,
        label=variant.label,
        cell=variant.cell,
        tables=variant.tables,
        section=variant.section,
        origin=variant.origin,
        trained_on=variant.trained_on,
        models=tuple(_model(lookup, variant, *which, parts) for which, parts in models.items()),
    )
    if isinstance(variant, ExternalVariant):
        return listed.but(settings=variant.settings.public(), is_external=True)
    method, name = variant.method, variant.full_name
    start = next((start for (row, _, _), start in lookup.plan.starts.items() if row == name), None)
    predictions = [found.record for case in cases if (found := lookup.prediction(case.prediction))]
    blended = ["large images put together from tiles"] if any(made.is_blended for made in predictions) else []
    recipe = method.train.degradation
    degraded = [note for note in _training_inputs(lookup.plan, method, cases) if note not in method.departures()]
    unchecked_on = variant.card.unchecked_training if variant.card else None
    record = MethodRecord(reference=variant.reference, settings=method.model_dump(mode="json"))
    if lookup.store.read("methods", key := key_of(record), MethodRecord) is None:
        lookup.store.write("methods", key, record)
    listed = with_model(listed.but(citation=method.facts.citation), variant, lookup.plan.config.experiment.scales)
    return listed.but(
        settings=method.public(),
        degradation=recipe.title if recipe else "",
        departures=(*degraded, *_departures(variant), *_how_trained(lookup, models.values()), *blended),
        started_from=start.origin if start else "",
        size=method.size(),
        trained_on=start.trained_on if start else variant.trained_on,
        unchecked_on=start.unchecked_on if start else unchecked_on,
        fits_each_image=method.fits_each_image(),
        costs={
            scale: cost
            for scale in lookup.plan.config.experiment.scales
            if (task := lookup.measuring(name, scale))
            and task.key not in outcome.failures
            and (cost := lookup.store.read("costs", task.key, CostRecord))
        },
        seconds=_stage_seconds(lookup, cases),
        record=key,
        tiling_error=max((made.tiling_error for made in predictions), default=0.0),
    )


def _departures(variant: Variant) -> list[str]:
    """Exported weights are scored without their loss, of which their file still tells."""
    method = variant.method
    if variant.card and isinstance(method, NetworkWithLoss) and (loss := variant.card.settings.get("loss")):
        method = method.but(loss=Loss.model_validate(loss))
    return method.departures()


def _training_inputs(plan: Plan, method: Method, cases: list[Case]) -> list[str]:
    """Beside a degradation, bicubic pairs are worth naming even where they are the method's usual ones."""
    if recipe := method.train.degradation:
        return [f"trained on pairs degraded by {recipe.title}", *recipe.notes]
    specs = [plan.specs[key] for key in {key for case in cases for key in case.parts.values()}]
    is_bicubic = any(spec.train and spec.pairs == "bicubic" and spec.reads_input for spec in specs)
    has_degradation = plan.config.experiment.degradation or any(spec.degradation for spec in plan.specs.values())
    return ["trained on bicubic pairs"] if is_bicubic and has_degradation else []


def _how_trained(lookup: Lookup, models: Iterable[dict[str, str]]) -> list[str]:
    """Returns what a table must say of the weights that were kept."""
    notes: list[str] = []
    for parts in models:
        for name, key in parts.items():
            if not (found := lookup.part(key)):
                continue
            record = found.record
            notes += record.departures
            if record.kept_step:
                notes.append(f"the best {name if len(parts) > 1 else 'weights'} on validation")
            if record.spec.train and (decay := record.spec.train.ema):
                notes.append(f"weights averaged with decay {decay:g}")
            if record.pieces > 1 and record.has_batch_norm:
                notes.append(f"batch normalisation over 1/{record.pieces} of each step's images")
    return list(dict.fromkeys(notes))


def _model(lookup: Lookup, variant: AnyVariant, scale: int, seed: int, train_data: str, parts: dict[str, str]) -> Model:
    """A part whose training failed has its task's key, which names nothing in the store."""
    found = {name: lookup.part(key) for name, key in parts.items()}
    specs = {} if isinstance(variant, ExternalVariant) else variant.method.parts(scale)
    used = [part for name, part in found.items() if specs[name].inference]
    return Model(
        scale=scale,
        seed=seed,
        train_data=train_data,
        parts={name: part.key if part else parts[name] for name, part in found.items()},
        parameters=sum(part.record.parameters for part in used if part) if used and all(used) else None,
    )


def _stage_seconds(lookup: Lookup, cases: list[Case]) -> dict[int, dict[str, float]]:
    if not any(table.timings for table in lookup.plan.config.experiment.tables.values()):
        return {}
    found: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        side, made = lookup.plan.side_scenes(case.dataset), lookup.prediction(case.prediction)
        if made and case.dataset.has_targets and (not side or case.source.scene in side):
            for stage, seconds in made.record.findings.seconds.items():
                found[case.source.scale][stage].append(seconds)
    return {scale: {stage: fmean(times) for stage, times in stages.items()} for scale, stages in found.items()}
