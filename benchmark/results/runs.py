"""The runs that an output folder keeps. `OUT/EXPERIMENT` is the latest, and `OUT/EXPERIMENT@N` an earlier one."""

import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from benchmark.results.kernels import KernelStudy
from benchmark.results.manifest import FILE, DamagedManifest, Manifest, load_manifest
from benchmark.store import Store, read_values, write_text
from benchmark.store.folders import out_folder_of
from benchmark.terminal import say
from zoomkit.errors import UserError, unknown

ResultT = TypeVar("ResultT", Manifest, KernelStudy)
# The files that we write into a run's folder. Any other there is the user's.
FIGURES = tuple(f"{name}.{kind}" for name in ("grid", "crops", "findings", "kernels") for kind in ("pdf", "png"))
VIEWS = (
    *(f"{name}.{kind}" for name in ("table", "statistics", "reported") for kind in ("tex", "md")),
    *("scores.csv", "numbers.tex", "references.bib", "preview.pdf", "report.html", *FIGURES),
)
TABLE_LISTING = "tables/.written"
UNFINISHED = ".unfinished"  # It ends the name of a run's copy until that is whole.
# Two runs that differ only in these have the same results.
_INCIDENTAL: dict = {
    **dict.fromkeys(("format", "number", "finished", "command", "request", "config", "hardware", "samples"), True),
    "style": True,
    "variants": {"__all__": {"record"}},
    "parts": {"__all__": {"title"}},
}


@dataclass(frozen=True)
class RunFolder:
    """A finished run of either kind, which is all that its history needs."""

    folder: Path
    manifest: Manifest | KernelStudy

    @property
    def experiment(self) -> str:
        return split_name(self.folder.name)[0]

    @property
    def name(self) -> str:
        return f"{self.experiment}@{self.manifest.number}"

    @property
    def is_latest(self) -> bool:
        return self.folder.name == self.experiment

    @cached_property
    def store(self) -> Store:
        """A run may have been copied without its store. Where that would be depends on whether it is a trial."""
        return Store(out_folder_of(self.folder) or self.folder.resolve().parents[self.manifest.experiment.count("/")])


@dataclass(frozen=True)
class KeptRun(RunFolder):
    """A finished comparison of methods."""

    manifest: Manifest


class HasNoRows(UserError):
    """A kernel study was named where a comparison of methods is needed."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is a kernel study, which trains and compares no methods: name another run.")


def open_run(folder: Path) -> RunFolder:
    """An earlier run has the number in its folder's name, whatever its manifest says."""
    number = split_name(folder.name)[1]
    renumbered = {"number": number} if number else {}
    try:
        return KeptRun(folder, load_manifest(folder).but(**renumbered))
    except DamagedManifest:
        with suppress(FileNotFoundError, ValueError):
            return RunFolder(folder, KernelStudy.model_validate(read_values(folder / FILE) | renumbered))
        raise


def split_name(name: str) -> tuple[str, int | None]:
    """The experiment, and the run's number if the name has one."""
    match = re.fullmatch(r"(.+)@([0-9]{1,9})", name)
    return (match[1], int(match[2])) if match else (name, None)


def experiments_in(out: Path) -> list[str]:
    return sorted({split_name(path.parent.name)[0] for path in out.glob(f"[!.]*/{FILE}")})


def _earlier_folders(latest: Path) -> dict[int, Path]:
    named = ((split_name(path.name), path) for path in latest.parent.glob("*@*") if (path / FILE).is_file())
    return {number: path for (name, number), path in named if name == latest.name and number}


def history_of(latest: Path) -> list[RunFolder]:
    """All the runs of the experiment whose folder this is, with the oldest first."""
    runs = {}
    for number, folder in _earlier_folders(latest).items():
        try:
            runs[number] = open_run(folder)
        except DamagedManifest:
            say(f"{folder} is left out, because its manifest cannot be read.")
    if (latest / FILE).is_file():
        run = open_run(latest)
        runs[run.manifest.number] = run
    if not runs:
        raise DamagedManifest(f"{latest} has no run that can be read: run the experiment again.")
    return [runs[number] for number in sorted(runs)]


def runs_of(latest: Path) -> list[KeptRun]:
    """Those of them that compared methods."""
    if runs := [run for run in history_of(latest) if isinstance(run, KeptRun)]:
        return runs
    raise HasNoRows(latest.name)


def latest_run(folder: Path) -> KeptRun | None:
    """None if there is none, its manifest is damaged, or it is a kernel study."""
    with suppress(DamagedManifest):
        if isinstance(run := open_run(folder), KeptRun):
            return run
    return None


def is_run(path: Path) -> bool:
    """Whether the path names a run, or would with another number."""
    latest = path.with_name(split_name(path.name)[0]) if path.name else path
    return (latest / FILE).is_file() or bool(_earlier_folders(latest))


def find_run(name: str | Path, out: Path) -> KeptRun:
    if isinstance(run := find_run_folder(name, out), KeptRun):
        return run
    raise HasNoRows(run.name)


def find_run_folder(name: str | Path, out: Path) -> RunFolder:
    """From `EXPERIMENT`, its file or its folder, each perhaps with `@N`."""
    path = Path(name).expanduser()
    experiment, number = split_name(path.resolve().name if path.name in ("", "..") else path.name)
    as_folder = (
        path.resolve().with_name(experiment) if experiment and path.name in ("", "..") else path.parent / experiment
    )
    as_name = [out / experiment] if path.name == str(name) else []
    latest = next(filter(is_run, [*as_name, as_folder, out / Path(experiment).stem]), None)
    if latest is None:
        if not (known := experiments_in(out)):
            raise UserError(f"{name} is not a run, and {out} holds no run: run an experiment first, or correct --out.")
        raise UserError(f"{out}: {unknown('experiment', experiment, known)}")
    if number is None and (latest / FILE).is_file():
        return open_run(latest)
    if folder := _earlier_folders(latest).get(number or 0):
        return open_run(folder)
    runs = history_of(latest)
    if found := [run for run in runs if number in (None, run.manifest.number)]:
        return found[-1]
    raise UserError(f"{latest.name} has no run {number}: choose from {', '.join(run.name for run in runs)}.")


def keep(result: ResultT, folder: Path) -> ResultT:
    """Saves it as the latest run, once the one before has been put aside whole. Equal results make no new run."""
    try:
        before = open_run(folder).manifest
    except DamagedManifest:
        before = None
    if before and _results(before) == _results(result):
        result = result.but(number=before.number, finished=before.finished)
    else:
        number = _make_room(folder, before)
        result = result.but(number=number, finished=datetime.now(UTC).isoformat(timespec="seconds"))
    write_text(folder / FILE, result.model_dump_json())
    for file in set(before.sample_files if before else ()) - result.sample_files:
        (folder / file).unlink(missing_ok=True)
    return result


def _results(result: Manifest | KernelStudy) -> str:
    return result.model_dump_json(exclude=_INCIDENTAL)


def _make_room(folder: Path, before: Manifest | KernelStudy | None) -> int:
    """Puts aside the folder's run, even if its manifest cannot be read. Returns the number of the next."""
    earlier = _earlier_folders(folder)
    number = max(earlier, default=0)
    if (folder / FILE).is_file():
        copy = earlier.get(before.number if before else number)  # A command may have been killed just after making it.
        if not copy or (copy / FILE).read_bytes() != (folder / FILE).read_bytes():
            number = max(number + 1, before.number if before else 0)
            _put_aside(folder, folder.with_name(f"{folder.name}@{number}"), before.sample_files if before else None)
        unread = "" if before else ", though its manifest cannot be read"
        say(f"The run before this one is kept as {folder.name}@{number}{unread}.")
    # If this command is killed, the tables of one run must not be left beside the manifest of another.
    for path in _views_in(folder):
        if path.name == "reported.tex":
            write_text(path, "")  # That this file exists is what asks for it to be written again.
        else:
            path.unlink()
    return number + 1


def _put_aside(folder: Path, destination: Path, samples: Collection[str] | None) -> None:
    if destination.exists():
        raise UserError(f"{destination} is in the way of the run before this one: move it, and run again.")
    scratch = destination.with_name(f".{destination.name}{UNFINISHED}")
    shutil.rmtree(scratch, ignore_errors=True)
    copy_run(folder, scratch, samples)
    scratch.rename(destination)


def copy_run(folder: Path, destination: Path, samples: Collection[str] | None = None) -> None:
    for path in own_files(folder, samples):
        copy = destination / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)


def table_files(folder: Path) -> list[Path]:
    """Those in `tables/` that we wrote."""
    listing = folder / TABLE_LISTING
    names = listing.read_text("utf-8").splitlines() if listing.exists() else []
    return [listing.with_name(Path(name).name) for name in names]


def _views_in(folder: Path) -> list[Path]:
    """The listing of the tables comes after them, so that it outlasts them when all are deleted."""
    paths = (*map(folder.joinpath, VIEWS), *table_files(folder), folder / TABLE_LISTING)
    return [path for path in paths if path.is_file()]


def own_files(folder: Path, samples: Collection[str] | None = None) -> list[Path]:
    """The manifest comes first. Without the `samples` that it names, ours are told by their names, which are keys."""
    crops = folder.glob(f"samples/{'[0-9a-f]' * 20}.png") if samples is None else map(folder.joinpath, samples)
    return [path for path in (folder / FILE, *_views_in(folder), *sorted(crops)) if path.is_file()]


def drop(folder: Path) -> None:
    """Deletes a run's own files. A file that the user put into its folder stays."""
    for path in own_files(folder):
        path.unlink()
    for emptied in (folder / "samples", folder / "tables", folder):
        with suppress(OSError):
            emptied.rmdir()


def half_dropped(out: Path) -> list[Path]:
    """The folders of earlier runs that have lost their manifest, but not yet the rest of our files."""
    numbered = (path for pattern in ("*@*", "*/trials/*@*") for path in out.glob(pattern) if split_name(path.name)[1])
    return [
        folder
        for folder in numbered
        if folder.is_dir() and is_run(folder) and not (folder / FILE).exists()
        if own_files(folder) or not any(path.is_file() for path in folder.rglob("*"))
    ]
