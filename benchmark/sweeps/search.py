"""Running a sweep file here: a grid in order, and random or Bayesian search through Optuna."""

from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from benchmark.config.experiment import Values
from benchmark.config.loading import Config
from benchmark.config.values import flatten
from benchmark.reporting.html.report import write_report
from benchmark.reporting.views import write_views
from benchmark.running.executing.executor import Wave, locally
from benchmark.scoring.files.finding import find_metric, metric_name
from benchmark.store import Record, Store, key_of, read_values, write_text
from benchmark.sweeps.cameras import is_camera_field
from benchmark.sweeps.file import Parameter, SweepFile
from benchmark.sweeps.pruning import read_scores
from benchmark.sweeps.results import (
    LIST_FILE,
    TRIAL_FILE,
    TrialList,
    TrialRecord,
    is_sweep,
    merge_trials,
    title_of,
    write_best,
)
from benchmark.sweeps.trial import CONDITIONS, Trial, choosing_by, shown_values, trial_config
from zoomkit.errors import UserError

_RANDOM_FIRST = 5  # trials of a Bayesian search


class Drawn(Record):
    """The points of a search so far, as Optuna drew them. A restart takes the same ones.

    Optuna's own storage would fix each point's score too, whereas ours are made again once code or data changes.
    """

    points: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class Search:
    name: str
    file: SweepFile
    overrides: Values  # by dotted key; they replace the file's
    store: Store
    mode: str
    jobs: int
    at_once: int = 1  # Points that a search draws together, if other processes share the work.
    titles: dict[str, str] = field(default_factory=dict)  # of the trials so far

    def first(self) -> Config:
        """A trial with each parameter's first value, by which the file is checked."""
        for key in self.file.varied:
            if is_camera_field(key) and self.file.method != "grid":
                raise UserError(f"every setting must meet every {key}, or the easiest would win: use `method: grid`.")
            if key in ("degradation", "degradation.name", "degradation_seed"):
                raise UserError(f"{key} changes the validation pictures too: vary `train.degradation` in its place.")
            if key.partition(".")[0] in CONDITIONS and not is_camera_field(key):
                raise UserError(f"trials that differ in {key} cannot be ranked together: run one sweep for each value.")
        point = {key: parameter.first for key, parameter in self.file.parameters.items()}
        config = trial_config(self.name, self._trial(point).values)[0]
        if config.experiment.simulation.training_sensors and any(map(is_camera_field, self.file.varied)):
            raise UserError(
                "with `training_sensors`, `simulation.camera` changes only the test scenes, which a sweep never "
                "scores: leave one of them out."
            )
        return config

    def run(self, count: int) -> int:
        """Returns the number of trials that failed."""
        self.first()
        if self.file.method != "grid":
            return self._search(count)
        axes = self.file.axes()
        # A range may be far too long to list.
        points = islice(product(*(axis[:count] for axis in axes.values())), count)
        return len(self._run([dict(zip(axes, point, strict=True)) for point in points], 0))

    @property
    def stopped_early(self) -> int:
        return sum(map(self._was_stopped, self.titles))

    def _was_stopped(self, trial: str) -> bool:
        scores = read_scores(self.store.out / self.name, trial) if self.file.early_terminate else None
        return scores is not None and scores.stopped

    def write_results(self, show: bool) -> dict[Path, TrialRecord]:
        """Writes the tables, and the experiments that test the best trials. Returns those trials, by their files."""
        if not is_sweep(folder := self.store.out / self.name):
            return {}
        with self.store.lock(key_of("views", self.name)):
            manifest = merge_trials(folder)
            write_report(manifest, write_views(manifest, folder, show), folder)
            return write_best(folder)

    def _trial(self, point: Values) -> Trial:
        file = self.file
        tracking = {f"tracking.{key}": value for key in ("project", "entity") if (value := getattr(file, key))}
        values = tracking | flatten(file.fixed) | point | self.overrides
        values = {key: value for key, value in values.items() if key not in ("out", "wandb", "sweep")}
        values = choosing_by(file.metric.metric, values)
        if fault := file.metric.fault(find_metric(values["metrics"][0])):
            raise UserError(fault)
        varied = {key: point[key] for key in file.varied}
        shown = shown_values(values | varied)
        varied = {key: shown.get(key, value) for key, value in varied.items()}
        return Trial(key_of(self.name, values), title_of(varied), self.name, values, self.mode, file.early_terminate)

    def _run(self, points: list[Values], undrawn: int) -> set[str]:
        trials = {trial.key: trial for trial in map(self._trial, points)}
        self.titles.update({key: trial.title for key, trial in trials.items()})
        write_text(
            self.store.out / self.name / LIST_FILE, TrialList(titles=self.titles, undrawn=undrawn).model_dump_json()
        )
        with locally(self.store, self.jobs) as execute:
            return set(execute(Wave("trial"), [replace(trial, rivals=tuple(self.titles)) for trial in trials.values()]))

    def _search(self, count: int) -> int:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        key = key_of(self.name, self.file.method, self.file.metric, self.file.parameters, self.overrides)
        drawn, failed = list((self.store.read("searches", key, Drawn) or Drawn()).points), 0
        study = optuna.create_study(direction=self.file.metric.goal)
        together = max(self.jobs, self.at_once)
        for start in range(0, count, together):
            asked = []
            for index in range(start, min(start + together, count)):
                random_first = _RANDOM_FIRST if self.file.method == "bayes" else count
                study.sampler = optuna.samplers.TPESampler(n_startup_trials=random_first, seed=index)
                if index < len(drawn):
                    study.enqueue_trial(drawn[index])
                asking = study.ask()
                asked.append((asking, {name: _draw(asking, name, own) for name, own in self.file.parameters.items()}))
                drawn[index : index + 1] = [asking.params]
            self.store.write("searches", key, Drawn(points=tuple(drawn)))
            failures = self._run([point for _, point in asked], count - start - len(asked))
            failed += len(failures)
            for asking, point in asked:
                if self._was_stopped((trial := self._trial(point)).key):
                    study.tell(asking, state=optuna.trial.TrialState.PRUNED)
                    continue
                value = None if trial.key in failures else self._score(trial)
                study.tell(asking, value, state=optuna.trial.TrialState.FAIL if value is None else None)
        return failed

    def _score(self, trial: Trial) -> float | None:
        folder = self.store.out / trial_config(self.name, trial.values)[0].name
        return read_values(folder / TRIAL_FILE)["means"].get(metric_name(self.file.metric.metric))


def _draw(asking: Any, name: str, parameter: Parameter) -> Any:
    if choices := parameter.choices:
        return choices[asking.suggest_categorical(name, list(range(len(choices))))]
    if parameter.kind == "int_uniform":
        return asking.suggest_int(name, parameter.min, parameter.max)
    value = asking.suggest_float(name, parameter.min, parameter.max, log="log" in parameter.kind)
    if not parameter.kind.startswith("q_"):
        return value
    value = round(value / parameter.q) * parameter.q
    return int(value) if float(parameter.q).is_integer() else value
