"""Finding one dataset's results among the folders that a method's authors released, however they arranged them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmark.scoring.files.folders import find_partners
from benchmark.terminal import say
from zoomkit.errors import UserError
from zoomkit.imaging.files import pictures_in, stem, visible
from zoomkit.imaging.roles import plain_role_in, scale_in

_DEEPEST = 4
_ENDINGS = re.compile(r"(?<=.)(crops?\d*|val|valid|test|results?|x\d)+$")


class NoResults(UserError):
    """Nothing in a folder looks like a result for any of a dataset's pictures."""


def find_results(
    root: Path,
    targets: dict[str, Path],
    dataset_names: Sequence[str],
    scale: int | None,
    other_names: Sequence[str] = (),
) -> dict[str, Path]:
    """Returns each target's prediction. All come from one folder, which is `root` or lies below it.

    A folder that has the dataset's name is taken before any other, even if it then lacks a picture. One whose name is
    more like one of the `other_names` holds that dataset's results.
    """
    fits = {}
    for folder in _folders(root, dataset_names, scale, _DEEPEST):
        parts = folder.relative_to(root).parts
        if (fit := _fit(parts, dataset_names))[0] >= _fit(parts, other_names)[0]:
            fits[folder] = fit
    best = max(fits.values(), default=(0, 0))
    found, errors = {}, {}
    for folder in [folder for folder in fits if fits[folder] == best] or [root]:
        try:
            found[folder] = find_partners(targets, folder, "prediction", scale)
        except UserError as error:
            errors[folder] = error
    if not found:
        nearest = errors[max(errors, key=lambda folder: _names_shared(folder, targets))]
        is_absent = not best[0] and not any(_names_shared(folder, targets) for folder in fits)
        raise NoResults(str(nearest)) if is_absent else nearest
    folder, *others = found
    if others:
        raise UserError(f"{folder} and {others[0]} both have a prediction for every target: give one of them.")
    if best == (0, 0):
        say(f"The predictions are read from {folder}, which has one under each target's name.")
    return found[folder]


def only_results_in(root: Path, scale: int | None) -> Path:
    """With no targets to tell by, a folder below `root` is taken only if no other has results."""
    folder, *others = list(_folders(root, (), scale, _DEEPEST)) or [root]
    if folder == root:
        return root
    if others:
        raise UserError(f"{folder} and {others[0]} both hold pictures: give one of them.")
    say(f"The predictions are read from {folder}.")
    return folder


def _folders(folder: Path, dataset_names: Sequence[str], scale: int | None, depth: int) -> Iterator[Path]:
    """Yields those with pictures. Authors often add their inputs and targets, and results at other scales."""
    if not folder.is_dir():
        return
    if pictures_in(folder):
        yield folder
    for child in filter(Path.is_dir, visible(folder) if depth else ()):
        is_other = plain_role_in([child.name]) or (scale and scale_in(child.name) not in (None, scale))
        if child.name in dataset_names or not is_other:
            yield from _folders(child, dataset_names, scale, depth - 1)


def _fit(parts: Sequence[str], dataset_names: Sequence[str]) -> tuple[int, int]:
    """Returns how surely the path names the dataset, and how much it says if it names nothing but that and a scale."""
    naming = [max((_likeness(part, name) for name in dataset_names), default=0) for part in parts]
    is_plain = all(named or re.fullmatch(r"[xX]\d", part) for named, part in zip(naming, parts, strict=True))
    return max(naming, default=0), 1 + len(parts) if is_plain else 0


def _likeness(part: str, dataset: str) -> int:
    """It is 2 for the same name, and 1 for such as `RealSR`, `RealSRVal_crop128` and `OSEDiff_RealSR`."""
    if part.casefold() == dataset.casefold():
        return 2
    return int(_core(dataset) in map(_core, (part, *re.split(r"[\W_]+", part))))


def _core(name: str) -> str:
    return _ENDINGS.sub("", re.sub(r"[\W_]+", "", name.casefold()))


def _names_shared(folder: Path, targets: dict[str, Path]) -> int:
    """Returns how many of its pictures have a target's name in theirs."""
    any_name = re.compile("|".join(map(re.escape, targets)), re.IGNORECASE)
    return sum(bool(any_name.search(stem(path))) for path in pictures_in(folder)) if folder.is_dir() else 0
