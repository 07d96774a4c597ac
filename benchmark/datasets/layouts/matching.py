"""What a recogniser returns, and what the recognisers share."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmark.datasets.dataset import Candidate, Split
from benchmark.datasets.listing import Folder
from benchmark.datasets.splits import GIVEN
from zoomkit.imaging.files import is_raw, stem
from zoomkit.imaging.roles import words

SPLIT_FOLDERS: dict[str, Split] = {
    "train": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}
ENLARGED = "inputs stored at the target's size were reduced by least squares"
BICUBIC = "inputs reduced by MATLAB's bicubic"


@dataclass
class LayoutMatch:
    layout: str
    candidates: list[Candidate] = field(default_factory=list)
    problems: dict[Path, str] = field(default_factory=dict)  # The files that should give a pair and do not, with why.
    unused: dict[Path, str] = field(default_factory=dict)  # Those that are passed over on purpose.
    notes: list[str] = field(default_factory=list)
    split_origin: str = GIVEN  # Of the splits that the folders give. Only the files can show them to be official.
    is_test_set: bool = False  # Whether custom tests on all of it, though the user may choose to train on it.
    simulated: bool = False
    advice: str = ""  # How to have the files read otherwise, where they may well be something else.
    bits: int | None = None  # The depth of the files, if the user gave it.
    is_for_training: bool = False  # Whether the user says so of all of it, so that no test set is taken from it.


def is_only_a_split(name: str) -> bool:
    """`test` and `DIV2K_valid_HR` can mean nothing else, whereas `test_chart` may be a scene."""
    own = set(words(name))
    return not own.isdisjoint(SPLIT_FOLDERS) and (len(own) == 1 or not own.isdisjoint(("lr", "hr", "lq", "hq", "gt")))


def split_folders(names: Iterable[str]) -> list[str]:
    """Those of a path's folders that name its split. The others may name its scene."""
    telling = [name for name in names if not SPLIT_FOLDERS.keys().isdisjoint(words(name))]
    return list(filter(is_only_a_split, telling)) or telling[:1]


def split_in(names: Iterable[str]) -> Split | None:
    """The split that the last of a path's split folders gives."""
    found = [SPLIT_FOLDERS[word] for name in split_folders(names) for word in words(name) if word in SPLIT_FOLDERS]
    return found[-1] if found else None


def split_of(folder: Path, levels: int) -> Split | None:
    """The split named by this folder, or by one of the few above it."""
    names = (re.sub(r"_(hr|lr)$", "", part.lower()) for part in reversed(folder.absolute().parts[-levels:]))
    return next((SPLIT_FOLDERS[name] for name in names if name in SPLIT_FOLDERS), None)


def scene_name(name: str, split: Split | None) -> str:
    """Datasets number their training and test scenes apart, so one name can mean two scenes."""
    return name if split in (None, "test") else f"{split}/{name}"


def by_name(pictures: Iterable[Path], found: LayoutMatch) -> dict[str, Path]:
    """One folder's pictures by their case-free names. A RAW file wins over the camera's JPEG of it."""
    named: dict[str, Path] = {}
    for path in pictures:
        first = named.setdefault(name := stem(path).casefold(), path)
        if first is path:
            continue
        if is_raw(first) == is_raw(path):
            found.problems[path] = f"has the same name as {first.name}"
        else:
            named[name], rendering = (first, path) if is_raw(first) else (path, first)
            found.unused[rendering] = "has a RAW file of the same name, which is used"
    return named


def partners(
    low: Folder, high: Folder, found: LayoutMatch, key: Callable[[str], str] = str
) -> Iterator[tuple[Path, Path]]:
    """The files of two folders, and of their subfolders, that share a name or failing that a key."""
    inputs, targets = (
        {
            "/".join((*folder.parts[len(top.parts) :], name)).casefold(): path
            for folder in top.walk()
            for name, path in by_name(folder.pictures, found).items()
        }
        for top in (low, high)
    )
    pairs = [(inputs.pop(name), targets.pop(name)) for name in inputs.keys() & targets.keys()]
    rest: dict[str, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for side, named in enumerate((inputs, targets)):
        for name, path in named.items():
            rest[key(name)][side].append(path)
    for lows, highs in rest.values():
        if len(lows) == len(highs) == 1:
            pairs.append((lows[0], highs[0]))
        else:
            found.problems |= dict.fromkeys(lows, f"has no partner of its own in {high.name}")
            found.problems |= dict.fromkeys(highs, f"has no partner of its own in {low.name}")
    yield from sorted(pairs)
