"""`make test-gpu`: a few steps of every method at its paper's size, and its scores beside the CPU's.

`python scripts/speed/gpu.py [PROFILE [METHOD ...]]`. It exits with 1 if a method fails or a score differs.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from photographs import large_photographs

import zoombench
from methods.catalogue import BUILT_IN, find_method

_STEPS = 8
_TOLERANCES = {"psnr": 0.01, "ssim": 1e-4, "lpips": 1e-4}
_NEED_FILES, _WITH_TELE = ("spandrel", "basicsr", "external"), ("zedusr", "dcsr", "selfdzsr")
_SHORT_FITS: dict[str, dict[str, Any]] = {
    "zssr": {"steps": _STEPS},
    "kernelgan": {"steps": _STEPS, "search": {"steps": _STEPS}},
    "zedusr": {"fit": {"steps": _STEPS}, "alignment": {"steps": _STEPS}},
}


class StepTimes(Callback):
    """Adds a line to a file: the median seconds of a step, and of the wait for its batch."""

    def __init__(self, file: str) -> None:
        self.file, self.moments = Path(file), list[float]()

    def on_train_batch_start(self, trainer: Trainer, part: LightningModule, *details: Any) -> None:
        if part.device.type == "cuda":
            torch.cuda.synchronize()
        self.moments.append(time.perf_counter())

    on_train_batch_end = on_train_batch_start

    def on_train_end(self, trainer: Trainer, part: LightningModule) -> None:
        spans = [end - start for start, end in zip(self.moments, self.moments[1:], strict=False)]
        with self.file.open("a") as file:
            print(json.dumps([statistics.median(spans[::2]), statistics.median(spans[1::2] or [0])]), file=file)


def check(name: str, profile: str, folder: Path) -> bool:
    kind, times = find_method(name), folder / f"{name}.jsonl"
    settings = _SHORT_FITS.get(name, {}) | ({"perceptual": "vgg16"} if "perceptual" in kind.model_fields else {})
    train = {
        "steps": _STEPS,
        "validate_every": 0,
        "callbacks": [{"name": f"{__file__}:StepTimes", "args": {"file": str(times)}}],
    }
    common = {
        "data": str(folder / "photos"),
        "simulation": {"training_pairs": 3},
        "scales": [2 if name in _WITH_TELE else 4],
    }
    if name in _WITH_TELE:
        common = {"lenses": 2, "dual_lens": {"training_pairs": 1}, "photo_scenes": 1, "scales": [2]}
        train["patch"] = 48  # The built-in views are too small for DCSR's 128.
    options: dict[str, Any] = {"name": name, "profile": profile, "wandb": "disabled", "show": False}
    options |= {"loaders": 2}  # So few steps would get none unasked.
    row = {"method": name, "settings": settings | {"train": train}}
    here = zoombench.run(common | {"rows": [row]}, out=folder / "gpu", **options)
    steps = [json.loads(line) for line in times.read_text().splitlines()] if times.exists() else []
    report = [f"{1000 * step:.0f} ms a step and {1000 * wait:.0f} ms waiting" for step, wait in steps]
    passed = not here.failures
    if passed and name not in _SHORT_FITS:  # Training on each input takes another course on another device.
        if steps:
            export = "export", name, "--what", "weights", "--out", folder / "gpu", "--to", folder / name
            subprocess.run([sys.executable, "-m", "benchmark", *export], check=True)
            row = {"method": name, "settings": {"weights": str(next((folder / name).glob("*.safetensors")))}}
        there = zoombench.run(common | {"rows": [row]}, out=folder / "cpu", device="cpu", **options)
        gaps = (here.scores["value"] - there.scores["value"]).abs().groupby(here.scores["metric"]).max().dropna()
        passed = not there.failures and all(gap <= _TOLERANCES[str(metric)] for metric, gap in gaps.items())
        report += [f"{metric} within {gap:.1g} of the CPU's" for metric, gap in gaps.items()]
    print(f"{name}: {'ok' if passed else 'FAILED'}; {'; '.join(report)}", flush=True)
    return passed


def main(profile: str = "paper", *names: str) -> bool:
    if profile == "paper" and not torch.cuda.is_available():
        sys.exit("torch sees no GPU.")
    print(f"Profile {profile}, with VGG-16 in every perceptual loss.")
    with TemporaryDirectory() as folder:
        large_photographs(Path(folder, "photos"))
        results = [check(name, profile, Path(folder)) for name in names or BUILT_IN if name not in _NEED_FILES]
    return all(results)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
