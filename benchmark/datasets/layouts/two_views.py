"""Datasets of two views: wide and tele folders, stereo pairs, light fields and multi-camera video."""

from dataclasses import replace
from string import digits

from benchmark.datasets.captures import StereoPair, UnalignedPair
from benchmark.datasets.dataset import Candidate
from benchmark.datasets.layouts.matching import SPLIT_FOLDERS, LayoutMatch, by_name, partners, scene_name, split_of
from benchmark.datasets.listing import Folder
from zoomkit.errors import UserError
from zoomkit.imaging.files import composed, stem
from zoomkit.imaging.roles import role_in


def wide_and_tele(root: Folder) -> LayoutMatch | None:
    """`wide/NAME.*` and `tele/NAME.*`, unaligned."""
    found = LayoutMatch("wide and tele views", split_origin="user's")
    for folder in root.walk(3):
        _add_views(found, root, folder, folder.child("wide"), folder.child("tele"))
    if found.candidates or found.problems:
        return found
    for folder in root.walk(1):
        if (lone := folder.child("wide", "tele")) and lone.pictures:
            lacking = "tele" if lone.name.lower() == "wide" else "wide"
            raise UserError(f"{folder.path} looks like wide and tele views, but has no {lacking}/: add that folder.")
    return None


def camera_fusion(root: Folder) -> LayoutMatch | None:
    """`{train,test}/HR` is the wide view, and `Ref/x1` the tele view."""
    found = LayoutMatch("CameraFusion")
    for folder in root.walk(1):
        reference = folder.child("ref")
        _add_views(found, root, folder, folder.child("hr"), reference and reference.child("x1"))
    return found if found.candidates else None


def _add_views(found: LayoutMatch, root: Folder, parent: Folder, wide: Folder | None, tele: Folder | None) -> None:
    if not wide or not tele:
        return
    for low, high in partners(wide, tele, found):
        places = (*parent.parts[len(root.parts) :], *map(composed, low.parent.relative_to(wide.path).parts))
        split = next((SPLIT_FOLDERS[place.lower()] for place in places if place.lower() in SPLIT_FOLDERS), None)
        name = "/".join([*(place for place in places if place.lower() not in SPLIT_FOLDERS), stem(low)])
        scene, camera = scene_name(name, split), root.index.header(low).camera
        found.candidates.append(Candidate(scene, scene, camera, UnalignedPair(high, input=low), None, split))


def middlebury(root: Folder) -> LayoutMatch | None:
    """`data/SCENE/{im0,im1}.png`. The left view is degraded, and the middle of the right is the tele view."""
    found = _scenes(LayoutMatch("Middlebury", simulated=True), root, "im0", "im1")
    if found:  # chess1 and chess2 show one room, and must not fall on two sides of a split
        found.candidates = [replace(pair, scene=pair.name.rstrip(digits) or pair.name) for pair in found.candidates]
    return found


def hci(root: Folder) -> LayoutMatch | None:
    """`CATEGORY/SCENE/input_Cam000.png`. Views (3, 3) and (8, 8), counted from 0, are the wide and the tele."""
    return _scenes(LayoutMatch("HCI_new", simulated=True), root, "input_cam030", "input_cam080")


def _scenes(found: LayoutMatch, root: Folder, first: str, second: str) -> LayoutMatch | None:
    for folder in root.walk(2):
        views = (path for path in folder.pictures if path.name.lower().startswith((f"{first}.", f"{second}.")))
        if not (named := by_name(views, found)):
            continue
        if role_in(folder.parts):  # These are inputs or targets that happen to have such names.
            return None
        if folder.path.absolute().parent.name.lower() == "stratified":
            found.unused |= dict.fromkeys(named.values(), "is a test pattern, and no scene")
        elif len(named) == 2:
            pair = StereoPair(named[first], second_view=named[second])
            found.candidates.append(Candidate(folder.name, folder.name, "stereo", pair))
        else:
            found.problems |= dict.fromkeys(named.values(), f"lacks {first if second in named else second} beside it")
    return found if found.candidates else None


def zedusr(root: Folder) -> LayoutMatch | None:
    """`TeleView/NAME.*`, with `WideView_GT/` for stereo pairs or `WideView/` for real ones."""
    tele, truth, wide = (root.child(name) for name in ("teleview", "wideview_gt", "wideview"))
    if not tele or not (first := truth or wide):
        return None
    found = LayoutMatch("ZeDuSR's folders", simulated=bool(truth))
    for left, right in partners(first, tele, found):
        pair = StereoPair(left, second_view=right) if truth else UnalignedPair(right, input=left)
        found.candidates.append(Candidate(stem(left), stem(left), "stereo" if truth else "unknown", pair))
    return found


def real_mcvsr(root: Folder) -> LayoutMatch | None:
    """`{train,valid,test}/HR/{UW,W,T}/CLIP/`. First frames: ultra-wide with wide at x2, and with tele at x4."""
    found = LayoutMatch("RealMCVSR", notes=["first frames"])
    for folder in root.walk(2):
        if folder.name.lower() != "hr" or not (widest := folder.child("uw")):
            continue
        split, clips = split_of(folder.path, 2), [clip for clip in widest.folders if clip.pictures]
        for clip in clips:
            scene, frame = scene_name(clip.name, split), clip.pictures[0]
            for scale, lens in ((2, folder.child("w")), (4, folder.child("t"))):
                other = lens and lens.child(clip.name.lower())
                if other and (partner := by_name(other.pictures, found).get(stem(frame).casefold())):
                    pair = UnalignedPair(partner, input=frame)
                    found.candidates.append(Candidate(scene, scene, "iPhone 12", pair, scale, split))
                else:
                    found.problems[frame] = f"has no partner at x{scale}"
    return found if found.candidates else None


PUBLISHED = {
    "camerafusion": camera_fusion,
    "zedusr": zedusr,
    "realmcvsr": real_mcvsr,
    "middlebury": middlebury,
    "hci": hci,
}
USERS_OWN = {"wide-tele": wide_and_tele}
