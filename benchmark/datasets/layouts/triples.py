"""Dual-lens sets with a real ground truth: DuSR-Real, CameraFusion-Real, RealMCVSR-Real and DuSR-RealV2."""

import json
import re
from pathlib import Path

from benchmark.datasets.captures import AlignedTriple
from benchmark.datasets.dataset import Candidate, Split
from benchmark.datasets.layouts.matching import SPLIT_FOLDERS, LayoutMatch, by_name, scene_name
from benchmark.datasets.listing import Folder
from zoomkit.errors import UserError
from zoomkit.imaging.files import stem
from zoomkit.tiling import Box

_KEDUSR, _V2 = "KeDuSR's folders", "DuSR-RealV2"
AUTHORS_PROTOCOLS = {_KEDUSR: "kedusr", _V2: "dusrflow"}  # By layout.
_SCALE = 2
_BOXES = "corrdinate"  # As KeDuSR's repository spells it.
_FRAME = re.compile(r"(\d+)_\d+")


def kedusr(root: Folder) -> LayoutMatch | None:
    """`train/{LR,HR,Ref_full}` and `test/{LR,HR,LR_center,Ref_SIFT}`."""
    return _triples(LayoutMatch(_KEDUSR), root, root, "hr", ("ref_sift", "ref_full"))


def dusr_real_v2(root: Folder) -> LayoutMatch | None:
    """`Paired/train/{LR,HR_CC_curve,HR_SIFT_CC_curve}` and `Paired/test/{LR,HR_CC_curve,LR_center,ref}`."""
    paired = root.child("paired") or root
    found = _triples(LayoutMatch(_V2), root, paired, "hr_cc_curve", ("ref", "hr_sift_cc_curve"))
    if found and (unpaired := root.child("unpaired")):
        found.unused |= {path: "has no ground truth" for folder in unpaired.walk() for path in folder.pictures}
    return found


def _triples(
    found: LayoutMatch, root: Folder, parent: Folder, target: str, teles: tuple[str, str]
) -> LayoutMatch | None:
    """`teles` name the folder of views that show the centre, and that of views that show everything."""
    for folder in parent.walk(1):
        split = SPLIT_FOLDERS.get(folder.name.lower())
        inputs, targets, centred = folder.child("lr"), folder.child(target), folder.child(teles[0])
        if not (split and inputs and targets and (tele := centred or folder.child(teles[1]))):
            continue
        input_centres = folder.child("lr_center") if centred else None
        boxes = _given_boxes(root, found) if centred and split == "test" else None
        if centred and not boxes and not input_centres:
            raise UserError(f"{folder.path} has no LR_center: add it, or KeDuSR's {_BOXES}_NAME.json beside {split}/.")
        if boxes and input_centres:
            found.unused |= dict.fromkeys(input_centres.pictures, "is not needed, since its box is given")
        elif input_centres:
            found.notes.append("centre boxes found from LR_center")
        folders = [inputs, targets, tele, *([input_centres] if input_centres and not boxes else [])]
        for low, high, view, *cut in _in_step(folders, found):
            box = boxes.get(stem(low).casefold()) or boxes.get(stem(high).casefold()) if boxes else None
            if boxes and not box:
                found.problems[low] = "has no centre box"
                continue
            triple = AlignedTriple(high, input=low, tele=view, centre=box, input_centre=cut[0] if cut else None)
            found.candidates.append(_candidate(triple, split))
    if any(pair.scene != pair.name for pair in found.candidates):
        found.notes.append("frames of one clip count as one scene")
    found.notes = list(dict.fromkeys(found.notes))
    return found if found.candidates or found.problems else None


def _candidate(triple: AlignedTriple, split: Split) -> Candidate:
    """Frames of one clip are much alike, so intervals must count clips."""
    name = stem(triple.input)
    clip = match[1] if (match := _FRAME.fullmatch(name)) else name
    return Candidate(scene_name(name, split), scene_name(clip, split), "unknown", triple, _SCALE, split)


def _in_step(folders: list[Folder], found: LayoutMatch) -> list[list[Path]]:
    """Returns the files that share a name. A folder with wholly other names goes by order, as its authors do."""
    first, *others = named = [by_name(folder.pictures, found) for folder in folders]
    for place, own in enumerate(others, start=1):
        if len(own) == len(first) and own.keys().isdisjoint(first):
            named[place] = dict(zip(first, own.values(), strict=True))
            found.notes.append(f"{folders[place].name} paired in sorted order")
    for folder, own in zip(folders, named, strict=True):
        for other in named:
            found.problems |= {other[name]: f"has no partner in {folder.name}" for name in other.keys() - own.keys()}
    return [[own[name] for own in named] for name in first if all(name in own for own in named)]


def _given_boxes(root: Folder, found: LayoutMatch) -> dict[str, Box] | None:
    """Returns the boxes by case-free name, from a file in the set's folder or from one beside it that names the set."""
    top = root.path.resolve()
    top = top.parent if top.name.lower() in SPLIT_FOLDERS else top
    own_name = f"{_BOXES}_{top.name}.json".lower()
    inside, beside = (
        [
            file
            for folder in (place, place / _BOXES, place / "test")
            for file in sorted(folder.glob("*.[jJ][sS][oO][nN]"))
        ]
        for place in (top, top.parent)
    )
    files = [file for file in (*inside, *beside) if file.name.lower() == own_name]
    files = files[:1] or [file for file in inside if file.name.lower().startswith(_BOXES)]
    if len(files) > 1:
        raise UserError(f"{top} has the centre boxes of several sets, such as {files[0].name}: keep only its own.")
    if not files:
        return None
    found.notes.append("the given centre boxes")
    return _read_boxes(files[0])


def _read_boxes(file: Path) -> dict[str, Box]:
    try:
        listed = json.loads(file.read_bytes())
        boxes = {
            stem(Path(name)).casefold(): Box(top, left, bottom, right)
            for name, (top, bottom, left, right) in listed.items()
            if all(isinstance(edge, int) for edge in (top, bottom, left, right))
        }
    except (ValueError, TypeError, AttributeError):
        boxes = {}
    if not boxes or len(boxes) < len(listed):
        raise UserError(f"{file} must give each picture's name four whole numbers: top, bottom, left and right.")
    return boxes


LAYOUTS = {"kedusr": kedusr, "dusr-realv2": dusr_real_v2}
