"""Stopping a local sweep's hopeless trials, by Optuna's pruner. Trials tell each other their scores through files."""

import time
from collections.abc import Collection
from pathlib import Path

from benchmark.scoring.catalogue import METRICS
from benchmark.store import Record, read_values, write_text
from benchmark.sweeps.file import EarlyTerminate


class StoppedEarly(BaseException):
    """It is no failure of a task, so it passes the handlers for those."""


class Scores(Record):
    """One trial's validation scores so far."""

    started: float
    values: tuple[float, ...] = ()
    stopped: bool = False


def read_scores(sweep: Path, trial: str) -> Scores | None:
    path = sweep / "scores" / f"{trial}.json"
    return Scores.model_validate(read_values(path)) if path.exists() else None


class Pruner:
    def __init__(self, rule: EarlyTerminate, metric: str, sweep: Path, trial: str, rivals: Collection[str]) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.metric, self.path, self.scores = metric, sweep / "scores" / f"{trial}.json", Scores(started=time.time())
        pruner = optuna.pruners.SuccessiveHalvingPruner(rule.first_bracket, rule.eta)
        study = optuna.create_study(
            direction="maximize" if METRICS[metric].higher_is_better else "minimize", pruner=pruner
        )
        earlier = (read_scores(sweep, rival) for rival in rivals if rival != trial)
        for scores in sorted(filter(None, earlier), key=lambda scores: scores.started):
            replayed = study.ask()
            for iteration, value in enumerate(scores.values, start=1):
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
            raise StoppedEarly
