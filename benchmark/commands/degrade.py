"""`degrade`: from a folder of targets, the inputs that a run with the same seed is scored on."""

from pathlib import Path

import numpy as np

from benchmark.commands.zoom.job import check_exist
from benchmark.datasets.degrading.degradations import Written, bundle_of, load_degradation
from benchmark.datasets.degrading.degraded import Degraded, white_of
from benchmark.store import atomic
from benchmark.store.downloads import fetch
from benchmark.terminal import say, working
from zoomkit.errors import UserError
from zoomkit.imaging.files import PICTURE_SUFFIXES, visible, why_unread
from zoomkit.imaging.images import write_png
from zoomkit.imaging.packed import write_packed
from zoomkit.imaging.picture import Picture, quantise

_RGB_SCALE, _RAW_SCALE = 4, 2  # Those of the published recipes.


def degrade_files(
    targets: Path, inputs: Path, degradation: Written, scale: int | None, seed: int = 0, overwrite: bool = False
) -> list[Path]:
    """Returns the files that it wrote. A picture that fails does not stop the others, and is raised for at the end."""
    check_exist(targets)
    if not (recipe := load_degradation(degradation)):
        raise UserError("`none` degrades nothing: name one from `list degradations`.")
    scale = scale or (_RAW_SCALE if recipe.domain == "raw" else _RGB_SCALE)
    files = _outputs(targets, inputs, ".npz" if recipe.domain == "raw" else ".png")
    if not overwrite and (existing := [output for output in files if output.exists()]):
        raise UserError(f"{existing[0]} exists: choose another folder, or pass --overwrite.")
    for bundle in bundle_of(recipe):
        fetch(bundle)
    builder, written, problems = Degraded(recipe=recipe, seed=seed), [], []
    for output in working(list(files), "degrade"):
        try:
            _write(output, builder.degrade(files[output], scale).input)
            written.append(output)
        except UserError as error:
            problems.append(str(error) if str(files[output]) in str(error) else f"{files[output]}: {error}")
    if written:
        count = f"{len(written)} input{'s' if len(written) > 1 else ''}"
        say("; ".join([f"Wrote {count} by {recipe.title} at x{scale} from seed {seed} to {inputs}", *recipe.notes]))
    for problem in problems[:-1]:
        say(problem)
    if problems:
        raise UserError(problems[-1])
    return written


def _outputs(targets: Path, inputs: Path, suffix: str) -> dict[Path, Path]:
    """Returns each file to write, with its target. Folders within the targets' are kept."""
    root = targets if targets.is_dir() else targets.parent
    if inputs.resolve() == root.resolve() or (targets.is_dir() and inputs.resolve().is_relative_to(root.resolve())):
        raise UserError(f"{inputs} would mix the inputs with the targets: choose a folder beside {root}.")
    files, by_name = dict[Path, Path](), dict[str, Path]()
    for path in _pictures_below(targets) if targets.is_dir() else [targets]:
        output = inputs / path.relative_to(root).with_suffix(suffix)
        if (first := by_name.setdefault(str(output).casefold(), path)) != path:
            raise UserError(f"{first} and {path.name} would both become {output.name}: move one away.")
        if output.resolve().is_relative_to(targets.resolve()):
            raise UserError(f"{output} would lie among the targets: choose another folder.")
        files[output] = path
    if not files:
        raise UserError(f"{targets} holds no RAW files or photographs: correct the path.")
    return files


def _pictures_below(folder: Path) -> list[Path]:
    pictures = []
    for path in visible(folder):
        if path.is_dir():
            pictures += [] if folder.resolve().is_relative_to(path.resolve()) else _pictures_below(path)
        elif path.suffix.lower() in PICTURE_SUFFIXES:
            pictures.append(path)
        elif why := why_unread(path):
            say(f"Not degraded: {path} {why}.")
    return pictures


def _write(output: Path, picture: Picture) -> None:
    with atomic(output) as scratch:
        if picture.sensor:
            write_packed(scratch, picture.pixels, white_of(picture))
        else:
            write_png(scratch, quantise(picture.pixels, np.uint8))
