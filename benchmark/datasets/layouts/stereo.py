"""Published datasets of two views: stereo pairs, light fields and multi-camera video."""

from dataclasses import replace
from pathlib import Path
from string import digits

from benchmark.datasets.captured import WideAndTele
from benchmark.datasets.dual_lens.builders import DualLensFromStereo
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
from zoomkit.imaging.files import pictures_in, stem, visible


def middlebury(root: Path) -> LayoutMatch | None:
    """`data/SCENE/{im0,im1}.png`. The left view is degraded, and the middle of the right is the tele view."""
    found = _scenes(LayoutMatch("Middlebury", simulated=True), root, "im0", "im1")
    if found:  # chess1 and chess2 show one room, and must not fall on two sides of a split
        found.candidates = [replace(each, scene=each.name.rstrip(digits) or each.name) for each in found.candidates]
    return found


def hci(root: Path) -> LayoutMatch | None:
    """`CATEGORY/SCENE/input_Cam000.png`. Views (3, 3) and (8, 8), counted from 0, are the wide and the tele."""
    return _scenes(LayoutMatch("HCI_new", simulated=True), root, "input_cam030", "input_cam080")


def _scenes(found: LayoutMatch, root: Path, first: str, second: str) -> LayoutMatch | None:
    for folder in folders(root, 2):
        named, scene = by_name(folder, LayoutMatch("")), folder.absolute().name
        if folder.absolute().parent.name.lower() == "stratified":  # test patterns, not scenes
            continue
        if first in named and second in named:
            found.candidates.append(
                Candidate(scene, scene, "stereo", (named[first], named[second]), DualLensFromStereo())
            )
        elif first in named or second in named:
            found.problems[scene] = f"lacks {first if second in named else second}"
    return found if found.candidates else None


def zedusr(root: Path) -> LayoutMatch | None:
    """`TeleView/NAME.*`, with `WideView_GT/` for stereo pairs or `WideView/` for real ones."""
    tele, truth, wide = (child(root, name) for name in ("teleview", "wideview_gt", "wideview"))
    if not tele or not (first := truth or wide):
        return None
    found = LayoutMatch("ZeDuSR's folders", simulated=bool(truth))
    builder, sensor = (DualLensFromStereo(), "stereo") if truth else (WideAndTele(), "unknown")
    for files in partners(first, tele, found):
        found.candidates.append(Candidate(stem(files[0]), stem(files[0]), sensor, files, builder))
    return found


def real_mcvsr(root: Path) -> LayoutMatch | None:
    """`{train,valid,test}/HR/{UW,W,T}/CLIP/`. First frames: ultra-wide with wide at x2, and with tele at x4."""
    found = LayoutMatch("RealMCVSR", notes=["first frames"])
    for folder in (folder for folder in folders(root, 2) if folder.absolute().name.lower() == "hr"):
        widest, split = child(folder, "uw"), split_of(folder, 2)
        if not widest:
            continue
        for clip in (path for path in visible(widest) if path.is_dir()):
            scene = scene_name(clip.name, split)
            for scale, lens in ((2, child(folder, "w")), (4, child(folder, "t"))):
                frames, other = pictures_in(clip), lens and child(lens, clip.name.lower())
                partner = frames and other and by_name(other, found).get(stem(frames[0]).casefold())
                if partner:
                    files = (frames[0], partner)
                    found.candidates.append(Candidate(scene, scene, "iPhone 12", files, WideAndTele(), scale, split))
                else:
                    found.problems[f"{scene} x{scale}"] = "lacks its first frame in one of the two views"
    return found if found.candidates else None
