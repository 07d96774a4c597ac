"""Whether a user's code gives the same numbers in another process, as two runs in fresh folders need it to.

Only a new process imports the code again, and orders its sets of strings anew.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from benchmark.stages import replay
from benchmark.stages.parts import stored_weights
from benchmark.stages.tasks import MethodTask, Train
from benchmark.store import Store
from benchmark.store.records import Replay
from benchmark.system.workers import Workers
from benchmark.training.one_step import sketch
from methods.inference import best_device


def unrepeatable(tasks: Sequence[MethodTask], store: Store) -> str:
    """Says which numbers of these tasks differ in a new process, if any do. Their parts must be in the store."""
    if not (tasks := [task for task in tasks if task.code.is_users]):
        return ""
    first = [number for task in tasks for number in _numbers(task, store)]
    second = in_new_process(tasks, store)
    pairs = zip(first, second, strict=True)
    if differing := [name for then, now in pairs for name in replay.differences(then, now)]:
        return (
            f"two runs with one seed give other {differing[0]}: draw only from the global generators of torch, NumPy "
            "and Python, never seed them from the time, and sort any set that you loop over"
        )
    return ""


def in_new_process(tasks: Sequence[MethodTask], store: Store) -> list[Replay]:
    with Workers(1) as workers:
        return workers.submit(0, again, tasks, store, torch.get_num_threads()).result()


def again(tasks: Sequence[MethodTask], store: Store, threads: int) -> list[Replay]:
    """Does each task in its own copy of the store, so that it starts from the same parts as it first did."""
    torch.set_num_threads(threads)
    numbers = []
    for task in tasks:
        with TemporaryDirectory() as folder:
            others = shutil.ignore_patterns(f"{task.key}-*")
            copy = Store(Path(shutil.copytree(store.out, Path(folder, "copy"), ignore=others)))
            if _trains_exactly(task):
                task.run(copy, lambda done, total: None)
            numbers += _numbers(task, copy)
    return numbers


def _numbers(task: MethodTask, store: Store) -> list[Replay]:
    if not _trains_exactly(task):
        return [task.replay(store)]
    (trained,) = store.folder("parts", "").glob(f"{task.key}-*/weights.pt")
    weights = sketch(stored_weights(store, trained.parent.name).values())
    return [task.replay(store), Replay(numbers={"trained weights": weights}, arithmetic="this machine's")]


def _trains_exactly(task: MethodTask) -> bool:
    """A GPU adds in no fixed order, so there only the replay is compared."""
    return isinstance(task, Train) and best_device().type == "cpu"
