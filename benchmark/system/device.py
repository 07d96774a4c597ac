"""Choosing and naming the device that a run uses, and stopping for a GPU that this torch cannot use."""

import gc
import re
import shutil
import subprocess
import sys
from contextlib import AbstractContextManager

from benchmark.system.machine import cores, gpus, has_apple_gpu, processor
from benchmark.system.processes import NO_GPU, environment
from zoomkit import device_choice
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
        unused = ". This is the CPU: Apple's GPU (MPS) is not used." if has_apple_gpu() else ""
        return f"{processor()}, {cores()} cores{unused}"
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


def using(device: str) -> AbstractContextManager[None]:
    """`cpu` keeps our work off the GPUs, and hides them from the processes that we start."""
    if device not in ("auto", "cpu"):
        raise UserError(unknown("device", device, ("auto", "cpu")))
    return environment({device_choice.VARIABLE: device} if device == "cpu" else {})


def hiding_unused_gpus(device: str) -> AbstractContextManager[None]:
    """From this process too, and so from a user's code. CUDA never looks again, so it is only for a whole command."""
    return environment(NO_GPU if device == "cpu" else {})


def check_devices(wanted: int) -> None:
    """Without a GPU, the devices are processes on the CPU, of which there can be any number."""
    if 0 < (count := len(gpus())) < wanted:
        raise UserError(
            f"--devices asks for {wanted} GPUs, but this process sees {count}: lower it, or pass --device cpu."
        )


def release_gpu_memory() -> None:
    """torch keeps what it has freed for this process, so no other could have it."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        gc.collect()  # A trainer and its part refer to each other.
        torch.cuda.empty_cache()
