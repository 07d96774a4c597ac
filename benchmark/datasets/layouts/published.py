"""Published RGB datasets whose authors aligned the pairs."""

import re
from itertools import starmap
from pathlib import Path

from benchmark.datasets.captures import AlignedPair
from benchmark.datasets.dataset import Candidate
from benchmark.datasets.layouts.matching import ENLARGED, LayoutMatch, by_name, partners, scene_name, split_of
from benchmark.datasets.listing import Folder
from zoomkit.imaging.files import stem

_REALSR_NAME = re.compile(r"((canon|nikon)_\d+)_(?:hr|lr([234]))\.\w+", re.IGNORECASE)
_CITY100_NAME = re.compile(r"\d{3}[lh]\.\w+", re.IGNORECASE)
# DRealSR's files keep their cameras' prefixes.
_DREALSR_SENSORS = {"canon": "Canon", "dsc": "DSC", "img": "IMG", "p1": "P1", "panasonic": "Panasonic", "sony": "Sony"}


def _real(low: Path, high: Path) -> AlignedPair:
    return AlignedPair(high, input=low, is_real=True)


def realsr(root: Folder) -> LayoutMatch | None:
    """`{Canon,Nikon}/{Train,Test}/{2,3,4}/Canon_001_{HR,LR4}.png`, in any order of folders."""
    found = LayoutMatch("RealSR V3")
    for folder in root.walk(3):
        named = [(match, path) for path in folder.pictures if (match := _REALSR_NAME.fullmatch(path.name))]
        targets = {match[1].lower(): path for match, path in named if not match[3]}
        paired = {match[1].lower() for match, _ in named if match[3]} & targets.keys()
        if not paired:
            continue
        split = split_of(folder.path, 3)
        for match, path in named:
            scene = scene_name(match[1].capitalize(), split)
            if match[1].lower() not in paired:
                found.problems[path] = "has no partner"
            elif match[3]:
                pair = _real(path, targets[match[1].lower()])
                found.candidates.append(Candidate(scene, scene, match[2].title(), pair, int(match[3]), split))
    if not found.candidates:
        return None
    sides = ({root.index.header(file).long_side for file in pair.capture.files} for pair in found.candidates)
    if len(next((lengths for lengths in sides if 0 not in lengths), ())) == 1:
        found.layout = "RealSR V1 or V2"
        found.notes.append(ENLARGED)
    return found


def realsr_crops(root: Folder) -> LayoutMatch | None:
    """`test_{LR,HR}/Canon_001_LR4.png`: centre crops of the x4 test set."""
    low, high = root.child("test_lr"), root.child("test_hr")
    if not (low and high and any(re.match(r"(canon|nikon)_\d+_lr4", p.name.lower()) for p in high.pictures)):
        return None
    found = LayoutMatch("RealSR 128-pixel crops", is_test_set=True)
    for pair in starmap(_real, partners(low, high, found)):
        scene = stem(pair.target).rpartition("_")[0]
        found.candidates.append(Candidate(scene, scene, scene.partition("_")[0].title(), pair, 4, "test"))
    return found


def drealsr(root: Folder) -> LayoutMatch | None:
    """`x4/Test_x4/test_{LR,HR}/Canon_10_{x1,x4}.png`, or its crops, where both end in `_x1`."""
    found = LayoutMatch("DRealSR")
    for parent in root.walk(3):
        for kind in ("train", "test"):
            low, high = parent.child(f"{kind}_lr"), parent.child(f"{kind}_hr")
            if low and high and any(re.search(r"(?i)_x1(?!\d)", path.name) for path in low.pictures):
                _add_drealsr(found, low, high)
    return found if found.candidates else None


def _add_drealsr(found: LayoutMatch, low: Folder, high: Folder) -> None:
    """Training patches have a number after the zoom."""
    split = split_of(high.path, 1)
    for pair in starmap(_real, partners(low, high, found, lambda name: re.sub(r"_x\d", "", name))):
        if not (match := re.fullmatch(r"(.+)_x([1234])(?!\d)(.*)", stem(pair.target), re.IGNORECASE)):
            found.problems |= dict.fromkeys(pair.files, "does not give its zoom, as in Canon_10_x4")
            continue
        scene, prefix, scale = scene_name(match[1], split), match[1].lower(), int(match[2])
        if scale == 1:
            small, large = (low.index.header(file).long_side for file in pair.files)
            found.layout, scale = "DRealSR crops", round(large / small) if 0 < 2 * small <= large else 4
            found.is_test_set = True
        sensor = next((name for start, name in _DREALSR_SENSORS.items() if prefix.startswith(start)), "unknown")
        found.candidates.append(Candidate(scene + match[3], scene, sensor, pair, scale, split))


def city100(root: Folder) -> LayoutMatch | None:
    """`City100_{NikonD5500,iPhoneX}/001{L,H}.PNG`. Both cameras shot the same scenes."""
    found = LayoutMatch("City100", notes=[ENLARGED])
    for folder in root.walk(2):
        named = by_name((path for path in folder.pictures if _CITY100_NAME.fullmatch(path.name)), found)
        sensor = re.sub(r"(?i)^city100_", "", folder.name)
        for name, path in named.items():
            scene = name[:3]
            if f"{scene}l" not in named or f"{scene}h" not in named:
                found.problems[path] = "has no partner"
            elif name.endswith("l"):
                found.candidates.append(
                    Candidate(f"{sensor}/{scene}", scene, sensor, _real(path, named[f"{scene}h"]), 3)
                )
    return found if found.candidates else None


LAYOUTS = {"realsr-crop128": realsr_crops, "realsr": realsr, "drealsr": drealsr, "city100": city100}
