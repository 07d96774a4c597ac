"""Naming the device that a run uses, and stopping for a GPU that this torch cannot use."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from benchmark.system.machine import cores, gpus, processor
from zoomkit.errors import UserError, unknown

# It runs apart, so that this process holds none of the GPU's memory.
_TRIAL = """
import torch
print(torch.__version__, flush=True)
torch.nn.functional.conv2d(torch.ones(1, 1, 4, 4, device="cuda"), torch.ones(1, 1, 3, 3, device="cuda")).sum().item()
print(torch.cuda.get_device_name())
"""


def name_device() -> str:
    """Raises if there is an NVIDIA GPU on which a convolution fails."""
    report = (
        subprocess.run(["nvidia-smi"], capture_output=True, text=True)
        if gpus() and shutil.which("nvidia-smi")
        else None
    )
    if report is None or report.returncode:
        return f"{processor()}, {cores()} cores"
    trial = subprocess.run([sys.executable, "-c", _TRIAL], capture_output=True, text=True)
    printed = trial.stdout.splitlines()
    if not trial.returncode:
        return printed[-1]
    cause = next((line for line in reversed(trial.stderr.splitlines()) if "Error" in line), "it crashed")[:200]
    newest = re.search(r"CUDA Version: (\d+)\.(\d+)", report.stdout)
    wheel = f"cu{newest[1]}{newest[2]} or lower" if newest else "a CUDA version that nvidia-smi allows"
    raise UserError(
        f"this machine has a GPU that torch {''.join(printed[:1])} cannot use ({cause}): "
        f"install a torch wheel for {wheel} that has the GPU's architecture, or pass --device cpu."
    )


@contextmanager
def using(device: str) -> Iterator[None]:
    """`cpu` hides every GPU from this process and those that it starts."""
    if device not in ("auto", "cpu"):
        raise UserError(unknown("device", device, ("auto", "cpu")))
    before = os.environ.get("CUDA_VISIBLE_DEVICES")
    if device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    try:
        yield
    finally:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        if before is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = before
