"""Wide and tele views in two folders that share file names."""

from benchmark.datasets.captured import WideAndTele
from benchmark.datasets.layouts.matching import SPLIT_FOLDERS, Candidate, LayoutMatch, partners, scene_name
from benchmark.datasets.listing import Folder
from zoomkit.errors import UserError
from zoomkit.imaging.files import composed, stem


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
    for files in partners(wide, tele, found):
        places = (*parent.parts[len(root.parts) :], *map(composed, files[0].parent.relative_to(wide.path).parts))
        split = next((SPLIT_FOLDERS[place.lower()] for place in places if place.lower() in SPLIT_FOLDERS), None)
        name = "/".join([*(place for place in places if place.lower() not in SPLIT_FOLDERS), stem(files[0])])
        scene, camera = scene_name(name, split), root.index.header(files[0]).camera
        found.candidates.append(Candidate(scene, scene, camera, files, WideAndTele(), None, split))
