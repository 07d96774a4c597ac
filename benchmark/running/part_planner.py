"""Planning the training of parts: their keys, what they wait for, and how they are validated."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmark.config.variants import Variant
from benchmark.datasets.dataset import Source
from benchmark.datasets.training_sets import TrainingSet
from benchmark.running import keys
from benchmark.running.keys import Digest
from benchmark.running.plan import Plan
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.stages.dependencies import Code
from benchmark.stages.planned import EARLIER_ROW, MethodAtScale, PlannedTraining, Validating, ValidationPair
from benchmark.store import key_of
from benchmark.system.wandb_client import Destination
from methods.facts import Method, PartSpec
from zoomkit.errors import UserError
from zoomkit.settings import Settings


@dataclass
class PartPlanner:
    plan: Plan
    digest: Digest
    code_of: Callable[[str, Method, Settings, list[str], list[str], str], Code]
    reuse_stale: tuple[str, ...]
    devices: int
    wandb: Destination | None

    def __post_init__(self) -> None:
        self._identity = self.plan.data.identities.__getitem__
        self._datasets = {source: dataset for dataset in self.plan.data.datasets for source in dataset.sources}
        self._companions: set[str] = set()  # The parts that another's validation waits for.

    def add(
        self,
        variant: Variant,
        at_scale: MethodAtScale,
        specs: dict[str, PartSpec],
        name: str,
        seed: int,
        earlier: dict[str, str],
        training_set: TrainingSet,
        earlier_row: str | None = None,
    ) -> str:
        """`earlier` has the keys of the row's parts so far, and `earlier_row` that of its start. Returns this one's."""
        # Validation never uses the ensemble, so rows with and without it share every training.
        variant = replace(variant, method=variant.method.but(self_ensemble=False))
        at_scale = replace(at_scale, settings=at_scale.settings | {"self_ensemble": False})
        spec, experiment, method = specs[name], self.plan.config.experiment, variant.method.facts.name
        if spec.weights and spec.weights.is_dir():
            raise UserError(f"{spec.weights} is a folder: give the checkpoint file.")
        training, validation = (self._usable(spec, each) for each in (training_set.training, training_set.validation))
        seed, validating = seed if spec.train else 0, self._validating(variant, specs, name, earlier, validation)
        if validating and spec.train and spec.train.keep == "best":
            code = self._choosing_code(variant.method, specs, name, validating)
            needed, parents = earlier, list(earlier.values())
        else:
            classes, given = implementations_of(specs, name), keys.given_key(spec, self.digest)
            spec_key = keys.spec_key(spec, self.digest)
            code = self.code_of(spec_key, variant.method, spec.settings, classes, callbacks_of(spec), given)
            needed = {part: key for part, key in earlier.items() if part in _ancestors(specs, name)}
            parents = [earlier[parent] for parent in spec.starts_from]
        if earlier_row:
            needed, parents = needed | {EARLIER_ROW: earlier_row}, [*parents, earlier_row]
        key = keys.training_key(code.key, seed, list(map(self._identity, training)), parents)
        where = f", {training_set.title}" if experiment.train_on == "sensor" and spec.train else ""
        title = f"{method} {name} ({spec.label or variant.variant}, x{spec.scale}, seed {seed}{where})"
        task = PlannedTraining(
            key,
            title,
            method=at_scale,
            code=code,
            seed=seed,
            needs=spec.needs,
            parts=dict(needed),
            part=name,
            training=tuple(self.plan.data.keys[source] for source in training),
            validation=tuple(self.plan.data.keys[source] for source in validation),
            patch=spec.train.patch if spec.train else None,
            devices=_devices_for(spec, self.devices),
            loaders=experiment.loaders,
            checkpoint_seconds=experiment.checkpoint_seconds,
            validating=validating,
            tracking=experiment.tracking,
            wandb=self.wandb,
            may_be_stale=method in self.reuse_stale and spec.train is not None,
        )
        self._keep(task, is_full_row=variant.variant == "full")
        self.plan.specs.setdefault(key, spec)
        return key

    def _keep(self, task: PlannedTraining, is_full_row: bool) -> None:
        """A shared part is validated as the full row, unless two parts would then wait for each other."""
        known = self.plan.train.setdefault(task.key, task)
        if not task.validating or task.key in self._companions or (known.validating and not is_full_row):
            return
        if not any(self.plan.train[other].validating for other in task.validating.others.values()):
            self.plan.train[task.key] = task

    def _choosing_code(self, method: Method, specs: dict[str, PartSpec], name: str, validating: Validating) -> Code:
        """With `keep: best`, the whole method and the scenes and rules of validation decide the weights too."""
        spec = specs[name]
        contract, metric = method.contract(spec.scale, spec.domain_in), validating.metric
        inference = keys.method_key(method, spec.scale, contract, self.digest)
        scenes = [(pair.key, PROTOCOLS[pair.protocol].fingerprint, pair.region) for pair in validating.pairs]
        rules = scenes, metric.name, validating.tile, keys.harness_key([metric])
        key = key_of(keys.spec_key(spec, self.digest), inference, *rules)
        given = keys.given_key(spec, self.digest, (rules, contract, spec.train and spec.train.validate_every))
        classes = [method.facts.implementation, *(part.implementation for part in specs.values())]
        return self.code_of(key, method, method, classes, callbacks_of(spec), given)

    def _validating(
        self, variant: Variant, specs: dict[str, PartSpec], name: str, others: dict[str, str], sources: list[Source]
    ) -> Validating | None:
        train, experiment = specs[name].train, self.plan.config.experiment
        if not train or name != validated_part(specs) or train.validate_every == 0:
            return None
        if variant.method.fits_each_image() and not train.validate_every and train.keep == "last":
            return None  # Each image would take a training of its own.
        pairs = []
        for source in sources:
            dataset = self._datasets[source]
            if source.builder.has_target and not self.plan.refusal(variant, dataset, source.scale):
                protocol = self.plan.protocol(dataset).name
                pairs.append(ValidationPair(self.plan.data.keys[source], source.name, protocol, dataset.regions[0]))
        if train.keep == "best" and not pairs:
            raise UserError(
                f"`keep: best` needs validation scenes with targets, and {variant.label} has none: add some."
            )
        self._companions.update(others.values())
        chooses = train.keep == "best" or experiment.split == "validation"
        metric = self.plan.first_metric if chooses else self.plan.known_metrics["psnr"]
        return Validating(tuple(pairs), metric, experiment.tile, dict(others))

    def _usable(self, spec: PartSpec, sources: tuple[Source, ...]) -> list[Source]:
        """The order affects the weights, so they are sorted by content, which no renaming or edit of code changes."""
        usable = (source for source in sources if spec.train and (spec.target_view or source.builder.has_target))
        return sorted(usable, key=self._identity)


def _devices_for(spec: PartSpec, offered: int) -> int:
    """Returns the most that can take equal shares of its batch."""
    return max(count for count in range(1, offered + 1) if spec.train.batch % count == 0) if spec.train else 1


def notes_on_devices(plan: Plan, offered: int) -> list[str]:
    """Returns a sentence for each method that has a part which cannot use them all."""
    notes = [
        f"{task.method.name} trains on {task.devices} of the {offered} devices, "
        f"since they must share its batch of {train.batch} equally."
        for key, task in plan.train.items()
        if (train := plan.specs[key].train) and task.devices < offered
    ]
    return list(dict.fromkeys(notes))


def validated_part(specs: dict[str, PartSpec]) -> str | None:
    """The part that is trained last, and so can be scored as it trains: the longest of those that none starts from."""
    parents = {parent for spec in specs.values() for parent in spec.starts_from}
    steps = {
        name: spec.train.steps for name, spec in specs.items() if spec.train and spec.inference and name not in parents
    }
    return max(steps, key=steps.__getitem__, default=None)


def implementations_of(specs: dict[str, PartSpec], name: str) -> list[str]:
    """The classes that training this part builds."""
    return [spec.implementation for part, spec in specs.items() if part == name or part in _ancestors(specs, name)]


def callbacks_of(spec: PartSpec) -> list[str]:
    return [callback.name for callback in spec.train.callbacks] if spec.train else []


def _ancestors(specs: dict[str, PartSpec], name: str) -> set[str]:
    return {each for parent in specs[name].starts_from for each in (parent, *_ancestors(specs, parent))}
