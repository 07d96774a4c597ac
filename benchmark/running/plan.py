"""From a config to keyed tasks. Planning reads no pixels and imports no torch."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmark.datasets.dataset import Dataset, Source, Split
from benchmark.datasets.discover import find_dataset
from benchmark.running.config import Config, Variant
from benchmark.running.tasks import Predict, Prepare, Recipe, Score, Train
from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.store import Store, code_key, key_of
from methods.facts import PartSpec
from zoomkit.errors import UserError

# The harness's own code that decides a stage's result
_SHARED = (
    "methods.interface",
    "zoomkit.nets",
    "zoomkit.tiling",
    *(f"zoomkit.imaging.{name}" for name in ("bayer", "isp", "picture", "resize")),
)
_TRAINING = (*_SHARED, "benchmark.running.training", "benchmark.running.crops")
_PREDICTING = (*_SHARED, "benchmark.running.predicting", "methods.inference")


@dataclass(frozen=True)
class Case:
    """One variant on one test pair."""

    dataset: Dataset
    source: Source
    variant: Variant
    seed: int
    pair: str
    prediction: str | None = None
    train_data: str = ""
    reason: str = ""  # why there is no prediction


@dataclass
class Plan:
    config: Config
    datasets: list[Dataset]
    pairs: dict[Source, str] = field(default_factory=dict)
    prepare: dict[str, Prepare] = field(default_factory=dict)
    train: dict[str, Train] = field(default_factory=dict)
    predict: dict[str, Predict] = field(default_factory=dict)
    score: dict[str, Score] = field(default_factory=dict)  # by pair
    cases: list[Case] = field(default_factory=list)
    stale: set[str] = field(default_factory=set)  # parts reused across a change of code


def pair_task(source: Source, digests: dict[Path, str]) -> Prepare:
    maker = source.maker
    code = code_key("benchmark.datasets.pairs", *maker.sources)
    key = key_of(type(maker).__name__, maker, source.scale, [digests[file] for file in source.files], code)
    return Prepare(key, source.name, maker, source.files, source.scale)


def make_plan(config: Config, store: Store, reuse_stale: tuple[str, ...] = (), dry: bool = False) -> Plan:
    experiment = config.experiment
    datasets = [find_dataset(data, experiment.simulation, experiment.scales) for data in experiment.data]
    titles = [dataset.title for dataset in datasets]
    if len(set(titles)) < len(titles):
        raise UserError(f"two datasets share a name ({', '.join(titles)}): rename one folder.")
    sources = [source for dataset in datasets for source in dataset.sources]
    digests = {file: store.digest(file, remember=not dry) for file in {f for s in sources for f in s.files}}
    plan = Plan(config, datasets)
    for source in sources:
        task = pair_task(source, digests)
        plan.pairs[source], plan.prepare[task.key] = task.key, task
    planner = _Planner(plan, store, reuse_stale)
    for scale in experiment.scales:
        for variant in config.variants:
            for seed in range(experiment.seeds):
                planner.add(variant, scale, seed)
    if not plan.cases:
        raise UserError(f"the data has no {experiment.split} scenes: add scenes, or score another split.")
    return plan


@dataclass
class _Planner:
    plan: Plan
    store: Store
    reuse_stale: tuple[str, ...]

    def add(self, variant: Variant, scale: int, seed: int) -> None:
        method, experiment = variant.method, self.plan.config.experiment
        if scale not in method.facts.scales:
            scales = ", ".join(map(str, method.facts.scales))
            raise UserError(f"{method.facts.name} has no x{scale}: set scales to some of {scales}.")
        recipe = Recipe(variant.reference, method.model_dump(mode="json"), scale)
        parts: dict[str, str] = {}
        trained_on: dict[str, None] = {}
        for name, spec in method.parts(scale).items():
            usable = [dataset for dataset in self.plan.datasets if spec.train and dataset.select("train", scale)]
            parts[name] = self._add_part(variant, recipe, name, spec, seed, parts, usable)
            trained_on |= dict.fromkeys(dataset.title for dataset in usable)
        code = code_key(
            *_PREDICTING, _module(method.facts.implementation), type(method).__module__, *method.facts.sources
        )
        settings = method.model_dump(mode="json", exclude={"train"})
        for dataset in self.plan.datasets:
            contract = method.contract(scale, dataset.domain)
            # Exact tiling gives the same result at any tile size.
            tile = experiment.tile if contract.tiling == "blended" else None
            draw = seed if method.facts.stochastic else 0
            for source in dataset.select(experiment.split, scale):
                pair = self.plan.pairs[source]
                key = key_of(method.facts.name, settings, parts, pair, tile, draw, code)
                title = f"{variant.label} on {source.name}"
                task = Predict(key, title, recipe, dataset.domain, draw, parts, pair, experiment.tile)
                self.plan.predict.setdefault(key, task)
                self._add_scores(source, pair, key)
                self.plan.cases.append(Case(dataset, source, variant, seed, pair, key, " + ".join(trained_on)))

    def _add_part(
        self,
        variant: Variant,
        recipe: Recipe,
        name: str,
        spec: PartSpec,
        seed: int,
        earlier: dict[str, str],
        data: list[Dataset],
    ) -> str:
        def pairs(split: Split) -> tuple[str, ...]:
            return tuple(self.plan.pairs[source] for dataset in data for source in dataset.select(split, spec.scale))

        # Sorted, so that neither names nor the order of --data change the weights.
        training = tuple(sorted(pairs("train")))
        seed = seed if spec.train else 0
        settings = key_of(spec, seed, training, [earlier[parent] for parent in spec.starts_from])
        key = f"{settings}-{code_key(*_TRAINING, _module(spec.implementation), *spec.sources)[:8]}"
        method = variant.method.facts.name
        folder = self.store.folder("parts", key)
        older = list(folder.parent.glob(f"{settings}-*/record.json")) if method in self.reuse_stale else []
        if older and folder / "record.json" not in older:
            key = max(older, key=lambda path: path.stat().st_mtime).parent.name
            self.plan.stale.add(key)
        ancestors = {n: k for parent in spec.starts_from for n, k in self.plan.train[earlier[parent]].parts.items()}
        title = f"{method} {name} ({spec.label or variant.name}, x{spec.scale}, seed {seed})"
        task = Train(
            key,
            title,
            recipe,
            name,
            seed,
            ancestors | {name: key},
            training,
            pairs("validation"),
            spec.starts_from,
            spec.needs,
        )
        self.plan.train.setdefault(key, task)
        return key

    def _add_scores(self, source: Source, pair: str, prediction: str) -> None:
        experiment = self.plan.config.experiment
        protocol = PROTOCOLS[experiment.protocol]
        task = Score(f"score-{pair}", source.name, pair, source.scale, protocol.name, {})
        self.plan.score.setdefault(pair, task).records[prediction] = {
            metric: key_of(
                prediction, protocol.fingerprint, metric, code_key("benchmark.running.scoring", METRICS[metric].module)
            )
            for metric in experiment.metrics
        }


def _module(implementation: str) -> str:
    return implementation.partition(":")[0]
