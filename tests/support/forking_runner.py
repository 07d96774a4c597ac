"""Runs a command many times, and kills it at seeded moments. torch is imported once, and each run is a fork.

A moment is a call of os.fsync, which comes just before a file takes its place, plus a short delay.
"""

import os
import random
import signal
import sys
import threading

import benchmark.stages.predicting.predict
import benchmark.stages.train  # noqa: F401
from benchmark.cli.app import main


def run_until(writes, delay):
    fsync = os.fsync

    def counted(descriptor):
        nonlocal writes
        if (writes := writes - 1) == 0:
            die = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))
            die.start() if delay else die.run()
        fsync(descriptor)

    os.fsync = counted
    try:
        main()
    except SystemExit as stop:
        os._exit(stop.code)


if __name__ == "__main__":
    import torch

    torch.optim.Adam([torch.zeros(1)])  # its first use imports much more
    moments = random.Random(0)
    for writes, delay in [*((moments.randint(2, 7), moments.choice([0, 0.002, 0.01])) for _ in range(20)), (-1, 0)]:
        if not (child := os.fork()):
            run_until(writes, delay)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=sys.stderr, flush=True)
