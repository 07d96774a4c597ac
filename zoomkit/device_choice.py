"""Whether the user has asked for the CPU. The choice is in the environment, so that every child process has it.

It is not kept in CUDA_VISIBLE_DEVICES, which CUDA reads once: a GPU that was hidden would never come back.
"""

import os

VARIABLE = "ZOOMBENCH_DEVICE"


def is_cpu_chosen() -> bool:
    return os.environ.get(VARIABLE) == "cpu"
