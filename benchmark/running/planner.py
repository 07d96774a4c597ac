"""From a config to keyed tasks. Planning reads no pixels and imports no torch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchmark.datasets.dataset import Dataset, Source
from benchmark.running.config import Config, Variant
from benchmark.running.data import find_datasets, plan_data
from benchmark.running.exchange import find_predictions
from benchmark.running.experiment import MAIN
from benchmark.running.keys import by_content, part_code, prediction_code, score_key
from benchmark.running.lessons import Lesson, by_sensor, together
from benchmark.running.plan import Case, Plan
from benchmark.running.tasks import Import, Measure, Predict, Recipe, Score, Train
from benchmark.scoring.protocols import PROTOCOLS, Protocol
from benchmark.store import Store, code_key, key_of
from methods.facts import PartSpec
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_raw


def make_plan(
    config: Config, store: Store, reuse_stale: tuple[str, ...] = (), dry: bool = False, devices: int = 1
) -> Plan:
    experiment = config.experiment
    plan = Plan(config, plan_data(find_datasets(config, store), store, dry))
    planner = _Planner(plan, store, reuse_stale, dry, devices)
    for scale in experiment.scales:
        for variant in config.variants:
            for seed in range(experiment.seeds):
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

    def __post_init__(self) -> None:
        self.digest = cache(lambda path: self.store.digest(path, not self.dry))
        self.identity = cache(self.plan.data.identity)

    def add(self, variant: Variant, scale: int, seed: int) -> None:
        method, experiment = variant.method, self.plan.config.experiment
        specs = {} if method.refusal(scale) else method.parts(scale)
        if len(experiment.scales) > 1 and method.blind_to_scale():
            raise UserError(
                f"{variant.label}'s weights do not show their scale: write `weights: {{4: FILE}}`, or run one scale."
            )
        recipe = Recipe(variant.reference, method.model_dump(mode="json"), scale)
        for dataset in self.plan.data.datasets:
            tested = dataset.select(experiment.split, scale)
            if variant.tables and MAIN not in variant.tables and experiment.side_scenes:
                tested = [s for s in tested if s.scene in self.plan.side_scenes(dataset)]
            if variant.tables and MAIN not in variant.tables and not dataset.has_targets:
                continue  # side tables ablate, which takes a target
            if not tested or variant.only_on not in (None, dataset.domain):
                continue
            lessons = list(self._lessons(specs, scale))
            reason = self._refusal(variant, dataset, scale) or (
                "no dataset has training pairs for the method" * (not lessons)
            )
            if reason:
                self.plan.cases += [
                    Case(dataset, s, variant, seed, self.plan.data.keys[s], reason=reason) for s in tested
                ]
                continue
            folder = method.elsewhere()
            files = find_predictions(folder, dataset, tested) if folder else {}
            for lesson in lessons:
                taught = {*lesson.training, *lesson.validation} if experiment.split == "test" else set()
                parts: dict[str, str] = {}
                for source in (source for source in tested if source not in taught):
                    for name in (name for name in specs if name not in parts):
                        parts[name] = self._add_part(variant, recipe, name, specs[name], seed, parts, lesson)
                    case = Case(dataset, source, variant, seed, self.plan.data.keys[source], lesson.title, parts)
                    self._add_case(case, recipe, files.get(source))

    def _lessons(self, specs: dict[str, PartSpec], scale: int) -> Iterator[Lesson]:
        domains = [domain for spec in specs.values() if spec.train for domain in (spec.domain_in, spec.domain_out)]
        usable = [dataset for dataset in self.plan.data.datasets if not dataset.refusal(*domains)]
        needs_targets = any(spec.train and spec.pairs != "tele" for spec in specs.values())
        if not domains:
            yield Lesson("", (), ())
            return
        by_sensors = self.plan.config.experiment.train_on == "sensor"
        for lesson in by_sensor(usable, scale) if by_sensors else [together(usable, scale)]:
            if any(source.maker.has_target or not needs_targets for source in lesson.training):
                yield lesson

    def _refusal(self, variant: Variant, dataset: Dataset, scale: int) -> str:
        protocol, contract = self.plan.protocol(dataset), variant.method.contract(scale, dataset.domain)
        if dataset.refusal("rgb" if protocol.renders else "raw"):
            other = "raw" if protocol.renders else "rgb"
            raise UserError(f"{dataset.name} cannot be scored under {protocol.name}: pass --protocol={other}.")
        cell = 2 if contract.domain_in == "raw" else 1
        if variant.method.train.patch % (step := contract.multiple * cell):
            raise UserError(f"{variant.label} at x{scale} needs a multiple of {step} pixels: change train.patch.")
        return (
            variant.method.refusal(scale)
            or "the method needs a tele view, and the data has none" * (contract.tele and not dataset.tele)
            or dataset.refusal(contract.domain_in, contract.domain_out)
            or "the method gives RGB, and the protocol compares RAW"
            * (contract.domain_out == "rgb" and not protocol.renders)
        )

    def _add_part(
        self,
        variant: Variant,
        recipe: Recipe,
        name: str,
        spec: PartSpec,
        seed: int,
        earlier: dict[str, str],
        lesson: Lesson,
    ) -> str:
        if spec.weights and spec.weights.is_dir():
            raise UserError(f"{spec.weights} is a folder: give the checkpoint file.")
        training, validation = (
            self._pairs_for(spec, sources) if spec.train else () for sources in (lesson.training, lesson.validation)
        )
        seed = seed if spec.train else 0
        settings = key_of(
            by_content(spec, self.digest, without="inference"),
            seed,
            training,
            [earlier[parent] for parent in spec.starts_from],
        )
        key = f"{settings}-{part_code(spec)}"
        method = variant.method.facts.name
        folder = self.store.folder("parts", key)
        older = list(folder.parent.glob(f"{settings}-*/record.json")) if method in self.reuse_stale else []
        if older and folder / "record.json" not in older:
            key = max(older, key=lambda path: path.stat().st_mtime).parent.name
            self.plan.stale.add(key)
        specs = variant.method.parts(spec.scale)
        family = {each: earlier[each] for each in earlier if each in _ancestors(specs, name)}
        where = f", {lesson.title}" if self.plan.config.experiment.train_on == "sensor" and spec.train else ""
        title = f"{method} {name} ({spec.label or variant.name}, x{spec.scale}, seed {seed}{where})"
        if spec.train and spec.train.batch % self.devices:
            raise UserError(
                f"{title} has a batch of {spec.train.batch}, which {self.devices} devices cannot share: change one."
            )
        rest = (
            spec.needs,
            spec.train.patch if spec.train else None,
            self.devices,
            self.plan.config.experiment.checkpoint_seconds,
        )
        task = Train(key, title, recipe, name, seed, family | {name: key}, training, validation, *rest)
        self.plan.train.setdefault(key, task)
        return key

    def _pairs_for(self, spec: PartSpec, sources: tuple[Source, ...]) -> tuple[str, ...]:
        """In an order that no name, order of --data or change of code affects, so that neither do they the weights."""
        data = self.plan.data
        usable = (source for source in sources if spec.pairs == "tele" or source.maker.has_target)
        return tuple(data.keys[source] for source in sorted(usable, key=self.identity))

    def _add_case(self, case: Case, recipe: Recipe, file: Path | None) -> None:
        title, protocol = f"{case.variant.label} on {case.source.name}", self.plan.protocol(case.dataset)
        task: Predict | Import
        if file and not protocol.renders and not is_raw(file):
            self.plan.cases.append(replace(case, reason="the method gives RGB, and the protocol compares RAW"))
            return
        if file:
            key = key_of(self.digest(file), case.pair, code_key("benchmark.running.exchange", "zoomkit.imaging"))
            task = Import(key, title, file, case.pair, recipe.scale)
        else:
            task = self._prediction(case, recipe, title)
            if self.plan.config.experiment.costs:
                key = key_of(task.key, task.tile, code_key("benchmark.running.costs"))
                choices = self.plan.measure.setdefault((case.variant.title, recipe.scale), [])
                choices.append(Measure(key, case.variant.label, task))
        self.plan.predict.setdefault(task.key, task)
        self.plan.cases.append(case := replace(case, prediction=task.key))
        self._add_scores(case, protocol, self.plan.metrics(case.dataset))
        if self.plan.config.experiment.tone_check and protocol.name == "rgb" and case.dataset.has_targets:
            self._add_scores(case, PROTOCOLS["rgb-matched"], ("psnr",))

    def _prediction(self, case: Case, recipe: Recipe, title: str) -> Predict:
        method, tile = case.variant.method, self.plan.config.experiment.tile
        # Exact tiling gives the same result at any tile size.
        blended = method.contract(recipe.scale, case.dataset.domain).tiling == "blended"
        seed = case.seed if method.fits_each_image() else 0
        settings = by_content(method, self.digest, without="train")
        code = prediction_code(method, recipe.scale)
        key = key_of(method.facts.name, settings, case.parts, case.pair, tile if blended else None, seed, code)
        return Predict(key, title, recipe, case.dataset.domain, seed, case.parts, case.pair, tile, method.backbones())

    def _add_scores(self, case: Case, protocol: Protocol, metrics: tuple[str, ...]) -> None:
        assert case.prediction is not None
        for region in case.dataset.regions:
            key, source = f"{case.pair}-{protocol.name}-{region}", case.source
            task = self.plan.score.setdefault(
                key, Score(key, source.name, case.pair, source.scale, protocol.name, region, {})
            )
            task.records[case.prediction] = {m: score_key(case.prediction, protocol, region, m) for m in metrics}


def _ancestors(specs: dict[str, PartSpec], name: str) -> set[str]:
    return {each for parent in specs[name].starts_from for each in (parent, *_ancestors(specs, parent))}
