"""Pairs in two folders that share file names."""

import os
from functools import partial
from pathlib import Path

from benchmark.datasets.captured import AlreadyAligned, WideAndTele
from benchmark.datasets.dataset import Split
from benchmark.datasets.layouts.matching import SPLIT_FOLDERS, Candidate, LayoutMatch, child, partners, scene_name
from benchmark.datasets.layouts.published import ENLARGED
from zoomkit.errors import UserError
from zoomkit.imaging.files import bare_name, pictures_in, stem, visible
from zoomkit.imaging.metadata import camera_model, long_side


def _parts(root: Path) -> list[tuple[Path, Split | None]]:
    """The folder itself, or its `train`, `val` and `test`."""
    named = [path for path in visible(root) if path.name.lower() in SPLIT_FOLDERS and path.is_dir()]
    if named and child(root, "lr", "hr", "wide", "tele"):
        raise UserError(f"{root} has pairs both in {named[0].name}/ and beside it: move them all into split folders.")
    return [(path, SPLIT_FOLDERS.get(path.name.lower()) if named else None) for path in named or [root]]


def wide_and_tele(root: Path) -> LayoutMatch | None:
    """`wide/NAME.*` and `tele/NAME.*`, unaligned."""
    found = LayoutMatch("wide and tele views", split_origin="user's")
    for folder, split in _parts(root):
        _add_views(found, child(folder, "wide"), child(folder, "tele"), split)
    return found if found.candidates or found.problems else None


def camera_fusion(root: Path) -> LayoutMatch | None:
    """`{train,test}/HR` is the wide view, and `Ref/x1` the tele view."""
    found = LayoutMatch("CameraFusion")
    for folder, split in _parts(root):
        reference = child(folder, "ref")
        _add_views(found, child(folder, "hr"), reference and child(reference, "x1"), split)
    return found if found.candidates else None


def _add_views(found: LayoutMatch, wide: Path | None, tele: Path | None, split: Split | None) -> None:
    if not wide or not tele:
        return
    for files in partners(wide, tele, found):
        scene = scene_name(stem(files[0]), split)
        found.candidates.append(Candidate(scene, scene, camera_model(files[0]), files, WideAndTele(), None, split))


def _common_zoom(folder: Path) -> int | None:
    """The N if every name ends in xN, as in `babyx4`."""
    endings = {stem(path)[-2:].lower() for path in pictures_in(folder)}
    return next((scale for scale in (2, 3, 4, 8) if endings == {f"x{scale}"}), None)


def low_and_high(root: Path) -> LayoutMatch | None:
    """`LR/NAME.*` and `HR/NAME.*`, aligned. Their sizes give the scale."""
    found = LayoutMatch("aligned LR and HR", split_origin="user's")
    for folder, split in _parts(root):
        low, high = child(folder, "lr"), child(folder, "hr")
        for files in (
            partners(low, high, found, partial(bare_name, scale=_common_zoom(low)))
            if low and high and pictures_in(low)
            else ()
        ):
            scene = scene_name(stem(files[1]), split)
            try:
                scale = round(long_side(files[1]) / long_side(files[0]))
            except UserError as error:
                found.problems[scene] = str(error).replace(f"{folder}{os.sep}", "")
                continue
            if scale == 0:
                found.problems[scene] = "is larger in LR than in HR"
                continue
            if scale == 1:
                found.notes = [ENLARGED]
            sensor = camera_model(files[0])
            found.candidates.append(
                Candidate(scene, scene, sensor, files, AlreadyAligned(), scale if scale > 1 else None, split)
            )
    return found if found.candidates or found.problems else None
