"""RAW datasets in which each scene was shot at several focal lengths."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from benchmark.datasets.captured import WideAndTele
from benchmark.datasets.dataset import Split
from benchmark.datasets.layouts.matching import Candidate, LayoutMatch, folders, scene_name, split_of
from zoomkit.errors import UserError
from zoomkit.imaging.files import is_packed, is_raw, pictures_in, stem
from zoomkit.imaging.metadata import Shot, exif_focal_length, read_shot

_LEAST_ZOOM, _NEAR, _MOST_ZOOM = 0.85, 0.93, 1.35  # as shares of the scale


def sr_raw(root: Path) -> LayoutMatch | None:
    """`{train,test}/00134/0000K.ARW`, with the camera's JPEG beside each."""
    found = LayoutMatch("SR-RAW")
    for folder in folders(root, 3):
        pictures = pictures_in(folder) if folder.name.isdigit() else []
        files = [path for path in pictures if is_raw(path) and path.stem.isdigit()]
        if len(files) < 2:
            continue
        split = split_of(folder.parent, 1)
        scene = scene_name(folder.name, split)
        shots = _read_shots(files, pictures, found, f"{scene}/")
        pairs = [pair for scale in (2, 4, 8) for pair in _pairs(scene, split, shots, shots, scale)]
        found.candidates += pairs
        if not pairs:
            found.problems[scene] = "has no two focal lengths in the ratio of a scale"
    return found if found.candidates or found.problems else None


def realsr_raw(root: Path) -> LayoutMatch | None:
    """One flat folder of camera files, each scene at 105, 50, 35 and 28 mm in turn."""
    found = LayoutMatch("RealSR RAW originals")
    files = [path for path in pictures_in(root) if is_raw(path) and not is_packed(path)]
    shots = sorted(_read_shots(files, [], found), key=lambda shot: (shot.camera, shot.taken, shot.path.name))
    series = [run for _, own in groupby(shots, lambda shot: shot.camera) for run in _series(list(own))]
    complete = [run for run in series if 95 <= run[0].focal_length <= 115 and len(run) > 1]
    # Otherwise this is somebody's own pictures, taken with a zoom lens.
    if not complete or sum(len(run) for run in complete if len(run) > 2) < 0.6 * len(shots):
        return None
    for run in series:
        scene = stem(run[0].path)
        if run in complete:
            found.candidates += [pair for scale in (2, 3, 4) for pair in _pairs(scene, None, run[:1], run, scale)]
        else:
            found.problems |= {shot.path.name: "belongs to no series that has a 105 mm shot" for shot in run}
    return found


def _read_shots(files: Iterable[Path], pictures: Sequence[Path], found: LayoutMatch, prefix: str = "") -> list[Shot]:
    shots = []
    for path in files:
        try:
            shot = read_shot(path)
        except UserError as error:
            found.problems[prefix + path.name] = str(error).removeprefix(f"{path} ")
            continue
        beside = (exif_focal_length(other) for other in pictures if other.stem == path.stem and not is_raw(other))
        if focal_length := shot.focal_length or next(beside, 0):
            shots.append(replace(shot, focal_length=focal_length))
        else:
            found.problems[prefix + path.name] = "has no focal length in its EXIF"
    return shots


def _series(shots: list[Shot]) -> list[list[Shot]]:
    """Runs in which the lens zooms one way, each with its longest shot first."""
    steps = [after.focal_length / before.focal_length for before, after in pairwise(shots)]
    outward = sum(step < 1 for step in steps) >= sum(step > 1 for step in steps)
    runs = [shots[:1]]
    for step, shot in zip(steps, shots[1:], strict=True):
        if step < 0.95 if outward else step > 1.05:
            runs[-1].append(shot)
        else:
            runs.append([shot])
    return [run if outward else run[::-1] for run in runs]


def _pairs(scene: str, split: Split | None, teles: list[Shot], shots: list[Shot], scale: int) -> list[Candidate]:
    """Each tele shot with the wide one that just reaches the scale, or failing that the one just short of it."""
    pairs = []
    for tele in teles:
        shares = {wide: tele.focal_length / wide.focal_length / scale for wide in shots}
        enough = [wide for wide, share in shares.items() if _NEAR <= share <= _MOST_ZOOM]
        nearly = [wide for wide, share in shares.items() if _LEAST_ZOOM <= share < _NEAR]
        if enough or nearly:
            wide = min(enough or nearly, key=lambda wide: abs(shares[wide] - 1))
            name = f"{scene}/{stem(wide.path)}-{stem(tele.path)}"
            pairs.append(Candidate(name, scene, wide.camera, (wide.path, tele.path), WideAndTele(), scale, split))
    return pairs
