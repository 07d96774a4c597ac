"""Training one part with DDP, in fresh processes that do nothing else.

Lightning's own launcher would run the whole command again in each process, later tasks and all.
"""

import multiprocessing
import os
import sys
import traceback
from datetime import timedelta
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.stages.tasks import Train
from benchmark.store import Store
from benchmark.system.machine import cores
from benchmark.system.signals import end_with_parent, held_signals
from methods.provenance.loading import adopt, texts
from methods.provenance.watching import watch

_LONGEST_WAIT = timedelta(days=1)  # The others wait while the first process validates.


def train_distributed(task: Train, store: Store) -> None:
    while True:  # It goes round again only if a signal stopped the processes, and spared this one.
        with held_signals() as caught, TemporaryDirectory() as folder:
            codes = _launch(task, store, Path(folder), caught)
            if not any(codes):
                return
            if not caught:
                logs = "".join(path.read_text("utf-8") for path in sorted(Path(folder).glob("*.log")))
                error = ChildProcessError(
                    logs.strip().rpartition("\n")[2] or f"a process ended with {max(codes, key=abs)}"
                )
                error.add_note(logs)
                raise error


def _launch(task: Train, store: Store, folder: Path, caught: list[int]) -> list[int]:
    context = multiprocessing.get_context("spawn")
    ranks = [context.Process(target=_rank, args=(task, store, rank, folder, texts())) for rank in range(task.devices)]
    for process in ranks:
        process.start()
    told = False
    while alive := [process for process in ranks if process.is_alive()]:
        wait([process.sentinel for process in alive], timeout=0.2)
        failed = any(process.exitcode for process in ranks)
        for process in alive:
            if failed:
                process.kill()
            elif caught and not told:
                process.terminate()  # On SIGTERM they save first.
        told = told or bool(caught)
    return [process.exitcode or 0 for process in ranks]


def _rank(task: Train, store: Store, rank: int, folder: Path, code: dict[Path, bytes]) -> None:
    end_with_parent()
    adopt(code)
    os.environ |= {"LOCAL_RANK": str(rank), "NODE_RANK": "0", "OMP_NUM_THREADS": str(max(cores() // task.devices, 1))}
    if sys.platform == "linux":
        os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    try:
        import torch

        from benchmark.stages.train import train
        from benchmark.system.memory import keep_freed_memory

        keep_freed_memory()
        task.method.imports.load()
        task.replay_to_record(store)  # It runs in this process alone, and so before the others are met.
        # They meet through a file, so that no port is opened to the network.
        backend, meeting = "nccl" if torch.cuda.is_available() else "gloo", (folder / "meeting").as_uri()
        torch.distributed.init_process_group(backend, meeting, _LONGEST_WAIT, world_size=task.devices, rank=rank)
        with watch():
            train(task, store, lambda done, total: None, rank)
        torch.distributed.barrier()
    except Exception:
        (folder / f"{rank}.log").write_text(traceback.format_exc(), "utf-8")
        sys.exit(1)
