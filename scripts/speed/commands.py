"""Whole commands, as a user waits for them."""

import os
import subprocess
import sys
import time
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


def ablations() -> str:
    with TemporaryDirectory() as folder:
        seconds, memory = _run("run", "ablations", "--out", folder)
    return f"{seconds // 60:.0f} min {seconds % 60:.0f} s and {memory:.1f} GB"
