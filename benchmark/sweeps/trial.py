"""One point of a sweep: an experiment of one row, scored on validation scenes, as one W&B run."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmark import api
from benchmark.config.experiment import TRACK_KEYS, Experiment, Metrics, Tracking, Values
from benchmark.config.loading import Config, assemble_config
from benchmark.config.paths import anchored, portable
from benchmark.config.values import flatten, layered, merge, nest
from benchmark.datasets.catalogue import LEADING_REGIONS
from benchmark.results.manifest import Manifest
from benchmark.results.summary import Summary
from benchmark.running import keys
from benchmark.running.data import find_datasets, plan_data
from benchmark.running.lookup import Lookup
from benchmark.running.plan import Plan
from benchmark.scoring.files.finding import metric_name
from benchmark.stages.listening import LISTENER
from benchmark.stages.tasks import Task
from benchmark.store import Store, key_of, write_text
from benchmark.store.live import CURVES, read_curve
from benchmark.sweeps.file import EarlyTerminate
from benchmark.sweeps.pruning import Pruner, Scores, StoppedEarly, read_scores
from benchmark.sweeps.results import TRIAL_FILE, TrialRecord
from benchmark.sweeps.tracking import Point, TrialRun
from benchmark.system.wandb_client import run_name
from benchmark.terminal import Progress, say
from benchmark.yaml_files import validate
from methods.catalogue import find_method
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Settings

_FIXED = ("split", "rows", "grid", "study", "methods", "tables", "profiles", "side_scenes")
# What is trained on and scored. Trials that differ in these cannot be ranked.
CONDITIONS = (
    *("profile", "photo_scenes", "data", "train_data", "train_on", *TRACK_KEYS),
    *("scales", "split_file", "protocol", "metrics"),
)


class _Scored(Settings):
    metrics: Metrics


class TrialFailed(Exception):
    """A task of the trial failed, and has its own log."""


def trial_config(sweep: str, values: Values) -> tuple[Config, Values]:
    """The config, and the experiment file that says the same. A key is the experiment's, or else the method's."""
    values = merge(*(nest(key, value) for key, value in flatten(values).items()))
    profile, method = str(values.pop("profile", "quick")), str(values.pop("method", "zic"))
    if fixed := [key for key in _FIXED if key in values]:
        raise UserError(f"a trial is one method on the validation scenes, so it takes no `{fixed[0]}`: leave it out.")
    own = [key for key in find_method(method).model_fields if key not in Experiment.model_fields]
    valid = ["method", "profile", *own, *(key for key in Experiment.model_fields if key not in _FIXED)]
    if strange := [key for key in values if key.partition(".")[0] not in valid]:
        raise UserError(unknown("key", strange[0], valid))
    if isinstance(changes := values.get("degradation"), dict):
        # Changed values reach only the training, so that all trials are validated on the same pictures.
        values["degradation"] = changes.pop("name", None)
        values = layered(values, {"train": {"degradation": changes}}) if changes else values
    row = {"method": method, "settings": {key: values.pop(key) for key in list(values) if key.partition(".")[0] in own}}
    written = anchored({"metrics": ["psnr", "ssim"], **values, "rows": [row]}, Path())
    name = f"{sweep}/trials/{key_of(profile, written)}"
    return assemble_config(name, profile, written | {"split": "validation"}, {}, "the trial"), written


def choosing_by(metric: str, values: Values) -> Values:
    """A trial's values with this metric first, since the first is the one that chooses."""
    others = validate(_Scored, {"metrics": values.get("metrics", ("psnr", "ssim"))}, "the sweep").metrics
    # A file's name is enough for a metric that is listed with its path.
    metric = next((other for other in others if metric_name(other) == metric), metric)
    return values | {"metrics": list(dict.fromkeys((metric, *others)))}


def shown_values(values: Values) -> Values:
    """A trial's values by dotted key, with files' names for their paths."""
    values = merge(*(nest(key, value) for key, value in flatten(values).items()))
    shown = portable(values | {"rows": [{"method": values.get("method", "zic"), "settings": values}]})
    row = shown.pop("rows")[0]
    of_experiment = {key: shown[key] for key in shown.keys() & Experiment.model_fields.keys()}
    return flatten(row["settings"] | of_experiment | ({"method": row["method"]} if "method" in values else {}))


@dataclass(frozen=True)
class Trial(Task):
    sweep: str
    values: Values
    mode: str  # W&B's
    early_terminate: EarlyTerminate | None = None
    rivals: tuple[str, ...] = ()  # The keys of the sweep's other trials.

    def done(self, store: Store) -> bool:
        """Its own tasks know what is done, and even a stopped trial may have yet to be logged."""
        return False

    def run(self, store: Store, progress: Progress) -> None:
        shown, name = shown_values(self.values), run_name(self.title, f"{self.sweep} {self.key[:6]}")
        self._say(" ".join(f"{key}={value}" for key, value in sorted(shown.items())) or "the defaults")
        try:
            config, written = trial_config(self.sweep, self.values)
        except UserError:
            with TrialRun(store, Tracking().destination(store.out, self.mode, self.sweep), name, shown):
                raise
        with TrialRun(
            store, config.experiment.tracking.destination(store.out, self.mode, self.sweep), name, shown
        ) as run:
            finished = self._unless_stopped(config, store, run)
            if finished is None:
                self._say(f"stopped early, at {_in_words(run.means)}")
                return
            manifest = finished.run.manifest
            record = TrialRecord(
                task=self.key,
                values=shown,
                profile=config.profile,
                experiment=portable(written, store.out / self.sweep),
                conditions=_conditions(finished.plan, manifest, store),
                code=manifest.code,
                metric=manifest.metrics[0],
                means=_means(manifest),
                finished=time.time(),
            )
            write_text(finished.run.folder / TRIAL_FILE, record.model_dump_json(indent=1))
            run.manifest, run.means = manifest, record.means
            run.stored_curves = partial(_curves, Lookup(finished.plan, store))
            if finished.failures:
                raise TrialFailed(next(iter(finished.failures.values())).message)
            self._say(_in_words(record.means))

    def _say(self, news: str) -> None:
        say(f"Trial {self.key[:6]}: {news}")

    def _unless_stopped(self, config: Config, store: Store, run: TrialRun) -> api.Finished | None:
        """Runs the experiment. Returns None if the trial is stopped early, or was on the same code and data."""
        running = partial(api.run, config, store, api.Options(jobs=1, show=False, views=False))
        if not self.early_terminate and not run.is_live:
            return running()
        lookup, folder, pruner = api.plan(config, store, api.Options()), store.out / self.sweep, None
        if self.early_terminate:
            scores, earlier = Scores.none_yet(lookup), read_scores(folder, self.key)
            if earlier and earlier.stopped and earlier.agrees_with(scores):
                _note_stop(run, lookup, earlier)
                return None
            pruner = Pruner(self.early_terminate, lookup.plan.first_metric, folder, self.key, self.rivals, scores)
        if run.is_live:
            run.go_live({key: part.record.curve for key in lookup.plan.train if (part := lookup.part(key))})
        try:
            with _listening(lookup.plan, run, pruner):
                return running()
        except StoppedEarly as stop:
            _note_stop(run, lookup, stop.scores)
            return None


@contextmanager
def _listening(plan: Plan, run: TrialRun, pruner: Pruner | None) -> Iterator[None]:
    steps = {key: spec.train.steps for key, spec in plan.specs.items() if spec.train}

    def listen(training: str, point: dict[str, float]) -> None:
        run.add_point(training, point)
        if pruner:
            pruner.hear(point, is_last=point["step"] >= steps[training])

    token = LISTENER.set(listen)
    try:
        yield
    finally:
        LISTENER.reset(token)


def _note_stop(run: TrialRun, lookup: Lookup, scores: Scores) -> None:
    run.is_stopped, run.means = True, {lookup.plan.first_metric.name: scores.values[-1]}
    run.stored_curves = partial(_curves, lookup)


def _curves(lookup: Lookup) -> dict[str, Sequence[Point]]:
    """Returns each training's curve by its key. One that was stopped or that failed has no record, but left a file."""
    lookup.look_again()
    curves: dict[str, Sequence[Point]] = {}
    for key in lookup.plan.train:
        if part := lookup.part(key):
            curves[key] = part.record.curve
        elif (path := lookup.store.folder("live", key) / CURVES).exists():
            curves[key] = read_curve(path)
    return curves


def _in_words(means: dict[str, float]) -> str:
    return "validation " + ", ".join(f"{metric} {mean:.4g}" for metric, mean in means.items()) if means else "no score"


def _conditions(plan: Plan, manifest: Manifest, store: Store) -> str:
    """A key of the data, the protocol and the harness's versions. Only trials that share it are in one table.

    It leaves out the trial's changes to the camera, since the table gives each camera its own columns.
    """
    experiment, data = plan.config.experiment, plan.data
    if experiment.simulation.camera:
        experiment = experiment.but(simulation=experiment.simulation.but(camera={}))
        data = plan_data(find_datasets(replace(plan.config, experiment=experiment), store), store, dry=True)
    return key_of(
        experiment.model_dump(mode="json", include=set(CONDITIONS) - {"data", "train_data", "split_file"}),
        sorted((key, source.split) for source, key in data.keys.items()),
        [dataset.protocol_fingerprint for dataset in manifest.datasets],
        keys.harness_key([manifest.facts_of(name) for name in manifest.metrics]),
    )


def _means(manifest: Manifest) -> dict[str, float]:
    """Over datasets and scales, in the leading region. A metric that lacks a value somewhere is left out."""
    summary, means = Summary(manifest), {}
    groups = [group for group in summary.groups if group.region in (None, *LEADING_REGIONS)]
    for metric in manifest.metrics:
        own = [summary.mean(manifest.variants[0], g, metric).value for g in groups if metric in summary.metrics(g)]
        if own and None not in own:
            means[metric] = fmean(value for value in own if value is not None)
    return means
