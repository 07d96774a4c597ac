"""Carrying out a plan: prepare, train, predict, score."""

from dataclasses import dataclass, field, replace

from benchmark.datasets.dataset import Source
from benchmark.datasets.pairs import OK, PairRecord
from benchmark.datasets.splits import find_twins
from benchmark.running.executor import Failure, execute_all
from benchmark.running.plan import Plan
from benchmark.running.tasks import Score
from benchmark.scoring.catalogue import METRICS
from benchmark.store import Store
from benchmark.terminal import say
from zoomkit.errors import UserError
from zoomkit.nets.pretrained import MissingWeights, locate


@dataclass
class Outcome:
    """What a run could not do."""

    failures: dict[str, Failure] = field(default_factory=dict)  # by task key, including tasks that waited on one
    unavailable: dict[str, str] = field(default_factory=dict)  # metric -> reason


def run_plan(plan: Plan, store: Store, jobs: int = 1) -> Outcome:
    training = [task for task in plan.train.values() if not task.done(store)]
    for backbone in {need for task in training for need in task.needs}:
        locate(backbone)
    unscored = {pair: task.missing(store) for pair, task in plan.score.items()}
    outcome = Outcome(
        unavailable=_unavailable({m for lacking in unscored.values() for ms in lacking.values() for m in ms})
    )
    failures = outcome.failures

    failures |= execute_all("prepare", [task for task in plan.prepare.values() if not task.done(store)], store, jobs)
    pairs = {key: store.read("pairs", key, PairRecord) for key in plan.prepare}
    _check_pairs(plan, pairs)
    good = {key for key, record in pairs.items() if record and record.status == OK}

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
                    wave.append(replace(task, validation=tuple(key for key in task.validation if key in good)))
        failures |= execute_all("train", wave, store, jobs)

    predicting = [
        task
        for task in plan.predict.values()
        if task.pair in good and not task.done(store) and not _inherit(failures, task.key, [*task.parts.values()])
    ]
    failures |= execute_all("predict", predicting, store, jobs)
    scoring = [_possible(task, outcome) for pair, task in plan.score.items() if unscored[pair] and pair in good]
    failures |= execute_all("score", [task for task in scoring if not task.done(store)], store, jobs)
    return outcome


def _unavailable(metrics: set[str]) -> dict[str, str]:
    """Said before any training, so that the user can stop and fetch the weights."""
    reasons = {}
    for name in sorted(metrics):
        try:
            if backbone := METRICS[name].backbone:
                locate(backbone)
        except MissingWeights as error:
            say(f"{METRICS[name].heading} will show a dash until a later run fills it in, because {error}")
            reasons[name] = f"the {backbone} weights were not available"
    return reasons


def _check_pairs(plan: Plan, records: dict[str, PairRecord | None]) -> None:
    """Stop, before anything is trained, for what would spoil the whole run."""
    usable: dict[Source, PairRecord] = {}
    for dataset in plan.datasets:
        for source in dataset.sources:
            record = records[plan.pairs[source]]
            if record and record.status == OK:
                usable[source] = record
            elif record:
                raise UserError(record.status)
    training = [source for source in usable if source.split == "train"]
    scored = [source for source in usable if source.split == plan.config.experiment.split]
    if plan.train and (twins := find_twins(*([usable[s].signature for s in group] for group in (training, scored)))):
        first, second = training[twins[0]], scored[twins[1]]
        raise UserError(
            f"{first.files[-1]} (train) and {second.files[-1]} ({second.split}) show the same scene: remove one."
        )
    for task in plan.train.values():
        budget = task.recipe.load().parts(task.recipe.scale)[task.part].train
        largest = max((min(record.size) for key in task.training if (record := records[key])), default=0)
        if budget and largest and budget.patch > largest:
            raise UserError(
                f"train.patch is {budget.patch}, but the largest training input at x{task.recipe.scale} "
                f"is {largest} pixels a side: pass --train.patch={largest // 2 * 2} or less."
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
