"""Our speed beside each peer's, in one run: `python scripts/speed [MEASURE ...]`. Use a quiet machine."""

import sys

import batches
import commands
import datasets
import degradations
import gans
import inference
import leaks
import scoring
import testing
import torch
import training

from benchmark.system.machine import cores, processor
from zoomkit.nets.precision import has_bfloat16

MEASURES = {
    "training": training.throughput,
    "limit": training.limit,
    "batches": batches.slowest,
    "gan": gans.real_esrgan,
    "degrading": degradations.batch,
    "degraded": degradations.distributions,
    "quality": training.quality,
    "testing": testing.checkpoints,
    "testing-large": testing.large_pictures,
    "fidelity": scoring.fidelity,
    "results": scoring.results,
    "lpips": scoring.perceptual,
    "zic": inference.zic,
    "start": commands.start_up,
    "zoom": commands.zoom,
    "replay": commands.replay,
    "ablations": commands.ablations,
    "pairs": datasets.many_pairs,
    "leaks": leaks.growth,
    "raw-files": datasets.many_raw_files,
    "budget": datasets.budget,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - MEASURES.keys():
        sys.exit(f"there is no measure {unknown.pop()}: choose from {', '.join(MEASURES)}.")
    print(f"{processor()}, {cores()} cores, torch {torch.__version__}, bfloat16: {has_bfloat16(torch.device('cpu'))}")
    for name in sys.argv[1:] or MEASURES:
        print(f"{name}: {MEASURES[name]()}", flush=True)
