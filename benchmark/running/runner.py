"""Carrying out a plan, stage by stage. Where a stage's tasks run is the executor's business."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from benchmark.results.manifest import named_records
from benchmark.running.budget import within_budget
from benchmark.running.checks import check_pairs, name_small_pairs
from benchmark.running.data import Prepared, prepare, report_left_out
from benchmark.running.executing.executor import Execute, Wave, record_failure
from benchmark.running.lookup import Lookup
from benchmark.running.plan import Plan
from benchmark.scoring.availability import fetch_backbone, fetch_metric, why_missing
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.stages.planned import Planned, PlannedPrediction, PlannedScoring
from benchmark.stages.tasks import Import, MethodTask, Predict, Score, Task, has_pixels
from benchmark.store.records import Failure, PredictionRecord
from benchmark.terminal import say
from methods.facts import PartSpec
from zoomkit.nets.pretrained import MissingWeights


@dataclass
class Outcome:
    """What a run could and could not do."""

    lookup: Lookup
    pairs: Prepared
    failures: dict[str, Failure]  # By task key, including tasks that waited on one.
    unavailable: dict[str, str]  # The reason for each metric that could not be had.


def waves(plan: Plan) -> dict[Wave, list[Planned]]:
    """Every task but the measurements, in order. What the user supplied is tried before any long work."""
    found: dict[Wave, list[Planned]] = {
        Wave("load"): [task for task in plan.train.values() if task.supplied],
        Wave("prepare"): list(plan.data.tasks.values()),
        Wave("import"): [task for task in plan.predict.values() if task.supplied],
    }

    @cache
    def number(key: str) -> int:
        return 1 + max((number(each) for each in plan.train[key].waits_for if not plan.train[each].supplied), default=0)

    # The longest go first, so that workers end together.
    for key in sorted(plan.train, key=lambda key: (number(key), -_work(plan.specs[key]))):
        if not plan.train[key].supplied:
            found.setdefault(Wave("train", number(key)), []).append(plan.train[key])
    return found | {
        Wave("predict"): [task for task in plan.predict.values() if not task.supplied],
        Wave("score"): list(plan.score.values()),
    }


def _work(spec: PartSpec) -> int:
    """The samples that its training passes through its network."""
    if not spec.train:
        return 0
    return spec.train.steps * spec.train.batch * spec.train.patch**2 // (4 if spec.domain_in == "raw" else 1)


def fetch_weights(lookup: Lookup) -> dict[str, str]:
    """Stops for what training lacks, and returns the metrics that cannot be had, each with its reason."""
    plan, backbones, metrics = lookup.plan, set[str](), set[str]()
    for task in (*plan.train.values(), *plan.predict.values()):
        if not isinstance(task, Import) and task.needs and not lookup.has_result(task):
            backbones.update(task.needs)
    for backbone in backbones:
        fetch_backbone(backbone)
    for scoring in plan.score.values():
        if not PROTOCOLS[scoring.protocol].renders or lookup.has_result(scoring):
            continue
        metrics.update(*(wanted for key, wanted in scoring.predictions.items() if not lookup.prediction(key)))
        metrics.update(*lookup.scoring(scoring).missing(lookup.store).values())
    reasons = {}
    for name in sorted(metrics):
        metric = plan.known_metrics[name]
        try:
            fetch_metric(metric)
        except MissingWeights as error:  # This is said before any training, so that the user can stop and fetch them.
            say(f"{metric.heading} is left out until a later run fills it in, because {error}")
            reasons[name] = why_missing(metric)
    return reasons


def run_plan(
    lookup: Lookup, execute: Execute, unavailable: dict[str, str], show_first: Callable[[Outcome], None] | None = None
) -> Outcome:
    """If later seeds are still to be trained, `show_first` is given the tables' first seed once that is scored."""
    plan, planned = lookup.plan, waves(lookup.plan)
    outcome = Outcome(lookup, Prepared({}, {}), {}, unavailable)
    _train(Wave("load"), planned[Wave("load")], outcome, execute)
    outcome.pairs = prepare(list(plan.data.tasks.values()), lookup.store, execute, lookup.has_result)
    outcome.failures |= outcome.pairs.failures
    lookup.look_again()
    report_left_out(plan.data, outcome.pairs)
    check_pairs(plan, outcome.pairs, lookup.store)
    _predict(Wave("import"), planned[Wave("import")], outcome, execute)
    if untrained := [task for task in plan.train.values() if not task.supplied and not lookup.part(task.key)]:
        say(f"Parts to train: {len(untrained)} of {len(plan.train)}")
        name_small_pairs(plan, outcome.pairs, untrained)
    if show_first and any(task.seed for task in untrained):
        first = Outcome(Lookup(plan.first_seed(), lookup.store), outcome.pairs, dict(outcome.failures), unavailable)
        _train_and_score(first, execute)
        show_first(first)
        outcome.failures |= {key: failure for key, failure in first.failures.items() if key not in plan.score}
        lookup.look_again()
    _train_and_score(outcome, execute)
    return outcome


def _train_and_score(outcome: Outcome, execute: Execute) -> None:
    lookup, store, plan = outcome.lookup, outcome.lookup.store, outcome.lookup.plan
    for wave, planned in waves(plan).items():
        untried = [task for task in planned if task.key not in outcome.failures]
        if wave.stage == "train":
            _train(wave, untried, outcome, execute)
        elif wave.stage == "predict":
            _predict(wave, untried, outcome, execute)
    scoring = (
        _scoring(task, outcome)
        for task in plan.score.values()
        if outcome.pairs.usable(task.pair) and not lookup.has_result(task)
    )
    outcome.failures |= execute(Wave("score"), [task for task in scoring if not task.done(store)])
    # Costs come last, since this process measures them, and would hold torch in memory beside the workers.
    measuring = (lookup.measuring(row, scale) for row, scale in plan.measure)
    outcome.failures |= execute(Wave("measure"), [task for task in measuring if task and not task.done(store)])


def _train(wave: Wave, planned: Sequence[Planned], outcome: Outcome, execute: Execute) -> None:
    lookup, tasks = outcome.lookup, []
    for key in [task.key for task in planned if not lookup.has_result(task)]:
        needed = [*lookup.plan.train[key].parts.values(), *lookup.plan.train[key].training]
        if not _inherit(outcome.failures, key, needed) and (task := lookup.training(key)):
            tasks.append(task)
    _execute(wave, tasks, outcome, execute)


def _predict(wave: Wave, planned: Sequence[Planned], outcome: Outcome, execute: Execute) -> None:
    lookup, tasks = outcome.lookup, list[Predict | Import]()
    made = {task.key: found for task in planned if (found := lookup.prediction(task.key))}
    freed = {key for key, stored in made.items() if not has_pixels(lookup.store, stored.key)}
    # There may be more memory now, with which the image would be run as it was asked for.
    again = {key for key, stored in made.items() if stored.record.ran_out_of_memory}
    again |= _needed_again(freed, outcome) if freed else set()
    for key in [task.key for task in planned if task.key not in made or task.key in again]:
        own = lookup.plan.predict[key]
        parts = list(own.parts.values()) if isinstance(own, PlannedPrediction) else []
        can_run = outcome.pairs.usable(own.pair) and not _inherit(outcome.failures, key, parts)
        if can_run and (task := lookup.predicting(key)):
            tasks.append(task)
    tasks = within_budget(tasks, lookup, outcome.unavailable)
    lookup.forget(again)
    _execute(wave, tasks, outcome, execute)


def _execute(wave: Wave, tasks: Sequence[Task], outcome: Outcome, execute: Execute) -> None:
    outcome.failures |= execute(wave, tasks)
    outcome.lookup.look_again()
    for task in tasks:
        if task.key not in outcome.failures and not outcome.lookup.has_result(task):
            error = InterruptedError(
                f"{_what_changed(task, outcome.lookup)} changed while it ran, so its result is out of date"
            )
            outcome.failures[task.key] = record_failure(task, outcome.lookup.store, error, str(error))
            say(outcome.failures[task.key].message)


def _what_changed(task: Task, lookup: Lookup) -> str:
    changes: list[list[str]] = []
    if isinstance(task, MethodTask):
        changes = sorted(map(task.code.changes, task.code.saved(lookup.store).values()), key=len)
    return ", ".join(next(filter(None, changes), ["something that its code reads"]))


def _needed_again(freed: set[str], outcome: Outcome) -> set[str]:
    """A prediction that was not kept is made again only for a score or a figure that this experiment lacks."""
    lookup, needed = outcome.lookup, set[str]()
    config = lookup.plan.config
    shown = cache(lambda: named_records(lookup.store.out / config.name))
    for planned in (task for task in lookup.plan.score.values() if not freed.isdisjoint(task.predictions)):
        task = _scoring(planned, outcome)
        lacking = set() if lookup.has_result(planned) else set(task.missing(lookup.store))
        if task.protocol != "rgb-matched" or config.experiment.protocol == "rgb-matched":
            uncropped = (
                key
                for key in task.records
                if not lookup.store.get("predictions", key, PredictionRecord).is_only_cropped
            )
            lacking |= {key for key in uncropped if shown().isdisjoint(task.records[key].values())}
        needed |= {key for key in task.predictions if (found := lookup.prediction(key)) and found.key in lacking}
    return needed & freed


def _scoring(planned: PlannedScoring, outcome: Outcome) -> Score:
    return outcome.lookup.scoring(
        planned, without={*outcome.unavailable, *outcome.failures.keys() & planned.predictions}
    )


def _inherit(failures: dict[str, Failure], key: str, needs: list[str]) -> bool:
    """Whether something that this task needs has failed, in which case so has the task."""
    for need in needs:
        if need in failures:
            failures[key] = failures[need]
            return True
    return False
