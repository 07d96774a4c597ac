"""Finding a trained model among the kept runs, and loading it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmark.config.building import as_trained
from benchmark.config.experiment import Values
from benchmark.config.moved import relocated
from benchmark.results.manifest import Manifest, Model, VariantInfo
from benchmark.results.runs import KeptRun, find_run, runs_of, split_name
from benchmark.running import keys
from benchmark.running.part_planner import callbacks_of, implementations_of
from benchmark.stages.dependencies import Code
from benchmark.stages.parts import assemble, load_parts
from benchmark.store.records import Dependencies, MethodRecord
from benchmark.terminal import say
from methods.catalogue import find_method
from methods.facts import Method
from methods.interface import Part, Zoomer
from methods.retired.facts import retired_method
from zoomkit.errors import UserError, unknown


@dataclass(frozen=True)
class Wanted:
    method: str  # As it calls itself.
    variant: str
    scale: int
    seed: int = 0
    train_data: str | None = None


@dataclass(frozen=True)
class TrainedModel:
    run: KeptRun
    manifest: Manifest
    row: VariantInfo
    model: Model

    @property
    def description(self) -> str:
        data = f", trained on {self.model.train_data}" if self.model.train_data else ""
        given = f", from {self.row.origin}" if self.row.origin else ""
        place = f"{self.run.name} (profile {self.manifest.profile})"
        return f"{self.row.name} x{self.model.scale} of {place}, seed {self.model.seed}{data}{given}"

    @property
    def retired(self) -> type[Method] | None:
        """The retired method whose weights these are, if they are one's."""
        return retired_method(self.manifest.parts[key].record.spec.implementation for key in self.model.parts.values())

    def check_weights(self) -> None:
        for key in self.model.parts.values():
            path, store = self.run.store.folder("parts", key) / "weights.pt", self.run.store
            if not path.is_file() or store.digest(path, remember=False) != self.manifest.parts[key].record.sha256:
                raise UserError(
                    f"{path} is missing, or is not what {self.run.name} was scored with: run the experiment again."
                )

    def load(self, kind: type[Method] | None = None, settings: Values | None = None) -> Zoomer:
        """`settings` may change how it predicts, and say where its files are now."""
        self.check_weights()
        store, scale = self.run.store, self.model.scale
        record = store.get("methods", self.row.record, MethodRecord)
        kind = self.retired or kind or find_method(relocated(record.reference, store.out))
        # A setting that the method has since lost cannot be passed to it.
        had = {key: value for key, value in record.settings.items() if key in kind.model_fields}
        method = as_trained(kind, relocated(had, store.out), settings or {}, scale, self.run.name)
        specs = method.parts(scale)
        if method.start_from:  # Given weights may have decided its size, which the stored ones then do.
            specs = {name: spec.but(weights=method.start_from) for name, spec in specs.items()}
        stored = {name: key for name, key in self.model.parts.items() if name in specs}
        changes = dict.fromkeys(change for name, key in stored.items() for change in self._changes(method, name, key))
        if changes:
            say(f"{', '.join(changes)} changed after the training, so results may differ from the run's.")
        return announced(assemble(method, scale, load_parts(store, specs, stored)))

    def _changes(self, method: Method, part: str, key: str) -> list[str]:
        """Returns the code and settings of a part that differ from those which trained it."""
        store, record, specs = self.run.store, self.manifest.parts[key].record, method.parts(self.model.scale)
        then = store.read("dependencies", record.dependencies, Dependencies) if record.dependencies else None
        if not then or record.kept_step is not None or self.retired:
            return []
        spec = specs[part]
        values = keys.settings_values(spec.settings, partial(store.digest, remember=False))
        code = Code.of("", method, spec.settings, values, implementations_of(specs, part), callbacks_of(spec))
        return code.changes(then)


def announced(zoomer: Zoomer) -> Zoomer:
    """Says the departures that only the weights show, since no table will, and returns the zoomer."""
    notes = (note for part in zoomer.parts.values() if isinstance(part, Part) for note in part.found_departures)
    for note in dict.fromkeys(notes):
        say(f"{zoomer.method.facts.name}: {note}.")
    return zoomer


def find_model(path: Path, wanted: Wanted) -> TrainedModel:
    """From the run that the path numbers, or else from the newest that has such weights. Smoke runs come last."""
    problems = []
    for run in _runs_at(path):
        try:
            return model_in(run, wanted)
        except NoSuchModel as problem:
            problems.append(problem)
    raise problems[0]


def trained_scales(path: Path, method: str, variant: str) -> list[int]:
    """The scales at which `find_model` has this variant to choose from."""
    rows = (row for run in _runs_at(path) for row in run.manifest.variants)
    return sorted(
        {model.scale for row in rows if (row.method, row.variant) == (method, variant) for model in row.models}
    )


def _runs_at(path: Path) -> list[KeptRun]:
    path = path.resolve() if path.name in ("", "..") else path
    runs = [find_run(path.name, path.parent)] if split_name(path.name)[1] else runs_of(path)[::-1]
    return sorted(runs, key=lambda run: run.manifest.profile == "smoke")


class NoSuchModel(UserError):
    """A run has no such weights, though another may."""


def model_in(run: KeptRun, wanted: Wanted) -> TrainedModel:
    manifest, name = run.manifest, f"{wanted.method} {wanted.variant}"
    rows = {row.variant: row for row in manifest.variants if row.method == wanted.method}
    if not rows:
        raise NoSuchModel(f"{run.name} has no {wanted.method}: run it first, or pass another --method.")
    if wanted.variant not in rows:
        raise NoSuchModel(f"{run.name}: {unknown('variant', wanted.variant, rows)}")
    models = [model for model in rows[wanted.variant].models if model.scale == wanted.scale]
    if not models:
        scales = " and ".join(dict.fromkeys(f"x{model.scale}" for model in rows[wanted.variant].models))
        has = f"has {name} at {scales}, not" if scales else f"has no {name}"
        raise NoSuchModel(
            f"{run.name} {has} at x{wanted.scale}: change --scale, or run it with --scales={wanted.scale}."
        )
    if not (models := [model for model in models if model.seed == wanted.seed]):
        raise NoSuchModel(f"{run.name} has no seed {wanted.seed}: its seeds count from 0 to {manifest.seeds - 1}.")
    chosen = _trained_on(models, wanted.train_data)
    if len(chosen) != 1:
        choices = ", ".join(f"'{model.train_data}'" for model in models)
        raise UserError(f"{run.name} has {name} trained on {choices}: say which with --train-data.")
    if not manifest.parts.keys() >= set(chosen[0].parts.values()):
        raise NoSuchModel(f"the training of {name} failed in {run.name}: run it again.")
    return TrainedModel(run, manifest, rows[wanted.variant], chosen[0])


def _trained_on(models: list[Model], words: str | None) -> list[Model]:
    """Any part of the training data's name will do, such as the sensor's."""
    exactly = [model for model in models if model.train_data == words]
    return exactly or [model for model in models if (words or "").casefold() in model.train_data.casefold()]
