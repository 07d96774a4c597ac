"""Training one part with DDP, in fresh processes that do nothing else.

Lightning's own launcher would run the whole command again in each process, later tasks and all.
"""

import sys
import traceback
from dataclasses import dataclass
from datetime import timedelta
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.stages.tasks import Train
from benchmark.store import Store
from benchmark.system.device import release_gpu_memory
from benchmark.system.machine import cores
from benchmark.system.processes import Child, threads
from benchmark.system.scratch import ScratchFile
from benchmark.system.signals import end_with_parent, held_signals
from benchmark.terminal import say
from methods.provenance.loading import adopt, texts
from methods.provenance.scripts import as_its_own_program
from methods.provenance.watching import watch

_LONGEST_WAIT = timedelta(days=1)  # The others wait while the first process validates.


@dataclass(frozen=True)
class Rank:
    """One of the processes that train a part."""

    scratch: ScratchFile  # They all have the same.
    number: int = 0
    least_pieces: int = 1  # Into which a step's images are split. It is raised once memory has run out.


def train_distributed(task: Train, store: Store) -> None:
    release_gpu_memory()
    pieces = 1
    while True:  # It goes round again if memory ran out, or if a signal stopped the processes and spared this one.
        with held_signals() as caught, TemporaryDirectory() as name, ScratchFile() as scratch:
            folder, ranks = Path(name), [Rank(scratch, number, pieces) for number in range(task.devices)]
            codes = _launch(task, store, ranks, folder, caught)
            if not any(codes):
                return
            if needed := [int(path.stem) for path in folder.glob("*.pieces")]:
                pieces = max(needed)
            elif not caught:
                logs = "".join(path.read_text("utf-8") for path in sorted(folder.glob("*.log")))
                error = ChildProcessError(
                    logs.strip().rpartition("\n")[2] or f"a process ended with {max(codes, key=abs)}"
                )
                error.add_note(logs)
                raise error


def _launch(task: Train, store: Store, ranks: list[Rank], folder: Path, caught: list[int]) -> list[int]:
    shared = threads(max(cores() // task.devices, 1)) | {"NODE_RANK": "0"}
    if sys.platform == "linux":
        shared |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    processes = [Child(target=_rank, args=(task, store, rank, folder, texts())) for rank in ranks]
    for number, process in enumerate(processes):
        process.variables = shared | {"LOCAL_RANK": str(number)}
        process.start()
    told = False
    while alive := [process for process in processes if process.is_alive()]:
        wait([process.sentinel for process in alive], timeout=0.2)
        failed = any(process.exitcode for process in processes)
        for process in alive:
            if failed:
                process.kill()
            elif caught and not told:
                process.terminate()  # On SIGTERM they save first.
        told = told or bool(caught)
    return [process.exitcode or 0 for process in processes]


def _rank(task: Train, store: Store, rank: Rank, folder: Path, code: dict[Path, bytes]) -> None:
    end_with_parent()
    adopt(code)
    try:
        _train(task, store, rank, folder)
    except KeyboardInterrupt:  # The runner has it too, and says so once.
        sys.exit(130)
    except Exception:
        (folder / f"{rank.number}.log").write_text(traceback.format_exc(), "utf-8")
        sys.exit(1)


def _train(task: Train, store: Store, rank: Rank, folder: Path) -> None:
    import torch

    from benchmark.stages.train import train
    from benchmark.system.memory import keep_freed_memory
    from benchmark.training.strategy import take_device
    from benchmark.training.trainer import NeedsMorePieces

    keep_freed_memory()
    backend = take_device(rank.number)
    task.method.imports.load()
    task.replay_to_record(store)  # It runs in this process alone, and so before the others are met.
    # They meet through a file, so that no port is opened to the network.
    meeting = torch.distributed.FileStore(str(folder / "meeting"), task.devices)
    torch.distributed.init_process_group(backend, None, _LONGEST_WAIT, task.devices, rank.number, meeting)
    try:
        with watch(), as_its_own_program(task.code.roots.main_repository):
            train(task, store, lambda done, total: None, rank)
    except NeedsMorePieces as needed:
        (folder / f"{needed.pieces}.pieces").touch()
        say(str(needed))
        raise
    torch.distributed.destroy_process_group()
