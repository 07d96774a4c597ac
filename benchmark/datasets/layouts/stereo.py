"""Published datasets of two views: stereo pairs, light fields and multi-camera video."""

from dataclasses import replace
from string import digits

from benchmark.datasets.captured import WideAndTele
from benchmark.datasets.dual_lens.builders import DualLensFromStereo
from benchmark.datasets.layouts.matching import Candidate, LayoutMatch, by_name, partners, scene_name, split_of
from benchmark.datasets.layouts.roles import role_in
from benchmark.datasets.listing import Folder
from zoomkit.imaging.files import stem


def middlebury(root: Folder) -> LayoutMatch | None:
    """`data/SCENE/{im0,im1}.png`. The left view is degraded, and the middle of the right is the tele view."""
    found = _scenes(LayoutMatch("Middlebury", simulated=True), root, "im0", "im1")
    if found:  # chess1 and chess2 show one room, and must not fall on two sides of a split
        found.candidates = [replace(each, scene=each.name.rstrip(digits) or each.name) for each in found.candidates]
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
            files = named[first], named[second]
            found.candidates.append(Candidate(folder.name, folder.name, "stereo", files, DualLensFromStereo()))
        else:
            found.problems |= dict.fromkeys(named.values(), f"lacks {first if second in named else second} beside it")
    return found if found.candidates else None


def zedusr(root: Folder) -> LayoutMatch | None:
    """`TeleView/NAME.*`, with `WideView_GT/` for stereo pairs or `WideView/` for real ones."""
    tele, truth, wide = (root.child(name) for name in ("teleview", "wideview_gt", "wideview"))
    if not tele or not (first := truth or wide):
        return None
    found = LayoutMatch("ZeDuSR's folders", simulated=bool(truth))
    builder, sensor = (DualLensFromStereo(), "stereo") if truth else (WideAndTele(), "unknown")
    for files in partners(first, tele, found):
        found.candidates.append(Candidate(stem(files[0]), stem(files[0]), sensor, files, builder))
    return found


def real_mcvsr(root: Folder) -> LayoutMatch | None:
    """`{train,valid,test}/HR/{UW,W,T}/CLIP/`. First frames: ultra-wide with wide at x2, and with tele at x4."""
    found = LayoutMatch("RealMCVSR", notes=["first frames"])
    for folder in (folder for folder in root.walk(2) if folder.name.lower() == "hr"):
        widest, split = folder.child("uw"), split_of(folder.path, 2)
        for clip in (clip for clip in (widest.folders if widest else ()) if clip.pictures):
            scene, frame = scene_name(clip.name, split), clip.pictures[0]
            for scale, lens in ((2, folder.child("w")), (4, folder.child("t"))):
                other = lens and lens.child(clip.name.lower())
                if other and (partner := by_name(other.pictures, found).get(stem(frame).casefold())):
                    files = (frame, partner)
                    found.candidates.append(Candidate(scene, scene, "iPhone 12", files, WideAndTele(), scale, split))
                else:
                    found.problems[frame] = f"has no partner at x{scale}"
    return found if found.candidates else None
