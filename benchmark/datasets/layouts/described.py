"""Datasets that the user describes outright: in a list of pairs, a dataset file, or a layout of their own."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from benchmark.datasets.captures import AlignedPair, Capture, LoneInput, LoneTarget, UnalignedPair
from benchmark.datasets.dataset import Candidate, Split
from benchmark.datasets.layouts.aligned import REDUCED, measured_scale, pair_series, reduced_targets
from benchmark.datasets.layouts.columns import column_name
from benchmark.datasets.layouts.lone_inputs import WITHOUT_TARGETS, lone_inputs
from benchmark.datasets.layouts.matching import (
    BICUBIC,
    SPLIT_FOLDERS,
    LayoutMatch,
    is_only_a_split,
    scene_name,
    split_in,
)
from benchmark.datasets.layouts.series import FileSeries, series_among, whole_folder
from benchmark.datasets.listing import FileIndex, Folder
from benchmark.terminal import say
from benchmark.yaml_files import read_yaml, validate
from methods.catalogue import find_class
from zoomkit.errors import UserError
from zoomkit.imaging.files import composed, stem
from zoomkit.imaging.roles import Role
from zoomkit.settings import Settings

LISTED = "list of pairs"
OWN_FILES = ("dataset.yaml", "dataset.yml", "pairs.csv", "pairs.tsv", "pairs.yaml", "pairs.yml", "pairs.json")
AnySplit = Annotated[Split, BeforeValidator(lambda name: SPLIT_FOLDERS.get(str(name).lower(), name))]
Paths = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Layout = Callable[[Path], Iterable[Mapping[str, Any]] | None]


class ListedPair(Settings):
    """An input and its target, a target alone that is reduced by bicubic, or unaligned wide and tele views."""

    input: str = ""
    target: str = ""
    wide: str = ""
    tele: str = ""
    mask: str = ""
    scene: str = ""
    sensor: str = ""
    split: AnySplit | None = None
    scale: Annotated[int, Field(ge=2, le=8)] | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> "ListedPair":
        given = {name for name in ("input", "target", "wide", "tele", "mask") if getattr(self, name)}
        if given not in ({"target"}, {"input", "target"}, {"input", "target", "mask"}, {"wide", "tele"}):
            raise ValueError("give input and target (and perhaps mask), or target alone, or wide and tele.")
        return self

    def capture(self, locate: Callable[[str], Path]) -> Capture:
        if self.wide:
            return UnalignedPair(input=locate(self.wide), target=locate(self.tele))
        if not self.input:
            return LoneTarget(locate(self.target))
        low, high = locate(self.input), locate(self.target)
        return AlignedPair(high, input=low, mask=locate(self.mask) if self.mask else None)


class DatasetFile(Settings):
    name: str = ""
    root: str = "."  # The folder that its paths start from.
    pairs: list[Any] | str = ""  # Or the path of a list.
    layout: str = ""
    inputs: Paths = ()
    targets: Paths = ()
    split: AnySplit | None = None
    sensor: str = ""
    bits: Annotated[Literal[8, 10, 12, 14, 16], BeforeValidator(int)] | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> "DatasetFile":
        if sum(map(bool, (self.pairs, self.layout, self.targets or self.inputs))) > 1:
            raise ValueError("give pairs, or layout, or one or both of targets and inputs.")
        if self.inputs and not self.targets and self.split not in (None, "test"):
            raise ValueError("inputs without targets can only be tested on: give `targets`, or leave out `split`.")
        return self


def own_file(folder: Folder) -> Path | None:
    """The file in a folder that describes it, if there is one."""
    named = {path.name.lower(): path for path in folder.others}
    meta = [path for name, path in named.items() if name.startswith("meta_info") and name.endswith(".txt")]
    return next((named[name] for name in OWN_FILES if name in named), meta[0] if len(meta) == 1 else None)


def read_description(path: Path) -> DatasetFile:
    """Its `root` is a path from the working folder."""
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        values = read_yaml(path, as_text=True, list_key="pairs")
        described = validate(DatasetFile, {key: value for key, value in values.items() if value != ""}, str(path))
        return described.but(root=str(path.parent / Path(described.root).expanduser()))
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise UserError(f"{path} is no folder, and no list of pairs (CSV, YAML or meta_info): give one of those.")
    # Real-ESRGAN keeps these files in a folder of their own, and their paths start above it.
    root = path.absolute().parent.parent if path.absolute().parent.name == "meta_info" else path.parent
    return DatasetFile(root=str(root), pairs=str(path.absolute()))


def described_layout(
    described: DatasetFile, origin: Path, root: Folder, recognise: Callable[[Folder], LayoutMatch | None]
) -> LayoutMatch | None:
    """`recognise` finds the pairs where the file does not say which they are."""
    if described.targets:
        found = _from_roles(described, root)
    elif described.inputs:
        found = LayoutMatch(WITHOUT_TARGETS)
        chosen = _selected(root, described.inputs, "input", found)
        lone_inputs((file for series in chosen for file in series.files.values()), root.index, found)
    elif described.layout:
        own = described.layout
        layout = installed_layouts().get(own) or find_class(str(origin.parent / own) if ".py:" in own else own)
        if not (found := from_plug_in(Path(own).name, layout, root)):
            raise UserError(f"the layout {own} finds no pairs in {root.path}: correct it, or `root`.")
    elif isinstance(described.pairs, list):
        found = _from_rows(((f"{origin}, pair {n}", row) for n, row in enumerate(described.pairs, start=1)), root)
    elif described.pairs.lower().endswith(".txt"):
        found = _from_meta_info(root.path / described.pairs, root, recognise)
    elif described.pairs:
        found = _from_rows(_read_csv(root.path / described.pairs), root)
    else:
        found = recognise(root)
    if found:
        found.bits = described.bits
        found.candidates = [_as_described(candidate, described) for candidate in found.candidates]
        if described.split or found.layout == LISTED:
            found.is_for_training = all(candidate.split == "train" for candidate in found.candidates)
        if described.pairs or described.layout:
            found.candidates = [_split_by_folder(candidate, root.path) for candidate in found.candidates]
        if described.split:
            found.split_origin, found.is_test_set = "user's", False
    return found


def _as_described(candidate: Candidate, described: DatasetFile) -> Candidate:
    if described.bits and not isinstance(candidate.capture, AlignedPair | LoneTarget | LoneInput):
        raise UserError("`bits` is for aligned pairs, and for targets or inputs alone: leave it out.")
    split = (candidate.split if described.pairs else None) or described.split or candidate.split
    return replace(candidate, split=split, sensor=described.sensor or candidate.sensor)


def _split_by_folder(candidate: Candidate, root: Path) -> Candidate:
    """A list that gives no splits leaves them to folders such as `train/` and `test/`."""
    folder = candidate.capture.target.parent
    if candidate.split or not folder.is_relative_to(root):
        return candidate
    return replace(candidate, split=split_in(filter(is_only_a_split, folder.relative_to(root).parts)))


def installed_layouts() -> dict[str, Layout]:
    return {point.name: find_class(point.value) for point in entry_points(group="zoombench.layouts")}


def from_plug_in(name: str, layout: Layout, root: Folder) -> LayoutMatch | None:
    try:
        rows = [dict(row) for row in layout(root.path.absolute()) or ()]
    except Exception as error:  # It is the user's own code.
        raise UserError(f"the layout {name} failed ({error!r}): correct or remove it.") from error
    if not rows:
        return None
    return replace(_from_rows(((f"{name}, pair {n}", row) for n, row in enumerate(rows, start=1)), root), layout=name)


def _from_roles(described: DatasetFile, root: Folder) -> LayoutMatch | None:
    found = LayoutMatch("aligned LR and HR", split_origin="user's")
    inputs = _selected(root, described.inputs, "input", found)
    every = series_among(inputs + _selected(root, described.targets, "target", found))
    if not described.inputs:
        found.layout = REDUCED
        top = next((folder for folder in root.walk() if folder.path == root.path / described.targets[0]), root)
        return reduced_targets(top if len(described.targets) == 1 else root, every, found, None)
    if not pair_series(root, every, found):
        raise UserError(f"no names in {described.inputs[0]} and {described.targets[0]} correspond: list the pairs.")
    return found


def _selected(root: Folder, patterns: tuple[str, ...], role: Role, found: LayoutMatch) -> list[FileSeries]:
    """Returns each folder with only the pictures that these paths hold, or that these wildcards match."""
    chosen: set[Path] = set()
    for pattern in patterns:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise UserError(f"{pattern} is not inside {root.path}: say where the dataset is with `root`.")
        if not (matched := [root.path / pattern] if (root.path / pattern).exists() else list(root.path.glob(pattern))):
            raise UserError(f"{root.path} has no {pattern}: correct the path.")
        chosen.update(matched)
    if root.path in chosen and root.child("_store"):
        raise UserError(f"{root.path} holds both the dataset and results: move the results, and pass another --out.")
    typed = [name for pattern in patterns for name in Path(pattern).parts if name.strip("*")]
    selected = []
    for folder in root.walk():
        is_whole = not chosen.isdisjoint((folder.path, *folder.path.parents))
        part = replace(folder, pictures=[path for path in folder.pictures if is_whole or path in chosen])
        named = frozenset(name for name in folder.parts if any(fnmatchcase(name, own) for own in typed))
        selected.append(replace(whole_folder(part, found), given_role=role, given_folders=named))
    return selected


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8.") from None


def _read_csv(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    text = read_text(path)
    heading = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=heading.count), skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}. Correct the CSV.") from None
    columns = [column_name(name) for name in lines[0][1]] if lines else []
    if len(lines) < 2 or not {"target", "tele"} & set(columns):
        raise UserError(f"{path} needs a first line that names its columns, as in input,target, and then the pairs.")
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise UserError(f"{path} has two columns for {twice[0]}: remove one.")
    for number, cells in lines[1:]:
        if any(cells[len(columns) :]):
            raise UserError(f"{path}, line {number}: there are more cells than columns. Quote a name with a comma.")
        yield f"{path}, line {number}", {name: cell for name, cell in zip(columns, cells, strict=False) if name}


def _from_meta_info(path: Path, root: Folder, recognise: Callable[[Folder], LayoutMatch | None]) -> LayoutMatch | None:
    """BasicSR's lines are `target, input`, or a target's name and perhaps its shape."""
    lines = [(n, line.strip()) for n, line in enumerate(read_text(path).splitlines(), start=1) if line.strip()]
    if lines and all(", " in line and not line.endswith(")") for _, line in lines):
        rows = (
            (f"{path}, line {n}", dict(zip(("target", "input"), line.split(", ", 1), strict=True))) for n, line in lines
        )
        return _from_rows(rows, root)
    names = {composed(line.partition(" (")[0]) for _, line in lines}
    if not (found := recognise(root)):
        raise UserError(f"{root.path} has no inputs for the targets in {path.name}: name `targets` in a dataset file.")
    endings = [{composed("/".join(pair.capture.target.parts[-n:])) for n in (1, 2, 3)} for pair in found.candidates]
    if absent := sorted(names.difference(*endings)):
        raise UserError(f"{path} names {absent[0]}, which is no target of a pair in {root.path}: correct it.")
    listed = [pair for pair, own in zip(found.candidates, endings, strict=True) if own & names]
    found.unused |= {file: f"is not in {path.name}" for pair in found.candidates for file in pair.capture.files}
    return replace(found, candidates=listed)


def _from_rows(rows: Iterable[tuple[str, Any]], root: Folder) -> LayoutMatch:
    """Each row comes with the words that say where it is written."""
    found = LayoutMatch(LISTED, split_origin="user's")
    known = {composed(str(path)).casefold(): path for folder in root.walk() for path in folder.pictures}
    listed, further, is_further = [], list[dict[str, str]](), cache(_is_further)
    for place, row in rows:
        if not isinstance(row, dict):
            raise UserError(f"{place}: write it as {{input: FILE, target: FILE}}.")
        values = {column_name(key): str(value).strip() for key, value in row.items() if value not in ("", None)}
        further.append({name: values.pop(name) for name in list(values) if is_further(name)})
        pair = validate(ListedPair, values, place)
        listed.append((place, pair, pair.capture(partial(locate, root=root, known=known, place=place))))
    if len({pair.split is None for _, pair, _ in listed}) > 1:
        raise UserError(
            f"{next(place for place, pair, _ in listed if not pair.split)}: give its split, as for the rest."
        )
    targets = {capture.target for _, _, capture in listed}
    are_distinct = len(set(map(stem, targets))) == len(targets)
    for (_, pair, capture), columns in zip(listed, further, strict=True):
        if candidate := _candidate(found, pair, capture, root.path if not are_distinct else None, root.index):
            found.candidates.append(replace(candidate, columns=tuple(columns.items())))
    if names := dict.fromkeys(name for columns in further for name in columns):
        say(f"{root.path}: the columns {', '.join(names)} serve only to break a table down, with `by` in its style.")
    lone = [place for place, _, capture in listed if isinstance(capture, LoneTarget)]
    if found.candidates and len(lone) == len(listed):
        found.simulated, found.notes = True, [BICUBIC]
    elif lone:
        raise UserError(f"{lone[0]}: give its input, as for the rest.")
    return found


def locate(name: str, root: Folder, known: dict[str, Path], place: str) -> Path:
    """A list from another system may have other slashes, letter case or accents."""
    path, whole = Path(name.replace("\\", "/")).expanduser(), root.path.absolute()
    path = root.path / (path.relative_to(whole) if path.is_relative_to(whole) else path)
    if (
        not path.is_file()
        and not (path := known.get(composed(str(path)).casefold(), Path(composed(str(path))))).is_file()
    ):
        raise UserError(f"{place}: {path} does not exist. Paths start from {root.path}.")
    return path


def _is_further(column: str) -> bool:
    """A misspelt column is none, and is refused with the nearest name."""
    return not get_close_matches(column, ListedPair.model_fields, cutoff=0.75)


def _candidate(
    found: LayoutMatch, pair: ListedPair, capture: Capture, root: Path | None, index: FileIndex
) -> Candidate | None:
    """With a `root`, the targets' names repeat, and so their folders are part of the pairs' names."""
    scale, target = pair.scale, capture.target
    if isinstance(capture, AlignedPair):
        if not (measured := measured_scale(capture.input, target, index, found)):
            return None
        if measured > 1 and scale not in (None, measured):
            found.problems[capture.input] = f"is listed at x{scale}, but its target is {measured} times its size"
            return None
        scale = measured if measured > 1 else scale
    folders = target.parent.parts[len(root.parts) if target.is_relative_to(root) else -1 :] if root else ()
    name = scene_name("/".join((*map(composed, folders), stem(target))), None if pair.scene else pair.split)
    sensor = "bicubic" if isinstance(capture, LoneTarget) else index.header(capture.first).camera
    return Candidate(name, composed(pair.scene) or name, pair.sensor or sensor, capture, scale, pair.split)
