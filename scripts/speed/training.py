"""EDSR-baseline at x4: our training beside BasicSR's and a bare loop. Each side has a process of its own."""

import math
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from baselines.edsr import Edsr
from benchmark.config.loading import assemble_config
from benchmark.datasets.photos import corpus_files
from benchmark.running.data import prepare_here
from benchmark.running.lookup import Lookup
from benchmark.running.planner import make_plan
from benchmark.stages.train import train
from benchmark.store import Store
from benchmark.system.memory import keep_freed_memory
from methods.basicsr.modules import import_basicsr
from methods.inference import best_device
from methods.interface import Input
from zoomkit.imaging.images import read_image, write_png
from zoomkit.imaging.picture import quantise
from zoomkit.imaging.resize import resize
from zoomkit.nets.precision import has_bfloat16, sped_up

_RATE = 1e-4
Result = tuple[float, float]  # samples a second, and PSNR on the validation photographs


def throughput() -> str:
    (theirs, _), (mine, _) = _both(16, 48, 8, 0)
    return f"{mine / theirs:.2f}x BasicSR ({mine:.1f} samples a second against {theirs:.1f}; 16 patches of 48 pixels)"


def limit() -> str:
    """Ours has every default on, its curves and live file among them."""
    rounds = np.array([_both(16, 48, 7, 0, _bare) for _ in range(2)])[..., 0]
    (bare, mine), ratios = np.median(rounds, axis=0), rounds[:, 1] / rounds[:, 0]
    spread = f"from {min(ratios):.2f}x to {max(ratios):.2f}x"
    return f"{np.median(ratios):.2f}x a bare loop ({mine:.1f} samples a second against {bare:.1f}; {spread})"


def quality() -> str:
    theirs, mine = np.array([_both(4, 24, 300, seed) for seed in range(3)]).transpose(1, 0, 2)
    each = ", ".join(f"{gap:+.2f}" for gap in mine[:, 1] - theirs[:, 1])
    return (
        f"{mine[:, 1].mean():.2f} dB against BasicSR's {theirs[:, 1].mean():.2f} over three seeds ({each}), at "
        f"{mine[:, 0].mean() / theirs[:, 0].mean():.2f}x the speed; 300 steps of 4 patches of 24 pixels"
    )


def _both(batch: int, patch: int, steps: int, seed: int, peer: Callable[..., Result] | None = None) -> list[Result]:
    with TemporaryDirectory() as folder:
        for split, names in (("train", corpus_files()["train"]), ("test", corpus_files()["validation"])):
            for name, path in names.items():
                pixels = quantise(read_image(path).pixels, np.uint8)
                height, width = (min(side, 480) // 4 for side in pixels.shape[1:])  # as BasicSR cuts DIV2K
                high = pixels[:, : 4 * height, : 4 * width]
                for kind, image in (("HR", high), ("LR", resize(high, height, width))):
                    Path(folder, "data", split, kind).mkdir(parents=True, exist_ok=True)
                    write_png(Path(folder, "data", split, kind, name).with_suffix(".png"), image)
        results = []
        for side in (peer or _basicsr, _ours):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results.append(process.submit(side, Path(folder), batch, patch, steps, seed).result())
        return results


def _ours(folder: Path, batch: int, patch: int, steps: int, seed: int) -> Result:
    budget = {"steps": steps, "batch": batch, "patch": patch, "lr": _RATE, "drops": []}
    row = {"method": "edsr", "settings": {"width": 64, "blocks": 16, "pairs": "dataset", "train": budget}}
    config = assemble_config(
        "speed", "paper", {"rows": [row], "data": [str(folder / "data")], "seeds": seed + 1}, {}, ""
    )
    keep_freed_memory()  # As the executor does.
    store, ends = Store(folder / "runs"), list[float]()
    plan = make_plan(config, store)
    prepare_here(plan.data, store)
    task = Lookup(plan, store).training(list(plan.train)[seed])
    assert task is not None
    task = replace(
        task, training=task.training + task.validation, validation=(), validating=None
    )  # BasicSR holds none out
    part = train(task, store, lambda done, total: ends.append(time.perf_counter()))
    return _rate(ends, batch), _psnr(lambda low: part.cpu().eval()(Input(low, "rgb")), folder)


def _bare(folder: Path, batch: int, patch: int, steps: int, seed: int) -> Result:
    """The same network, precision and memory format, on one batch that is already in memory."""
    keep_freed_memory()
    device, ends = best_device(), []
    network = Edsr(4, 64, 16, 1).to(device, memory_format=torch.channels_last)
    low, high = (
        torch.rand(batch, 3, side, side, device=device).to(memory_format=torch.channels_last)
        for side in (patch, 4 * patch)
    )
    optimiser = torch.optim.Adam(network.parameters(), _RATE, fused=True)
    with sped_up([network.get_submodule("body")], has_bfloat16(device)):
        for _ in range(steps):
            optimiser.zero_grad()
            (network(low) - high).abs().mean().backward()
            optimiser.step()
            ends.append(time.perf_counter())
    return _rate(ends, batch), math.nan


def _basicsr(folder: Path, batch: int, patch: int, steps: int, seed: int) -> Result:
    """The inside of `basicsr.train`'s loop, with the options of its train_EDSR_Mx4.yml."""
    import_basicsr()
    from basicsr.data import build_dataloader, build_dataset
    from basicsr.data.data_sampler import EnlargedSampler
    from basicsr.models import build_model
    from basicsr.utils import set_random_seed

    multiprocessing.set_start_method("fork", force=True)  # as its loader has when it is run by itself
    set_random_seed(seed)
    files = {"dataroot_gt": str(folder / "data/train/HR"), "dataroot_lq": str(folder / "data/train/LR")}
    data = files | {"name": "photos", "type": "PairedImageDataset", "io_backend": {"type": "disk"}, "phase": "train"}
    data |= {"scale": 4, "gt_size": 4 * patch, "use_hflip": True, "use_rot": True}
    data |= {"batch_size_per_gpu": batch, "num_worker_per_gpu": 1}
    network = {"type": "EDSR", "num_in_ch": 3, "num_out_ch": 3, "num_feat": 64, "num_block": 16, "upscale": 4}
    recipe = {
        "ema_decay": 0,
        "optim_g": {"type": "Adam", "lr": _RATE, "betas": [0.9, 0.99]},
        "scheduler": {"type": "MultiStepLR", "milestones": [200_000], "gamma": 0.5},
        "pixel_opt": {"type": "L1Loss"},
    }
    options = {"model_type": "SRModel", "is_train": True, "dist": False, "num_gpu": int(torch.cuda.is_available())}
    model = build_model(options | {"network_g": network, "train": recipe, "path": {}})
    dataset, ends = build_dataset(data), []
    loader = build_dataloader(dataset, data, 1, sampler=EnlargedSampler(dataset, 1, 0, batch * steps), seed=seed)
    for step, pair in zip(range(1, steps + 1), loader, strict=False):
        model.update_learning_rate(step)
        model.feed_data(pair)
        model.optimize_parameters(step)
        ends.append(time.perf_counter())
    return _rate(ends, batch), _psnr(model.net_g.cpu().eval(), folder)


def _rate(ends: list[float], batch: int) -> float:
    return batch / statistics.median(np.diff(ends[1:]))


@torch.no_grad()
def _psnr(network: Callable[[torch.Tensor], torch.Tensor], folder: Path) -> float:
    values = []
    for path in (folder / "data/test/LR").iterdir():
        low, high = (
            torch.tensor(read_image(file).pixels)[None] for file in (path, path.parent.parent / "HR" / path.name)
        )
        values.append(-10 * (network(low).clamp(0, 1) - high).square().mean().log10().item())
    return statistics.fmean(values)
