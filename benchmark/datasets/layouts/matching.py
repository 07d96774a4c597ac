"""What a recogniser returns, and ways to look through folders whatever their letter case."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmark.datasets.dataset import PairBuilder, Split
from zoomkit.imaging.files import is_raw, pictures_in, stem, visible

SPLIT_FOLDERS: dict[str, Split] = {
    "train": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}


@dataclass(frozen=True)
class Candidate:
    name: str
    scene: str
    sensor: str
    files: tuple[Path, ...]  # the input's, then the target's
    builder: PairBuilder
    scale: int | None = None  # None serves any scale
    split: Split | None = None  # as the folders say


@dataclass
class LayoutMatch:
    layout: str
    candidates: list[Candidate] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # what gives no pair, and why
    notes: list[str] = field(default_factory=list)
    split_origin: str = "official"  # of the splits that the folders give
    simulated: bool = False


def folders(root: Path, depth: int) -> Iterator[Path]:
    """The root and the folders below it."""
    yield root
    if not depth:
        return
    for path in visible(root):
        if path.is_dir():
            yield from folders(path, depth - 1)


def child(folder: Path, *names: str) -> Path | None:
    """The subfolder with one of these lower-case names."""
    return next((path for path in visible(folder) if path.name.lower() in names and path.is_dir()), None)


def split_of(folder: Path, levels: int) -> Split | None:
    """The split named by this folder, or by one of the few above it."""
    names = (re.sub(r"_(hr|lr)$", "", part.lower()) for part in reversed(folder.absolute().parts[-levels:]))
    return next((SPLIT_FOLDERS[name] for name in names if name in SPLIT_FOLDERS), None)


def scene_name(name: str, split: Split | None) -> str:
    """Datasets number their training and test scenes apart, so one name can mean two scenes."""
    return name if split in (None, "test") else f"{split}/{name}"


def by_name(folder: Path, found: LayoutMatch) -> dict[str, Path]:
    """A folder's pictures by their case-free names. A RAW file wins over the camera's JPEG of it."""
    named: dict[str, Path] = {}
    for path in sorted(pictures_in(folder), key=is_raw, reverse=True):
        first = named.setdefault(stem(path).casefold(), path)
        if first != path and is_raw(first) == is_raw(path):
            found.problems[f"{folder.name}/{path.name}"] = f"has the same name as {first.name}"
    return named


def partners(low: Path, high: Path, found: LayoutMatch, key: Callable[[str], str] = str) -> Iterator[tuple[Path, Path]]:
    """The files of two folders that share a name, or failing that a key. Any other is a problem."""
    inputs, targets = by_name(low, found), by_name(high, found)
    pairs = [(inputs.pop(name), targets.pop(name)) for name in inputs.keys() & targets.keys()]
    rest: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for side, named in enumerate((inputs, targets)):
        for path in named.values():
            rest[key(stem(path)).casefold()][side].append(path)
    for lows, highs in rest.values():
        if len(lows) == len(highs) == 1:
            pairs.append((lows[0], highs[0]))
        else:
            for path in lows + highs:
                other = high if path in lows else low
                found.problems[f"{path.parent.name}/{path.name}"] = f"has no partner of its own in {other.name}"
    yield from sorted(pairs)
