"""The pictures that `score` is given, as folders, files or arrays: which belong together, and reading them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmark.scoring.files.folders import find_partners, find_pictures, find_targets, pair_files, with_depth
from benchmark.scoring.files.result_folders import find_results, only_results_in
from benchmark.terminal import working
from zoomkit.errors import UserError
from zoomkit.imaging.files import NamedPicture, is_packed, pictures_in, stem
from zoomkit.imaging.images import read_mask
from zoomkit.imaging.soundness import check_depth

Picture = str | Path | np.ndarray
Pictures = Picture | Sequence[Picture] | Mapping[str, Picture]
_Named = Mapping[str, Path | np.ndarray]


@dataclass(frozen=True)
class GivenPair:
    image: str
    prediction: NamedPicture
    target: NamedPicture  # Without targets it is the prediction, of which metrics then take only the size.
    mask: NamedPicture | None


@dataclass(frozen=True)
class GivenPairs:
    """They are paired at once, and read one at a time."""

    predictions: _Named
    targets: _Named | None
    masks: _Named | None
    bits: int | None

    @classmethod
    def of(
        cls,
        predictions: Pictures,
        targets: Pictures | None,
        masks: Pictures | None,
        scale: int | None,
        bits: int | None,
    ) -> "GivenPairs":
        if targets is None and (folder := _as_folder(predictions)):
            predictions = only_results_in(folder, scale)
        leading = predictions if targets is None else targets
        if not (named := _by_name(leading, find_pictures if targets is None else find_targets)):
            raise UserError("there are no pictures to score: give at least one.")
        counted = None if masks is None else _partners(leading, named, masks, "mask", scale)
        if targets is None:
            return cls(named, None, counted, bits)
        return cls(_partners(targets, named, predictions, "prediction", scale), named, counted, bits)

    @property
    def are_packed_raw(self) -> bool:
        return all(isinstance(own, Path) and is_packed(own) for own in (self.targets or self.predictions).values())

    def __len__(self) -> int:
        return len(self.targets or self.predictions)

    def __iter__(self) -> Iterator[GivenPair]:
        leading = self.targets or self.predictions
        for image in working(list(leading), "score"):
            prediction = _read(self.predictions[image], f"prediction {image}")
            target = _read(self.targets[image], f"target {image}") if self.targets else prediction
            if not self.bits and isinstance(leading[image], Path):
                check_depth(target.picture, target.name)
            mask = _read(self.masks[image], f"mask {image}", _read_mask) if self.masks else None
            yield GivenPair(image, with_depth(prediction, self.bits), with_depth(target, self.bits), mask)


def _as_folder(pictures: Pictures) -> Path | None:
    return Path(pictures) if isinstance(pictures, str | Path) and not Path(pictures).is_file() else None


def _by_name(pictures: Pictures, in_folder: Callable[[Path], _Named] = find_targets) -> _Named:
    """Those that have no name are numbered."""
    if isinstance(pictures, str | Path):
        return in_folder(Path(pictures)) if _as_folder(pictures) else {stem(Path(pictures)): Path(pictures)}
    if isinstance(pictures, np.ndarray) and pictures.ndim < 4:
        return {"0": pictures}
    named = pictures.items() if isinstance(pictures, Mapping) else enumerate(pictures)
    return {str(name): Path(own) if isinstance(own, str | Path) else np.asarray(own) for name, own in named}


def _partners(leading: Pictures, targets: _Named, pictures: Pictures, kind: str, scale: int | None) -> _Named:
    """Returns one of the pictures for each target: by name where both sides have names, and otherwise in order."""
    names = _file_names(leading, targets)
    files = {names[key]: own if isinstance(own, Path) else Path(key) for key, own in targets.items()}
    if folder := _as_folder(pictures):
        found = _in_folder(folder, files, _as_folder(leading), kind, scale)
        return {key: found[names[key]] for key in targets}
    given = _by_name(pictures)
    if isinstance(pictures, Mapping):
        for keys in ({key: key for key in targets}, names):
            if given.keys() >= set(keys.values()):
                return {key: given[name] for key, name in keys.items()}
    else:
        listed = [own for own in given.values() if isinstance(own, Path)]
        are_named = isinstance(leading, Mapping) or all(name == stem(path) for name, path in files.items())
        if are_named and len(listed) == len(given) and all(isinstance(own, Path) for own in targets.values()):
            try:
                found = pair_files(files, listed, "the list", kind, scale)
                return {key: found[names[key]] for key in targets}
            except UserError:
                # Only two lists, or names that say nothing, leave it to the order.
                if _as_folder(leading) and _any_name_fits(files, listed):
                    raise
        if len(given) == len(targets):
            return dict(zip(targets, given.values(), strict=True))
    raise UserError(f"there is not one {kind} for each of the {len(targets)} targets: give as many, under their names.")


def _file_names(leading: Pictures, targets: _Named) -> dict[str, str]:
    """A list's files are numbered in the results, but their partners are found by their own names, if those differ."""
    stems = {key: stem(own) for key, own in targets.items() if isinstance(own, Path)}
    if isinstance(leading, Mapping) or len(set(stems.values())) < len(targets):
        return {key: key for key in targets}
    return stems


def _any_name_fits(targets: dict[str, Path], listed: list[Path]) -> bool:
    wanted = [name.casefold() for name in targets]
    return len(set(map(stem, listed))) > 1 and any(stem(path).casefold().startswith(tuple(wanted)) for path in listed)


def _in_folder(
    folder: Path, targets: dict[str, Path], targets_folder: Path | None, kind: str, scale: int | None
) -> dict[str, Path]:
    if kind != "prediction" or not folder.is_dir() or pictures_in(folder):
        return find_partners(targets, folder, kind, scale)
    # Targets mostly lie in DATASET/HR, or in a folder of the dataset's own name.
    return find_results(folder, targets, targets_folder.absolute().parts[-2:] if targets_folder else (), scale)


def _read_mask(path: Path) -> NamedPicture:
    return NamedPicture.of_array(str(path), read_mask(path).astype(np.float32))


def _read(
    picture: Path | np.ndarray, name: str, read: Callable[[Path], NamedPicture] = NamedPicture.read
) -> NamedPicture:
    if isinstance(picture, Path):
        return read(picture)
    return NamedPicture.of_array(name, picture.astype(np.float32) if picture.dtype == bool else picture)
