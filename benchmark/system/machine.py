"""The cores and GPUs here, found without torch."""

import os
import platform
import re
import shutil
import subprocess
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path

from benchmark.store import key_of
from zoomkit.device_choice import is_cpu_chosen


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpus() -> list[str]:
    """Returns those that a run may use, as CUDA_VISIBLE_DEVICES would name them."""
    if is_cpu_chosen():
        return []
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:  # CUDA stops at an entry that names none.
        return list(takewhile(lambda name: name[:1] not in ("", "-"), map(str.strip, visible.split(","))))
    return [index for index, _, _ in _cards()]


def _cards() -> list[tuple[str, str, str]]:
    """Returns the index, model and UUID of each NVIDIA GPU."""
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return re.findall(r"^GPU (\d+): (.*?)(?: \(UUID: ([^)]*)\).*)?$", listed, re.MULTILINE)


def _gpu_models() -> list[str]:
    """Returns the models of the visible GPUs, or of all if those are named in another way, as slices of one are."""
    cards = _cards() if (visible := gpus()) else []
    named = [model for name in visible for index, model, uuid in cards if name == index or uuid.startswith(name)]
    return named or [model for _, model, _ in cards]


def has_apple_gpu() -> bool:
    return (platform.system(), platform.machine()) == ("Darwin", "arm64")


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def machine() -> str:
    """Differs wherever timings would. It is a hash, since manifests name no host."""
    limits = [os.environ.get("OMP_NUM_THREADS"), len(gpus()), *_gpu_models()]
    return key_of(processor(), cores(), limits, version("torch"))[:6]
