"""Testing published checkpoints at x4, as whole processes: our `run` beside BasicSR's `test_pipeline`.

Both sides start from PNG files and an empty output folder, run the same classes with the same weights in float32 on all
cores, save every prediction, and take PSNR and SSIM of Y. BasicSR tests one checkpoint in a process, and saves 8-bit
PNG. Ours keeps 16-bit arrays, and also writes its tables, figures, report and offline W&B runs.
"""

import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from PIL import Image

from benchmark.config.models import find_published
from benchmark.datasets.photos import corpus_files
from benchmark.store.downloads import fetch
from zoomkit.imaging.images import write_png
from zoomkit.imaging.resize import resize
from zoomkit.nets.checkpoints import read_state

MODELS = ("rlfn-ntire", "span", "smfanet", "rlfn")
_SCALE, _PIECE = 4, 256
_ROUNDING = 1e-4  # BasicSR prints four decimals.

# The user's own file, from which both sides build the networks.
_NETWORKS = """
from baselines.rlfn import Rlfn
from baselines.smfanet import SmfaNet
from baselines.span import Fused, Span

def rlfn_ntire():
    return Rlfn(4, 46, 4, 48, 16)

def span():
    return Span(4, 28, Fused)

def smfanet():
    return SmfaNet(4, 36, 8)

def rlfn():
    return Rlfn(4, 52, 6, 52, 16)
"""
_BASICSR = """
import sys
from torchvision.transforms import functional

sys.modules["torchvision.transforms.functional_tensor"] = functional  # BasicSR imports this, which is gone.
from basicsr.test import test_pipeline
from basicsr.utils.registry import ARCH_REGISTRY
import networks

for network in (networks.rlfn_ntire, networks.span, networks.smfanet, networks.rlfn):
    ARCH_REGISTRY.register(network)
test_pipeline("basicsr-out")
"""
_API = "import zoombench; zoombench.run('test.yaml')"


@dataclass(frozen=True)
class Timed:
    seconds: float
    scores: list[float]  # PSNR and SSIM of each checkpoint in turn.


def checkpoints() -> str:
    """On 100 inputs of 128 pixels a side."""
    with TemporaryDirectory() as name:
        folder, one = _set_up(Path(name), 100, 512, 512), MODELS[:1]
        ways = {
            "one model": (one, _ours(folder, _model_rows(one))),
            "one module": (one, _ours(folder, _module_rows(one))),
            "one module in Python": (one, _ours(folder, _module_rows(one), ("-c", _API))),
        }
        theirs = {model: _basicsr(folder, model) for model in MODELS}
        ways["four models"] = MODELS, _ours(folder, _model_rows(MODELS))
        ways["four modules"] = MODELS, _ours(folder, _module_rows(MODELS))
    return "; ".join(
        f"{way} {_ratio(ours, [theirs[model] for model in models])}" for way, (models, ours) in ways.items()
    )


def large_pictures() -> str:
    """On 8 targets of DIV2K's size."""
    with TemporaryDirectory() as name:
        folder = _set_up(Path(name), 8, 1356, 2040)
        return _ratio(_ours(folder, _module_rows(MODELS[:1])), [_basicsr(folder, MODELS[0])])


def _ratio(ours: Timed, theirs: Sequence[Timed]) -> str:
    expected, seconds = [score for each in theirs for score in each.scores], sum(each.seconds for each in theirs)
    if not np.allclose(ours.scores, expected, rtol=0, atol=_ROUNDING):
        sys.exit(f"our scores are {ours.scores}, and BasicSR's {expected}")
    return f"{seconds / ours.seconds:.2f}x BasicSR ({ours.seconds:.1f} s against {seconds:.1f})"


def _set_up(folder: Path, count: int, height: int, width: int) -> Path:
    """Each target is a mosaic of the built-in photographs. Untimed imports bring both sides' files into memory."""
    photographs = [Image.open(path).convert("RGB") for files in corpus_files().values() for path in files.values()]
    order = np.random.default_rng(0).integers(len(photographs), size=10_000)
    pieces = (np.asarray(photographs[index])[:_PIECE, :_PIECE] for index in order)
    for kind in ("HR", "LR"):
        (folder / "data/test" / kind).mkdir(parents=True)
    for number in range(count):
        lines = [np.hstack([next(pieces) for _ in range(0, width, _PIECE)]) for _ in range(0, height, _PIECE)]
        target = np.vstack(lines)[:height, :width].transpose(2, 0, 1)
        write_png(folder / f"data/test/HR/{number:03}.png", target)
        write_png(folder / f"data/test/LR/{number:03}.png", resize(target, height // _SCALE, width // _SCALE))
    for model in MODELS:
        (file,) = fetch(find_published(model).bundle([_SCALE]))
        torch.save({"params": read_state(file)}, folder / f"{model}.pth")
    (folder / "networks.py").write_text(_NETWORKS)
    _timed(folder, "-c", "import benchmark.api, lightning, wandb")
    return folder


def _model_rows(models: Sequence[str]) -> list[dict]:
    return [{"model": model} for model in models]


def _module_rows(models: Sequence[str]) -> list[dict]:
    settings = ({"network": f"networks.py:{_function(model)}", "weights": f"{model}.pth"} for model in models)
    return [{"method": "module", "variant": name, "settings": own} for name, own in zip(models, settings, strict=True)]


def _function(model: str) -> str:
    return model.replace("-", "_")


def _ours(folder: Path, rows: list[dict], command: Sequence[str] = ("-m", "benchmark", "run", "test.yaml")) -> Timed:
    shutil.rmtree(folder / "runs", ignore_errors=True)
    experiment = {"data": ["data"], "protocol": "classic", "metrics": ["psnr", "ssim"], "rows": rows}
    (folder / "test.yaml").write_text(json.dumps(experiment))
    seconds, _ = _timed(folder, *command)
    by_row = pd.read_csv(folder / "runs/test/scores.csv").groupby(["method", "variant"], sort=False)
    return Timed(seconds, [own[own.metric == name].value.mean() for _, own in by_row for name in ("psnr", "ssim")])


def _basicsr(folder: Path, model: str) -> Timed:
    pictures = {"dataroot_gt": "data/test/HR", "dataroot_lq": "data/test/LR", "io_backend": {"type": "disk"}}
    on_luma = {"crop_border": _SCALE, "test_y_channel": True}
    options = {
        "name": model,
        "model_type": "SRModel",
        "scale": _SCALE,
        "num_gpu": min(torch.cuda.device_count(), 1),
        "manual_seed": 0,
        "datasets": {"test": {"name": "data", "type": "PairedImageDataset", **pictures}},
        "network_g": {"type": _function(model)},
        "path": {"pretrain_network_g": f"{model}.pth"},
        "val": {
            "save_img": True,
            "suffix": None,
            "metrics": {name: {"type": f"calculate_{name}", **on_luma} for name in ("psnr", "ssim")},
        },
    }
    (folder / "options.yml").write_text(json.dumps(options))
    seconds, log = _timed(folder, "-c", _BASICSR, "-opt", "options.yml")
    return Timed(seconds, [float(score) for score in re.findall(r"# (?:psnr|ssim): ([\d.]+)", log)])


def _timed(folder: Path, *arguments: str) -> tuple[float, str]:
    """Returns the seconds of a Python process, and what it wrote to standard error."""
    started = time.perf_counter()
    finished = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stderr)
    return time.perf_counter() - started, finished.stderr
