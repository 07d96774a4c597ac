"""Finding the runs that a command names, with each sweep's trials merged into one."""

from collections.abc import Iterator
from pathlib import Path

from benchmark.results.runs import KeptRun, experiments_in, find_run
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


def latest_runs(name: str | None, out: Path) -> Iterator[KeptRun]:
    """The named run, or else the latest of every experiment and sweep."""
    names = (
        [name] if name else sorted({*experiments_in(out), *(path.name for path in out.glob("[!.]*") if is_sweep(path))})
    )
    if not names:
        raise UserError(f"{out} holds no run: run an experiment first, or correct --out.")
    return (find_run_or_sweep(each, out) for each in names)
