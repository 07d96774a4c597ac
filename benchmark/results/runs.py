"""The runs that an output folder keeps. `OUT/EXPERIMENT` is the latest, and `OUT/EXPERIMENT@N` an earlier one."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from benchmark.results.manifest import FILE, DamagedManifest, KernelManifest, Manifest, load_manifest
from benchmark.store import Store
from benchmark.terminal import say
from zoomkit.errors import UserError, unknown

ManifestT = TypeVar("ManifestT", Manifest, KernelManifest)
# The files that we write into a run's folder. Any other there is the user's.
FIGURES = tuple(f"{name}.{kind}" for name in ("grid", "crops", "findings", "kernels") for kind in ("pdf", "png"))
VIEWS = (
    *(f"{name}.{kind}" for name in ("table", "statistics", "reported") for kind in ("tex", "md")),
    *("scores.csv", "numbers.tex", "references.bib", "preview.pdf", "report.html", *FIGURES),
)
TABLE_LISTING = "tables/.written"
# Two runs that differ only in these have the same results.
_INCIDENTAL: dict = {
    **dict.fromkeys(("format", "number", "finished", "command", "request", "config", "hardware", "samples"), True),
    "style": True,
    "variants": {"__all__": {"record"}},
    "parts": {"__all__": {"title"}},
}


@dataclass(frozen=True)
class KeptRun:
    folder: Path
    manifest: Manifest | KernelManifest

    @property
    def experiment(self) -> str:
        return split_name(self.folder.name)[0]

    @property
    def name(self) -> str:
        return f"{self.experiment}@{self.manifest.number}"

    @property
    def is_latest(self) -> bool:
        return self.folder.name == self.experiment

    @property
    def store(self) -> Store:
        """A sweep's trial lies deeper than the other runs."""
        return Store(self.folder.resolve().parents[self.manifest.experiment.count("/")])


def split_name(name: str) -> tuple[str, int | None]:
    """The experiment, and the run's number if the name has one."""
    match = re.fullmatch(r"(.+)@([0-9]{1,9})", name)
    return (match[1], int(match[2])) if match else (name, None)


def experiments_in(out: Path) -> list[str]:
    return sorted({split_name(path.parent.name)[0] for path in out.glob(f"[!.]*/{FILE}")})


def _earlier_folders(latest: Path) -> dict[int, Path]:
    named = ((split_name(path.name), path) for path in latest.parent.glob("*@*") if (path / FILE).is_file())
    return {number: path for (name, number), path in named if name == latest.name and number}


def runs_of(latest: Path) -> list[KeptRun]:
    """All the runs of the experiment whose folder this is, with the oldest first."""
    runs = {
        number: KeptRun(path, load_manifest(path).but(number=number))
        for number, path in _earlier_folders(latest).items()
    }
    if (latest / FILE).is_file():
        run = KeptRun(latest, load_manifest(latest))
        runs[run.manifest.number] = run
    return [runs[number] for number in sorted(runs)]


def latest_run(folder: Path) -> KeptRun | None:
    """None if there is none, or its manifest is damaged."""
    try:
        return KeptRun(folder, load_manifest(folder))
    except DamagedManifest:
        return None


def is_run(path: Path) -> bool:
    """Whether the path names a run, or would with another number."""
    latest = path.with_name(split_name(path.name)[0]) if path.name else path
    return (latest / FILE).is_file() or bool(_earlier_folders(latest))


def find_run(name: str | Path, out: Path) -> KeptRun:
    """From `EXPERIMENT`, its file or its folder, each perhaps with `@N`."""
    path = Path(name).expanduser()
    experiment, number = split_name(path.resolve().name if path.name in ("", "..") else path.name)
    places = [out / experiment, path.parent / experiment, out / Path(experiment).stem]
    if path.name != str(name):  # It was given with a folder.
        places = [path.resolve() if path.name in ("", "..") else places[1], places[2]]
    latest = next(filter(is_run, places), None)
    if latest is None:
        if not (known := experiments_in(out)):
            raise UserError(f"{name} is not a run, and {out} holds no run: run an experiment first, or correct --out.")
        raise UserError(f"{out}: {unknown('experiment', experiment, known)}")
    if number is None and (latest / FILE).is_file():
        return KeptRun(latest, load_manifest(latest))
    runs = runs_of(latest)
    if found := [run for run in runs if number in (None, run.manifest.number)]:
        return found[-1]
    raise UserError(f"{latest.name} has no run {number}: choose from {', '.join(run.name for run in runs)}.")


def keep(manifest: ManifestT, folder: Path) -> ManifestT:
    """Saves it as the latest run, once the one before has been put aside whole. Equal results make no new run."""
    before, earlier = latest_run(folder), _earlier_folders(folder)
    if before and _results(before.manifest) == _results(manifest):
        manifest = manifest.but(number=before.manifest.number, finished=before.manifest.finished)
    else:
        number = max(earlier, default=0)
        if before:
            if not _is_put_aside(before, earlier):
                number = max(number + 1, before.manifest.number)
                _put_aside(before, folder.with_name(f"{folder.name}@{number}"))
            say(f"The run before this one is kept as {folder.name}@{number}.")
        manifest = manifest.but(number=number + 1, finished=datetime.now(UTC).isoformat(timespec="seconds"))
    manifest.save(folder)
    if before:
        for file in before.manifest.sample_files - manifest.sample_files:
            (folder / file).unlink(missing_ok=True)
    return manifest


def _results(manifest: Manifest | KernelManifest) -> str:
    return manifest.model_dump_json(exclude=_INCIDENTAL)


def _is_put_aside(run: KeptRun, earlier: dict[int, Path]) -> bool:
    """It is if a command was killed just after doing so."""
    copy = earlier.get(run.manifest.number)
    return copy is not None and (copy / FILE).read_bytes() == (run.folder / FILE).read_bytes()


def _put_aside(run: KeptRun, destination: Path) -> None:
    scratch = destination.with_name(f".{uuid4().hex}")
    try:
        for path in own_files(run):
            copy = scratch / path.relative_to(run.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
        if destination.exists():
            raise UserError(f"{destination} is in the way of the run before this one: move it, and run again.")
        scratch.rename(destination)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def table_files(folder: Path) -> list[Path]:
    """Those in `tables/` that we wrote."""
    listing = folder / TABLE_LISTING
    names = listing.read_text("utf-8").splitlines() if listing.exists() else []
    return [listing.with_name(Path(name).name) for name in names]


def own_files(run: KeptRun) -> list[Path]:
    names = (FILE, TABLE_LISTING, *VIEWS, *sorted(run.manifest.sample_files))
    return [path for path in (*map(run.folder.joinpath, names), *table_files(run.folder)) if path.is_file()]


def drop(run: KeptRun) -> None:
    """Deletes its own files. A file that the user put into its folder stays."""
    for path in own_files(run):
        path.unlink()
    for folder in (run.folder / "samples", run.folder / "tables", run.folder):
        with suppress(OSError):
            folder.rmdir()
