"""Carrying out a plan: prepare, train, predict, score."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.datasets.splits import find_twins
from benchmark.running.data import Prepared, prepare, report_left_out
from benchmark.running.executor import Failure, execute_all
from benchmark.running.plan import Plan
from benchmark.running.tasks import Import, Score
from benchmark.scoring.availability import fetch_metric, why_missing
from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.store import Store
from benchmark.terminal import say
from zoomkit.errors import UserError
from zoomkit.nets.pretrained import MissingWeights, locate


@dataclass
class Outcome:
    """What a run could and could not do."""

    pairs: Prepared
    failures: dict[str, Failure]  # by task key, including tasks that waited on one
    unavailable: dict[str, str]  # metric -> reason


def run_plan(plan: Plan, store: Store, jobs: int = 1) -> Outcome:
    training = [task for task in plan.train.values() if not task.done(store)]
    unpredicted = [task for task in plan.predict.values() if task.needs and not task.done(store)]
    for backbone in {need for task in (*training, *unpredicted) for need in task.needs}:
        locate(backbone)
    rendered = [task for task in plan.score.values() if PROTOCOLS[task.protocol].renders]
    wanted = {metric for task in rendered for each in task.missing(store).values() for metric in each}
    unavailable = _unavailable(
        {m for task in rendered for keys in task.records.values() for m in keys} if training else wanted
    )

    # Whatever the user supplied is tried before any long work.
    given = [task for task in training if task.patch is None and not task.starts_from]
    failures, training = execute_all("load", given, store, strict=True), [t for t in training if t not in given]
    pairs = prepare(list(plan.data.tasks.values()), store, jobs)
    report_left_out(plan.data, pairs)
    _check_pairs(plan, pairs)
    failures |= pairs.failures
    outcome = Outcome(pairs, failures, unavailable)
    imports = [t for t in plan.predict.values() if isinstance(t, Import) and pairs.usable(t.pair) and not t.done(store)]
    failures |= execute_all("import", imports, store, strict=True)

    if training:
        say(f"Parts to train: {len(training)} of {len(plan.train)}")
    while training:  # in waves, since a part may start from another
        waiting = {task.key for task in training}
        wave = []
        for task in list(training):
            parents = [task.parts[name] for name in task.starts_from]
            if waiting.isdisjoint(parents):
                training.remove(task)
                if not _inherit(failures, task.key, [*parents, *task.training]):
                    usable = [tuple(filter(pairs.usable, keys)) for keys in (task.training, task.validation)]
                    wave.append(replace(task, training=usable[0], validation=usable[1]))
        failures |= execute_all("train", wave, store, jobs)

    predicting = [
        task
        for task in plan.predict.values()
        if pairs.usable(task.pair) and not task.done(store) and not _inherit(failures, task.key, [*task.parts.values()])
    ]
    failures |= execute_all("predict", predicting, store, jobs)
    chosen = [next((t for t in choices if t.prediction.done(store)), None) for choices in plan.measure.values()]
    measuring = [task for task in chosen if task and not task.done(store)]
    failures |= execute_all("measure", measuring, store)  # alone, for the sake of the timings
    scoring = [_possible(task, outcome) for task in plan.score.values() if pairs.usable(task.pair)]
    failures |= execute_all("score", [task for task in scoring if not task.done(store)], store, jobs)
    return outcome


def _unavailable(metrics: set[str]) -> dict[str, str]:
    """Said before any training, so that the user can stop and fetch the weights."""
    reasons = {}
    for name in sorted(metrics):
        try:
            fetch_metric(name)
        except MissingWeights as error:
            say(f"{METRICS[name].heading} will show a dash until a later run fills it in, because {error}")
            reasons[name] = why_missing(name)
    return reasons


def _check_pairs(plan: Plan, pairs: Prepared) -> None:
    """Stop, before anything is trained, for what would spoil the whole run."""
    if all(pairs.rejected(case.pair) for case in plan.cases):
        raise UserError(f"no {plan.config.experiment.split} pair could be prepared: see the reasons above.")
    files: dict[str, list[Path]] = {}  # copies of a file share a key
    for source, key in plan.data.keys.items():
        files.setdefault(key, []).append(source.files[-1])
    scored_by: dict[tuple[str, ...], set[str]] = {}
    for case in plan.cases:
        for key in case.parts.values():
            scored_by.setdefault(plan.train[key].training, set()).add(case.pair)
    for training, scored in scored_by.items():
        both = [sorted(filter(pairs.usable, keys)) for keys in (training, scored)]
        if twins := find_twins(*([pairs.records[key].signature for key in keys] for keys in both)):
            first, second = files[both[0][twins[0]]][0], files[both[1][twins[1]]][-1]
            raise UserError(f"{first} and {second} show the same scene, in training and in test: remove one.")
    for task in plan.train.values():
        largest = max((min(pairs.records[key].size) for key in filter(pairs.usable, task.training)), default=0)
        if task.patch and largest and task.patch > largest:
            raise UserError(
                f"train.patch is {task.patch}, but the largest training input at x{task.recipe.scale} "
                f"is {largest} pixels a side: pass --train.patch={largest // 4 * 4} or less."
            )


def _inherit(failures: dict[str, Failure], key: str, needs: list[str]) -> bool:
    """Whether something that this task needs has failed, in which case so has the task."""
    for need in needs:
        if need in failures:
            failures[key] = failures[need]
            return True
    return False


def _possible(task: Score, outcome: Outcome) -> Score:
    records = {
        prediction: {metric: key for metric, key in keys.items() if metric not in outcome.unavailable}
        for prediction, keys in task.records.items()
        if prediction not in outcome.failures
    }
    return replace(task, records=records)
