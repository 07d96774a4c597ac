"""From a config to keyed tasks. Planning reads no pixels, and imports torch only with the user's own code."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchmark.config.experiment import MAIN
from benchmark.config.loading import Config
from benchmark.config.paths import telling_folders
from benchmark.config.rows.row_starts import earlier_row
from benchmark.config.variants import AnyVariant, ExternalVariant, Variant
from benchmark.datasets.dataset import Dataset, Source
from benchmark.datasets.training_sets import UNTRAINED, TrainingSet, by_sensor, together
from benchmark.running import keys
from benchmark.running.data import find_datasets, plan_data
from benchmark.running.degrading import fitted_to
from benchmark.running.part_planner import PartPlanner, validated_part
from benchmark.running.plan import RGB_UNDER_RAW, Case, Plan
from benchmark.running.starts import find_start
from benchmark.scoring.catalogue import METRICS, USUAL_WITHOUT_TARGETS, Metric
from benchmark.scoring.files.finding import find_metrics, metric_name
from benchmark.scoring.files.result_folders import NoResults
from benchmark.scoring.protocols import PROTOCOLS, say_other_models
from benchmark.stages.dependencies import Code, Imports
from benchmark.stages.external import find_predictions
from benchmark.stages.planned import MethodAtScale, PlannedPrediction, PlannedScoring
from benchmark.stages.replay.metrics import replayed
from benchmark.stages.tasks import Import, Prepare
from benchmark.store import Store, key_of
from benchmark.store.downloads import fetch
from methods.catalogue import repository_of
from methods.exported import parts_of
from methods.facts import Method, PartSpec
from methods.provenance.code import outdated
from methods.provenance.scripts import give_arguments
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.files import is_raw
from zoomkit.imaging.metadata import revised
from zoomkit.settings import Settings

_NO_RESULTS = "its folder has no results for this data and scale"


def make_plan(
    config: Config,
    store: Store,
    reuse_stale: tuple[str, ...] = (),
    dry: bool = False,
    devices: int = 1,
    wandb: str = "disabled",
    on_scored_pairs: Callable[[Sequence[Prepare]], None] | None = None,
) -> Plan:
    """`on_scored_pairs` is given the pairs of the scored split before any network's code is imported."""
    experiment, names = config.experiment, dict.fromkeys(variant.method_name for variant in config.variants)
    if strange := [name for name in reuse_stale if name not in names]:
        raise UserError(f"--reuse-stale: {unknown('method', strange[0], names)}")
    for reference, argv in _command_lines(config):  # A metric's file may import the module that parses one.
        give_arguments(repository_of(reference), argv)
    data = plan_data(find_datasets(config, store, dry), store, dry)
    if on_scored_pairs:
        on_scored_pairs([data.tasks[key] for source, key in data.keys.items() if source.split == experiment.split])
    metrics = _find_metrics(config)
    for bundle in config.published_files:
        fetch(bundle)
    config = fitted_to(data.datasets, config)
    imports = _imports(config, metrics.values())
    imports.load()
    plan = Plan(config, data, {name: replayed(metric, store, dry) for name, metric in metrics.items()})
    planner = _Planner(plan, store, imports, reuse_stale, dry, devices, wandb)
    for scale in experiment.scales:
        for variant in config.variants:
            for seed in range(experiment.grid_seeds if variant.cell else experiment.seeds):
                if isinstance(variant, ExternalVariant):
                    planner.add_external(variant, scale, seed)
                elif not variant.lacks_seed(scale, seed):
                    planner.add(variant, scale, seed)
    for row, error in planner.without_results.items():  # A folder that has nothing at all is a mistake.
        if all(case.reason == _NO_RESULTS for case in plan.cases if case.variant.full_name == row):
            raise error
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


def _find_metrics(config: Config) -> dict[str, Metric]:
    experiment = config.experiment
    # Validation and the check of tone use PSNR, whatever the tables show.
    metrics = {name: METRICS[name] for name in ("psnr", USUAL_WITHOUT_TARGETS)}
    metrics |= find_metrics((*experiment.metrics, *experiment.named_without_targets))
    for name in map(metric_name, experiment.no_reference):
        if metrics[name].needs_target:
            raise UserError(f"{name} needs a target: move it from no_reference to metrics.")
    if experiment.protocol:
        say_other_models(PROTOCOLS[experiment.protocol], experiment.metrics)
    return metrics


def _command_lines(config: Config) -> tuple[tuple[str, tuple[str, ...]], ...]:
    return tuple(dict.fromkeys(each for variant in config.run_here for each in variant.method.command_lines().items()))


def _imports(config: Config, metrics: Iterable[Metric]) -> Imports:
    methods = [variant.method for variant in config.run_here]
    plug_ins = [
        *(metric.source for metric in metrics if metric.is_users),
        *(callback.name for method in methods for callback in method.train.callbacks),
        *(logger.name for logger in config.experiment.tracking.loggers),
    ]
    return Imports(
        methods=tuple(dict.fromkeys(variant.reference for variant in config.run_here)),
        plug_ins=tuple(dict.fromkeys(plug_ins)),
        networks=tuple(dict.fromkeys(name for method in methods for name in method.named_code())),
        arguments=_command_lines(config),
    )


@dataclass
class _Planner:
    plan: Plan
    store: Store
    imports: Imports
    reuse_stale: tuple[str, ...]
    dry: bool
    devices: int
    wandb: str

    def __post_init__(self) -> None:
        self.digest = cache(lambda path: self.store.digest(path, not self.dry))
        self.codes: dict[str, Code] = {}
        self.without_results: dict[str, NoResults] = {}  # By row, for the first dataset that its folder lacks.
        self.folders = telling_folders(self.imports.networks)
        config, is_simulated = self.plan.config, any(dataset.simulated for dataset in self.plan.data.datasets)
        tags = (config.profile, "simulated") if is_simulated else (config.profile,)
        destination = config.experiment.tracking.destination(self.store.out, self.wandb, config.name, tags)
        # Offline, nobody can watch, so a part is logged with the results.
        live = destination if self.wandb == "online" else None
        self.parts = PartPlanner(self.plan, self.digest, self._code, self.reuse_stale, self.devices, live)

    def add(self, variant: Variant, scale: int, seed: int) -> None:
        method, experiment = variant.method, self.plan.config.experiment
        at_scale, specs = self._at_scale(variant, scale, seed)
        if at_scale.start:
            self.plan.starts[variant.full_name, scale, seed] = at_scale.start
        training_sets = list(self._training_sets(specs, scale))
        for dataset, tested in self._tested(variant, scale):
            reason = self.plan.refusal(variant, dataset, scale)
            if not reason and not training_sets and experiment.train_data:
                raise UserError(
                    f"train_data has no pairs at x{scale} that {variant.label} can train on: "
                    "give it some, or leave that row out with --methods."
                )
            if reason or not training_sets:
                reason = reason or "no dataset has training pairs for the method"
                self.plan.cases += [
                    replace(self._case(dataset, source, variant, seed), reason=reason) for source in tested
                ]
                continue
            for training_set in training_sets:
                seen = {*training_set.training, *training_set.validation} if experiment.split == "test" else set()
                if not (unseen := [source for source in tested if source not in seen]):
                    continue
                parts = self._add_parts(variant, at_scale, specs, seed, training_set)
                code = self._inference_code(method, specs, scale, dataset)
                for source in unseen:
                    case = replace(self._case(dataset, source, variant, seed), training_set=training_set, parts=parts)
                    self._add_case(case, self._prediction(case, method, at_scale, code))

    def _at_scale(self, variant: Variant, scale: int, seed: int) -> tuple[MethodAtScale, dict[str, PartSpec]]:
        """A row that starts from another has that one's start too, which sizes its network and has seen pictures."""
        method, first = variant.method, variant
        while earlier := earlier_row(first, self.plan.config.variants):
            first = earlier
        start = find_start(first, scale, seed, self.store.out / self.plan.config.name)
        if start and first is not variant:
            start = replace(start, origin=f"{start.origin} by way of {first.label}")
        exported = variant.exported_for(scale, seed)
        specs = {} if variant.refusal(scale) else parts_of(method, scale, exported, start)
        at_scale = MethodAtScale(
            name=method.facts.name,
            title=method.shown_title(),
            reference=variant.reference,
            settings=method.model_dump(mode="json"),
            scale=scale,
            imports=self.imports,
            exported=exported,
            start=start,
        )
        return at_scale, specs

    def _add_parts(
        self,
        variant: Variant,
        at_scale: MethodAtScale,
        specs: dict[str, PartSpec],
        seed: int,
        training_set: TrainingSet,
    ) -> dict[str, str]:
        """Plans a row's trainings, after that of any row from which it starts. Returns their keys by name."""
        start = None
        if earlier := earlier_row(variant, self.plan.config.variants):
            start = self._add_parts(earlier, *self._at_scale(earlier, at_scale.scale, seed), seed, training_set)[
                "network"
            ]
        parts: dict[str, str] = {}
        for name in sorted(specs, key=lambda name: name == validated_part(specs)):
            parts[name] = self.parts.add(variant, at_scale, specs, name, seed, parts, training_set, start)
        return {name: parts[name] for name in specs}

    def add_external(self, variant: ExternalVariant, scale: int, seed: int) -> None:
        datasets: dict[Path, str] = {}
        for dataset, tested in self._tested(variant, scale):
            try:
                files = find_predictions(variant.settings.predictions, dataset, tested, self.plan.data.datasets)
            except NoResults as error:
                self.without_results.setdefault(variant.full_name, error)
                cases = (self._case(dataset, source, variant, seed) for source in tested)
                self.plan.cases += [replace(case, reason=_NO_RESULTS) for case in cases]
                continue
            for source, file in files.items():
                if (other := datasets.setdefault(file, dataset.name)) != dataset.name:
                    raise UserError(
                        f"{file} would be the prediction for both {other} and {dataset.name}: "
                        "put each dataset's in a folder of its name."
                    )
                case = self._case(dataset, source, variant, seed)
                if self.plan.protocol(dataset).renders or is_raw(file):
                    key = keys.import_key(revised(self.digest(file), file), case.pair)
                    self._add_case(case, Import(key, f"{variant.label} on {source.name}", file, case.pair, scale))
                else:
                    self.plan.cases.append(replace(case, reason=RGB_UNDER_RAW))

    def _case(self, dataset: Dataset, source: Source, variant: AnyVariant, seed: int) -> Case:
        return Case(dataset, source, variant, seed, self.plan.data.keys[source])

    def _tested(self, variant: AnyVariant, scale: int) -> Iterator[tuple[Dataset, list[Source]]]:
        """The datasets on which the row is scored, each with the pairs."""
        for dataset in self.plan.data.datasets:
            tested = dataset.select(self.plan.config.experiment.split, scale)
            if variant.tables and MAIN not in variant.tables:  # Side tables ablate, which takes a target.
                scenes = self.plan.side_scenes(dataset)
                tested = [source for source in tested if dataset.has_targets and (not scenes or source.scene in scenes)]
            if self.plan.config.experiment.train_on == "sensor" and isinstance(variant, Variant) and variant.card:
                lent = set(variant.card.lent)
                tested = [source for source in tested if self.plan.data.identities[source] not in lent]
            if tested and variant.only_on in (None, dataset.domain):
                protocol = self.plan.protocol(dataset)
                if dataset.refusal("rgb" if protocol.renders else "raw"):
                    other = "raw" if protocol.renders else "rgb"
                    raise UserError(f"{dataset.name} cannot be scored under {protocol.name}: pass --protocol={other}.")
                yield dataset, tested

    def _training_sets(self, specs: dict[str, PartSpec], scale: int) -> Iterator[TrainingSet]:
        domains = [domain for spec in specs.values() if spec.train for domain in (spec.domain_in, spec.domain_out)]
        usable = [dataset for dataset in self.plan.data.datasets if not dataset.refusal(*domains)]
        needs_targets = any(spec.train and not spec.target_view for spec in specs.values())
        if not domains:
            yield UNTRAINED
            return
        by_sensors = self.plan.config.experiment.train_on == "sensor"
        candidates = by_sensor(usable, scale) if by_sensors else [together(usable, scale)]
        for training_set in candidates:
            if any(source.builder.has_target or not needs_targets for source in training_set.training):
                yield training_set

    def _code(
        self,
        key: str,
        method: Method,
        settings: Settings,
        classes: Sequence[str],
        callbacks: Sequence[str] = (),
        given: str = "",
    ) -> Code:
        # Keys hold no folders, unless two rows' files of one name would pass for each other.
        folders = [self.folders[name] for name in method.named_code() if name in self.folders]
        key = key_of(key, folders) if folders else key
        if key not in self.codes:
            values = keys.settings_values(settings, self.digest)
            code = Code.of(key, method, settings, values, classes, callbacks, given)
            self.codes[key] = replace(code, has_namesake=bool(folders))
            if edited := outdated(code.expected.files):
                raise UserError(
                    f"{edited[0]} has changed since this Python imported it: reload its module, or restart Python."
                )
        return self.codes[key]

    def _inference_code(self, method: Method, specs: dict[str, PartSpec], scale: int, dataset: Dataset) -> Code:
        key = keys.method_key(method, scale, method.contract(scale, dataset.domain), self.digest)
        classes = [method.facts.implementation, *(spec.implementation for spec in specs.values())]
        return self._code(key, method, method, classes)

    def _prediction(self, case: Case, method: Method, at_scale: MethodAtScale, code: Code) -> PlannedPrediction:
        seed = case.seed if method.fits_each_image() else 0
        return PlannedPrediction(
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

    def _add_case(self, case: Case, task: PlannedPrediction | Import) -> None:
        experiment, protocol = self.plan.config.experiment, self.plan.protocol(case.dataset)
        if isinstance(task, PlannedPrediction) and experiment.costs:
            self.plan.measure.setdefault((case.variant.full_name, case.source.scale), []).append(task.key)
        self.plan.predict.setdefault(task.key, task)
        self.plan.cases.append(replace(case, prediction=task.key))
        self._add_scores(case, task.key, protocol.name, self.plan.metrics(case.dataset, case.variant))
        if experiment.tone_check and protocol.name == "rgb" and case.dataset.has_targets:
            self._add_scores(case, task.key, "rgb-matched", ("psnr",))

    def _add_scores(self, case: Case, prediction: str, protocol: str, metrics: tuple[str, ...]) -> None:
        for region in case.dataset.regions:
            key, source = keys.scoring_key(case.pair, protocol, region), case.source
            task = self.plan.score.setdefault(
                key, PlannedScoring(key, source.name, case.pair, source.scale, protocol, region)
            )
            task.metrics.update({name: self.plan.known_metrics[name] for name in metrics})
            # A cell of the grid may share its prediction with a row that has more metrics.
            task.predictions[prediction] = tuple(dict.fromkeys((*task.predictions.get(prediction, ()), *metrics)))
