"""Stopping a local sweep's hopeless trials, by Optuna's pruner. Trials tell each other their scores through files."""

import time
from collections.abc import Collection
from pathlib import Path

from benchmark.running import keys
from benchmark.running.lookup import Lookup
from benchmark.scoring.catalogue import MetricFacts
from benchmark.stages import replay
from benchmark.store import Record, key_of, read_values, write_text
from benchmark.store.records import Replay
from benchmark.sweeps.file import EarlyTerminate


class StoppedEarly(BaseException):
    """It is no failure of a task, so it passes the handlers for those."""

    def __init__(self, scores: "Scores") -> None:
        super().__init__()
        self.scores = scores


class Scores(Record):
    """One trial's validation scores so far."""

    started: float
    values: tuple[float, ...] = ()
    stopped: bool = False
    data: str  # A key of its pairs and the harness's versions.
    code: dict[str, str]  # Digests, by name.
    replays: dict[str, Replay] = {}  # A stopped training leaves no record, so the replay of a user's code is kept here.

    @classmethod
    def none_yet(cls, lookup: Lookup) -> "Scores":
        plan = lookup.plan
        trainings = [task for task in map(lookup.training, plan.train) if task]
        replays = {task.key: own for task in trainings if (own := task.replay_to_record(lookup.store))}
        code = {name: digest for own in plan.codes for name, digest in own.digests.items()}
        code[f"the metric {plan.first_metric.name}"] = str(plan.first_metric.version)
        data = key_of(sorted((key, source.split) for source, key in plan.data.keys.items()), keys.VERSIONS)
        return cls(started=time.time(), data=data, code=code, replays=replays)

    def agrees_with(self, other: "Scores") -> bool:
        """Whether both are from the same data, and the same code as far as they share any."""
        shared = self.replays.keys() & other.replays.keys()
        if any(replay.differences(self.replays[key], other.replays[key]) for key in shared):
            return False
        return self.data == other.data and all(other.code.get(name, ours) == ours for name, ours in self.code.items())


def read_scores(sweep: Path, trial: str) -> Scores | None:
    path = sweep / "scores" / f"{trial}.json"
    return Scores.model_validate(read_values(path)) if path.exists() else None


class Pruner:
    def __init__(
        self,
        rule: EarlyTerminate,
        metric: MetricFacts,
        sweep: Path,
        trial: str,
        rivals: Collection[str],
        scores: Scores,
    ) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.metric, self.path, self.scores = metric.name, sweep / "scores" / f"{trial}.json", scores
        pruner = optuna.pruners.SuccessiveHalvingPruner(rule.first_bracket, rule.eta)
        study = optuna.create_study(direction="maximize" if metric.higher_is_better else "minimize", pruner=pruner)
        earlier = (read_scores(sweep, rival) for rival in rivals if rival != trial)
        for rival in sorted(filter(scores.agrees_with, filter(None, earlier)), key=lambda rival: rival.started):
            replayed = study.ask()
            for iteration, value in enumerate(rival.values, start=1):
                replayed.report(value, iteration)
                replayed.should_prune()  # This is when it enters a value in its bracket.
        self.trial = study.ask()

    def hear(self, point: dict[str, float], is_last: bool) -> None:
        if (value := point.get(f"validation/{self.metric}")) is None:
            return
        values = (*self.scores.values, value)
        self.trial.report(value, len(values))
        self.scores = self.scores.but(values=values, stopped=self.trial.should_prune() and not is_last)
        write_text(self.path, self.scores.model_dump_json())
        if self.scores.stopped:
            raise StoppedEarly(self.scores)
