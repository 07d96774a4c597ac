"""Whole commands, as a user waits for them."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import skimage.data
from timing import race

from benchmark.datasets.cameras import load_camera
from zoomkit.imaging import bayer
from zoomkit.imaging.output.dng import write_dng
from zoomkit.imaging.picture import Picture


def _run(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "benchmark", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def start_up() -> str:
    commands = [
        ["--help"],
        *(["list", kind] for kind in ("methods", "datasets", "experiments", "protocols", "metrics")),
    ]
    seconds = race(*(lambda command=command: _run(*command) for command in commands))
    return ", ".join(f"{' '.join(command)} {each:.2f} s" for command, each in zip(commands, seconds, strict=True))


def zoom() -> str:
    """By the zic+ that comes with the package."""
    with TemporaryDirectory() as name:
        folder, found = Path(name), []
        scene = np.tile(bayer.sample((skimage.data.astronaut().transpose(2, 0, 1) / np.float32(400)) ** 2.2), (8, 12))
        for height, width in ((1264, 1898), (4000, 6000)):
            picture = Picture(bayer.pack(scene[:height, :width]), load_camera("dslr").sensor)
            write_dng(folder / "in.dng", picture, picture.frame)
            files = folder / "in.dng", folder / f"{height}.dng"
            found.append(_run("zoom", *files, "--method", "zic+", "--scale", 2))
    (short, _), (long, memory) = found
    return f"24 megapixels at x2 in {long:.0f} s and {memory:.1f} GB, {long / short:.1f}x the time of a tenth of them"


_EDSR_BASELINE = """
from torch import nn

class Block(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)

def edsr(scale, row):
    def conv(inputs=64, outputs=64):
        return nn.Conv2d(inputs, outputs, 3, padding=1)

    body = Block(*(Block(conv(), nn.ReLU(), conv()) for _ in range(16)), conv())
    enlarge = (layer for _ in range(scale // 2) for layer in (conv(64, 256), nn.PixelShuffle(2)))
    return nn.Sequential(conv(3), body, *enlarge, conv(64, 3))
"""


def replay() -> str:
    """Reruns with nothing left to do, of three seeds of networks of EDSR-baseline's size at x4."""
    with TemporaryDirectory() as name:
        (network := Path(name, "net.py")).write_text(_EDSR_BASELINE)
        rows = [
            {
                "method": "module",
                "variant": f"row{row}",
                "settings": {"network": f"{network}:edsr", "args": {"row": row}},
            }
            for row in range(4)
        ]
        reruns = []
        for count, listed in enumerate(([{"method": "edsr"}], rows[:1], rows)):
            (file := Path(name, f"e{count}.yaml")).write_text(
                json.dumps({"rows": listed, "metrics": "psnr", "seeds": 3})
            )
            reruns.append(
                partial(_run, "run", file, "--profile", "smoke", "--wandb", "disabled", "--out", Path(name, "runs"))
            )
            reruns[-1]()
        built_in, one, four = race(*reruns)
    return f"{(four - one) / 3:.1f} s for each row; a rerun takes {one:.1f} s with one, {built_in:.1f} s with none"


def ablations() -> str:
    with TemporaryDirectory() as folder:
        seconds, memory = _run("run", "ablations", "--out", folder)
    return f"{seconds // 60:.0f} min {seconds % 60:.0f} s and {memory:.1f} GB"
