"""`status`: where each task of each experiment's last plan stands."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmark.running.ledger import Ledger, ledgers
from benchmark.running.records import Failure
from benchmark.store import Store, key_of, read_values
from benchmark.sweeps.results import LIST_FILE, TRIAL_FILE, TrialList
from zoomkit.errors import UserError

STATES = ("done", "running", "failed", "stale", "to do")


@dataclass
class Status:
    experiment: str
    profile: str
    stages: dict[str, dict[str, int]] = field(default_factory=dict)
    running: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def statuses(store: Store) -> list[Status]:
    """A sweep's trials are counted together, and what they share only once."""
    found: dict[str, Status] = {}
    counted: dict[str, set[str]] = {}
    for ledger in {each.request.name: each for each in ledgers(store)}.values():
        name = ledger.request.name.partition("/")[0]
        _add(
            found.setdefault(name, Status(name, ledger.request.profile)), ledger, store, counted.setdefault(name, set())
        )
    for listed in store.out.glob(f"*/{LIST_FILE}"):
        _add_trials(found.setdefault(listed.parent.name, Status(listed.parent.name, "unknown")), listed, store)
    return [found[name] for name in sorted(found)]


def _add(status: Status, ledger: Ledger, store: Store, counted: set[str]) -> None:
    try:
        now = Ledger.of(ledger.request, ledger.request.plan(store, dry=True))
    except UserError as error:
        now = ledger
        status.notes.append(f"what is stale cannot be told, because {error}")
    current = {result for task in now.tasks for result in task.results}
    for task in (task for task in ledger.tasks if key_of(task.results) not in counted):
        counted.add(key_of(task.results))
        done = all((store.folder(*each) / "record.json").exists() for each in task.results)
        state = ("done" if current.issuperset(task.results) else "stale") if done else "to do"
        _count(status, task.stage.partition(" ")[0], task.key, task.title, state, store)
    if whole := store.read("failures", ledger.key, Failure):
        status.failed.append(whole.message)
    if ledger.jobs:
        from benchmark.running.slurm import queued

        status.notes.append(f"Slurm jobs still queued or running: {', '.join(queued(ledger.jobs)) or 'none'}")


def _add_trials(status: Status, path: Path, store: Store) -> None:
    listed = TrialList.model_validate(read_values(path))
    done = {read_values(trial)["task"] for trial in path.parent.glob(f"trials/*/{TRIAL_FILE}")}
    for key, title in listed.titles.items():
        _count(status, "trials", key, title, "done" if key in done else "to do", store)
    status.stages["trials"]["to do"] += listed.undrawn


def _count(status: Status, stage: str, key: str, title: str, otherwise: str, store: Store) -> None:
    counts = status.stages.setdefault(stage, dict.fromkeys(STATES, 0))
    if store.claimed(key):
        counts["running"] += 1
        status.running.append(title)
    elif failure := store.read("failures", key, Failure):
        counts["failed"] += 1
        status.failed.append(failure.message)
    else:
        counts[otherwise] += 1
