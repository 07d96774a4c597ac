"""Upgrades copies of an output folder, killing each at another write, and prints the writes at which that did harm.

Its arguments are the folder, and how many writes to step by.
"""

import itertools
import json
import os
import shutil
import signal
import sys
from pathlib import Path

from benchmark.store import Store


def upgrade(out, killed_at=None):
    """Returns whether it was killed."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL)
        return status == signal.SIGKILL
    writes = itertools.count()

    def count(event, arguments):
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (is_write or event in ("os.rename", "os.remove", "os.rmdir")) and next(writes) == killed_at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    Store(out).keys("parts")
    os._exit(0)


def without_stamp(line):
    entry = json.loads(line)
    if entry["record"].get("seal"):
        del entry["record"]["seal"]["stamp"]
    return entry


def contents(out):
    """All but scratch files, and what differs between any two copies."""
    files = (path for path in out.rglob("[!.]*") if path.is_file())
    return {
        path.relative_to(out): (
            sorted(map(without_stamp, path.read_bytes().splitlines()[1:]), key=lambda entry: entry["key"])
            if path.match("??.jsonl")
            else path.read_bytes()
        )
        for path in files
    }


if __name__ == "__main__":
    old, copy = Path(sys.argv[1]), Path("copy")
    os.fsync = lambda descriptor: None  # It is slow, and only a power cut would tell the difference.
    Store(shutil.copytree(old, Path("first"))).keys("parts")  # So the forks need not import and parse everything again.
    upgrade(shutil.copytree(old, copy))
    whole, harmed = contents(copy), []
    for write in itertools.count(0, int(sys.argv[2])):
        shutil.rmtree(copy)
        if not upgrade(shutil.copytree(old, copy), killed_at=write):
            break
        upgrade(copy)
        if contents(copy) != whole:
            harmed.append(write)
    print(json.dumps({"writes": write, "harmed": harmed}))
