"""Published RGB datasets whose authors aligned the pairs."""

import re
from functools import partial
from pathlib import Path

from benchmark.datasets.captured import AlreadyAligned, BicubicFromTarget
from benchmark.datasets.layouts.matching import (
    Candidate,
    LayoutMatch,
    by_name,
    child,
    folders,
    partners,
    scene_name,
    split_of,
)
from zoomkit.errors import UserError
from zoomkit.imaging.files import bare_name, is_raw, pictures_in, stem
from zoomkit.imaging.metadata import long_side

REAL = AlreadyAligned(judged=True)
ENLARGED = "inputs stored at the target's size were reduced by least squares"
# DRealSR's files keep their cameras' prefixes.
_DREALSR_SENSORS = {"canon": "Canon", "dsc": "DSC", "img": "IMG", "p1": "P1", "panasonic": "Panasonic", "sony": "Sony"}


def realsr(root: Path) -> LayoutMatch | None:
    """`{Canon,Nikon}/{Train,Test}/{2,3,4}/Canon_001_{HR,LR4}.png`, in any order of folders."""
    found = LayoutMatch("RealSR V3")
    for folder in folders(root, 3):
        named = [
            (match, path)
            for path in pictures_in(folder)
            if (match := re.fullmatch(r"((canon|nikon)_\d+)_(?:hr|lr([234]))", stem(path), re.IGNORECASE))
        ]
        targets = {match[1].lower(): path for match, path in named if not match[3]}
        inputs = {match[1].lower() for match, _ in named if match[3]}
        split = split_of(folder, 3)
        if not targets or not inputs:
            continue
        for match, path in named:
            scene = scene_name(match[1].capitalize(), split)
            if match[1].lower() not in inputs & targets.keys():
                found.problems[f"{folder.name}/{path.name}"] = "has no partner"
            elif match[3]:
                files = (path, targets[match[1].lower()])
                found.candidates.append(Candidate(scene, scene, match[2].title(), files, REAL, int(match[3]), split))
    if not found.candidates:
        return None
    if _stored_enlarged(found):
        found.layout = "RealSR V1 or V2"
        found.notes.append(ENLARGED)
    return found


def _stored_enlarged(found: LayoutMatch) -> bool:
    for candidate in found.candidates:
        try:
            return len(set(map(long_side, candidate.files))) == 1
        except UserError:  # preparing the pair will name the file
            continue
    return False


def realsr_crops(root: Path) -> LayoutMatch | None:
    """`test_{LR,HR}/Canon_001_LR4.png`: centre crops of the x4 test set."""
    low, high = child(root, "test_lr"), child(root, "test_hr")
    if not (low and high and any(re.match(r"(canon|nikon)_\d+_lr4", p.name.lower()) for p in pictures_in(high))):
        return None
    found = LayoutMatch("RealSR 128-pixel crops")
    for files in partners(low, high, found):
        scene = stem(files[1]).rpartition("_")[0]
        found.candidates.append(Candidate(scene, scene, scene.partition("_")[0].title(), files, REAL, 4, "test"))
    return found


def drealsr(root: Path) -> LayoutMatch | None:
    """`x4/Test_x4/test_{LR,HR}/Canon_10_{x1,x4}.png`. Training patches have a number after the zoom."""
    found = LayoutMatch("DRealSR")
    for high in folders(root, 4):
        if not (kind := re.fullmatch(r"(train|test)_hr", high.name.lower())):
            continue
        low, split = child(high.parent, f"{kind[1]}_lr"), split_of(high, 1)
        if not low:
            continue
        for files in partners(low, high, found, lambda name: re.sub(r"(?i)_x\d", "", name)):
            if not (match := re.fullmatch(r"(.+)_x([234])(.*)", stem(files[1]), re.IGNORECASE)):
                found.problems[f"{high.name}/{files[1].name}"] = "does not give its zoom, as in Canon_10_x4"
                continue
            scene, prefix = scene_name(match[1], split), match[1].lower()
            sensor = next((name for start, name in _DREALSR_SENSORS.items() if prefix.startswith(start)), "unknown")
            found.candidates.append(Candidate(scene + match[3], scene, sensor, files, REAL, int(match[2]), split))
    return found if found.candidates else None


def city100(root: Path) -> LayoutMatch | None:
    """`City100_{NikonD5500,iPhoneX}/001{L,H}.PNG`. Both cameras shot the same scenes."""
    found = LayoutMatch("City100", notes=[ENLARGED])
    for folder in folders(root, 2):
        named = {
            name: path for name, path in by_name(folder, LayoutMatch("")).items() if re.fullmatch(r"\d{3}[lh]", name)
        }
        sensor = re.sub(r"(?i)^city100_", "", folder.absolute().name)
        for scene in sorted({name[:3] for name in named}):
            if f"{scene}l" in named and f"{scene}h" in named:
                files = (named[f"{scene}l"], named[f"{scene}h"])
                found.candidates.append(Candidate(f"{sensor}/{scene}", scene, sensor, files, REAL, 3))
            else:
                found.problems[f"{folder.name}/{scene}"] = "has no partner"
    return found if found.candidates else None


def classic(root: Path) -> LayoutMatch | None:
    """Set5 and its kind: `HR/baby.png` with `LR_bicubic/X4/babyx4.png` or `LR_x4/`, or `GTmod12` with `LRbicx4`."""
    high = child(root, "hr", "gtmod12")
    if high is None or any(map(is_raw, pictures_in(high))):
        return None
    others = [folder for folder in folders(root, 2) if folder not in (root, high) and pictures_in(folder)]
    inputs = {
        folder: int(match[1])
        for folder in others
        if (match := re.fullmatch(r"lr.*x([2-8])", "/".join(folder.relative_to(root).parts).lower()))
    }
    if others and not inputs:
        raise UserError(f"{root} has {high.name}/ beside {others[0].name}/: call the inputs' folder LR, or LR_x4.")
    bicubic = all("bic" in str(folder.relative_to(root)).lower() for folder in inputs)
    found = LayoutMatch(
        "classic test set", simulated=bicubic, notes=["inputs reduced by MATLAB's bicubic"] if bicubic else []
    )
    sensor = "bicubic" if bicubic else "unknown"
    for low, zoom in inputs.items():
        for files in partners(low, high, found, partial(bare_name, scale=zoom)):
            found.candidates.append(
                Candidate(stem(files[1]), stem(files[1]), sensor, files, AlreadyAligned(), zoom, "test")
            )
    for path in () if inputs else by_name(high, found).values():
        found.candidates.append(Candidate(stem(path), stem(path), sensor, (path,), BicubicFromTarget(), None, "test"))
    return found if found.candidates or found.problems else None
