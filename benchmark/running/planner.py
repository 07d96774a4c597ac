"""From a config to keyed tasks. Planning reads no pixels and imports no torch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchmark.config.experiment import MAIN
from benchmark.config.loading import Config, Variant
from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.training_sets import UNTRAINED, TrainingSet, by_sensor, together
from benchmark.running import keys
from benchmark.running.data import find_datasets, plan_data
from benchmark.running.part_planner import PartPlanner, validated_part
from benchmark.running.plan import RGB_UNDER_RAW, Case, Plan
from benchmark.running.starts import find_start
from benchmark.stages.dependencies import Code
from benchmark.stages.external import find_predictions
from benchmark.stages.tasks import Import, MethodAtScale, Predict, Score
from benchmark.store import Store
from methods.exported import parts_of
from methods.facts import Method, PartSpec
from methods.provenance.code import outdated
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.files import is_raw
from zoomkit.settings import Settings


def make_plan(
    config: Config,
    store: Store,
    reuse_stale: tuple[str, ...] = (),
    dry: bool = False,
    devices: int = 1,
    wandb: str = "disabled",
) -> Plan:
    experiment, names = config.experiment, dict.fromkeys(variant.method.facts.name for variant in config.variants)
    if strange := [name for name in reuse_stale if name not in names]:
        raise UserError(f"--reuse-stale: {unknown('method', strange[0], names)}")
    plan = Plan(config, plan_data(find_datasets(config, store), store, dry))
    planner = _Planner(plan, store, reuse_stale, dry, devices, wandb)
    for scale in experiment.scales:
        for variant in config.variants:
            for seed in range(experiment.grid_seeds if variant.cell else experiment.seeds):
                planner.add(variant, scale, seed)
    if not plan.cases and all(variant.only_on for variant in config.variants):
        raise UserError(f"these rows run only on {config.variants[0].only_on} data: choose other methods or --data.")
    if not plan.cases:
        raise UserError(f"the data has no {experiment.split} scenes: add scenes, or score another split.")
    if not plan.predict:
        raise UserError(f"no row can run, because {plan.cases[0].reason}: change the rows, scales or data.")
    tested = {(case.dataset.title, case.source.sensor) for case in plan.cases}
    if experiment.train_on == "sensor" and len(tested) < 2 and not experiment.train_data:
        raise UserError(f"a transfer needs two sensors, and the data has only {tested.pop()[1]}: add another --data.")
    needed = {case.pair for case in plan.cases}.union(
        *(task.training + task.validation for task in plan.train.values())
    )
    plan.data.tasks = {key: task for key, task in plan.data.tasks.items() if key in needed}
    return plan


@dataclass
class _Planner:
    plan: Plan
    store: Store
    reuse_stale: tuple[str, ...]
    dry: bool
    devices: int
    wandb: str

    def __post_init__(self) -> None:
        self.digest = cache(lambda path: self.store.digest(path, not self.dry))
        self.codes: dict[str, Code] = {}
        self.named_code: dict[str, tuple[str, ...]] = {}
        config, is_simulated = self.plan.config, any(dataset.simulated for dataset in self.plan.data.datasets)
        tags = (config.profile, "simulated") if is_simulated else (config.profile,)
        destination = config.experiment.tracking.destination(self.store.out, self.wandb, config.name, tags)
        # Offline, nobody can watch, so a part is logged with the results.
        live = destination if self.wandb == "online" else None
        self.parts = PartPlanner(self.plan, self.digest, self._code, self.reuse_stale, self.devices, live)

    def add(self, variant: Variant, scale: int, seed: int) -> None:
        method, experiment = variant.method, self.plan.config.experiment
        start = find_start(variant, scale, seed, self.store.out / self.plan.config.name)
        specs = {} if variant.refusal(scale) else parts_of(method, scale, variant.exported, start)
        if start:
            self.plan.starts[variant.title, scale, seed] = start
        if len(experiment.scales) > 1 and method.blind_to_scale():
            raise UserError(
                f"{variant.label}'s weights do not show their scale: write `weights: {{4: FILE}}`, or run one scale."
            )
        at_scale = MethodAtScale(variant.reference, method.model_dump(mode="json"), scale, variant.exported, start)
        for dataset in self.plan.data.datasets:
            if not (tested := self._tested(variant, dataset, scale)):
                continue
            training_sets = list(self._training_sets(specs, scale))
            reason = self.plan.refusal(variant, dataset, scale)
            if reason or not training_sets:
                reason = reason or "no dataset has training pairs for the method"
                self.plan.cases += [
                    Case(dataset, s, variant, seed, self.plan.data.keys[s], reason=reason) for s in tested
                ]
                continue
            folder = method.elsewhere()
            files = find_predictions(folder, dataset, tested) if folder else {}
            for training_set in training_sets:
                seen = {*training_set.training, *training_set.validation} if experiment.split == "test" else set()
                if not (unseen := [source for source in tested if source not in seen]):
                    continue
                parts: dict[str, str] = {}
                for name in sorted(specs, key=lambda name: name == validated_part(specs)):
                    parts[name] = self.parts.add(variant, at_scale, specs, name, seed, parts, training_set)
                parts = {name: parts[name] for name in specs}
                code = None if folder else self._inference_code(variant, specs, scale, dataset)
                for source in unseen:
                    case = Case(dataset, source, variant, seed, self.plan.data.keys[source], training_set, parts)
                    self._add_case(
                        case, self._prediction(case, at_scale, code) if code else self._import(case, files[source])
                    )

    def _tested(self, variant: Variant, dataset: Dataset, scale: int) -> list[Source]:
        experiment = self.plan.config.experiment
        tested = dataset.select(experiment.split, scale)
        if variant.only_on not in (None, dataset.domain):
            return []
        if not variant.tables or MAIN in variant.tables:
            return tested
        if not dataset.has_targets:  # Side tables ablate, which takes a target.
            return []
        scenes = self.plan.side_scenes(dataset)
        return [source for source in tested if not scenes or source.scene in scenes]

    def _training_sets(self, specs: dict[str, PartSpec], scale: int) -> Iterator[TrainingSet]:
        domains = [domain for spec in specs.values() if spec.train for domain in (spec.domain_in, spec.domain_out)]
        usable = [dataset for dataset in self.plan.data.datasets if not dataset.refusal(*domains)]
        needs_targets = any(spec.train and spec.pairs != "tele" for spec in specs.values())
        if not domains:
            yield UNTRAINED
            return
        by_sensors = self.plan.config.experiment.train_on == "sensor"
        candidates = by_sensor(usable, scale) if by_sensors else [together(usable, scale)]
        for training_set in candidates:
            if any(source.builder.has_target or not needs_targets for source in training_set.training):
                yield training_set

    def _code(self, key: str, method: Method, settings: Settings, implementations: list[str]) -> Code:
        if key not in self.codes:
            values = keys.settings_values(settings, self.digest)
            self.codes[key] = code = Code.of(key, method, settings, values, implementations)
            if edited := outdated(code.expected.files):
                raise UserError(
                    f"{edited[0]} has changed since this Python imported it: reload its module, or restart Python."
                )
        # Keys hold no folders, so two rows' files of one name would pass for each other.
        if (first := self.named_code.setdefault(key, method.named_code())) != method.named_code():
            ours, theirs = next(each for each in zip(first, method.named_code(), strict=True) if each[0] != each[1])
            raise UserError(f"{ours} and {theirs} have one name: rename one file.")
        return self.codes[key]

    def _inference_code(self, variant: Variant, specs: dict[str, PartSpec], scale: int, dataset: Dataset) -> Code:
        method = variant.method
        key = keys.method_key(method, scale, method.contract(scale, dataset.domain), self.digest)
        return self._code(
            key, method, method, [method.facts.implementation, *(s.implementation for s in specs.values())]
        )

    def _prediction(self, case: Case, at_scale: MethodAtScale, code: Code) -> Predict:
        method = case.variant.method
        seed = case.seed if method.fits_each_image() else 0
        return Predict(
            keys.prediction_key(code.key, case.parts, case.pair, seed),
            f"{case.variant.label} on {case.source.name}",
            method=at_scale,
            code=code,
            seed=seed,
            needs=method.backbones(),
            parts=case.parts,
            data=case.dataset.domain,
            pair=case.pair,
            tile=self.plan.config.experiment.tile,
        )

    def _import(self, case: Case, file: Path) -> Import:
        title = f"{case.variant.label} on {case.source.name}"
        return Import(keys.import_key(self.digest(file), case.pair), title, file, case.pair, case.source.scale)

    def _add_case(self, case: Case, task: Predict | Import) -> None:
        experiment, protocol = self.plan.config.experiment, self.plan.protocol(case.dataset)
        if isinstance(task, Import) and not protocol.renders and not is_raw(task.file):
            self.plan.cases.append(replace(case, reason=RGB_UNDER_RAW))
            return
        if isinstance(task, Predict) and experiment.costs:
            self.plan.measure.setdefault((case.variant.title, case.source.scale), []).append(task.key)
        self.plan.predict.setdefault(task.key, task)
        self.plan.cases.append(replace(case, prediction=task.key))
        self._add_scores(case, task.key, protocol.name, self.plan.metrics(case.dataset, case.variant))
        if experiment.tone_check and protocol.name == "rgb" and case.dataset.has_targets:
            self._add_scores(case, task.key, "rgb-matched", ("psnr",))

    def _add_scores(self, case: Case, prediction: str, protocol: str, metrics: tuple[str, ...]) -> None:
        for region in case.dataset.regions:
            key, source = keys.scoring_key(case.pair, protocol, region), case.source
            task = self.plan.score.setdefault(key, Score(key, source.name, case.pair, source.scale, protocol, region))
            task.metrics.update({name: self.plan.known_metrics[name] for name in metrics})
            # A cell of the grid may share its prediction with a row that has more metrics.
            task.predictions[prediction] = tuple(dict.fromkeys((*task.predictions.get(prediction, ()), *metrics)))
