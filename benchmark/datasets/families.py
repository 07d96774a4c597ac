"""Pictures whose names say that they are of one scene, and which no split may therefore part."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from benchmark.datasets.layouts.hints import may_be_sub_image, whole_pictures
from benchmark.datasets.layouts.matching import LayoutMatch
from benchmark.datasets.listing import FileIndex
from zoomkit.imaging.files import composed

_MARKS = (
    r"(?:[hv]|lr|ud)?flip(?:ped)?(?:[_-]?(?:[hvxy01]|lr|ud|horizontal|vertical))?|mirror(?:ed)?|transposed?",
    r"rot(?:ated?)?(?:[_-]?\d{1,3})?|r(?:90|180|270)",
    r"(?:re)?(?:scaled?|sized?)[_-]?[\d.]+|(?:re)?(?:scaled|sized)|(?:ds|down|[sx])?0\.\d+x?",
    r"aug(?:mented)?[_-]?\d*|burst\d+|copy(?: \d+)?",
    r"s\d{3,}|(?:sub|patch|crop|tile)[_-]?\d+",
)
# Real-ESRGAN's script for several sizes adds T0 to T3 with no separator.
_LAST_MARK = re.compile(rf"(?:(?:[_-]| - | )(?:{'|'.join(_MARKS)})|(?<=\d)T[0-3])$", re.IGNORECASE)


def join_families(found: LayoutMatch, index: FileIndex) -> None:
    """Gives each family one scene."""
    spellings: dict[str, str] = {}
    for scene in sorted({pair.scene for pair in found.candidates}):
        spellings.setdefault(_folded(scene), scene)
    _rename(found, {pair.scene: spellings[_folded(pair.scene)] for pair in found.candidates})
    cut = [pair for pair in found.candidates if pair.scene == pair.name and may_be_sub_image(pair.name)]
    if wholes := whole_pictures({pair.name: index.header(pair.capture.target)[:2] for pair in cut}):
        found.notes.append("sub-images of one picture count as one scene")
        _rename(found, wholes)
    if copies := originals({pair.scene for pair in found.candidates if pair.split in (None, "train")}):
        found.notes.append("flipped, turned and resized copies of one picture count as one scene")
        _rename(found, copies)


def originals(names: Collection[str]) -> dict[str, str]:
    """For each name that is one of several of a picture, as `a_flip` and `a_rot90` are, the picture's own name."""
    stems = {name: _unmarked(name) for name in sorted(names, reverse=True)}
    counts = Counter(map(_folded, stems.values()))
    if len(counts) == 1 and not set(stems.values()) & set(names):  # Such as `img_aug1` to `img_aug900`.
        return {}
    spellings = {_folded(stem): stem for stem in stems.values()} | {_folded(name): name for name in stems}
    return {
        name: spellings[_folded(stem)] for name, stem in stems.items() if name != stem and counts[_folded(stem)] > 1
    }


def _unmarked(name: str) -> str:
    while (mark := _LAST_MARK.search(name)) and mark.start():
        name = name[: mark.start()]
    return name


def _folded(name: str) -> str:
    return composed(name).strip().casefold()


def _rename(found: LayoutMatch, scenes: dict[str, str]) -> None:
    found.candidates = [
        pair if scenes.get(pair.scene, pair.scene) == pair.scene else replace(pair, scene=scenes[pair.scene])
        for pair in found.candidates
    ]
