"""What one core spends on making each method's `paper` batch from RAW pairs."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from photographs import large_photographs

from benchmark.config.loading import assemble_config
from benchmark.datasets.pairs import StoredPair
from benchmark.running.data import prepare_here
from benchmark.running.planner import make_plan
from benchmark.store import Store
from benchmark.system.scratch import ScratchFile
from benchmark.training.crops import Crops
from benchmark.training.renderings import Renderings, render_into
from methods.catalogue import BUILT_IN

_NOT_ON_RAW_PAIRS = ("spandrel", "basicsr", "module", "zedusr", "dcsr", "selfdzsr")


def slowest() -> str:
    milliseconds, threads = {}, torch.get_num_threads()
    torch.set_num_threads(1)
    with TemporaryDirectory() as folder:
        store, data = Store(Path(folder, "runs")), large_photographs(Path(folder, "data"))
        rows = [{"method": name} for name in BUILT_IN if name not in _NOT_ON_RAW_PAIRS]
        values = {"rows": rows, "data": [str(data)], "simulation": {"training_pairs": 4}}
        plan = make_plan(assemble_config("speed", "paper", values, {}, ""), store)
        prepare_here(plan.data, store)
        for key, task in plan.train.items():
            crops = Crops([StoredPair(store, pair) for pair in task.training], plan.specs[key], 0, 1000)
            scratch = ScratchFile()
            crops.renderings = Renderings(scratch, render_into(scratch, crops.worth_rendering()))
            milliseconds[" ".join(task.title.split()[:2])] = 1000 * statistics.median(
                _seconds(crops, n) for n in range(9)
            )
    torch.set_num_threads(threads)
    ranked = sorted(milliseconds, key=milliseconds.__getitem__, reverse=True)
    return ", ".join(f"{name} {milliseconds[name]:.0f} ms" for name in ranked[:6])


def _seconds(crops: Crops, index: int) -> float:
    started = time.thread_time()
    crops.arrays(index)
    return time.thread_time() - started
