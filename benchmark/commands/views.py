"""`tables` and `report`: the runs that they are for, and where their files go."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmark.results.runs import HasNoRows, RunFolder, copy_run, experiments_in, find_run_folder
from benchmark.store.folders import is_writable
from benchmark.sweeps.results import is_sweep
from benchmark.sweeps.runs import find_run_or_sweep
from benchmark.terminal import say
from zoomkit.errors import UserError


def find_result(name: str, out: Path) -> RunFolder:
    """A run, a sweep or a kernel study."""
    try:
        return find_run_or_sweep(name, out)
    except HasNoRows:
        return find_run_folder(name, out)


def runs_to_show(name: str | None, out: Path) -> Iterator[RunFolder]:
    """The named run, or else the latest of every experiment and sweep. One that is read-only is copied elsewhere."""
    sweeps = (folder.name for folder in out.glob("[!.]*") if is_sweep(folder))
    names = [name] if name else sorted({*experiments_in(out), *sweeps})
    if not names:
        raise UserError(f"{out} holds no run: run an experiment first, or correct --out.")
    for run_name in names:
        run = find_result(run_name, out)
        if not is_writable(run.folder):
            copy = Path(tempfile.mkdtemp(prefix="zoombench-"), run.folder.name)
            say(f"{run.folder} is read-only, so its files are written to {copy}.")
            copy_run(run.folder, copy)
            run = replace(run, folder=copy)
        yield run
