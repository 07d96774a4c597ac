"""`status`: where each task of each experiment's last plan stands."""

from dataclasses import dataclass, field

from benchmark.running.ledger import Ledger, Planned, ledgers
from benchmark.running.records import Failure
from benchmark.store import Store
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
    """A sweep's trials are counted together."""
    found: dict[str, Status] = {}
    for ledger in ledgers(store):
        name = ledger.request.name.partition("/")[0]
        _add(found.setdefault(name, Status(name, ledger.request.profile)), ledger, store)
    return list(found.values())


def _add(status: Status, ledger: Ledger, store: Store) -> None:
    try:
        now = Ledger.of(ledger.request, ledger.request.plan(store, dry=True))
    except UserError as error:
        now = ledger
        status.notes.append(f"what is stale cannot be told, because {error}")
    current = {result for task in now.tasks for result in task.results}
    for task in ledger.tasks:
        state = _state(task, store)
        if state == "done" and not current.issuperset(task.results):
            state = "stale"
        status.stages.setdefault(task.stage.partition(" ")[0], dict.fromkeys(STATES, 0))[state] += 1
        if state == "running":
            status.running.append(task.title)
        if state == "failed":
            status.failed.append(store.get("failures", task.key, Failure).message)
    if whole := store.read("failures", ledger.key, Failure):
        status.failed.append(whole.message)
    if ledger.jobs:
        from benchmark.running.slurm import queued

        status.notes.append(f"Slurm jobs still queued or running: {', '.join(queued(ledger.jobs)) or 'none'}")


def _state(task: Planned, store: Store) -> str:
    if store.claimed(task.key):
        return "running"
    if store.read("failures", task.key, Failure):
        return "failed"
    return "done" if all((store.folder(*each) / "record.json").exists() for each in task.results) else "to do"
