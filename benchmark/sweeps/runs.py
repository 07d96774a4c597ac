"""Finding the runs that a command names, with each sweep's trials merged into one."""

from pathlib import Path

from benchmark.results.runs import KeptRun, find_run
from benchmark.sweeps.results import is_sweep, merge_trials
from zoomkit.errors import UserError


def find_run_or_sweep(name: str | Path, out: Path) -> KeptRun:
    """A sweep goes by its folder, its name or its file."""
    try:
        return find_run(name, out)
    except UserError:
        path = Path(name)
        if folder := next(filter(is_sweep, (out / path.name, path, out / path.stem, out / f"sweep-{path.stem}")), None):
            return KeptRun(folder, merge_trials(folder))
        raise
