"""A run on ten times the pairs, a plan over many RAW files, and a run past the budget for predictions."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import tifffile

from benchmark.datasets.discover import find_dataset
from benchmark.datasets.listing import FileIndex
from benchmark.datasets.simulated import Simulation
from benchmark.running.data import plan_data
from benchmark.store import Store

_EXPERIMENT = "{rows: [{method: bicubic}, {method: edsr}], metrics: [psnr, ssim], train: {patch: 16}}"


def write_pairs(folder: Path, count: int, side: int = 96) -> None:
    for kind in ("LR", "HR"):
        (folder / kind).mkdir(parents=True)
    for number in range(count):
        coarse = np.random.default_rng(number).integers(0, 256, (side // 6, side // 6, 3), np.uint8)
        high = cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(str(folder / f"HR/{number:06}.png"), high)
        cv2.imwrite(
            str(folder / f"LR/{number:06}.png"), cv2.resize(high, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        )


def _start(folder: Path, *arguments: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "benchmark", "run", "e.yaml", "--profile=smoke", "--wandb=disabled", "--data=data"]
    return subprocess.Popen([*command, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _run(folder: Path, *arguments: str) -> tuple[float, float]:
    """Seconds, and the peak GB of its largest process."""
    started = time.perf_counter()
    _, status, usage = os.wait4(_start(folder, *arguments).pid, 0)
    if status:
        sys.exit("the run failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def many_pairs() -> str:
    found = []
    for count in (3000, 30_000):
        with TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_pairs(folder / "data", count)
            (folder / "e.yaml").write_text(_EXPERIMENT)
            (first, memory), (second, _) = _run(folder, "--jobs=2"), _run(folder)
            inodes = sum(1 for _ in (folder / "runs/_store").rglob("*"))
            found.append(
                f"{count} pairs in {first:.0f} s, {memory:.1f} GB and {inodes} inodes, again in {second:.1f} s"
            )
    return "; ".join(found)


def budget() -> str:
    """70 predictions of 12 megapixels are 5 GB. The run is killed once it is past its budget, and started again."""
    with TemporaryDirectory() as scratch:
        folder, most = Path(scratch), 0
        write_pairs(folder / "data/test", 70, side=3456)
        (folder / "e.yaml").write_text("{rows: [{method: bicubic}], metrics: [psnr], predictions_gb: 1}")
        for is_first in (True, False):
            process = _start(folder)
            while process.poll() is None:
                with suppress(FileNotFoundError):
                    most = max(most, sum(path.stat().st_size for path in folder.glob("runs/_store/predictions/*")))
                if is_first and len(list(folder.glob("runs/_store/crops/*.png"))) > 5:
                    process.kill()
                time.sleep(0.1)
        scores = len((folder / "runs/e/scores.csv").read_text().splitlines()) - 1
    return f"at most {most / 1e9:.2f} GB of predictions, and {scores} of 70 scores after a kill"


def many_raw_files() -> str:
    """500 scenes of seven shots, as in SR-RAW. The files are tiny, so the first plan's reading of them is not shown."""
    with TemporaryDirectory() as scratch:
        data, store = Path(scratch, "SR-RAW"), Store(Path(scratch, "runs"))
        for scene in range(500):
            (folder := data / ("train" if scene % 10 else "test") / f"{scene:05}").mkdir(parents=True)
            for shot, length in enumerate((240, 150, 100, 70, 50, 35, 24), start=1):
                tags = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50706, "B", 4, (1, 4, 0, 0))]
                counts = np.full((64, 64), 7 * scene + shot, np.uint16)
                tifffile.imwrite(
                    folder / f"{shot:05}.dng",
                    counts,
                    photometric=32803,
                    subfiletype=0,
                    extratags=[*tags, (37386, "2I", 1, (length, 1))],
                )
        seconds = []
        for _ in range(2):
            started = time.perf_counter()
            planned = plan_data([find_dataset(data, Simulation(), [4], index=FileIndex(data, store))], store)
            seconds.append(time.perf_counter() - started)
    return f"{len(planned.tasks)} pairs in 3,500 files planned in {seconds[0]:.1f} s, and again in {seconds[1]:.1f} s"
