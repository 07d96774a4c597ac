"""Carrying out a plan, stage by stage. Where a stage's tasks run is the executor's business."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.datasets.splits import find_twins
from benchmark.manifest import named_records
from benchmark.running.data import Prepared, prepare, report_left_out
from benchmark.running.executor import Execute
from benchmark.running.plan import Plan
from benchmark.running.records import Failure
from benchmark.running.tasks import Import, Predict, Score, Task, Train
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


def stages(plan: Plan) -> dict[str, list[Task]]:
    """Every task, in stages that each need only earlier ones. What the user supplied is tried before any long work."""
    found: dict[str, list[Task]] = {
        "load": [task for task in plan.train.values() if task.supplied],
        "prepare": list(plan.data.tasks.values()),
        "import": [task for task in plan.predict.values() if task.supplied],
    }
    for task in sorted(plan.train.values(), key=lambda task: len(task.parts)):
        if not task.supplied:
            found.setdefault("train" if len(task.parts) == 1 else f"train {len(task.parts)}", []).append(task)
    return found | {
        "predict": [task for task in plan.predict.values() if not task.supplied],
        "measure": [choices[0] for choices in plan.measure.values()],
        "score": list(plan.score.values()),
    }


def fetch_weights(plan: Plan, store: Store) -> dict[str, str]:
    """Stops for what training lacks, and returns the metrics that cannot be had, each with its reason."""
    waiting: list[Train | Predict | Import] = [task for task in plan.train.values() if not task.done(store)]
    rendered = [task for task in plan.score.values() if PROTOCOLS[task.protocol].renders]
    lacking = (keys for task in rendered for keys in (task.records if waiting else task.missing(store)).values())
    metrics = {metric for keys in lacking for metric in keys}
    waiting += [task for task in plan.predict.values() if task.needs and not task.recorded(store)]
    for backbone in {need for task in waiting for need in task.needs}:
        locate(backbone)
    reasons = {}
    for name in sorted(metrics):
        try:
            fetch_metric(name)
        except MissingWeights as error:  # said before any training, so that the user can stop and fetch them
            say(f"{METRICS[name].heading} will show a dash until a later run fills it in, because {error}")
            reasons[name] = why_missing(name)
    return reasons


def run_plan(plan: Plan, store: Store, execute: Execute, unavailable: dict[str, str]) -> Outcome:
    staged = stages(plan)
    failures = execute("load", [task for task in staged["load"] if not task.done(store)])
    pairs = prepare(list(plan.data.tasks.values()), store, execute)
    report_left_out(plan.data, pairs)
    _check_pairs(plan, pairs)
    failures |= pairs.failures
    outcome = Outcome(pairs, failures, unavailable)
    failures |= execute("import", _to_predict(plan, store, outcome, staged["import"]))

    training = {task.key for task in plan.train.values() if not task.supplied and not task.done(store)}
    if training:
        say(f"Parts to train: {len(training)} of {len(plan.train)}")
    for stage in (stage for stage in staged if stage.startswith("train")):
        wave = []
        for task in (plan.train[task.key] for task in staged[stage] if task.key in training):
            if not _inherit(failures, task.key, [*task.parts.values(), *task.training]):
                usable = [tuple(filter(pairs.usable, keys)) for keys in (task.training, task.validation)]
                wave.append(replace(task, training=usable[0], validation=usable[1]))
        failures |= execute(stage, wave)

    failures |= execute("predict", _to_predict(plan, store, outcome, staged["predict"]))
    chosen = [next((t for t in choices if t.prediction.recorded(store)), None) for choices in plan.measure.values()]
    failures |= execute("measure", [task for task in chosen if task and not task.done(store)])
    scoring = [_possible(task, outcome) for task in plan.score.values() if pairs.usable(task.pair)]
    failures |= execute("score", [task for task in scoring if not task.done(store)])
    return outcome


def _to_predict(plan: Plan, store: Store, outcome: Outcome, tasks: list[Task]) -> list[Task]:
    """A prediction that `clean` freed is made again only for a score or a figure that this experiment lacks."""
    undone = [plan.predict[task.key] for task in tasks if not task.done(store)]
    undone = [
        t for t in undone if outcome.pairs.usable(t.pair) and not _inherit(outcome.failures, t.key, [*t.parts.values()])
    ]
    freed = {task.key for task in undone if task.recorded(store)}
    shown = named_records(store.out / plan.config.name) if freed else set()
    for scoring in (_possible(task, outcome) for task in plan.score.values() if not freed.isdisjoint(task.records)):
        freed -= scoring.missing(store).keys()
        if scoring.protocol != "rgb-matched" or plan.config.experiment.protocol == "rgb-matched":
            freed -= {prediction for prediction, keys in scoring.records.items() if shown.isdisjoint(keys.values())}
    return [task for task in undone if task.key not in freed]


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
