"""Finding inputs and their targets by what the files are: names that correspond, and sizes in a whole ratio."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmark.datasets.layouts.hints import may_be_sub_image
from benchmark.datasets.layouts.matching import LayoutMatch, by_name, split_in
from benchmark.datasets.listing import FileIndex, Folder
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_raw, read_picture
from zoomkit.imaging.metadata import Header
from zoomkit.imaging.names import Ambiguous, Pattern, common_patterns, match_names, patterns_of
from zoomkit.imaging.roles import Role, role_in, scale_in

SAY_IT = "Name them under `inputs` and `targets` in a dataset file: see docs/data.md."
_TRIED = 9  # So many pairs of files are enough to tell how two series go together.
_MOST_RIVALS = 64  # Of series that hold the same name, only the nearest in the tree are tried.


@dataclass(eq=False)
class FileSeries:
    """Pictures of one kind: those of one folder, or those in it that share an ending such as `_LR`."""

    folder: Folder
    pattern: Pattern
    files: dict[str, Path]  # By their names in lower case, less the pattern.
    given_role: Role | None = None
    given_folders: frozenset[str] = frozenset()  # Those of its folders that the user named to give it that role.

    def __str__(self) -> str:
        return "/".join((*self.folder.parts, str(self.pattern)))

    @cached_property
    def place(self) -> tuple[str, ...]:
        """The folders' names, and what the files' names share."""
        return (*self.folder.parts, str(self.pattern), self._shared_ending)

    @cached_property
    def _shared_ending(self) -> str:
        """Only one that tells a role, since `train/zoom_in.png` alone is a photograph."""
        if re.search(r"(?i)(^|[_-])(lr|hr|gt|lq|hq)$", "".join(self.folder.parts[-1:])):
            return ""  # Targets often keep their inputs' names, as in HR/a_LR4.png.
        first = next(iter(self.files))
        endings = (own.ending for own in patterns_of(first) if re.search(r"lr|hr|gt|lq|hq", own.ending))
        return next((ending for ending in endings if all(name.endswith(ending) for name in self.files)), "")

    @cached_property
    def role(self) -> Role | None:
        return self.given_role or role_in(self.place)


@dataclass(frozen=True)
class Link:
    """Two series whose names correspond."""

    inputs: FileSeries
    targets: FileSeries
    names: dict[str, str]  # Each target's, by its input's.
    ratio: int  # Of their sizes; 0 if it is not whole.


def ratio_of(low: Header, high: Header) -> int:
    """How many times the second is larger, but for the lines that the scale leaves over. 0 if that is not whole."""
    ratio = high.long_side // max(low.long_side, 1)
    fits = ratio and (high.long_side // ratio, high.short_side // ratio) == (low.long_side, low.short_side)
    return ratio if fits and ratio <= 8 else 0


def whole_folder(folder: Folder, found: LayoutMatch) -> FileSeries:
    return FileSeries(folder, Pattern(), by_name(folder.pictures, found))


def series_among(wholes: list[FileSeries]) -> list[FileSeries]:
    """Parts folders into series. Equal names pair first, so a folder with its partners elsewhere stays whole."""
    holders: dict[str, list[FileSeries]] = defaultdict(list)
    for whole in wholes:
        for name in whole.files:
            holders[name].append(whole)
    every = []
    for whole in wholes:
        parts = _parted(whole.folder, whole.files)
        is_marked = any(role_in([str(part.pattern)]) for part in parts)
        some = islice(whole.files, _TRIED) if len(parts) > 1 else ()
        others = dict.fromkeys(other for name in some for other in _first_and_last(holders[name]) if other is not whole)
        if any(_pairs_by_equal_names(whole, other, is_marked) for other in others):
            parts = [whole]
        every += [replace(whole, pattern=part.pattern, files=part.files) for part in parts]
    return every


def _first_and_last(holders: list[FileSeries]) -> list[FileSeries]:
    """Of very many folders with the same names, the first and the last few stand for the inputs and the targets."""
    return holders[:_TRIED] + holders[-_TRIED:]


def _pairs_by_equal_names(ours: FileSeries, theirs: FileSeries, is_marked: bool) -> bool:
    """Where the names themselves are marked as inputs and targets, only the folders' roles can overrule that."""
    shared = ours.files.keys() & theirs.files.keys()
    if 2 * len(shared) <= min(len(ours.files), len(theirs.files)):
        return False
    if {ours.role, theirs.role} == {"input", "target"}:
        return True
    if is_marked:
        return False
    header = ours.folder.index.header
    sizes = [(header(ours.files[name]), header(theirs.files[name])) for name in sorted(shared)[:_TRIED]]
    return all(max(ratio_of(first, second), ratio_of(second, first)) > 1 for first, second in sizes)


def _parted(folder: Folder, named: dict[str, Path]) -> list[FileSeries]:
    """Endings or beginnings that several names have in turn, as in `a_in`, `a_gt`, `b_in`, `b_gt`, part a folder."""
    if 1 < len(named) <= 8 and {"input", "target"} <= {role_in([name]) for name in named if _is_bare(name)}:
        return [FileSeries(folder, Pattern("", name), {"": path}) for name, path in named.items()]
    parted, rest = [], dict(named)
    for pattern, cores in _alternating(named):
        files = {core: rest.pop(name) for core, name in cores.items() if name in rest}
        parted += [FileSeries(folder, pattern, files)] if files else []
    return parted + ([FileSeries(folder, Pattern(), rest)] if rest else [])


def _is_bare(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z]+(_?x?\d)?", name))


def _alternating(names: Collection[str]) -> list[tuple[Pattern, dict[str, str]]]:
    """The shortest patterns whose cores also come with another pattern, or with none."""
    patterns = [
        pattern
        for pattern in common_patterns(names)
        if bool(pattern.beginning) != bool(pattern.ending)
        and re.search(r"[^\W\d_]", str(pattern))
        and not pattern.numbers
        and not may_be_sub_image(f"0{pattern.ending}")
    ]
    kept: list[tuple[Pattern, dict[str, str]]] = []
    indexed = [(pattern, pattern.cores(names)) for pattern in patterns]
    for pattern, cores in sorted(indexed, key=lambda entry: len(str(entry[0]))):
        others = [
            theirs for other, theirs in indexed if bool(other.ending) == bool(pattern.ending) and other != pattern
        ]
        shared = sum(core in names or any(core in theirs for theirs in others) for core in islice(cores, 200))
        if 2 * shared > min(len(cores), 200) and (len(cores) > 1 or role_in([str(pattern)]) or "_x" in pattern.ending):
            kept.append((pattern, cores))
    return kept


def links_among(every: list[FileSeries], index: FileIndex) -> list[Link]:
    """Every two series that could be inputs and their targets, or that would be but for their sizes."""
    links = []
    for first, second in _sharing_names(every):
        if first.role and first.role == second.role:
            continue
        try:
            names = match_names(first.files, second.files)
        except Ambiguous as rivals:
            if not (first.role and second.role):
                continue
            raise UserError(f"{first} and {second} can be paired in two ways, by {rivals}. Which? {SAY_IT}") from None
        if 2 * len(names) < min(len(first.files), len(second.files)) and not (names and first.role and second.role):
            continue
        sizes = [
            (index.header(first.files[ours]), index.header(second.files[theirs]))
            for ours, theirs in islice(sorted(names.items()), 0, None, len(names) // _TRIED + 1)
        ]
        sizes = [headers for headers in sizes if not headers[0].problem and not headers[1].problem]
        larger = sum(np.sign(ours.long_side - theirs.long_side) for ours, theirs in sizes)
        if larger > 0 or (larger == 0 and (first.role == "target" or second.role == "input")):
            first, second, names = second, first, {theirs: ours for ours, theirs in names.items()}
            sizes = [(theirs, ours) for ours, theirs in sizes]
        ratios = Counter(ratio_of(*headers) for headers in sizes)
        links.append(Link(first, second, names, max(ratios, key=lambda r: (ratios[r], r), default=0)))
    return links


def _sharing_names(every: list[FileSeries]) -> Iterator[tuple[FileSeries, FileSeries]]:
    """Pairs of series that have some name in common, less an ending. All pairs would be too many to try."""
    if len(every) <= 2 * _TRIED:
        yield from (
            (first, second) for place, first in enumerate(every) for second in every[:place] if _may_pair(first, second)
        )
        return
    holders: dict[str, list[int]] = defaultdict(list)
    # Series that mirror each other, as LR/clip7 and HR/clip7 do, come side by side in this order.
    ordered = sorted(
        every, key=lambda series: ([name for name in series.folder.parts if not _tells(name)], str(series))
    )
    tried: set[tuple[int, int]] = set()
    for place, series in enumerate(ordered):
        cores = {core for pattern in common_patterns(series.files)[:4] for core in pattern.cores(series.files)}
        for core in cores | series.files.keys():
            for earlier in holders[core][-_TRIED if len(every) > _MOST_RIVALS else 0 :]:
                if (earlier, place) not in tried and _may_pair(ordered[earlier], series):
                    yield ordered[earlier], series
                tried.add((earlier, place))
            holders[core].append(place)


def _tells(name: str) -> bool:
    return bool(role_in([name]) or scale_in(name))


def _may_pair(first: FileSeries, second: FileSeries) -> bool:
    if "" in first.files or "" in second.files:  # Only their folder names their scene.
        return first.folder is second.folder
    splits = {split_in(series.folder.parts) for series in (first, second)}
    if len(splits - {None}) > 1:
        return False
    ours, theirs = (
        [name.lower() for name in series.folder.parts if not _tells(name) and name not in series.given_folders]
        for series in (first, second)
    )
    # With their roles named, LR/clip7 has no business with HR/clip8.
    return not (first.role and second.role and len(ours) == len(theirs) > 0 and _differ_in_scene(ours, theirs))


def _differ_in_scene(ours: list[str], theirs: list[str]) -> bool:
    return ours != theirs and not split_in(ours[-1:]) and not split_in(theirs[-1:])


def look_alike(link: Link) -> bool:
    """Whether corresponding names show the same things, as opposed to cameras that number their files alike."""

    def thumbnail(path: Path) -> np.ndarray:
        small = cv2.resize(read_picture(path).pixels[1], (24, 24), interpolation=cv2.INTER_AREA).ravel()
        small = np.sqrt(small) if is_raw(path) else small
        return (small - small.mean()) / (np.linalg.norm(small - small.mean()) + 1e-6)

    try:
        some = islice(sorted(link.names.items()), 0, None, len(link.names) // 3 + 1)
        return all(thumbnail(link.inputs.files[a]) @ thumbnail(link.targets.files[b]) > 0.9 for a, b in some)
    except UserError:
        return False
