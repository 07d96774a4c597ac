"""From a config to keyed tasks. Planning reads no pixels and imports no torch."""

from dataclasses import dataclass, field, replace

from benchmark.datasets.dataset import Dataset, Source, Split
from benchmark.running.config import Config, Variant
from benchmark.running.data import Data, find_datasets, plan_data
from benchmark.running.tasks import Predict, Recipe, Score, Train
from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.protocols import PROTOCOLS, Protocol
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
    data: Data
    train: dict[str, Train] = field(default_factory=dict)
    predict: dict[str, Predict] = field(default_factory=dict)
    score: dict[str, Score] = field(default_factory=dict)  # by pair and protocol
    cases: list[Case] = field(default_factory=list)
    stale: set[str] = field(default_factory=set)  # parts reused across a change of code

    def protocol(self, dataset: Dataset) -> Protocol:
        return PROTOCOLS[self.config.experiment.protocol or ("rgb" if dataset.renderable else "raw")]

    def scoring(self, case: Case) -> Score:
        return self.score[f"{case.pair}-{self.protocol(case.dataset).name}"]


def make_plan(config: Config, store: Store, reuse_stale: tuple[str, ...] = (), dry: bool = False) -> Plan:
    experiment = config.experiment
    plan = Plan(config, plan_data(find_datasets(experiment, store), store, dry))
    for dataset in plan.data.datasets:
        protocol = plan.protocol(dataset)
        if dataset.refusal("rgb" if protocol.renders else "raw"):
            other = "raw" if protocol.renders else "rgb"
            raise UserError(f"{dataset.name} cannot be scored under {protocol.name}: pass --protocol={other}.")
    planner = _Planner(plan, store, reuse_stale)
    for scale in experiment.scales:
        for variant in config.variants:
            for seed in range(experiment.seeds):
                planner.add(variant, scale, seed)
    if not plan.cases:
        raise UserError(f"the data has no {experiment.split} scenes: add scenes, or score another split.")
    if not plan.predict:
        raise UserError(f"no row can run, because {plan.cases[0].reason}: change the rows or the data.")
    return plan


@dataclass
class _Planner:
    plan: Plan
    store: Store
    reuse_stale: tuple[str, ...]

    def add(self, variant: Variant, scale: int, seed: int) -> None:
        method, experiment, datasets = variant.method, self.plan.config.experiment, self.plan.data.datasets
        if scale not in method.facts.scales:
            scales = ", ".join(map(str, method.facts.scales))
            raise UserError(f"{method.facts.name} has no x{scale}: set scales to some of {scales}.")
        specs = method.parts(scale)
        teachers = {
            name: [d for d in datasets if d.select("train", scale) and not d.refusal(spec.domain_in, spec.domain_out)]
            for name, spec in specs.items()
            if spec.train
        }
        train_data = " + ".join(dict.fromkeys(dataset.title for usable in teachers.values() for dataset in usable))
        recipe = Recipe(variant.reference, method.model_dump(mode="json"), scale)
        for dataset in datasets:
            contract, sources = method.contract(scale, dataset.domain), dataset.select(experiment.split, scale)
            reason = dataset.refusal(contract.domain_in, contract.domain_out)
            if not reason and contract.domain_out == "rgb" and not self.plan.protocol(dataset).renders:
                reason = "the method gives RGB, and the protocol compares RAW"
            if not reason and not all(teachers.values()):
                reason = "no dataset has training pairs for the method"
            parts: dict[str, str] = {}
            for name, spec in specs.items() if sources and not reason else ():
                parts[name] = self._add_part(variant, recipe, name, spec, seed, parts, teachers.get(name, []))
            for source in sources:
                case = Case(dataset, source, variant, seed, self.plan.data.keys[source], reason=reason)
                if not reason:
                    case = replace(case, prediction=self._add_prediction(case, recipe, parts), train_data=train_data)
                    self._add_scores(case)
                self.plan.cases.append(case)

    def _add_prediction(self, case: Case, recipe: Recipe, parts: dict[str, str]) -> str:
        method, tile = case.variant.method, self.plan.config.experiment.tile
        facts = method.facts
        code = code_key(*_PREDICTING, _module(facts.implementation), type(method).__module__, *facts.sources)
        settings = {name: value for name, value in recipe.settings.items() if name != "train"}
        # Exact tiling gives the same result at any tile size.
        blended = method.contract(recipe.scale, case.dataset.domain).tiling == "blended"
        seed = case.seed if facts.stochastic else 0
        key = key_of(facts.name, settings, parts, case.pair, tile if blended else None, seed, code)
        title = f"{case.variant.label} on {case.source.name}"
        self.plan.predict.setdefault(
            key, Predict(key, title, recipe, case.dataset.domain, seed, parts, case.pair, tile)
        )
        return key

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
            return tuple(
                self.plan.data.keys[source] for dataset in data for source in dataset.select(split, spec.scale)
            )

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

    def _add_scores(self, case: Case) -> None:
        assert case.prediction is not None
        protocol = self.plan.protocol(case.dataset)
        key = f"{case.pair}-{protocol.name}"
        task = self.plan.score.setdefault(
            key, Score(key, case.source.name, case.pair, case.source.scale, protocol.name, {})
        )
        task.records[case.prediction] = {
            metric: key_of(
                case.prediction,
                protocol.fingerprint,
                metric,
                code_key("benchmark.running.scoring", METRICS[metric].module),
            )
            for metric in self.plan.config.experiment.metrics
        }


def _module(implementation: str) -> str:
    return implementation.partition(":")[0]
