"""A dataset that an experiment gives as its folders, which are paired by BasicSR's rules."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import StringConstraints, model_validator

from benchmark.datasets.captures import AlignedPair, LoneTarget
from benchmark.datasets.dataset import Candidate
from benchmark.datasets.layouts.aligned import ALIGNED, REDUCED, measured_scale
from benchmark.datasets.layouts.described import AnySplit, locate, read_text
from benchmark.datasets.layouts.hints import says_bicubic
from benchmark.datasets.layouts.lmdb_files import is_lmdb, unpacked
from benchmark.datasets.layouts.lone_inputs import WITHOUT_TARGETS, lone_inputs
from benchmark.datasets.layouts.matching import BICUBIC, LayoutMatch
from benchmark.datasets.listing import FileIndex, Folder, list_folder
from zoomkit.errors import UserError
from zoomkit.imaging.files import composed, stem
from zoomkit.settings import Settings

_SHAPE = re.compile(r" \([\d, ]+\).*")  # It may follow a name in a list, as in "0001.png (480,480,3)".


class Folders(Settings):
    """All its pictures are in the one split. None is held out of a training set."""

    paths: ClassVar[tuple[str, ...]] = ("targets", "inputs", "meta_info")

    name: Annotated[str, StringConstraints(min_length=1)]
    targets: str = ""  # A folder or an lmdb database. Without inputs, they are reduced by bicubic.
    inputs: str = ""
    meta_info: str = ""  # A list of the pictures to use. Each line is a name, or `target, input`.
    input_name: str = "{}"  # An input's name without its ending, with {} for its target's.
    split: AnySplit = "test"

    @model_validator(mode="after")
    def _has_pictures(self) -> Self:
        if not self.targets and (not self.inputs or self.split != "test"):
            raise ValueError("give `targets`, or for the split test at least `inputs`.")
        if "{}" not in self.input_name:
            raise ValueError("`input_name` needs {} in the place of the target's name, as in '{}x4'.")
        return self

    @property
    def folders(self) -> list[Path]:
        return [Path(path) for path in (self.targets, self.inputs) if path]


def read_folders(given: Folders, index: FileIndex) -> tuple[Folder, LayoutMatch]:
    """Returns the pairs, with a folder that holds only the given ones."""
    listed = {path: _listed(path, given.name, index) for path in given.folders}
    first, last = listed[given.folders[0]], listed[given.folders[-1]]
    above = os.path.commonpath([first.path, last.path]) if first.path.anchor == last.path.anchor else first.path
    root = Folder(Path(above), (), index, folders=list(listed.values()))
    if not given.targets:
        return root, lone_inputs((path for path, _ in _chosen(given, first, None)), index, LayoutMatch(WITHOUT_TARGETS))
    found = LayoutMatch(ALIGNED if given.inputs else REDUCED, split_origin="user's")
    found.simulated = not given.inputs or says_bicubic(" ".join(Path(given.inputs).parts[-2:]))
    found.notes += [BICUBIC] if found.simulated else []
    for target, low in _chosen(given, first, last if given.inputs else None):
        name = _place(target, first)
        candidate = Candidate(name, name, "bicubic", LoneTarget(target), None, given.split)
        if not low:
            found.candidates.append(candidate)
        elif scale := measured_scale(low, target, index, found):
            sensor = "bicubic" if found.simulated else index.header(low).camera
            pair = AlignedPair(target, input=low)
            found.candidates.append(replace(candidate, capture=pair, sensor=sensor, scale=scale if scale > 1 else None))
    if given.meta_info:
        reason = f"is not in {Path(given.meta_info).name}"
        found.unused = {path: reason for folder in root.walk() for path in folder.pictures}
    return root, found


def _listed(path: Path, name: str, index: FileIndex) -> Folder:
    if not path.is_dir():
        raise UserError(f"{path}, of the dataset {name}, is not a folder: correct it. Paths start from the experiment.")
    return list_folder(unpacked(path) if is_lmdb(path) else path, index)


def _place(picture: Path, folder: Folder) -> str:
    """Returns its path from the folder, without its ending."""
    below = picture.parent.relative_to(folder.path).parts if picture.is_relative_to(folder.path) else ()
    return "/".join((*map(composed, below), stem(picture)))


def _chosen(given: Folders, main: Folder, inputs: Folder | None) -> Iterator[tuple[Path, Path | None]]:
    """Yields each picture that is used of the main folder, with its input if there is a folder of those."""
    partners = {_place(path, inputs).casefold(): path for path in _pictures(inputs)} if inputs else {}
    for picture, low in _in_list(Path(given.meta_info), main, inputs) if given.meta_info else _all_in(main):
        if inputs and not low:
            name = given.input_name.replace("{}", stem(picture))
            # In a list, BasicSR takes a target from any subfolder, and its input from the top of the other folder.
            alike = _place(picture.with_name(name + picture.suffix), main)
            if not (low := partners.get(alike.casefold()) or partners.get(name.casefold())):
                raise UserError(f"{inputs.path} has no input {name} for {picture}: add it, or correct `input_name`.")
        yield picture, low


def _pictures(folder: Folder) -> list[Path]:
    return [path for inner in folder.walk() for path in inner.pictures]


def _all_in(folder: Folder) -> list[tuple[Path, Path | None]]:
    """Subfolders count only if the folder itself has no pictures, since BasicSR does not look into them."""
    return [(path, None) for path in folder.pictures or _pictures(folder)]


def _in_list(file: Path, main: Folder, inputs: Folder | None) -> Iterator[tuple[Path, Path | None]]:
    known = {composed(str(path)).casefold(): path for path in (*_pictures(main), *_pictures(inputs or main))}
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        name, _, low = _SHAPE.sub("", line).strip().partition(", ")
        if name:
            place = f"{file}, line {number}"
            yield locate(name, main, known, place), locate(low, inputs, known, place) if low and inputs else None
