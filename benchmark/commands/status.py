"""`status`: where each task of each experiment's last plan stands."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmark.running.lookup import Lookup
from benchmark.running.planner import make_plan
from benchmark.running.saved_plans import SavedPlan, saved_plans
from benchmark.store import Store, read_values
from benchmark.store.downloads import no_downloads
from benchmark.store.live import Live, read_live
from benchmark.store.records import Failure
from benchmark.sweeps.pruning import read_scores
from benchmark.sweeps.results import LIST_FILE, TRIAL_FILE, TrialList
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError

STATES = ("done", "running", "failed", "stale", "to do")


@dataclass
class Status:
    experiment: str
    profile: str
    stages: dict[str, dict[str, int]] = field(default_factory=dict)
    running: list[str] = field(default_factory=list)
    training: list[Live] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def statuses(store: Store) -> list[Status]:
    """A sweep's trials are counted together, and what they share only once."""
    found: dict[str, Status] = {}
    counted: dict[str, set[str]] = {}
    newest = {saved.request.name: (key, saved) for key, saved in saved_plans(store).items()}
    for key, saved in newest.values():
        name = saved.request.name.partition("/")[0]
        status = found.setdefault(name, Status(name, saved.request.profile))
        with fresh_code():
            _add(status, saved, store, counted.setdefault(name, set()))
        if whole := store.read("failures", key, Failure):
            status.failed.append(whole.message)
    for listed in store.out.glob(f"*/{LIST_FILE}"):
        _add_trials(found.setdefault(listed.parent.name, Status(listed.parent.name, "unknown")), listed, store)
    return [found[name] for name in sorted(found)]


def _add(status: Status, saved: SavedPlan, store: Store, counted: set[str]) -> None:
    request = saved.request.relocated_to(store)
    try:
        with no_downloads():
            plan = make_plan(request.config(), store, request.reuse_stale, dry=True, devices=request.devices)
        now: SavedPlan | None = SavedPlan.of(request, Lookup(plan, store))
    except UserError as error:
        now = None
        status.notes.append(f"what is stale cannot be told, because {error}")
    done_now = {task.key for task in now.tasks if task.done} if now else set()
    measured = {task.title for task in now.tasks if task.done and task.stage == "measure"} if now else set()
    for task in saved.tasks:
        # A score task is of one pair, but each trial of a sweep has its own.
        if (identity := f"{task.key}/{request.name}" if task.stage == "score" else task.key) not in counted:
            counted.add(identity)
            if task.key in done_now or (task.stage == "measure" and task.title in measured):
                state = "done"
            elif task.done:
                state = "stale" if now else "done"
            else:
                state = "to do"
            _count(status, task.stage, task.key, task.title, state, store)
    if saved.jobs:
        from benchmark.commands.slurm import queued

        status.notes.append(f"Slurm jobs still queued or running: {', '.join(queued(saved.jobs)) or 'none'}")


def _add_trials(status: Status, path: Path, store: Store) -> None:
    listed = TrialList.model_validate(read_values(path))
    done = {read_values(trial)["task"] for trial in path.parent.glob(f"trials/*/{TRIAL_FILE}")}
    done |= {key for key in listed.titles if (scores := read_scores(path.parent, key)) and scores.stopped}
    for key, title in listed.titles.items():
        _count(status, "trials", key, title, "done" if key in done else "to do", store)
    status.stages["trials"]["to do"] += listed.undrawn


def _count(status: Status, stage: str, key: str, title: str, otherwise: str, store: Store) -> None:
    counts = status.stages.setdefault(stage, dict.fromkeys(STATES, 0))
    if store.claimed(key):
        counts["running"] += 1
        status.running.append(title)
        if live := read_live(store, key):
            status.training.append(live)
    elif failure := store.read("failures", key, Failure):
        counts["failed"] += 1
        status.failed.append(failure.message)
    else:
        counts[otherwise] += 1
