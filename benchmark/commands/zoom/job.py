"""Which files `zoom` reads and writes. Nothing here needs torch, so a wrong path is refused at once."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmark.terminal import say
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.files import is_packed, is_raw, pictures_in, why_unread

FORMATS = {"png": "png", "dng": "dng", "tif": "tif", "tiff": "tif", "npz": "npz"}
_LITTER = ("._", ".DS_Store", "__MACOSX", "@eaDir")


@dataclass(frozen=True)
class Job:
    source: Path
    inputs: list[Path]
    destination: Path
    reference: Path | None
    form: str | None
    overwrite: bool

    @classmethod
    def of(cls, source: Path, destination: Path, reference: Path | None, form: str | None, overwrite: bool) -> "Job":
        """Checks the paths, and names all that a folder holds beside its inputs."""
        if form and (form := form.lower()) not in FORMATS:
            raise UserError(unknown("format", form, FORMATS))
        check_exist(source, reference)
        job = cls(source, _inputs_in(source) if source.is_dir() else [source], destination, reference, form, overwrite)
        allowed = [FORMATS[form]] if form else FORMATS.values()
        if job.is_to_one_file and form_of(destination) not in allowed:
            endings = f".{form}" if form else ".png, .tif, .dng or .npz"
            raise UserError(f"{destination} must end in {endings}: choose another output.")
        return job

    @property
    def is_to_one_file(self) -> bool:
        return not self.source.is_dir() and not self.destination.is_dir()

    def outputs(self, method: str, gives_raw: Callable[[], bool]) -> dict[Path, Path]:
        """Each file to write, with its input. In a folder, RAW stays RAW if the method gives that."""
        files: dict[Path, Path] = {}
        for path in self.inputs:
            stays_raw = is_raw(path) and gives_raw()
            usual = "dng" if stays_raw else "png"
            named = self.destination / (path.name if is_packed(path) else f"{path.stem}.{self.form or usual}")
            output = self.destination if self.is_to_one_file else named
            if (first := files.setdefault(output, path)) != path:
                raise UserError(f"{first} and {path.name} would both become {output.name}: move one away.")
            if is_packed(path) and (self.form or form_of(output)) != "npz":
                raise UserError(f"{path} has no colour facts to render it with: write an .npz.")
            if is_packed(path) and not stays_raw:
                raise UserError(f"{path} has no colour facts, and {method} gives RGB: choose a model that gives RAW.")
            if form_of(output) == "npz" or self.form == "npz":
                _check_packed(path)
            if form_of(output) == "dng" and not stays_raw:
                cause = f"{method} gives RGB" if is_raw(path) else f"{path} is not RAW"
                raise UserError(f"{cause}, so there can be no DNG: write a .png.")
            if output.exists() and path.exists() and output.samefile(path):
                raise UserError(f"{output} is the input itself: choose another output.")
        if self.overwrite or not (existing := [output for output in files if output.exists()]):
            return files
        if len(existing) == len(files):
            raise UserError(f"{existing[0]} exists: choose another output, or pass --overwrite.")
        say(f"{len(existing)} outputs exist, such as {existing[0]}, and stay as they are unless you pass --overwrite.")
        return {output: path for output, path in files.items() if output not in existing}


def _check_packed(path: Path) -> None:
    if not is_packed(path):
        raise UserError(f"{path} is no .npz file, and only those become one: write a .dng or a .png.")


def form_of(output: Path) -> str | None:
    return FORMATS.get(output.suffix.lower()[1:])


def check_exist(*given: object) -> None:
    """For those that are paths."""
    for path in given:
        if isinstance(path, Path) and not path.exists():
            raise UserError(f"{path} does not exist: correct the path.")


def _inputs_in(folder: Path) -> list[Path]:
    inputs, others = pictures_in(folder), defaultdict(list)
    listed, stems = set(inputs), {path.stem for path in inputs}
    for path in sorted(folder.iterdir()):
        if path in listed or path.name.startswith(_LITTER):
            continue
        if path.name.startswith("."):
            others["hidden"].append(path.name)
        elif path.is_dir():
            others["folders, which need a `zoom` of their own"].append(path.name)
        elif path.suffix.lower() == ".gif" and path.stem in stems:
            others["GIFs with the name of another picture"].append(path.name)
        elif path.suffix.lower() == ".gif":
            inputs.append(path)
        elif why := why_unread(path):
            say(f"Not enlarged: {path} {why}.")
        else:
            others["no pictures"].append(path.name)
    for reason, names in others.items():
        say(f"Not enlarged in {folder} ({reason}): {', '.join(names)}")
    if not inputs:
        raise UserError(f"{folder} holds no RAW files or photographs: correct the path.")
    return sorted(inputs)
